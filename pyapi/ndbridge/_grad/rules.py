"""What a gradient rule is, and the table of them.

Rules are written with ordinary ops, so their results can be compiled and differentiated again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ndbridge._core import NDArray, Shape, apply
from ndbridge._functions import namespace as nd


class Piece(NamedTuple):
    """A gradient that is zero outside a slice."""

    values: NDArray
    start: tuple[int, ...]
    step: tuple[int, ...]

    def among_zeros(self, shape: Shape) -> NDArray:
        values, start, step = self
        rest = zeros(shape, values)
        return apply("update", rest, values, start=start, step=step, count=values.shape)


# A rule is called as rule(g, y, *operands, **attributes), where y is the op's result and g is the
# gradient with respect to y. It gives the gradient with respect to one operand, or None for zero.
# The sweep sums that over the axes along which the operand was broadcast. For an op with several
# results, g and y are tuples, and a result that is unused or is no float has a gradient of zeros.
Rule = Callable[..., NDArray | Piece | None]

# For each op, the rule for the operand at a position, if there is one.
RULES: dict[str, Callable[[int], Rule | None]] = {}


def define(op: str, *rules: Rule) -> None:
    """The rules for an op's operands, in order."""
    RULES[op] = dict(enumerate(rules)).get


def flat(*_values: NDArray, **_attributes: Any) -> None:
    """The rule where small changes of the operand change nothing."""


def zeros(shape: Shape, like: NDArray) -> NDArray:
    """They take no memory, in a saved program either."""
    return nd.broadcast_to(nd.zeros((), dtype=like.dtype, device=like.device), shape)


def summed_to(g: NDArray, shape: Shape) -> NDArray:
    """Undoes broadcasting."""
    if g.shape == shape:
        return g
    padded = (1,) * (g.ndim - len(shape)) + shape
    axes = [axis for axis, length in enumerate(g.shape) if length != padded[axis]]
    return (g.sum(axes) if axes else g).reshape(shape)
