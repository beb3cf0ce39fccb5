"""Recurrent layers. A trace unrolls them, with one product for all the steps' inputs."""
# ruff: noqa: N802

import functools
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._io.files.limits import check_unrolled
from ndbridge.infer._importers.onnx.operators import activations as named
from ndbridge.infer._importers.onnx.operators.table import Floats, operator

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]
Activation: TypeAlias = Callable[[NDArray], NDArray]
State: TypeAlias = list[NDArray]  # the hidden state first
# The next state, from a direction's number, one step's projected input and the present state.
Cell: TypeAlias = Callable[[int, NDArray, State], State]

# Each with the parameters that it takes from `activation_alpha` and `activation_beta`.
_ACTIVATIONS: dict[str, tuple[Callable[..., NDArray], tuple[str, ...]]] = {
    "relu": (nd.relu, ()),
    "tanh": (nd.tanh, ()),
    "sigmoid": (nd.sigmoid, ()),
    "softsign": (named.Softsign, ()),
    "softplus": (named.Softplus, ()),
    "elu": (named.Elu, ("alpha",)),
    "leakyrelu": (named.LeakyRelu, ("alpha",)),
    "thresholdedrelu": (named.ThresholdedRelu, ("alpha",)),
    "hardsigmoid": (named.HardSigmoid, ("alpha", "beta")),
    "affine": (lambda x, alpha=1.0, beta=0.0: x * alpha + beta, ("alpha", "beta")),
    "scaledtanh": (lambda x, alpha=1.0, beta=1.0: nd.tanh(x * beta) * alpha, ("alpha", "beta")),
}


def _activations(names: Sequence[str], alphas: Floats, betas: Floats) -> list[Activation]:
    left = {"alpha": list(alphas), "beta": list(betas)}
    functions: list[Activation] = []
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise ValueError(f"there is no activation {name!r}")
        function, parameters = _ACTIVATIONS[name.lower()]
        taken = {each: left[each].pop(0) for each in parameters if left[each]}
        functions.append(functools.partial(function, **taken))
    return functions


def _clipped(x: NDArray, limit: float | None) -> NDArray:
    return x if limit is None else nd.clip(x, -limit, limit)


def _gates(x: NDArray, count: int) -> list[NDArray]:
    width = x.shape[-1] // count
    return [x[..., gate * width : (gate + 1) * width] for gate in range(count)]


def _summed(bias: NDArray | None) -> NDArray | None:
    return None if bias is None else nd.add(*_gates(bias, 2))


def _unroll(
    cell: Cell,
    x: NDArray,
    weight: NDArray,
    bias: NDArray | None,
    lengths: NDArray | None,
    initial: Sequence[NDArray | None],
    hidden_size: int,
    direction: Direction,
    layout: int,
) -> list[NDArray]:
    """Every step's hidden state, and then the last of each state."""
    if layout:
        x = x.swapaxes(0, 1)
        initial = [None if state is None else state.swapaxes(0, 1) for state in initial]
    steps, samples, _ = x.shape
    check_unrolled(steps)
    zeros = nd.broadcast_to(nd.zeros((), dtype=x.dtype), (samples, hidden_size))
    backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
    sequences, finals = [], []
    for number, backward in enumerate(backwards):
        projected = x @ weight[number].T if bias is None else x @ weight[number].T + bias[number]
        state = [zeros if given is None else given[number] for given in initial]
        hidden = [zeros] * steps
        for step in reversed(range(steps)) if backward else range(steps):
            new = cell(number, projected[step], state)
            if lengths is None:
                state, hidden[step] = new, new[0]
            else:
                running = (lengths > step)[:, None]
                state = [nd.where(running, *pair) for pair in zip(new, state, strict=True)]
                hidden[step] = nd.where(running, new[0], 0)
        sequences.append(nd.stack(hidden) if steps else zeros[None][:0])
        finals.append(state)
    y = nd.stack(sequences, axis=1)
    last = [nd.stack(states, axis=layout) for states in zip(*finals, strict=True)]
    return [nd.moveaxis(y, 2, 0) if layout else y, *last]


@operator
def RNN(
    x: NDArray,
    w: NDArray,
    r: NDArray,
    bias: NDArray | None = None,
    lengths: NDArray | None = None,
    initial_h: NDArray | None = None,
    *,
    activations: Sequence[str] = ("Tanh",) * 2,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int = 0,
    layout: int = 0,
) -> list[NDArray]:
    functions = _activations(activations, activation_alpha, activation_beta)

    def cell(number: int, projected: NDArray, state: State) -> State:
        return [functions[number](_clipped(state[0] @ r[number].T + projected, clip))]

    return _unroll(cell, x, w, _summed(bias), lengths, [initial_h], r.shape[2], direction, layout)


@operator
def GRU(
    x: NDArray,
    w: NDArray,
    r: NDArray,
    bias: NDArray | None = None,
    lengths: NDArray | None = None,
    initial_h: NDArray | None = None,
    *,
    activations: Sequence[str] = ("Sigmoid", "Tanh") * 2,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> list[NDArray]:
    functions = _activations(activations, activation_alpha, activation_beta)
    size = r.shape[2]
    input_bias, hidden_bias = (None, None) if bias is None else _gates(bias, 2)

    def recur(number: int, hidden: NDArray, gates: slice) -> NDArray:
        product = hidden @ r[number, gates].T
        return product if hidden_bias is None else product + hidden_bias[number, gates]

    def cell(number: int, projected: NDArray, state: State) -> State:
        (hidden,), (gate, squash) = state, functions[2 * number : 2 * number + 2]
        first, last = slice(2 * size), slice(2 * size, None)
        opened = gate(_clipped(recur(number, hidden, first) + projected[:, first], clip))
        update, reset = _gates(opened, 2)
        if linear_before_reset:
            memory = reset * recur(number, hidden, last)
        else:
            memory = recur(number, reset * hidden, last)
        candidate = squash(_clipped(memory + projected[:, last], clip))
        return [(1 - update) * candidate + update * hidden]

    return _unroll(cell, x, w, input_bias, lengths, [initial_h], size, direction, layout)


@operator
def LSTM(
    x: NDArray,
    w: NDArray,
    r: NDArray,
    bias: NDArray | None = None,
    lengths: NDArray | None = None,
    initial_h: NDArray | None = None,
    initial_c: NDArray | None = None,
    peepholes: NDArray | None = None,
    *,
    activations: Sequence[str] = ("Sigmoid", "Tanh", "Tanh") * 2,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    clip: float | None = None,
    direction: Direction = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
) -> list[NDArray]:
    functions = _activations(activations, activation_alpha, activation_beta)

    def cell(number: int, projected: NDArray, state: State) -> State:
        (hidden, memory), (gate, squash, emit) = state, functions[3 * number : 3 * number + 3]
        totals = _gates(hidden @ r[number].T + projected, 4)  # input, output, forget, candidate

        def opened(which: int, seen: NDArray) -> NDArray:
            total = totals[which]
            if peepholes is not None:
                total = total + _gates(peepholes[number], 3)[which] * seen
            return gate(_clipped(total, clip))

        admitted = opened(0, memory)
        kept = 1 - admitted if input_forget else opened(2, memory)
        memory = kept * memory + admitted * squash(_clipped(totals[3], clip))
        return [opened(1, memory) * emit(memory), memory]

    initial = [initial_h, initial_c]
    return _unroll(cell, x, w, _summed(bias), lengths, initial, r.shape[2], direction, layout)
