"""Indexing and assignment by NumPy's rules, with integer arrays and masks as well as slices."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge._core import NDArray, Operand, Shape, dispatch, integers, recording
from ndbridge._functions import creation, manipulation, reductions
from ndbridge._functions.slicing import Selection, select

__all__ = ["argwhere", "flatnonzero", "nonzero", "take", "take_along_axis", "unravel_index"]

_ARRAY_INDICES = (NDArray, np.ndarray, list, tuple, range, bool, np.bool_)
_WHOLE_AXIS = slice(None)


def _as_indices(given: Any) -> NDArray:
    indices = creation.asarray(given)
    # An empty list has no integers to show what it is.
    return indices if indices.size or hasattr(given, "dtype") else indices.astype(np.int64)


def take(x: Operand, indices: Operand, /, axis: int | None = None) -> NDArray:
    """The elements at these positions of an axis, or of the flattened array."""
    array = manipulation.reshape(x, -1) if axis is None else creation.asarray(x)
    return dispatch.apply("gather", array, _as_indices(indices), axis=axis or 0)


def take_along_axis(x: Operand, indices: Operand, /, axis: int | None = -1) -> NDArray:
    """For each element of `indices`, the element of `x` at that position along the axis."""
    array = manipulation.ravel(x) if axis is None else creation.asarray(x)
    return dispatch.apply("take_along", array, _as_indices(indices), axis=axis or 0)


def flatnonzero(x: Operand, /) -> NDArray:
    """The positions in the flattened array of the elements that are not zero."""
    mask = creation.asarray(x, dtype=np.bool_)
    if recording.any_traced(mask):
        raise mask._symbol.trace.refusal(
            "the shape that nonzero, a mask or unique gives depends on the values, "
            "so it cannot be compiled; use ndbridge.where"
        )
    return dispatch.apply("find", mask, count=int(reductions.sum(mask)))


def _unraveled(flat: NDArray, shape: Shape) -> tuple[NDArray, ...]:
    positions = []
    for length in shape[:0:-1]:
        positions.append(flat % length)
        flat = flat // length
    return (flat, *reversed(positions)) if shape else ()


def nonzero(x: Operand, /) -> tuple[NDArray, ...]:
    """The positions of the elements that are not zero, as one vector for each axis."""
    array = creation.asarray(x)
    if not array.shape:
        raise ValueError("nonzero needs an array with at least one axis")
    return _unraveled(flatnonzero(array), array.shape)


def argwhere(x: Operand, /) -> NDArray:
    """The positions of the elements that are not zero, one in each row."""
    array = creation.asarray(x)
    if array.shape:
        return manipulation.stack(nonzero(array), axis=1)
    return creation.empty((flatnonzero(array).size, 0), dtype=np.int64, device=array.device)


def unravel_index(indices: Operand, /, shape: int | Sequence[int]) -> tuple[NDArray, ...]:
    """Positions in a flattened array of this shape, as positions along each of its axes."""
    flat, lengths = _as_indices(indices), integers(shape)
    if flat.dtype.kind not in "iu":
        raise TypeError(f"unravel_index needs integers, got {flat.dtype}")
    size = math.prod(lengths)
    if min(lengths, default=0) < 0 or size >= 2**63:
        raise ValueError(f"unravel_index: no array has the shape {lengths}")
    if reductions.any((flat < 0) | (flat >= size)):
        raise ValueError(f"unravel_index: an index is out of range for shape {lengths}")
    return _unraveled(flat.astype(np.int64), lengths)


class _Key(NamedTuple):
    """An index with arrays: a view, and then a gather from consecutive axes of it."""

    selection: Selection
    order: list[int]  # brings the view's indexed axes together
    axis: int  # where they then start
    indices: list[NDArray]

    def view_of(self, array: NDArray) -> NDArray:
        return manipulation.permute_dims(self.selection.of(array), self.order)

    def gathered_rank(self) -> int:
        return len(self.order) - len(self.indices) + max(index.ndim for index in self.indices)


def _mask_indices(mask: NDArray, lengths: Shape) -> tuple[NDArray, ...]:
    if mask.shape != lengths:
        raise IndexError(
            f"a mask of shape {mask.shape} does not match the lengths {lengths} that it indexes"
        )
    return nonzero(mask)


def _parse(key: tuple[Any, ...], shape: Shape) -> _Key:
    # Beside an array, an integer is one too.
    items = [
        item if item is None or item is ... or isinstance(item, slice) else _as_indices(item)
        for item in key
    ]
    widths = [
        item.ndim
        if isinstance(item, NDArray) and item.dtype == np.bool_
        else int(item is not None and item is not ...)
        for item in items
    ]
    if sum(widths) > len(shape):
        raise IndexError(f"{sum(widths)} indices are too many for an array with {len(shape)} axes")
    basic: list[Any] = []
    indices: dict[int, NDArray] = {}  # by axis of the view
    source_axis = view_axis = 0
    for item, width in zip(items, widths, strict=True):
        if isinstance(item, NDArray):
            if item.dtype != np.bool_:
                found: tuple[NDArray, ...] = (item,)
            else:  # a mask without axes indexes a new one
                found = (
                    _mask_indices(item, shape[source_axis : source_axis + width])
                    if width
                    else nonzero(item[None])
                )
            indices |= dict(enumerate(found, view_axis))
            basic += [_WHOLE_AXIS] * width or [None]
        else:
            width = len(shape) - sum(widths) if item is ... else width
            basic.append(item)
        source_axis += width
        view_axis += width if item is ... else max(width, 1)

    selection = select(tuple(basic), shape)
    try:
        manipulation.broadcast_shapes(*(index.shape for index in indices.values()))
    except ValueError:
        raise IndexError(
            f"indices of shapes {[index.shape for index in indices.values()]} do not broadcast "
            "together"
        ) from None
    arrays = [at for at, item in enumerate(items) if isinstance(item, NDArray)]
    order = list(range(len(selection.shape)))
    if arrays[-1] - arrays[0] < len(arrays):
        return _Key(selection, order, min(indices), list(indices.values()))
    # Arrays that something else separates put their result first.
    return _Key(
        selection, sorted(order, key=lambda axis: axis not in indices), 0, list(indices.values())
    )


def _has_arrays(items: tuple[Any, ...]) -> bool:
    return any(isinstance(item, _ARRAY_INDICES) for item in items)


def get(array: NDArray, key: Any) -> NDArray:
    items = key if isinstance(key, tuple) else (key,)
    if _has_arrays(items):
        parsed = _parse(items, array.shape)
        return dispatch.apply("gather", parsed.view_of(array), *parsed.indices, axis=parsed.axis)
    part = select(items, array.shape).of(array)
    # One element is a value of its own, as in NumPy, so `a[0], a[1] = a[1], a[0]` swaps.
    if part.shape:
        return part
    return part._as_target() if any(item is ... for item in items) else part.copy()


def _put_slice(array: NDArray, selection: Selection, value: Operand) -> None:
    value = dispatch.for_assignment(value, array, len(selection.shape))
    if not recording.any_traced(array, value):
        selection.of(array).set(value)
        return
    values = manipulation.broadcast_to(
        dispatch.apply("cast", value, dtype=array.dtype), selection.shape
    )
    start, step, count = selection[:3]
    dispatch.apply(
        "update", array, values.reshape(count), out=array, start=start, step=step, count=count
    )


def _put_gathered(array: NDArray, key: _Key, value: Operand) -> None:
    value = dispatch.for_assignment(value, array, key.gathered_rank())
    if isinstance(value, NDArray) and value.shape:
        value = value.to_device(array.device)
    operands = key.view_of(array), dispatch.apply("cast", value, dtype=array.dtype), *key.indices
    if not recording.any_traced(*operands):
        dispatch.apply("scatter", *operands, out=operands[0], axis=key.axis)
        return
    changed = dispatch.apply("scatter", *operands, axis=key.axis)
    del operands  # its view would count as an alias of the array
    _put_slice(array, key.selection, manipulation.moveaxis(changed, range(changed.ndim), key.order))


def _put_where(array: NDArray, mask: NDArray, value: Operand) -> bool:
    """One value under a mask needs no positions, so it is faster and can be compiled."""
    if mask.dtype != np.bool_ or mask.shape != array.shape[: mask.ndim]:
        return False
    value = dispatch.for_assignment(value, array, 1)
    if isinstance(value, NDArray) and value.shape:
        return False
    chosen = mask.to_device(array.device).reshape(mask.shape + (1,) * (array.ndim - mask.ndim))
    dispatch.apply(
        "where", chosen, dispatch.apply("cast", value, dtype=array.dtype), array, out=array
    )
    return True


def put(array: NDArray, key: Any, value: Operand) -> None:
    items = key if isinstance(key, tuple) else (key,)
    if not _has_arrays(items):
        _put_slice(array, select(items, array.shape), value)
    elif len(items) > 1 or not _put_where(array, _as_indices(items[0]), value):
        _put_gathered(array, _parse(items, array.shape), value)
