"""First weights, for a shape of (outputs, inputs, window...)."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import ndbridge as nd
from ndbridge._core import Operand
from ndbridge.random import Generator

# A function of a shape and a generator, or else the values themselves, which are broadcast.
Initializer: TypeAlias = "Callable[[tuple[int, ...], Generator], Operand] | Operand"


def _fans(shape: Sequence[int]) -> tuple[int, int]:
    """How many values one output reads, and how many one input reaches."""
    if len(shape) < 2 or min(shape) < 1:
        raise ValueError(f"expected a shape of (outputs, inputs, window...), got {tuple(shape)}")
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def glorot_uniform(shape: Sequence[int], generator: Generator) -> nd.NDArray:
    """Uniform within `sqrt(6 / (fan_in + fan_out))` of 0."""
    limit = math.sqrt(6 / sum(_fans(shape)))
    return generator.uniform(-limit, limit, shape)


def he_normal(shape: Sequence[int], generator: Generator) -> nd.NDArray:
    """Normal, with a deviation of `sqrt(2 / fan_in)`. It suits a layer before a ReLU."""
    return generator.normal(0.0, math.sqrt(2 / _fans(shape)[0]), shape)
