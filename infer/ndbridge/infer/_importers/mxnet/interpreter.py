"""Runs a graph node by node, on arrays or on the values of a trace."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers import index_arithmetic
from ndbridge.infer._importers.index_arithmetic import Plan, Twin
from ndbridge.infer._importers.mxnet.graph import Node, Value
from ndbridge.infer._importers.mxnet.operators import OPERATORS, Operator
from ndbridge.infer._importers.mxnet.pruning import reads
from ndbridge.infer._importers.mxnet.roles import key_of, link_of
from ndbridge.infer._importers.mxnet.settings import read_settings
from ndbridge.typing import DType


class Step(NamedTuple):
    node: Node
    operator: Operator
    keywords: Mapping[str, Any]

    def arguments(self, precision: DType | None) -> dict[str, Any]:
        wanted = "precision" in self.operator.signature.parameters
        return {**self.keywords, "precision": precision} if wanted else dict(self.keywords)

    @property
    def named_dtype(self) -> DType | None:
        """The dtype of its result, if an attribute gives it."""
        named = self.keywords.get("dtype")
        return named if isinstance(named, np.dtype) else None

    def evaluate(self, operands: list[NDArray | None], precision: DType | None) -> list[NDArray]:
        given = self.operator.function(*operands, **self.arguments(precision))
        return [given] if isinstance(given, NDArray) else list(given)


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


def _run(step: Step, plan: Plan, operands: Sequence[Twin], dtype: DType) -> list[Twin]:
    if plan.decides and "scalar" in step.keywords and (own := operands[0].dtype).kind == "f":
        scalar = nd.full((), step.keywords["scalar"], dtype=own).item()
        step = step._replace(keywords={**step.keywords, "scalar": scalar})
    return index_arithmetic.run_node(plan, operands, step.evaluate, dtype, step.named_dtype)


class Interpreter:
    def __init__(
        self, steps: Sequence[Step], inputs: Mapping[str, DType], outputs: Mapping[str, Value]
    ) -> None:
        """`inputs` has the dtypes that MXNet would give them."""
        self._steps = steps
        self._inputs = inputs
        self._outputs = outputs
        self._plans = index_arithmetic.plans_for(
            [link_of(step.node, step.keywords) for step in steps], inputs
        )

    def index_inputs(self) -> frozenset[int]:
        """The positions of those that only pick elements. MXNet gives ids as floats."""
        outputs = [key_of(value) for value in self._outputs.values()]
        return frozenset(
            at
            for at, (name, dtype) in enumerate(self._inputs.items())
            if index_arithmetic.only_indexes(name, dtype, self._plans, outputs)
        )

    def run(
        self, weights: Mapping[str, NDArray], inputs: Mapping[str, NDArray], dtype: DType
    ) -> dict[str, NDArray]:
        """Outside index arithmetic, every float is a `dtype`."""
        results: dict[Node, Sequence[Twin]] = {}
        variables = {name: Twin.of(array, self._inputs[name]) for name, array in inputs.items()}

        def read(value: Value) -> Twin:
            node = value.node
            if node.is_variable:
                if node.name not in variables:  # converted once, however many layers share it
                    array = weights[node.name]
                    variables[node.name] = Twin(
                        index_arithmetic.as_precision(array, dtype), array.dtype, array
                    )
                return variables[node.name]
            if value.output >= len(results[node]):
                raise ValueError(f"{node} has no output {value.output} in inference")
            return results[node][value.output]

        for step, plan in zip(self._steps, self._plans, strict=True):
            operands = [read(value) for value in reads(step.node)]
            try:
                results[step.node] = _run(step, plan, operands, dtype)
            except (ValueError, TypeError, LookupError, ArithmeticError) as error:
                shapes = [operand.array.shape for operand in operands]
                raise ValueError(f"{step.node}, given shapes {shapes}: {error}") from error
        return {
            name: index_arithmetic.as_precision(read(value).array, dtype)
            for name, value in self._outputs.items()
        }
