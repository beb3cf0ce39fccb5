"""Roots, exponentials, logarithms and trigonometry, in radians.

Integers become the narrowest float that holds them. docs/accuracy.md has the error bounds.
"""

from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dispatch import binary, unary

__all__ = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cos",
    "cosh",
    "exp",
    "expm1",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def sqrt(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The square root, correctly rounded."""
    return unary("sqrt", x, out)


def rsqrt(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`1 / sqrt(x)`."""
    return unary("rsqrt", x, out)


def hypot(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`sqrt(x1**2 + x2**2)`, with no overflow or underflow on the way."""
    return binary("hypot", x1, x2, out)


def exp(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """e to the power `x`."""
    return unary("exp", x, out)


def expm1(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`exp(x) - 1`, accurate near zero."""
    return unary("expm1", x, out)


def log(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The natural logarithm."""
    return unary("log", x, out)


def log1p(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`log(1 + x)`, accurate near zero."""
    return unary("log1p", x, out)


def log2(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The logarithm to base 2."""
    return unary("log2", x, out)


def log10(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The logarithm to base 10."""
    return unary("log10", x, out)


def logaddexp(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`log(exp(x1) + exp(x2))`, with no overflow or underflow on the way."""
    return binary("logaddexp", x1, x2, out)


def sin(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The sine, accurate for arguments of any size."""
    return unary("sin", x, out)


def cos(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The cosine, accurate for arguments of any size."""
    return unary("cos", x, out)


def tan(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The tangent, accurate for arguments of any size."""
    return unary("tan", x, out)


def asin(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The inverse sine, from -pi/2 to pi/2."""
    return unary("asin", x, out)


def acos(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The inverse cosine, from 0 to pi."""
    return unary("acos", x, out)


def atan(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The inverse tangent, from -pi/2 to pi/2."""
    return unary("atan", x, out)


def atan2(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi."""
    return binary("atan2", x1, x2, out)


def sinh(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The hyperbolic sine."""
    return unary("sinh", x, out)


def cosh(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The hyperbolic cosine."""
    return unary("cosh", x, out)


def tanh(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The hyperbolic tangent."""
    return unary("tanh", x, out)


def asinh(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The inverse hyperbolic sine."""
    return unary("asinh", x, out)


def acosh(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The inverse hyperbolic cosine."""
    return unary("acosh", x, out)


def atanh(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The inverse hyperbolic tangent."""
    return unary("atanh", x, out)
