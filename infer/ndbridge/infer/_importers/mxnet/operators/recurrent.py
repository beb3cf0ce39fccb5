"""The fused recurrent layer, and operators on sequences."""
# ruff: noqa: N802

import functools
import itertools
import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._control.recurrent import State, gru_cell, lstm_cell, over_steps
from ndbridge._functions.axes import on_axis
from ndbridge._io.files.limits import check_node_count
from ndbridge.infer._importers.mxnet.operators.axes import moved
from ndbridge.infer._importers.mxnet.operators.table import define

Mode: TypeAlias = Literal["rnn_relu", "rnn_tanh", "lstm", "gru"]

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


class _Weights(NamedTuple):
    """Of one layer in one direction. The matrices are transposed already."""

    input_weight: NDArray
    state_weight: NDArray
    input_bias: NDArray
    state_bias: NDArray


def _unpacked(parameters: NDArray, widths: list[int], size: int, gates: int) -> list[_Weights]:
    """One flat vector holds every cell's two weights, and then every cell's two biases."""
    shapes: list[tuple[int, ...]] = [(gates * size, n) for width in widths for n in (width, size)]
    shapes += [(gates * size,)] * len(shapes)
    ends = [0, *itertools.accumulate(map(math.prod, shapes))]
    if parameters.shape != (ends[-1],):
        raise ValueError(f"it has {parameters.size} parameters, but its input needs {ends[-1]}")
    parts = [parameters[ends[at] : ends[at + 1]].reshape(shape) for at, shape in enumerate(shapes)]
    weights, biases = [part.T for part in parts[: len(parts) // 2]], parts[len(parts) // 2 :]
    return list(map(_Weights, weights[::2], weights[1::2], biases[::2], biases[1::2]))


def input_width(parameter_count: int, settings: Mapping[str, Any]) -> int | None:
    """The number of features that a layer with these settings takes, if any fits."""
    size, directions = settings["state_size"], 1 + settings.get("bidirectional", False)
    rows = _GATES[settings["mode"]] * size * directions
    deeper = (settings["num_layers"] - 1) * (size * directions + size + 2)
    columns, rest = divmod(parameter_count, max(rows, 1))
    width: int = columns - deeper - size - 2
    return width if width > 0 and not rest else None


def _step(mode: Mode, weights: _Weights, projected: NDArray, state: State) -> State:
    recurrent = state[0] @ weights.state_weight + weights.state_bias
    total = projected + recurrent
    if mode == "lstm":
        return lstm_cell(nd.split(total, 4, axis=1), state[1])
    if mode == "gru":
        last = slice(total.shape[1] // 3 * 2, None)
        gates = *nd.split(total, 3, axis=1)[:2], projected[:, last]
        return gru_cell(gates, state[0], lambda reset: reset * recurrent[:, last], lerp=True)
    return [nd.relu(total) if mode == "rnn_relu" else nd.tanh(total)]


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
    check_node_count(num_layers)
    directions = (False, True) if bidirectional else (False,)
    widths = [int(data.shape[2]), *[state_size * len(directions)] * (num_layers - 1)]
    cells = _unpacked(
        parameters, [width for width in widths for _ in directions], state_size, _GATES[mode]
    )
    last_states: list[State] = []
    for _ in widths:
        outputs = []
        for reverse in directions:
            at = len(last_states)
            inputs = data @ cells[at].input_weight + cells[at].input_bias
            step = functools.partial(_step, mode, cells[at])
            hidden, last = over_steps(step, inputs, [each[at] for each in states], reverse)
            outputs.append(hidden)
            last_states.append(last)
        data = nd.concat(outputs, axis=2) if bidirectional else outputs[0]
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
