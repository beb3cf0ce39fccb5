"""Runs a graph node by node, on arrays or on the values of a trace."""

import functools
from collections import ChainMap
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile import graph as compiled
from ndbridge._compile.samples import why_samples_mix
from ndbridge._compile.trace import any_traced
from ndbridge._dtypes import DType, is_float
from ndbridge.infer._network import DataDependentError
from ndbridge.infer._onnx.graph import Graph, Node
from ndbridge.infer._onnx.operators import Operator
from ndbridge.infer._onnx.operators.boxes import Bounded


def in_precision(value: Any, dtype: DType | None) -> Any:
    """A float array or a float dtype becomes `dtype`, unless that is None."""
    if dtype is not None and isinstance(value, np.dtype) and is_float(value):
        return dtype
    if dtype is not None and isinstance(value, NDArray) and is_float(value.dtype):
        return nd.asarray(value, dtype=dtype)
    return value


class Run:
    """One pass over a model.

    Every float is a `dtype`, or what the file says if that is None. The `verbatim` nodes always
    follow the file: a length worked out in another precision could round the other way. A trace
    may pad the `boundable` results of box suppression.
    """

    def __init__(
        self, dtype: DType | None, verbatim: Collection[Node], boundable: Collection[str]
    ) -> None:
        self._dtype = dtype
        self._verbatim = verbatim
        self._boundable = boundable
        self._bounded: dict[str, tuple[Node, Bounded]] = {}

    def outputs_of(self, graph: Graph, outer: Mapping[str, NDArray]) -> list[NDArray]:
        own = dict(graph.constants)
        values: Mapping[str, NDArray] = ChainMap(own, outer)  # type: ignore[arg-type]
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

    def _results(self, node: Node, values: Mapping[str, NDArray]) -> dict[str, NDArray]:
        dtype = None if node in self._verbatim else self._dtype
        operands = [in_precision(values[name], dtype) if name else None for name in node.inputs]
        if isinstance(node.operator, Operator):
            attributes = {
                name: functools.partial(self.outputs_of, value, values)
                if isinstance(value, Graph)
                else in_precision(value, dtype)
                for name, value in node.attributes.items()
            }
            given = node.operator.function(*_arguments(node, node.operator, operands), **attributes)
            results = list(given) if isinstance(given, list | tuple) else [given]
        else:
            passed = {str(at): each for at, each in enumerate(operands) if each is not None}
            results = Run(dtype, (), ()).outputs_of(node.operator(operands), passed)
        if len(results) < len(node.outputs):
            raise ValueError(
                f"it has {len(node.outputs)} outputs, but gives {len(results)} in inference"
            )
        if isinstance(results[0], Bounded):
            results = [self._rows(node, results[0])]
        return dict(zip(node.outputs, results, strict=False))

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
            path = compiled.Graph([bounded.rows._symbol.node], [output._symbol.node])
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
        elif position not in operator.settings:
            arguments.append(operand)
        elif any_traced(operand):
            raise DataDependentError(f"the shape that {node} gives depends on the inputs' values")
        else:
            arguments.append(operator.settings[position](operand))
    return arguments
