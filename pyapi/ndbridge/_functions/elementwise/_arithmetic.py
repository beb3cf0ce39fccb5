"""Arithmetic and rounding. Integers wrap, and an integer divided by zero gives zero."""

from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dispatch import apply, binary, unary
from ndbridge._functions.creation import asarray

__all__ = [
    "abs",
    "add",
    "ceil",
    "conj",
    "copysign",
    "divide",
    "floor",
    "floor_divide",
    "fma",
    "fmod",
    "imag",
    "multiply",
    "negative",
    "nextafter",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "sign",
    "square",
    "subtract",
    "trunc",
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


def fmod(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """C's remainder, which has the sign of `x1` and is always exact."""
    return binary("fmod", x1, x2, out)


def pow(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 ** x2`."""
    return binary("pow", x1, x2, out)


def positive(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`+x`, as a new array."""
    return unary("positive", x, out)


def negative(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`-x`."""
    return unary("negative", x, out)


def abs(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The absolute value."""
    return unary("abs", x, out)


def sign(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """-1, 0 or 1, and NaN for NaN."""
    return unary("sign", x, out)


def square(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x * x`."""
    return unary("square", x, out)


def reciprocal(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`1 / x`; float64 for integers."""
    return unary("reciprocal", x, out)


def copysign(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1` with the sign bit of `x2`."""
    return binary("copysign", x1, x2, out)


def nextafter(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The float next to `x1` in the direction of `x2`, or `x2` if they are equal."""
    return binary("nextafter", x1, x2, out)


def floor(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The largest whole number that is not above `x`."""
    return unary("floor", x, out)


def ceil(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The smallest whole number that is not below `x`."""
    return unary("ceil", x, out)


def trunc(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x` without its fraction."""
    return unary("trunc", x, out)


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
