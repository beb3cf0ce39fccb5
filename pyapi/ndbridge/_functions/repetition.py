"""Functions that repeat, shift and pad the elements of an array."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ndbridge._core import Axes, NDArray, Operand, integers
from ndbridge._functions.axes import along
from ndbridge._functions.creation import arange, asarray, full
from ndbridge._functions.elementwise import clip, minimum
from ndbridge._functions.indexing import take
from ndbridge._functions.manipulation import broadcast_to, concat, reshape
from ndbridge._functions.reductions import cumulative_sum, min, sum
from ndbridge._functions.sorting import searchsorted

__all__ = ["pad", "repeat", "roll", "tile"]

PadMode = Literal["constant", "edge", "reflect", "symmetric", "wrap"]


def _stretched(
    array: NDArray, spread: list[int], stretched: list[int], shape: list[int]
) -> NDArray:
    return reshape(broadcast_to(reshape(array, spread), stretched), shape, copy=True)


def tile(x: Operand, repetitions: int | Sequence[int], /) -> NDArray:
    """The whole array, repeated so many times along each of its last axes."""
    array, counts = asarray(x), integers(repetitions)
    array = reshape(array, (1,) * (len(counts) - array.ndim) + array.shape)
    if any(count < 0 for count in counts):
        raise ValueError(f"tile: repetitions cannot be negative, got {counts}")
    repeated = [
        (axis, count) for axis, count in enumerate(counts, array.ndim - len(counts)) if count != 1
    ]
    for axis, count in repeated:
        before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
        array = _stretched(
            array,
            [*before, 1, length, *after],
            [*before, count, length, *after],
            [*before, count * length, *after],
        )
    return array if repeated else array.copy()


def repeat(x: Operand, repeats: Operand, /, axis: int | None = None) -> NDArray:
    """Each position along an axis, or of the flattened array, repeated by one count or its own."""
    array = reshape(x, -1) if axis is None else asarray(x)
    axis = normalize_axis_index(axis or 0, array.ndim)
    counts = asarray(repeats)
    if counts.size and counts.dtype.kind not in "iu":
        raise TypeError(f"repeat: the counts must be integers, got {counts.dtype}")
    before, length, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    if counts.size and min(counts) < 0:
        raise ValueError("repeat: a count cannot be negative")
    if counts.size == 1:
        count = counts.item()
        return _stretched(
            array,
            [*before, length, 1, *after],
            [*before, length, count, *after],
            [*before, length * count, *after],
        )
    if counts.shape != (length,):
        raise ValueError(f"repeat needs one count or {length}, got shape {counts.shape}")
    if sum(counts, dtype=np.float64) >= 2.0**63:
        raise ValueError("repeat: the result is too large")
    counts = counts.astype(np.int64)
    return take(
        array,
        searchsorted(
            cumulative_sum(counts), arange(int(sum(counts)), device=counts.device), side="right"
        ),
        axis=axis,
    )


def roll(x: Operand, /, shift: int | Sequence[int], axis: Axes = None) -> NDArray:
    """Elements moved along axes, or along the flat array; what leaves one end enters the other."""
    array = asarray(x)
    if axis is None:
        return reshape(roll(reshape(array, -1), shift, 0), array.shape)
    shifts, axes = integers(shift), integers(axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll needs one shift, or one for each axis; got {shift} and {axis}")
    count = len(axes) if len(shifts) == 1 else len(shifts)
    for number in range(count):
        each = normalize_axis_index(axes[number % len(axes)], array.ndim)
        cut = -shifts[number % len(shifts)] % (array.shape[each] or 1)
        array = concat(
            [along(array, each, slice(cut, None)), along(array, each, slice(cut))], axis=each
        )
    return array if count else array.copy()


def _source_positions(length: int, before: int, after: int, mode: PadMode) -> NDArray:
    positions = arange(-before, length + after)
    if mode == "edge" or length == 1:
        return clip(positions, 0, length - 1)
    if mode == "wrap":
        return positions % length
    period = 2 * length - 2 if mode == "reflect" else 2 * length
    return minimum(positions % period, (-positions - (mode == "symmetric")) % period)


def _pairs(name: str, given: NDArray, rank: int) -> NDArray:
    if given.shape not in ((), (1,), (2,), (1, 1), (1, 2), (rank, 1), (rank, 2)):
        raise ValueError(
            f"pad: {name} must be a number, a pair or {rank} pairs, got shape {given.shape}"
        )
    return broadcast_to(given, (rank, 2))


def _padded_with(array: NDArray, widths: list[list[int]], values: NDArray) -> NDArray:
    inside = [
        slice(before, before + length)
        for length, (before, _) in zip(array.shape, widths, strict=True)
    ]
    shape = [part.stop + after for part, (_, after) in zip(inside, widths, strict=True)]
    padded = full(shape, False if values.shape else values, dtype=array.dtype, device=array.device)
    if values.shape:
        for axis, (first, last) in enumerate(_pairs("constant_values", values, array.ndim)):
            padded[*[slice(None)] * axis, : inside[axis].start] = first
            padded[*[slice(None)] * axis, inside[axis].stop :] = last
    padded[*inside, ...] = array
    return padded


def pad(
    x: Operand,
    /,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: PadMode = "constant",
    *,
    constant_values: Operand = 0,
) -> NDArray:
    """`x` with a border, as NumPy's `pad` makes it.

    `pad_width` and `constant_values` are each one number, a pair (before, after), or a pair for
    each axis.
    """
    array, given = asarray(x), asarray(pad_width)
    if mode not in get_args(PadMode):
        raise ValueError(f"pad: mode must be one of {get_args(PadMode)}, got {mode!r}")
    if given.dtype.kind not in "iu":
        raise TypeError(f"pad: the widths must be integers, got {given.dtype}")
    widths = _pairs("pad_width", given, array.ndim).tolist()
    if any(width < 0 for pair in widths for width in pair):
        raise ValueError(f"pad: a width cannot be negative, got {pad_width}")
    if mode == "constant":
        return _padded_with(array, widths, asarray(constant_values, dtype=array.dtype))
    bordered = [axis for axis, width in enumerate(widths) if any(width)]
    for axis in bordered:
        if array.shape[axis] == 0:
            raise ValueError(f"pad: axis {axis} is empty, so mode {mode!r} has nothing to repeat")
        before, after = widths[axis]
        array = take(array, _source_positions(array.shape[axis], before, after, mode), axis=axis)
    return array if bordered else array.copy()
