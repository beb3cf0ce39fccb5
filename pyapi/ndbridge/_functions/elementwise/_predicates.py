"""Comparing, classifying and choosing."""

from typing import overload

import numpy as np

from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dispatch import apply, binary, unary
from ndbridge._core.dtypes import DType, is_float
from ndbridge._functions import indexing
from ndbridge._functions.creation import asarray

__all__ = [
    "clip",
    "equal",
    "greater",
    "greater_equal",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "maximum",
    "minimum",
    "not_equal",
    "signbit",
    "where",
]


def equal(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 == x2`."""
    return binary("equal", x1, x2, out)


def not_equal(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 != x2`."""
    return binary("not_equal", x1, x2, out)


def less(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 < x2`."""
    return binary("less", x1, x2, out)


def less_equal(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 <= x2`."""
    return binary("less_equal", x1, x2, out)


def greater(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 > x2`."""
    return binary("greater", x1, x2, out)


def greater_equal(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 >= x2`."""
    return binary("greater_equal", x1, x2, out)


def isnan(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether `x` is NaN."""
    return unary("isnan", x, out)


def isinf(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether `x` is infinite, of either sign."""
    return unary("isinf", x, out)


def isfinite(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether `x` is neither infinite nor NaN."""
    return unary("isfinite", x, out)


def signbit(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether the sign bit is set, as it is in -0.0."""
    return unary("signbit", x, out)


def maximum(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The larger of the two. NaN wins, and -0.0 is below 0.0."""
    return binary("maximum", x1, x2, out)


def minimum(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The smaller of the two. NaN wins, and -0.0 is below 0.0."""
    return binary("minimum", x1, x2, out)


@overload
def where(condition: Operand, /) -> tuple[NDArray, ...]: ...
@overload
def where(
    condition: Operand, x1: Operand, x2: Operand, /, *, out: NDArray | None = None
) -> NDArray: ...
def where(
    condition: Operand,
    x1: "Operand | None" = None,
    x2: "Operand | None" = None,
    /,
    *,
    out: NDArray | None = None,
) -> NDArray | tuple[NDArray, ...]:
    """`x1` where the condition holds, and `x2` elsewhere. Without them, `nonzero(condition)`."""
    if x1 is not None and x2 is not None:
        return apply("where", condition, x1, x2, out=out)
    if x1 is not None or x2 is not None or out is not None:
        raise TypeError("where takes a condition alone, or a condition and two values")
    return indexing.nonzero(condition)


def _as_bound(bound: Operand, dtype: DType) -> Operand:
    """The nearest values of `dtype`, unless the bound is of a higher kind."""
    if type(bound) in (bool, int, float):
        return bound
    bound = asarray(bound)
    if dtype.kind in "iu" and bound.dtype.kind in "iu":
        if not np.can_cast(bound.dtype, dtype):
            own, wanted = np.iinfo(bound.dtype), np.iinfo(dtype)
            bound = apply("clip", bound, max(own.min, wanted.min), min(own.max, wanted.max))
    elif not is_float(dtype):
        return bound
    return bound.astype(dtype, copy=False)


def clip(
    x: Operand,
    /,
    min: "Operand | None" = None,
    max: "Operand | None" = None,
    *,
    out: NDArray | None = None,
) -> NDArray:
    """`minimum(maximum(x, min), max)`, where either bound may be left out.

    The result has the dtype of `x`. Only a bound of a higher kind promotes it, as a float does an
    integer array.
    """
    x = asarray(x)
    if x.dtype.kind in "iu":
        # A bound beyond the dtype's range binds nothing, and would not convert.
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min < limits.min else min
        max = None if type(max) is int and max > limits.max else max
    low, high = (None if bound is None else _as_bound(bound, x.dtype) for bound in (min, max))
    if high is None:
        return maximum(x, x if low is None else low, out=out)
    return minimum(x, high, out=out) if low is None else apply("clip", x, low, high, out=out)
