"""Loop and Scan, as the engine's loops."""
# ruff: noqa: N802

import itertools
from collections.abc import Sequence
from typing import Any

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import is_constant, lengths_in, maximum
from ndbridge._functions.axes import for_all_axes
from ndbridge._io.files.limits import check_node_count
from ndbridge.infer._importers.index_arithmetic import Twin
from ndbridge.infer._importers.onnx.operators.control import Subgraph
from ndbridge.infer._importers.onnx.operators.table import Ints, define, only, operator
from ndbridge.infer._model.network import NeedsExamplesError
from ndbridge.typing import DType


class _Step:
    """A body as a function of arrays. It keeps the file's dtypes for its inputs and outputs."""

    def __init__(self, body: Subgraph, dtypes: Sequence[DType]) -> None:
        self._body, self._taken = body, dtypes
        self._given: Sequence[DType] = dtypes[1:]

    def __call__(self, arrays: Sequence[NDArray], in_loop: bool = True) -> list[NDArray]:
        results = self._body.run(*map(Twin.of, arrays, self._taken), in_loop=in_loop)
        self._given = [each.dtype for each in results]
        return [each.array for each in results]

    def twins(self, outputs: Sequence[NDArray]) -> list[Twin]:
        return list(map(Twin.of, outputs, self._given))


def _in_engine(
    step: _Step, body: Subgraph, most: NDArray | None, first: list[NDArray]
) -> list[NDArray]:
    """The state is the trip's number, the condition and what is carried."""

    def advance(state: list[NDArray], _row: None = None) -> tuple[list[NDArray], list[NDArray]]:
        going, *results = step(state)
        carried = len(state) - 2
        return [state[0] + 1, going.reshape(state[1].shape), *results[:carried]], results[carried:]

    def goes_on(state: list[NDArray]) -> NDArray:
        return state[1] if most is None else state[1] & (state[0] < most)

    count: Any
    if most is not None and body.never_breaks and is_constant(most) and is_constant(first[1]):
        count = maximum(only(lengths_in(most)), 0) * only(lengths_in(first[1]))
    else:
        count, *last = nd.while_loop(goes_on, lambda state: advance(state)[0], first)
        if body.output_count == len(last):
            return list(last)
        if body.in_loop and not is_constant(count):
            raise ValueError("the number of its trips may change from step to step")
    state, rows = nd.scan(advance, first, length=count)
    return [*state[1:], *rows]


def _unrolled(
    step: _Step, body: Subgraph, most: NDArray | None, first: list[NDArray], cause: Exception
) -> list[NDArray]:
    """Each trip that a free length or an example decides is a guard."""
    state, rows = first[1:], []
    for trip in itertools.count():
        going = state[0] if most is None else state[0] & (trip < most)
        if not is_constant(going):
            raise NeedsExamplesError(
                f"the inputs' values decide how often to unroll it, which it needs because {cause}"
            )
        if not only(lengths_in(going)):
            break
        check_node_count(trip * (body.size + 1))
        results = step([nd.asarray(trip), *state], in_loop=False)
        state = results[: len(state)]
        rows.append(results[len(state) :])
    if rows or body.output_count == len(state):
        return [*state, *map(nd.stack, zip(*rows, strict=True))]
    return [*state, *(each[None][:0] for each in step(first, in_loop=False)[len(state) :])]


@operator
def Loop(
    most: Twin | None = None, condition: Twin | None = None, *carry: Twin, body: Subgraph
) -> list[Twin]:
    """As in ONNX Runtime, the body can end a loop that has no condition of its own."""
    if body.output_count <= len(carry):
        raise ValueError(f"its body must give a condition and {len(carry)} values to carry")
    twins = [Twin.of(nd.asarray(0)), condition or Twin.of(nd.asarray(True)), *carry]
    step, first = _Step(body, [each.dtype for each in twins]), [each.array for each in twins]
    limit = None if most is None else most.array.reshape(())
    try:
        results = _in_engine(step, body, limit, first)
    except (ValueError, TypeError) as error:  # its shapes may change from step to step
        results = _unrolled(step, body, limit, first, error)
    return step.twins(results)[1:]


@operator
def Scan(
    *operands: Twin,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Ints | None = None,
    scan_input_directions: Ints | None = None,
    scan_output_axes: Ints | None = None,
    scan_output_directions: Ints | None = None,
) -> list[Twin]:
    carried = len(operands) - num_scan_inputs
    if not 0 <= carried < len(operands) or body.output_count < carried:
        raise ValueError(f"it cannot scan {num_scan_inputs} of {len(operands)} inputs")
    step, arrays = _Step(body, [each.dtype for each in operands]), [x.array for x in operands]

    def each_of(count: int, *settings: Ints | None) -> list[list[int]]:
        return [for_all_axes(count, None, each or [0] * count, 0) for each in settings]

    def rows_first(x: NDArray, axis: int, backwards: int) -> NDArray:
        return nd.moveaxis(x, axis, 0)[:: -1 if backwards else 1]

    def rows_along(y: NDArray, axis: int, backwards: int) -> NDArray:
        return nd.moveaxis(y[:: -1 if backwards else 1], 0, axis)

    def advance(state: list[NDArray], row: list[NDArray]) -> tuple[list[NDArray], list[NDArray]]:
        results = step([*state, *row])
        return results[:carried], results[carried:]

    taken = each_of(num_scan_inputs, scan_input_axes, scan_input_directions)
    state, rows = nd.scan(advance, arrays[:carried], [*map(rows_first, arrays[carried:], *taken)])
    given = each_of(len(rows), scan_output_axes, scan_output_directions)
    return step.twins([*state, *map(rows_along, rows, *given)])


@define("Scan", before=9)
def scan_of_batches(
    lengths: Twin | None = None,
    *operands: Twin,
    body: Subgraph,
    num_scan_inputs: int,
    directions: Ints | None = None,
) -> list[Twin]:
    raise ValueError("it has opset 8; convert the model to 9 or later with onnx.version_converter")
