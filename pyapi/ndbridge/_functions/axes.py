"""What functions, importers and gradient rules share for working along axes."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ndbridge._core import NDArray
from ndbridge._core.table.internal import bordered as bordered
from ndbridge._core.table.internal import full_lengths as full_lengths
from ndbridge._core.table.internal import reshape_or_keep as reshape_or_keep
from ndbridge._core.table.internal import resize as resize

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
