"""Checks of values that a compiled program repeats at every run."""

import numpy as np

from ndbridge._core import NDArray
from ndbridge._functions.creation import ones
from ndbridge._functions.elementwise import where
from ndbridge._functions.indexing import take


def checked(value: NDArray, valid: NDArray, error: Exception) -> NDArray:
    """`value`, if all of `valid` holds, which broadcasts to it. A program raises IndexError."""
    if valid._handle:
        if not valid.all():
            raise error
        return value
    # A gather refuses the index 1, and is no dead code as long as the value depends on it.
    passed = take(ones(1, np.bool_, device=valid.device), (~valid).astype(np.int64))
    return where(passed, value, False)
