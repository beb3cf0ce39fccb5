"""Carries the state of each generator that a body draws from, so that no step repeats a draw."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge._core import DType, NDArray, Shape, recording
from ndbridge._trace.bodies import Body, trace_body
from ndbridge.random import Generator

Types = Sequence[tuple[DType, Shape]]
# The draws from each generator, or None where only a run can tell.
Counts = list[int | None]

_STATE = np.dtype(np.uint64), (2,)


class NewGenerator(BaseException):
    """A body has drawn from a generator whose state it was not given, and must be traced again."""


class Draws:
    """A body takes the states before its own arrays."""

    def __init__(self) -> None:
        self.generators: list[Generator] = []

    def trace(
        self, function: Callable[..., Any], types: Types, *, gives_states: bool = True
    ) -> tuple[Body, Counts]:
        """It raises NewGenerator once for each."""
        known = len(self.generators)
        stand_ins: dict[Generator, Generator] = {}

        def stand_in_for(generator: Generator) -> Generator:
            if generator not in stand_ins:
                self.generators += [generator] * (generator not in self.generators)
                raise NewGenerator
            return stand_ins[generator]

        def with_states(*arrays: NDArray) -> Any:
            for generator, state in zip(self.generators, arrays, strict=False):
                stand_ins[generator] = Generator._from_state(state)
            recording.active.traces[-1].stand_in_for = stand_in_for
            result = function(*arrays[known:])
            if len(self.generators) > known:  # the function has caught it
                raise NewGenerator
            return [each._advance(0) for each in stand_ins.values() if gives_states], result

        body = trace_body(with_states, [*[_STATE] * known, *types])
        return body, [each._draws_so_far() for each in stand_ins.values()]

    def run(
        self, loop: Callable[[list[NDArray]], list[NDArray]], counts: Counts
    ) -> Sequence[NDArray]:
        """Gives the loop the states, and takes the last ones from the start of its results."""
        pairs = list(zip(self.generators, counts, strict=True))
        states = [generator._claim(count or 0) for generator, count in pairs]
        results = loop(states)
        for (generator, count), first, last in zip(pairs, states, results, strict=False):
            if count is None:
                generator._source()._skip(first, last)
        return results[len(states) :]
