"""Runs a graph node by node, on arrays or on the values of a trace."""

import functools
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import is_constant
from ndbridge.infer._importers.index_arithmetic import Twin, as_precision, run_node
from ndbridge.infer._importers.onnx.graph import Graph, Node
from ndbridge.infer._importers.onnx.operators import Operator
from ndbridge.infer._importers.onnx.operators.control import Subgraph
from ndbridge.infer._importers.onnx.operators.table import Listed
from ndbridge.infer._importers.onnx.roles import Plans, named_dtype
from ndbridge.infer._importers.onnx.shape_values import Held, as_twin, on_lengths
from ndbridge.infer._model.network import NeedsExamplesError
from ndbridge.typing import DType

# The data decides the shapes of their results.
_SELECTING = ("Compress", "NonMaxSuppression", "NonZero", "Unique")
_ERRORS = (NeedsExamplesError, IndexError)


def _attribute_in(value: Any, precision: DType | None) -> Any:
    if isinstance(value, np.dtype) and value.kind == "f" and precision is not None:
        return precision
    return as_precision(value, precision) if isinstance(value, NDArray) else value


def _never_breaks(body: Graph) -> bool:
    """Whether a Loop's body passes its condition on, or gives one that is always true."""
    copies = {node.outputs[0]: node.inputs[0] for node in body.nodes if node.op == "Identity"}
    name = next(iter(body.outputs), "")
    while name in copies:
        name = copies[name]
    return name in body.inputs[1:2] or (name in body.constants and bool(body.constants[name].all()))


class Run:
    """One pass over a model.

    Outside index arithmetic every float is a `dtype`, or what the file says if that is None.
    """

    def __init__(self, dtype: DType | None, plans: Plans, in_loop: bool = False) -> None:
        self._dtype = dtype
        self._plans = plans
        self._in_loop = in_loop

    def outputs_of(self, graph: Graph, outer: Mapping[str, Held]) -> list[Twin]:
        own: dict[str, Held] = {name: Twin.of(array) for name, array in graph.constants.items()}
        values: Mapping[str, Held] = ChainMap(own, outer)  # type: ignore[arg-type]
        for node in graph.nodes:
            try:
                results = self._results(node, values)
                if len(results) < len(node.outputs):
                    raise ValueError(
                        f"it has {len(node.outputs)} outputs, but gives {len(results)} in inference"
                    )
            except nd.TraceError:
                raise
            except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError) as error:
                kind = next((each for each in _ERRORS if isinstance(error, each)), ValueError)
                raise kind(f"{node}: {error}") from error
            own.update(zip(node.outputs, results, strict=False))
            for name in node.reads:
                if graph.last_readers.get(name) is node:
                    own.pop(name, None)
        return [as_twin(values[name]) for name in graph.outputs]

    def _results(self, node: Node, values: Mapping[str, Held]) -> Sequence[Held]:
        held = [values[name] if name else None for name in node.inputs]
        if not isinstance(operator := node.operator, Operator):
            lists = {}
        elif node.branches:
            return self._control(node, operator, held, values)
        elif (result := on_lengths(node, operator, held)) is not None:
            return [result]
        else:
            lists = {
                at: each.items
                for at, each in enumerate(held)
                if type(each) is Listed and operator.takes_list(at)
            }
        operands = [None if x is None or at in lists else as_twin(x) for at, x in enumerate(held)]
        named = (
            as_twin(values[node.inputs[1]]).dtype if node.op == "CastLike" else named_dtype(node)
        )
        evaluate = functools.partial(self._evaluate, node, lists)
        return run_node(self._plans[node], operands, evaluate, self._dtype, named)

    def _in_precision(self, twin: Twin) -> Twin:
        return twin._replace(array=as_precision(twin.array, self._dtype))

    def _control(
        self, node: Node, operator: Operator, held: list[Held | None], values: Mapping[str, Held]
    ) -> list[Twin]:
        """Its operands and results are twins."""

        def run(graph: Graph, *inputs: Twin, in_loop: bool = False) -> list[Twin]:
            if len(inputs) != len(graph.inputs):
                raise ValueError(f"its subgraph has {len(graph.inputs)} inputs, not {len(inputs)}")
            passed: dict[str, Held] = dict(zip(graph.inputs, inputs, strict=True))
            inner = Run(self._dtype, self._plans, self._in_loop or in_loop)
            results = inner.outputs_of(graph, ChainMap(passed, values))  # type: ignore[arg-type]
            return list(map(self._in_precision, results))

        def subgraph(graph: Graph) -> Subgraph:
            return Subgraph(
                functools.partial(run, graph),
                len(graph.nodes),
                len(graph.outputs),
                self._in_loop,
                [] if self._dtype is None else self._plans.indexing_outputs(node),
                _never_breaks(graph),
            )

        attributes = {
            name: subgraph(value) if isinstance(value, Graph) else value
            for name, value in node.attributes.items()
        }
        operands = [each and self._in_precision(as_twin(each)) for each in held]
        results: list[Twin] = operator.function(*operands, **attributes)
        return results

    def _evaluate(
        self,
        node: Node,
        lists: Mapping[int, list[int]],
        operands: list[NDArray | None],
        precision: DType | None,
    ) -> list[NDArray]:
        if not isinstance(operator := node.operator, Operator):
            body = operator(operands)
            passed = {
                str(at): Twin.of(each) for at, each in enumerate(operands) if each is not None
            }
            plans = Plans(body, {name: each.dtype for name, each in passed.items()})
            run = Run(precision, plans, self._in_loop)
            return [each.array for each in run.outputs_of(body, passed)]
        if self._in_loop and any(
            not is_constant(each) and (at in operator.static_inputs or node.op in _SELECTING)
            for at, each in enumerate(operands)
        ):
            raise ValueError("the shape that it gives may change from step to step")
        arguments = operator.arguments([lists.get(at, each) for at, each in enumerate(operands)])
        attributes = {name: _attribute_in(x, precision) for name, x in node.attributes.items()}
        given = operator.function(*arguments, **attributes)
        return list(given) if isinstance(given, list | tuple) else [given]
