"""Describes a call to the C extension, which then answers its like with no Python code."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ndbridge._compile.call import Call
from ndbridge._compile.signature import BY_VALUE, Signature
from ndbridge._compile.traced import Input
from ndbridge._core import NDArray
from ndbridge._core._array import Shortcut
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import CODES
from ndbridge._trace.guards.guards import Guards
from ndbridge._trace.tracer import NumberFetch, Step


def _pattern(part: Any) -> tuple[Any, ...] | None:
    if isinstance(part, Input):
        return NDArray, part.shape, CODES[part.dtype], device_code(part.device), part.is_scalar
    if part is float:
        return float, None
    return part if type(part) is tuple and part[0] in BY_VALUE else None


def _step(step: Step) -> tuple[Any, ...]:
    function, operands = step
    return function, *[x for at, number in operands for x in (-1 if at is None else at, number)]


def _finish(call: Call) -> Callable[[list[NDArray]], Any] | None:
    if call.structure is None:
        return None
    kind, _, children = call.structure
    is_flat = kind in (tuple, list) and not any(children) and not any(call.leaves)
    return kind if is_flat else partial(call.result, ())


def shortcut_for(call: Call | str, given: Signature, guards: Guards) -> Shortcut | None:
    """For positional arrays, floats and static values that are compared by value."""
    if isinstance(call, str) or not (
        given.is_flat and call.is_plain() and call.program.output_count
    ):
        return None
    patterns = tuple(filter(None, map(_pattern, given.parts)))
    # Other types of number would need checks of their own.
    numbers = [x.at for x in call.fetches if type(x) is NumberFetch and x.kind in (float, bool)]
    if len(patterns) < len(given.parts) or len(numbers) < len(call.fetches):
        return None
    arrays = [at for at, part in enumerate(given.parts) if isinstance(part, Input)]
    return Shortcut(
        patterns,
        *guards.arguments(),
        call.program.address(),
        tuple(map(_step, call.steps)),
        (*arrays, *numbers),
        call.program.output_count,
        _finish(call),
        (guards, call.program),
    )
