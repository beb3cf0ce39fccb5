"""Discrete Fourier transforms of any length, as the array API standard has them."""

import functools
import operator

from ndbridge._core.table import fft as _table
from ndbridge._core.table.fft import *

__all__ = ["next_fast_len"]
__all__ += _table.__all__


@functools.lru_cache(typed=True)
def next_fast_len(target: int, real: bool = False) -> int:
    """The first length from `target` on with no prime factor above 11, or above 5 if `real`."""
    target = operator.index(target)
    if not 0 <= target < 2**62:
        raise ValueError(f"next_fast_len: a length cannot be negative or 2^62, got {target}")
    if target == 0:
        return 0
    odd_parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for part in odd_parts:
            if part < target:
                odd_parts.append(part * prime)
    return min(part << ((target - 1) // part).bit_length() for part in odd_parts)
