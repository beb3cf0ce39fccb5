"""Takes a gradient in the engine, from a script of the function, so that it holds at any size."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge._core import DType, Length, NDArray, TracedNumber, TraceError, apply
from ndbridge._core.conversion import asarray
from ndbridge._core.recording import active
from ndbridge._core.table.internal import value_and_grad
from ndbridge._core.traced_numbers import dtype_of, is_plain
from ndbridge._grad.tape import Objective, Outcome, Tape, as_given, become, lost_gradient
from ndbridge._trace.bodies import trace_body
from ndbridge._trace.calls import lengths_in
from ndbridge._trace.symbols import Symbol
from ndbridge._trace.tracer import Trace
from ndbridge._trace.tree import flatten, unflatten


class _Numbers(Trace):
    """Follows the float arguments of a body. A number's source is an array of that body."""

    evaluates = True  # Python's arithmetic goes on beside the body's

    def __init__(self, body: Trace) -> None:
        super().__init__(narrow_constants=False)
        self._body = body

    def computed(
        self, op: str, _function: Callable[..., Any], operands: Sequence[Any], value: Any
    ) -> Any:
        if isinstance(value, int | np.integer | np.bool_):
            return value
        return TracedNumber(self, value, apply("cast", apply(op, *operands), dtype=dtype_of(value)))

    def array_of(
        self, number: Any, *, as_operand: bool = False, dtype: DType | None = None
    ) -> NDArray:
        source: Symbol = number._source._symbol
        plain = as_operand and is_plain(number)
        return source.trace.array_for(Symbol(source.trace, source.node, is_plain_number=plain))

    def unreadable(self, use: str) -> TraceError:
        return self._body.refusal(lost_gradient(use))


def _stand_in(numbers: _Numbers, given: Any, array: NDArray) -> Any:
    if isinstance(given, float | np.floating):
        return TracedNumber(numbers, given, array)
    return as_given(array, given)


def through_script(function: Objective, given: Sequence[tuple[Any, DType]]) -> Outcome:
    """The arrays that the function leaves alive, in `aux` or anywhere else, are further outputs."""
    arguments = [asarray(leaf) for leaf, _ in given]
    inputs: list[tuple[NDArray, int]] = []  # those of them that are arguments, and which
    outputs: list[NDArray] = []
    aux: list[Any] = []
    lengths: dict[int, NDArray] = {}  # those in `aux`, by position among its leaves

    def body(*arrays: NDArray) -> list[NDArray]:
        trace = active.traces[-1]
        trace.adjective = Tape.adjective
        numbers, pairs = _Numbers(trace), zip(given, arrays, strict=True)
        try:
            value, extra = function([_stand_in(numbers, x, array) for (x, _), array in pairs])
        finally:
            numbers.close()
        leaves: list[Any] = []
        aux.extend([extra, flatten(extra, leaves), leaves])
        for at, leaf in enumerate(leaves):
            if type(leaf) is Length and leaf._trace is trace:
                lengths[at] = asarray(leaf)
        positions = {array._symbol.node: at for at, array in enumerate(arrays)}
        outputs.append(value)
        for array in trace.live_arrays():
            if (position := positions.get(array._symbol.node)) is not None:
                inputs.append((array, position))
            elif array is not value:
                outputs.append(array)
        return outputs

    traced = trace_body(body, [(each.dtype, each.shape) for each in arguments])
    results = value_and_grad(
        traced.script, [*arguments, *traced.captured], traced.lengths, range(len(arguments))
    )
    for array, position in inputs:
        become(array, apply("cast", arguments[position], dtype=array.dtype))
    for array, result in zip(outputs, results, strict=False):
        if array._is_traced and not array._symbol.trace.open:
            become(array, result)
    extra, structure, leaves = aux
    for at, array in lengths.items():
        (leaves[at],) = lengths_in(array)
    extra = unflatten(structure, iter(leaves)) if lengths else extra
    return outputs[0], extra, results[len(outputs) :]
