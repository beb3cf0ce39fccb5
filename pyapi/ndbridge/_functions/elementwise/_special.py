"""The error function, its relatives, and activations."""

import math
from typing import Literal

import numpy as np

from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dispatch import apply, binary, unary
from ndbridge._core.recording import any_traced
from ndbridge._functions.creation import asarray
from ndbridge._functions.surrogates import with_rule

__all__ = ["erf", "erfc", "gelu", "ndtr", "relu", "sigmoid"]


def erf(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The error function."""
    return unary("erf", x, out)


def erfc(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`1 - erf(x)`, accurate for large `x`."""
    return unary("erfc", x, out)


def ndtr(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """The standard normal distribution function, accurate in its lower tail."""
    return unary("ndtr", x, out)


def sigmoid(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """`1 / (1 + exp(-x))`, accurate for large negative `x`."""
    return unary("sigmoid", x, out)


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
