"""The functions that take more than one op, or more than plain operands."""

import math
from typing import Literal, overload

import numpy as np

from ndbridge._core import DType, NDArray, Operand, any_traced, apply, is_float
from ndbridge._core.dispatch import binary, unary
from ndbridge._functions import indexing
from ndbridge._functions.creation import asarray
from ndbridge._functions.elementwise._ops import maximum, minimum, sigmoid
from ndbridge._functions.surrogates import with_rule

__all__ = ["clip", "conj", "fma", "gelu", "imag", "real", "relu", "where"]


def fma(x1: Operand, x2: Operand, x3: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 * x2 + x3`, rounded once."""
    return apply("fma", x1, x2, x3, out=out)


def real(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The real part: a copy, since every dtype is real."""
    x = asarray(x)
    return apply("cast", x, dtype=x.dtype, out=out)


def imag(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The imaginary part: zeros, since every dtype is real."""
    return apply("where", True, False, x, out=out)


def conj(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The complex conjugate: a copy, since every dtype is real."""
    return real(x, out=out)


def relu(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`maximum(x, 0)`, but with a gradient of 0 at 0."""
    x = asarray(x) if any_traced(x) else x
    if isinstance(x, NDArray) and x._undifferentiated() is not x:
        result = with_rule(binary("maximum", x, False, None), "relu")
        return result if out is None else unary("positive", result, out)
    return binary("maximum", x, False, out)


def gelu(
    x: Operand, /, *, approximate: Literal["none", "tanh"] = "none", out: NDArray | None = None
) -> NDArray:
    """`x * ndtr(x)`, or its "tanh" form `x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 * x**3)))`."""
    if approximate == "none":
        return unary("gelu", x, out)
    if approximate != "tanh":
        raise ValueError(f"gelu: approximate must be 'none' or 'tanh', got {approximate!r}")
    x = asarray(x)
    # Below -40 the result is -0.0 in either dtype, and minus infinity would make it NaN.
    x = apply("maximum", x.astype(np.promote_types(x.dtype, np.float32), copy=False), -40)
    slope = math.sqrt(8 / math.pi)
    # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
    gate = sigmoid(x * (x * x * (0.044715 * slope) + slope))
    return binary("multiply", x, gate, out)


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
