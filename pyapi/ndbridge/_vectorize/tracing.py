"""Traces a function that may draw from generators which were made outside it."""

import contextlib
from collections.abc import Callable
from typing import Any

from ndbridge._control.draws import Draws, NewGenerator, Types
from ndbridge._core import TraceError
from ndbridge._trace.bodies import Body
from ndbridge.random import Generator


def trace_with_draws(
    function: Callable[..., Any], types: Types, caller: str
) -> tuple[Body, list[tuple[Generator, int]]]:
    """And the draws that a call takes from each generator. The body takes their states first."""
    draws, traced = Draws(), None
    while traced is None:
        with contextlib.suppress(NewGenerator):
            traced = draws.trace(function, types, gives_states=False)
    body, counts = traced
    known = [count for count in counts if count is not None]
    if len(known) < len(counts):
        raise TraceError(
            f"{caller}: only a run can tell how many draws the function takes from a generator "
            "that was made outside it. Pass it a seed, and make the generator inside it"
        )
    assert body.structure is not None
    _states, result = body.structure[2]
    return body._replace(structure=result), list(zip(draws.generators, known, strict=True))
