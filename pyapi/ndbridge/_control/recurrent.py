"""Recurrent cells and the loop over their steps, for training and for imported models.

A cell takes its gates before their activations. The caller sums the products and biases in them,
since each format has its own order of gates and of additions, and the bits depend on the latter.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ndbridge._control.functions import scan
from ndbridge._core import NDArray
from ndbridge._core.conversion import asarray
from ndbridge._core.table import arange, broadcast_to, sigmoid, tanh, where

Activation: TypeAlias = Callable[[NDArray], NDArray]
State: TypeAlias = Sequence[NDArray]  # the hidden state, and then an LSTM's cell state
# From one step's projected input and the present state to the next state.
Step: TypeAlias = Callable[[NDArray, State], State]


def lstm_cell(
    gates: Sequence[NDArray],
    cell: NDArray,
    activations: Sequence[Activation] = (sigmoid, tanh, tanh),
    peepholes: Sequence[NDArray] = (),
    coupled: bool = False,
) -> State:
    """The gates are input, forget, candidate, output. Peepholes are input, output, forget."""
    (i, f, g, o), (gate, activate, activate_cell) = gates, activations
    if peepholes:
        i, f = i + peepholes[0] * cell, f + peepholes[2] * cell
    i = gate(i)
    cell = (1 - i if coupled else gate(f)) * cell + i * activate(g)
    return gate(o + peepholes[1] * cell if peepholes else o) * activate_cell(cell), cell


def gru_cell(
    gates: Sequence[NDArray],
    hidden: NDArray,
    recurrent: Callable[[NDArray], NDArray],
    activations: Sequence[Activation] = (sigmoid, tanh),
    lerp: bool = False,
) -> State:
    """The gates are reset, update, and the input's term of the candidate.

    `recurrent` gives its other term from the reset gate. `lerp` blends with MXNet's rounding.
    """
    (r, z, n), (gate, activate) = gates, activations
    z, n = gate(z), activate(recurrent(gate(r)) + n)
    return [n + z * (hidden - n) if lerp else (1 - z) * n + z * hidden]


def over_steps(
    step: Step,
    inputs: NDArray,
    state: State,
    reverse: bool = False,
    lengths: NDArray | None = None,
) -> tuple[NDArray, State]:
    """Each step's hidden state, and the last state. Past its length, a sample gives zeros.

    `inputs` has shape (steps, samples, features). A state of one row serves every sample.
    """
    steps, samples, _ = inputs.shape
    dtype = np.result_type(inputs.dtype, *(each.dtype for each in state))
    first = [broadcast_to(asarray(each, dtype=dtype), (samples, each.shape[-1])) for each in state]
    running = None if lengths is None else (lengths > arange(steps)[:, None])[..., None]

    def advance(now: State, row: tuple[NDArray, NDArray | None]) -> tuple[State, NDArray]:
        projected, runs = row
        new = list(step(projected, now))
        if runs is None:
            return new, new[0]
        return [where(runs, *pair) for pair in zip(new, now, strict=True)], where(runs, new[0], 0)

    last, outputs = scan(advance, first, (inputs, running), reverse=reverse)
    return outputs, last
