"""The indices that give a view: integers, slices, None and the ellipsis."""

import operator
from typing import Any, NamedTuple

from ndbridge._core import NDArray, Shape, dispatch


class Selection(NamedTuple):
    """A slice of every axis, and its shape once integers drop axes and None adds them."""

    start: list[int]
    step: list[int]
    length: list[int]
    shape: list[int]

    def of(self, array: NDArray) -> NDArray:
        part = dispatch.apply("slice", array, start=self.start, step=self.step, count=self.length)
        return (
            part if self.shape == self.length else dispatch.apply("reshape", part, shape=self.shape)
        )


def _position(item: Any, axis: int, length: int) -> int:
    if not hasattr(item, "__index__"):
        raise IndexError(
            f"an index must be an integer, a slice, None, ... or an array, got {item!r}"
        )
    position = operator.index(item)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of range for axis {axis} of length {length}")
    return position % length


def _one_per_axis(items: tuple[Any, ...], rank: int) -> tuple[Any, ...]:
    ellipses = [at for at, item in enumerate(items) if item is Ellipsis]
    used = sum(item is not None for item in items) - len(ellipses)
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if used > rank:
        raise IndexError(f"{used} indices are too many for an array with {rank} axes")
    at = ellipses[0] if ellipses else len(items)
    return (*items[:at], *[slice(None)] * (rank - used), *items[at + 1 :])


def select(items: tuple[Any, ...], shape: Shape) -> Selection:
    selection = Selection([], [], [], [])
    for item in _one_per_axis(items, len(shape)):
        if item is None:
            selection.shape.append(1)
            continue
        axis = len(selection.start)
        if isinstance(item, slice):
            positions = range(shape[axis])[item]
            selection.shape.append(len(positions))
        else:
            positions = range(shape[axis])[_position(item, axis, shape[axis]) :][:1]
        selection.start.append(positions.start if positions else 0)
        selection.step.append(positions.step if len(positions) > 1 else 1)
        selection.length.append(len(positions))
    return selection
