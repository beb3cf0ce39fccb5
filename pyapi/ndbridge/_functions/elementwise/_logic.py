"""Logic, on truth values and on the bits of integers."""

from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dispatch import binary, unary

__all__ = [
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
]


def logical_and(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether both are other than zero."""
    return binary("logical_and", x1, x2, out)


def logical_or(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether either is other than zero."""
    return binary("logical_or", x1, x2, out)


def logical_xor(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether just one is other than zero."""
    return binary("logical_xor", x1, x2, out)


def logical_not(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Whether `x` is zero."""
    return unary("logical_not", x, out)


def bitwise_and(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 & x2`."""
    return binary("bitwise_and", x1, x2, out)


def bitwise_or(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 | x2`."""
    return binary("bitwise_or", x1, x2, out)


def bitwise_xor(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 ^ x2`."""
    return binary("bitwise_xor", x1, x2, out)


def bitwise_invert(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`~x`."""
    return unary("bitwise_invert", x, out)


def bitwise_left_shift(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 << x2`. A count that is negative, or not below the dtype's width, gives 0."""
    return binary("bitwise_left_shift", x1, x2, out)


def bitwise_right_shift(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`x1 >> x2`. A count that is negative, or not below the width, leaves the sign: 0 or -1."""
    return binary("bitwise_right_shift", x1, x2, out)
