"""Runs a graph node by node, on arrays or on the values of a trace."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._dtypes import DType
from ndbridge.infer._mxnet.graph import Node, Value
from ndbridge.infer._mxnet.operators import OPERATORS, Operator
from ndbridge.infer._mxnet.operators.table import in_precision
from ndbridge.infer._mxnet.pruning import reads
from ndbridge.infer._mxnet.settings import read_settings


class Step(NamedTuple):
    node: Node
    operator: Operator
    keywords: Mapping[str, Any]

    def arguments(self, precision: DType | None) -> dict[str, Any]:
        wanted = "precision" in self.operator.signature.parameters
        return {**self.keywords, "precision": precision} if wanted else dict(self.keywords)


def steps_for(nodes: Sequence[Node]) -> list[Step]:
    """Names everything that is not supported in one error."""
    steps, missing = [], set()
    for node in nodes:
        if node.op in OPERATORS:
            keywords, refused = read_settings(node, OPERATORS[node.op])
            missing |= {f"{node.op} with {setting}" for setting in refused}
            steps.append(Step(node, OPERATORS[node.op], keywords))
        elif node.op == "Custom":
            missing.add(f"Custom with op_type={node.settings.get('op_type')}")
        elif not node.is_variable:
            missing.add(node.op)
    if missing:
        raise ValueError(
            f"these operators are not supported: {sorted(missing)}. Layers before them can still "
            "be chosen with outputs="
        )
    for step in steps:
        try:
            step.operator.signature.bind(*reads(step.node), **step.arguments(None))
        except TypeError as error:
            raise ValueError(f"it is damaged: {step.node}: {error}") from None
    return steps


class Interpreter:
    def __init__(self, steps: Sequence[Step], outputs: Mapping[str, Value]) -> None:
        self._steps = steps
        self._outputs = outputs

    def run(
        self, weights: Mapping[str, NDArray], inputs: Mapping[str, NDArray], dtype: DType
    ) -> dict[str, NDArray]:
        """Every float weight becomes a `dtype`."""
        results: dict[Node, Sequence[NDArray]] = {}
        converted = dict(inputs)

        def read(value: Value) -> NDArray:
            node = value.node
            if node.is_variable:
                if node.name not in converted:
                    array = weights[node.name]
                    converted[node.name] = nd.asarray(array, dtype=in_precision(array.dtype, dtype))
                return converted[node.name]
            if value.output >= len(results[node]):
                raise ValueError(f"{node} has no output {value.output} in inference")
            return results[node][value.output]

        for step in self._steps:
            operands = [read(value) for value in reads(step.node)]
            try:
                given = step.operator.function(*operands, **step.arguments(dtype))
            except (ValueError, TypeError, LookupError, ArithmeticError) as error:
                shapes = [operand.shape for operand in operands]
                raise ValueError(f"{step.node}, given shapes {shapes}: {error}") from error
            results[step.node] = [given] if isinstance(given, NDArray) else given
        return {name: read(value) for name, value in self._outputs.items()}
