"""Runs a graph node by node, on arrays or on the values of a trace."""

import functools
from collections import ChainMap
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile import interface as compiled
from ndbridge._compile.interface import any_traced, why_samples_mix
from ndbridge.infer._importers.index_arithmetic import Twin, as_precision, run_node
from ndbridge.infer._importers.onnx.graph import Graph, Node
from ndbridge.infer._importers.onnx.operators import Operator
from ndbridge.infer._importers.onnx.operators.boxes import Bounded
from ndbridge.infer._importers.onnx.roles import Plans, named_dtype
from ndbridge.infer._model.network import DataDependentError
from ndbridge.typing import DType


def _attribute_in(value: Any, precision: DType | None) -> Any:
    if isinstance(value, np.dtype) and value.kind == "f" and precision is not None:
        return precision
    return as_precision(value, precision) if isinstance(value, NDArray) else value


class Run:
    """One pass over a model.

    Outside index arithmetic every float is a `dtype`, or what the file says if that is None. A
    trace may pad the `boundable` results of box suppression.
    """

    def __init__(self, dtype: DType | None, plans: Plans, boundable: Collection[str] = ()) -> None:
        self._dtype = dtype
        self._plans = plans
        self._boundable = boundable
        self._bounded: dict[str, tuple[Node, Bounded]] = {}

    def outputs_of(self, graph: Graph, outer: Mapping[str, Twin]) -> list[Twin]:
        own = {name: Twin.of(array) for name, array in graph.constants.items()}
        values: Mapping[str, Twin] = ChainMap(own, outer)  # type: ignore[arg-type]
        for node in graph.nodes:
            try:
                own |= self._results(node, values)
            except nd.TraceError:
                raise
            except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError) as error:
                kind = IndexError if isinstance(error, IndexError) else ValueError
                raise kind(f"{node}: {error}") from error
            for name in node.reads:
                if graph.last_readers.get(name) is node:
                    own.pop(name, None)
        return [values[name] for name in graph.outputs]

    def _results(self, node: Node, values: Mapping[str, Twin]) -> dict[str, Twin]:
        operands = [values[name] if name else None for name in node.inputs]
        evaluate = functools.partial(self._evaluate, node, values)
        if node.branches:  # whose results are twins already
            results = evaluate([each and each.array for each in operands], self._dtype)
        else:
            named = values[node.inputs[1]].dtype if node.op == "CastLike" else named_dtype(node)
            results = run_node(self._plans[node], operands, evaluate, self._dtype, named)
        if len(results) < len(node.outputs):
            raise ValueError(
                f"it has {len(node.outputs)} outputs, but gives {len(results)} in inference"
            )
        return dict(zip(node.outputs, results, strict=False))

    def _evaluate(
        self,
        node: Node,
        values: Mapping[str, Twin],
        operands: list[NDArray | None],
        precision: DType | None,
    ) -> list[Any]:
        if not isinstance(node.operator, Operator):
            body = node.operator(operands)
            passed = {
                str(at): Twin.of(each) for at, each in enumerate(operands) if each is not None
            }
            run = Run(precision, Plans(body, {name: each.dtype for name, each in passed.items()}))
            return [each.array for each in run.outputs_of(body, passed)]
        attributes = {
            name: functools.partial(self.outputs_of, value, values)
            if isinstance(value, Graph)
            else _attribute_in(value, precision)
            for name, value in node.attributes.items()
        }
        given = node.operator.function(*_arguments(node, node.operator, operands), **attributes)
        if isinstance(given, Bounded):
            return [self._rows(node, given)]
        return list(given) if isinstance(given, list | tuple) else [given]

    def _rows(self, node: Node, bounded: Bounded) -> NDArray:
        self._bounded[node.outputs[0]] = node, bounded
        if not any_traced(bounded.rows):
            return bounded.rows[: bounded.count.item()]
        if node.outputs[0] not in self._boundable:
            raise _count_matters(node)
        return bounded.rows

    def count_of(self, boxes: str, output: NDArray) -> NDArray:
        """How many boxes were kept, once the output is seen to have a row for each."""
        node, bounded = self._bounded[boxes]
        if any_traced(bounded.rows):
            if not any_traced(output):
                raise _count_matters(node)
            path = compiled.Graph([compiled.node_of(bounded.rows)], [compiled.node_of(output)])
            if why_samples_mix(path, [True], len(bounded.rows)):
                raise _count_matters(node)
        return bounded.count


def _count_matters(node: Node) -> DataDependentError:
    return DataDependentError(f"what follows {node} depends on how many boxes that keeps")


def _arguments(node: Node, operator: Operator, operands: list[Any]) -> list[Any]:
    parameters = list(operator.signature.parameters.values())
    arguments = []
    for position, operand in enumerate(operands):
        if operand is None:
            arguments.append(parameters[position].default)
        elif position not in operator.static_inputs:
            arguments.append(operand)
        elif any_traced(operand):
            raise DataDependentError(f"the shape that {node} gives depends on the inputs' values")
        else:
            arguments.append(operator.static_inputs[position](operand))
    return arguments
