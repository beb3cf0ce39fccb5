"""Elementwise functions. Operands broadcast, and may be arrays, numbers or lists."""

import numpy as np

from ndbridge._array import NDArray, Operand
from ndbridge._creation import asarray
from ndbridge._dispatch import apply, binary, unary

__all__ = [
    "abs",
    "add",
    "ceil",
    "clip",
    "divide",
    "equal",
    "exp",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "not_equal",
    "pow",
    "relu",
    "remainder",
    "round",
    "sqrt",
    "subtract",
    "trunc",
    "where",
]


def add(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 + x2`."""
    return binary("add", x1, x2, out)


def subtract(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 - x2`."""
    return binary("subtract", x1, x2, out)


def multiply(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 * x2`."""
    return binary("multiply", x1, x2, out)


def divide(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 / x2`; float64 for integers."""
    return binary("divide", x1, x2, out)


def floor_divide(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 // x2`, rounding towards minus infinity."""
    return binary("floor_divide", x1, x2, out)


def remainder(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 % x2`, which has the sign of `x2`."""
    return binary("remainder", x1, x2, out)


def pow(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 ** x2`."""
    return binary("pow", x1, x2, out)


def negative(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`-x`."""
    return unary("negative", x, out)


def abs(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The absolute value."""
    return unary("abs", x, out)


def sqrt(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The square root, correctly rounded."""
    return unary("sqrt", x, out)


def exp(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """e to the power `x`."""
    return unary("exp", x, out)


def floor(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The largest whole number that is not above `x`."""
    return unary("floor", x, out)


def ceil(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The smallest whole number that is not below `x`."""
    return unary("ceil", x, out)


def trunc(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x` without its fraction."""
    return unary("trunc", x, out)


def round(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The nearest whole number; a tie goes to the even one."""
    return unary("round", x, out)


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


def maximum(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The larger of the two. NaN wins, and -0.0 is below 0.0."""
    return binary("maximum", x1, x2, out)


def minimum(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The smaller of the two. NaN wins, and -0.0 is below 0.0."""
    return binary("minimum", x1, x2, out)


def relu(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`maximum(x, 0)`."""
    return maximum(x, False, out=out)


def where(
    condition: Operand, x1: Operand, x2: Operand, /, *, out: NDArray | None = None
) -> NDArray:
    """`x1` where the condition holds, and `x2` elsewhere."""
    return apply("where", condition, x1, x2, out=out)


def clip(
    x: Operand,
    /,
    min: "Operand | None" = None,
    max: "Operand | None" = None,
    *,
    out: NDArray | None = None,
) -> NDArray:
    """`minimum(maximum(x, min), max)`, where either bound may be left out."""
    x = asarray(x)
    if x.dtype.kind in "iu":
        # A bound beyond the dtype's range binds nothing, and would not convert.
        limits = np.iinfo(x.dtype)
        min = None if type(min) is int and min < limits.min else min
        max = None if type(max) is int and max > limits.max else max
    if max is None:
        return maximum(x, x if min is None else min, out=out)
    return minimum(x, max, out=out) if min is None else apply("clip", x, min, max, out=out)
