"""A trace that also runs each op, so that a gradient can be taken and Python can branch on values.

A node's value belongs to whatever surrounds the tape: it is concrete, or traced for a program, or
on an outer tape. That is all there is to nesting, and one gradient cannot be mistaken for another.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, cast

import numpy as np

from ndbridge._core import (
    DType,
    NDArray,
    Shape,
    TracedNumber,
    TraceError,
    any_traced,
    apply,
    apply_all,
    is_inexact,
)
from ndbridge._core._array import tape_gradients
from ndbridge._core.abi import lib
from ndbridge._core.recording import NeedsValuesError, active, innermost, is_active
from ndbridge._core.table import internal
from ndbridge._core.traced_numbers import dtype_of
from ndbridge._trace.graph import CALL, RESULT, Node
from ndbridge._trace.narrowing import narrowing
from ndbridge._trace.replacements import explained
from ndbridge._trace.symbols import Memory, Symbol
from ndbridge._trace.tracer import Trace, tracing

# It takes what stands for each differentiated argument, and gives one float and anything else.
Objective = Callable[[list[Any]], tuple[NDArray, Any]]
# Those two, and each argument's gradient.
Outcome = tuple[NDArray, Any, list[NDArray]]


def value_of(node: Node) -> NDArray:
    return cast(NDArray, node.value)


def _pulled_back(
    node: Node, gradients: list[NDArray], uses: Sequence[int], wanted: Sequence[int]
) -> list[NDArray]:
    """The rule for a script's call."""
    used = [g for g, use in zip(gradients, uses, strict=True) if use != lib.NDB_USE_NONE]
    arrays = list(map(value_of, node.operands))
    return internal.vjp(node.attributes["script"], arrays, (), wanted, uses, used)


def _needed(output: Node) -> list[Node]:
    """In the order in which they were made."""
    found, pending = {output}, [output]
    while pending:
        for operand in pending.pop().operands:
            if operand not in found:
                found.add(operand)
                pending.append(operand)
    return sorted(found, key=attrgetter("serial"))


def gradients(output: Node, inputs: list[Node]) -> list[NDArray]:
    """New arrays: the derivatives of one float with respect to each of a tape's inputs."""
    numbers = {node: number for number, node in enumerate(inputs)}
    values = [node.value for node in inputs]
    steps = []
    for node in _needed(output):
        if node.op == RESULT:
            numbers[node] = numbers[node.operands[0]] + node.attributes["position"]
        elif node not in numbers:
            first = numbers[node] = len(values)
            values.append(node.value)
            if node.more_results:
                values += [each.value for each in node.more_results]
            if node.operands:
                operands = [numbers[operand] for operand in node.operands]
                rule = (
                    (partial(_pulled_back, node), {})
                    if node.op == CALL
                    else (node.op, node.attributes)
                )
                steps.append((*rule, operands, first, len(values) - first))
    # The rules' operands already have the dtypes that they need.
    with narrowing(False):
        return tape_gradients(values, len(inputs), steps, numbers[output])


def lost_gradient(use: str) -> str:
    return explained(
        f"a value that is being differentiated cannot be {use}, since its gradient would be lost",
        "Use ndbridge's functions on it, or read ndbridge.stop_gradient(value)",
    )


def become(array: NDArray, value: NDArray) -> None:
    """An array whose trace is over takes its value, wherever the function has put it."""
    if not value._is_traced:
        array._become(value)
    else:
        value._symbol.trace.array_for(replace(value._symbol), array)


def as_given(array: NDArray, given: Any) -> NDArray:
    """What stands for an array is a number only if that is."""
    return array if isinstance(given, NDArray) and given._is_scalar() else array._as_target()


class Tape(Trace):
    adjective = "differentiated"
    evaluates = True

    def __init__(self) -> None:
        outer = innermost()
        super().__init__(narrow_constants=outer is not None and outer.narrow_constants)
        # A complex value's part is one node, as in a graph, so its shares add up in that order.
        self._parts: dict[tuple[str, Node], Node] = {}

    def follow(self, given: Any, dtype: DType) -> tuple[Any, Node]:
        """An input. It is copied, since the sweep reads it after the function has had its turn."""
        value = apply("cast", given, dtype=dtype)
        node = Node("input", dtype, value.shape, value=value)
        if isinstance(given, float | np.floating):
            return TracedNumber(self, given, node), node
        return as_given(self.array_for(Symbol(self, node, Memory(is_input=True))), given), node

    def computed(
        self, op: str, _function: Callable[..., Any], operands: Sequence[Any], value: Any
    ) -> Any:
        if isinstance(value, int | np.integer | np.bool_):
            return value
        dtype, inner = dtype_of(value), active.innermost
        try:
            active.innermost = self  # a loop's body would take the ops
            node = self.node_of(apply(op, *operands), dtype)
            exact = apply("cast", value, dtype=dtype)
        finally:
            active.innermost = inner
        return TracedNumber(self, value, replace(node, value=exact))

    def node_for(self, number: TracedNumber) -> Node:
        return cast(Node, number._source)

    def unreadable(self, use: str) -> TraceError:
        return self.refusal(lost_gradient(use))

    def device_of(self, node: Node) -> str:
        return value_of(node).device

    def ask_for(self, device: str) -> None:
        if not is_active():
            raise self.refusal(
                f"a value that is being differentiated cannot move to {device}; "
                "move the function's arguments instead"
            )

    def constant(self, value: NDArray) -> Node:
        if value.device == "cpu":
            return super().constant(value)
        return Node("constant", value.dtype, value.shape, value=value.copy())

    def node_of(self, value: Any, dtype: DType) -> Node:
        if not any_traced(value) or value._symbol.trace is self:
            return super().node_of(value, dtype)
        # A new array, which later writes to the captured one leave alone.
        return Node("constant", dtype, value.shape, value=apply("cast", value, dtype=dtype))

    def node(
        self,
        op: str,
        dtype: DType,
        shape: Shape,
        operands: tuple[Node, ...],
        attributes: Mapping[str, Any],
    ) -> Node:
        value = apply(op, *map(value_of, operands), **attributes)
        node = Node(op, dtype, shape, operands, attributes, value)
        is_part = op in {"real_part", "imag_part"}
        return self._parts.setdefault((op, operands[0]), node) if is_part else node

    def node_with_results(
        self,
        op: str,
        types: Sequence[tuple[DType, Shape]],
        operands: tuple[Node, ...],
        attributes: Mapping[str, Any],
    ) -> Node:
        values = apply_all(op, *map(value_of, operands), **attributes)
        return Node.with_results(op, types, operands, attributes, values)

    def record_all(
        self, op: str, values: Sequence[Any], attributes: Mapping[str, Any]
    ) -> list[NDArray]:
        """The function may write to the integers, which the rule has yet to read."""
        results = super().record_all(op, values, attributes)
        return [each if is_inexact(each.dtype) else each.copy() for each in results]

    def record_script_call(self, script: str, arrays: Sequence[NDArray]) -> list[NDArray]:
        operands = tuple(self.node_of(array, array.dtype) for array in arrays)
        values = [each.copy() for each in internal.apply(script, list(map(value_of, operands)), ())]
        types = [(each.dtype, each.shape) for each in values]
        node = Node.with_results(CALL, types, operands, {"script": script}, values)
        return [self.array_for(Symbol(self, result)) for result in node.results()]

    def copied(self, node: Node, dtype: DType) -> Node:
        return self.cast(node, dtype)

    def array_for(self, symbol: Symbol, out: NDArray | None = None) -> NDArray:
        """Integers and bools have no gradient, so they leave the tape at once."""
        if not is_inexact(symbol.node.dtype):
            return value_of(symbol.node) if out is None else out.set(value_of(symbol.node))
        return super().array_for(symbol, out)

    def close(self) -> None:
        super().close()
        for array in self.live_arrays():
            become(array, value_of(array._symbol.node))
        self._arrays.clear()
        self._constants.clear()
        self._parts.clear()


def on_tape(function: Objective, given: Sequence[tuple[Any, DType]]) -> Outcome | None:
    """None if the function reads values that a program has only when it runs, as a mask's."""

    def record(tape: Tape) -> tuple[NDArray, Any, Node, list[Node]]:
        followed = [tape.follow(*each) for each in given]
        value, aux = function([each for each, _ in followed])
        return value, aux, tape.node_of(value, value.dtype), [node for _, node in followed]

    tape = Tape()
    try:
        value, aux, output, inputs = tracing(tape, record)
    except NeedsValuesError as error:
        for trace in active.traces:  # a script may do, and if not it is refused again
            trace.refused = None if trace.refused == str(error) else trace.refused
        for generator, fields in tape.generators.items():
            generator.__dict__ = fields
        return None
    return value, aux, gradients(output, inputs)
