"""A trace for a run in float32 rounds each float64 constant where it meets a computed value."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ndbridge._core import NDArray, any_traced
from ndbridge._core.recording import active

_NARROW = {np.dtype(np.float64): np.float32, np.dtype(np.complex128): np.complex64}


def is_constant(value: Any) -> bool:
    """Whether it would not be traced if no length were free."""
    if not isinstance(value, NDArray) or not value._is_traced:
        return True
    return value._symbol.node.known is not None


@contextmanager
def narrowing(narrow: bool) -> Iterator[None]:
    """Sets whether this thread's traces read captured float64 arrays as float32."""
    before = {trace: trace.narrow_constants for trace in active.traces}
    try:
        for trace in before:
            trace.narrow_constants = narrow
        yield
    finally:
        for trace, own in before.items():
            trace.narrow_constants = own


def narrowed(values: Sequence[Any]) -> Sequence[Any]:
    def is_wide(value: Any) -> bool:
        is_plain = any_traced(value) and value._symbol.is_plain_number
        return isinstance(value, NDArray) and value.dtype in _NARROW and not is_plain

    # Beside a computed float64, a rounded constant would only lose digits.
    if all(map(is_constant, values)) or any(is_wide(x) and not is_constant(x) for x in values):
        return values
    return [x.astype(_NARROW[x.dtype]) if is_constant(x) and is_wide(x) else x for x in values]
