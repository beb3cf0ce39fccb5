"""What functions, importers and gradient rules share for working along axes."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ndbridge._core import NDArray
from ndbridge._functions.creation import asarray
from ndbridge._functions.manipulation import broadcast_to, concat

Item = TypeVar("Item")


def for_all_axes(
    rank: int, axes: Sequence[int] | None, values: Sequence[Item], default: Item
) -> list[Item]:
    """Spreads values that were given for some axes, or for all if `axes` is None."""
    chosen = range(rank) if axes is None else normalize_axis_tuple(axes, rank)
    if len(values) != len(chosen):
        raise ValueError(f"{len(chosen)} axes need a setting each, got {list(values)}")
    by_axis = dict(zip(chosen, values, strict=True))
    return [by_axis.get(axis, default) for axis in range(rank)]


def along(x: NDArray, axis: int, part: slice | int) -> NDArray:
    return x[(*[slice(None)] * normalize_axis_index(axis, x.ndim), part, ...)]


def on_axis(vector: NDArray, axis: int, rank: int) -> NDArray:
    """A vector, shaped to broadcast along one axis of an array."""
    return vector.reshape(vector.size, *[1] * (rank - 1 - normalize_axis_index(axis, rank)))


def bordered(x: NDArray, widths: Sequence[tuple[int, int]], value: NDArray | float = 0) -> NDArray:
    """Pads with a value, and crops where a width is negative.

    Unlike `nd.pad`, it puts no constant of the result's size into a program.
    """
    fill = asarray(value, dtype=x.dtype, device=x.device).reshape(())
    for axis, (before, after) in enumerate(widths):
        if before > 0 or after > 0:
            low, high = (
                broadcast_to(fill, (*x.shape[:axis], max(width, 0), *x.shape[axis + 1 :]))
                for width in (before, after)
            )
            x = concat([part for part in (low, x, high) if part.shape[axis]], axis=axis)
        if before < 0 or after < 0:
            x = along(x, axis, slice(-min(before, 0), min(after, 0) or None))
    return x
