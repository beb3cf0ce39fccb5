"""The fused recurrent layer, unrolled over its sequence, and operators on sequences."""
# ruff: noqa: N802

import itertools
import math
from typing import Literal, NamedTuple, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import on_axis
from ndbridge._io.files.limits import check_unrolled
from ndbridge.infer._importers.mxnet.operators.axes import moved
from ndbridge.infer._importers.mxnet.operators.table import define

Mode: TypeAlias = Literal["rnn_relu", "rnn_tanh", "lstm", "gru"]

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


class _Cell(NamedTuple):
    input_weight: NDArray
    state_weight: NDArray
    input_bias: NDArray
    state_bias: NDArray


def _cells(parameters: NDArray, widths: list[int], size: int, gates: int) -> list[_Cell]:
    """One flat vector holds every cell's two weights, and then every cell's two biases."""
    shapes: list[tuple[int, ...]] = [(gates * size, n) for width in widths for n in (width, size)]
    shapes += [(gates * size,)] * len(shapes)
    ends = [0, *itertools.accumulate(map(math.prod, shapes))]
    if parameters.shape != (ends[-1],):
        raise ValueError(f"it has {parameters.size} parameters, but its input needs {ends[-1]}")
    parts = [parameters[ends[at] : ends[at + 1]].reshape(shape) for at, shape in enumerate(shapes)]
    weights, biases = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    return list(map(_Cell, weights[::2], weights[1::2], biases[::2], biases[1::2]))


def _gates(x: NDArray, count: int) -> tuple[NDArray, ...]:
    return nd.unstack(x.reshape(len(x), count, x.shape[1] // count), axis=1)


def _step(mode: Mode, given: NDArray, held: NDArray, state: list[NDArray]) -> list[NDArray]:
    """`given` and `held` are the input's and the state's shares of the gates."""
    if mode == "lstm":
        enter, forget, new, leave = _gates(given + held, 4)
        memory = nd.sigmoid(forget) * state[1] + nd.sigmoid(enter) * nd.tanh(new)
        return [nd.sigmoid(leave) * nd.tanh(memory), memory]
    if mode == "gru":
        reset, update, _ = _gates(given + held, 3)
        new = nd.tanh(_gates(given, 3)[2] + nd.sigmoid(reset) * _gates(held, 3)[2])
        return [new + nd.sigmoid(update) * (state[0] - new)]
    return [nd.relu(given + held) if mode == "rnn_relu" else nd.tanh(given + held)]


def _sweep(
    mode: Mode, cell: _Cell, x: NDArray, state: list[NDArray], order: int
) -> tuple[NDArray, list[NDArray]]:
    outputs, state_weight = [], cell.state_weight.T
    for given in nd.unstack(x @ cell.input_weight.T + cell.input_bias)[::order]:
        state = _step(mode, given, state[0] @ state_weight + cell.state_bias, state)
        outputs.append(state[0])
    return nd.stack(outputs[::order]), state


@define("RNN")
def RNN(
    data: NDArray,
    parameters: NDArray,
    *states: NDArray,
    state_size: int,
    num_layers: int,
    mode: Mode,
    bidirectional: bool = False,
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: Literal["None"] = "None",
    lstm_state_clip_min: Literal["None"] = "None",
    lstm_state_clip_max: Literal["None"] = "None",
    lstm_state_clip_nan: bool = False,
    use_sequence_length: Literal[False] = False,
) -> list[NDArray]:
    """`data` has shape (steps, samples, features)."""
    check_unrolled(max(len(data), 1) * max(num_layers, 1))
    orders = (1, -1) if bidirectional else (1,)
    widths = [data.shape[2], *[state_size * len(orders)] * (num_layers - 1)]
    cells = _cells(
        parameters, [width for width in widths for _ in orders], state_size, _GATES[mode]
    )
    last_states: list[list[NDArray]] = []
    for _ in widths:
        outputs = []
        for order in orders:
            at = len(last_states)
            output, last = _sweep(mode, cells[at], data, [each[at] for each in states], order)
            outputs.append(output)
            last_states.append(last)
        data = nd.concat(outputs, axis=2)
    return [data, *(nd.stack(each) for each in zip(*last_states, strict=True))]


def _lengths(steps_first: NDArray, sequence_length: NDArray) -> NDArray:
    """Shaped to broadcast against (steps, samples, ...)."""
    return on_axis(nd.asarray(sequence_length, dtype=nd.int64), 1, steps_first.ndim)[None]


def _steps(steps_first: NDArray) -> NDArray:
    return on_axis(nd.arange(len(steps_first)), 0, steps_first.ndim)


def _at_steps(x: NDArray, steps: NDArray) -> NDArray:
    return nd.take_along_axis(x, nd.broadcast_to(steps, (len(steps), *x.shape[1:])), 0)


@define("SequenceLast")
def SequenceLast(
    data: NDArray,
    sequence_length: NDArray | None = None,
    *,
    use_sequence_length: bool = False,
    axis: int = 0,
) -> NDArray:
    x = moved(data, axis, 0)
    return x[-1] if sequence_length is None else _at_steps(x, _lengths(x, sequence_length) - 1)[0]


@define("SequenceMask")
def SequenceMask(
    data: NDArray,
    sequence_length: NDArray | None = None,
    *,
    use_sequence_length: bool = False,
    value: float = 0.0,
    axis: int = 0,
) -> NDArray:
    if sequence_length is None:
        return data
    x, filler = moved(data, axis, 0), nd.asarray(value).astype(data.dtype)
    return moved(nd.where(_steps(x) < _lengths(x, sequence_length), x, filler), 0, axis)


@define("SequenceReverse")
def SequenceReverse(
    data: NDArray,
    sequence_length: NDArray | None = None,
    *,
    use_sequence_length: bool = False,
    axis: Literal[0] = 0,
) -> NDArray:
    if sequence_length is None:
        return nd.flip(data, 0)
    steps, lengths = _steps(data), _lengths(data, sequence_length)
    return _at_steps(data, nd.where(steps < lengths, lengths - 1 - steps, steps))
