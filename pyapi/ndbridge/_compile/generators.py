"""Random generators as arguments of a compiled function.

Each one's state is an input of the program, after the arrays. Tracing counts the draws that the
function takes, and every call claims that many, so it draws what the eager function would.
"""

import numpy as np

from ndbridge._core import NDArray, TraceError
from ndbridge._functions.creation import asarray
from ndbridge.random import Generator

STATE_TYPE = np.dtype(np.uint64), (2,)


class StandIn(Generator):
    """What the traced function gets in place of a generator."""

    def __init__(self, traced_state: NDArray) -> None:
        self.draws = 0
        self._traced_state = traced_state

    def _claim(self, draws: int) -> NDArray:
        if self._traced_state._handle:
            self._advance(draws)
        state = self._traced_state + asarray(np.array([0, self.draws], np.uint64))
        self.draws += draws
        return state

    def _advance(self, draws: int) -> tuple[int, int]:
        raise TraceError("a generator was used outside the function call that it belongs to")
