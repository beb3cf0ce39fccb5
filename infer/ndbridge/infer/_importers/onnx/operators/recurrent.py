"""Recurrent layers. Each direction is one scan, after one product for all the steps' inputs."""
# ruff: noqa: N802

import functools
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._control.recurrent import Activation, State, gru_cell, lstm_cell, over_steps
from ndbridge.infer._importers.onnx.operators import activations as named
from ndbridge.infer._importers.onnx.operators.table import Floats, operator

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]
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


def _clipping(function: Activation, limit: float | None) -> Activation:
    return function if limit is None else lambda x: function(nd.clip(x, -limit, limit))


def _bias_sum(bias: NDArray | None) -> NDArray | None:
    return None if bias is None else nd.add(*nd.split(bias, 2, axis=-1))


def _layer(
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
    zeros = nd.zeros((1, hidden_size), dtype=x.dtype)
    backwards = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
    sequences, finals = [], []
    for number, backward in enumerate(backwards):
        projected = x @ weight[number].T if bias is None else x @ weight[number].T + bias[number]
        state = [zeros if given is None else given[number] for given in initial]
        step = functools.partial(cell, number)
        hidden, last = over_steps(step, projected, state, backward, lengths)
        sequences.append(hidden)
        finals.append(last)
    y = nd.stack(sequences, axis=1) if len(sequences) > 1 else sequences[0][:, None]
    stacked = [nd.stack(states, axis=layout) for states in zip(*finals, strict=True)]
    return [nd.moveaxis(y, 2, 0) if layout else y, *stacked]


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
        return [_clipping(functions[number], clip)(state[0] @ r[number].T + projected)]

    return _layer(cell, x, w, _bias_sum(bias), lengths, [initial_h], r.shape[2], direction, layout)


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
    input_bias, hidden_bias = (None, None) if bias is None else nd.split(bias, 2, axis=-1)

    def recur(number: int, hidden: NDArray, gates: slice) -> NDArray:
        product = hidden @ r[number, gates].T
        return product if hidden_bias is None else product + hidden_bias[number, gates]

    def cell(number: int, projected: NDArray, state: State) -> State:
        (hidden,), first, last = state, slice(2 * size), slice(2 * size, None)

        def recurrent(reset: NDArray) -> NDArray:
            if linear_before_reset:
                return reset * recur(number, hidden, last)
            return recur(number, reset * hidden, last)

        update, reset = nd.split(recur(number, hidden, first) + projected[:, first], 2, axis=1)
        own = [_clipping(each, clip) for each in functions[2 * number : 2 * number + 2]]
        return gru_cell((reset, update, projected[:, last]), hidden, recurrent, own)

    return _layer(cell, x, w, input_bias, lengths, [initial_h], size, direction, layout)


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
        gate, activate, activate_cell = functions[3 * number : 3 * number + 3]
        own = _clipping(gate, clip), _clipping(activate, clip), activate_cell
        i, o, f, g = nd.split(state[0] @ r[number].T + projected, 4, axis=1)
        weights = [] if peepholes is None else nd.split(peepholes[number], 3)
        return lstm_cell((i, f, g, o), state[1], own, weights, coupled=bool(input_forget))

    initial = [initial_h, initial_c]
    return _layer(cell, x, w, _bias_sum(bias), lengths, initial, r.shape[2], direction, layout)
