"""The distinct values of an array, and membership."""

import math
from typing import Any, NamedTuple

import numpy as np

from ndbridge._core import NDArray, Operand
from ndbridge._functions import reductions
from ndbridge._functions.creation import arange, asarray, empty_like, full, ones
from ndbridge._functions.elementwise import isnan, minimum
from ndbridge._functions.indexing import flatnonzero, take
from ndbridge._functions.manipulation import concat, moveaxis, ravel
from ndbridge._functions.sorting import argsort, searchsorted, sort

__all__ = ["isin", "unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAll(NamedTuple):
    values: NDArray
    indices: NDArray
    inverse_indices: NDArray
    counts: NDArray


class UniqueCounts(NamedTuple):
    values: NDArray
    counts: NDArray


class UniqueInverse(NamedTuple):
    values: NDArray
    inverse_indices: NDArray


def _starts_run(ordered: NDArray, equal_nan: bool = False) -> NDArray:
    """Whether each element of a sorted vector, or row of a matrix, differs from the one before."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = reductions.any(differs, 1)
    elif equal_nan:
        differs &= ~isnan(ordered[:-1])
    return concat([ones(min(len(ordered), 1), dtype=np.bool_, device=ordered.device), differs])


def _run_lengths(is_start: NDArray) -> NDArray:
    return reductions.diff(flatnonzero(is_start), append=is_start.size)


def _groups(order: NDArray, is_start: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each group's first member, each member's group, and each group's size."""
    inverse = empty_like(order)
    inverse[order] = reductions.cumulative_sum(is_start) - 1
    return order[is_start], inverse, _run_lengths(is_start)


def _unique_elements(array: NDArray, equal_nan: bool) -> UniqueAll:
    flat = ravel(array)
    order = argsort(flat)
    first, inverse, counts = _groups(order, _starts_run(flat[order], equal_nan))
    return UniqueAll(flat[first], first, inverse.reshape(array.shape), counts)


def _unique_along(array: NDArray, axis: int) -> UniqueAll:
    parts = moveaxis(array, axis, 0)
    rows = parts.reshape(len(parts), math.prod(parts.shape[1:]))
    order = arange(len(rows), device=rows.device)
    for column in rows.T[::-1]:  # sorts are stable, so the last one decides first
        order = order[argsort(column[order])]
    first, inverse, counts = _groups(order, _starts_run(rows[order]))
    return UniqueAll(take(array, first, axis), first, inverse, counts)


def unique_values(x: Operand, /) -> NDArray:
    """The distinct values, sorted. Every NaN is distinct."""
    ordered = sort(x, axis=None)
    return ordered[_starts_run(ordered)]


def unique_counts(x: Operand, /) -> UniqueCounts:
    """The distinct values, and how often each occurs."""
    ordered = sort(x, axis=None)
    is_start = _starts_run(ordered)
    return UniqueCounts(ordered[is_start], _run_lengths(is_start))


def unique_all(x: Operand, /) -> UniqueAll:
    """The distinct values, their first flat positions, which one each element is, and counts."""
    return _unique_elements(asarray(x), equal_nan=False)


def unique_inverse(x: Operand, /) -> UniqueInverse:
    """The distinct values, and which of them each element is."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique(
    x: Operand,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct values, or slices along an axis; in a tuple with whatever else is asked for."""
    asked = return_index, return_inverse, return_counts
    if axis is None and not any(asked):
        ordered = sort(x, axis=None)
        return ordered[_starts_run(ordered, equal_nan)]
    array = asarray(x)
    flat = axis is None or (array.ndim == 1 and axis in (0, -1))
    found = _unique_elements(array, equal_nan) if flat else _unique_along(array, axis or 0)
    extras = [extra for extra, wanted in zip(found[1:], asked, strict=True) if wanted]
    return (found.values, *extras) if extras else found.values


def isin(x: Operand, candidates: Operand, /, *, invert: bool = False) -> NDArray:
    """Whether each element of `x` equals one of `candidates`."""
    array, ordered = asarray(x), sort(candidates, axis=None)
    if not ordered.size:
        return full(array.shape, bool(invert), device=array.device)
    # Promotion would round int64 against uint64. A value that wraps here fails the comparison.
    both_integers = array.dtype.kind in "iu" and ordered.dtype.kind in "iu"
    sought = asarray(array, dtype=ordered.dtype if both_integers else None)
    nearest = take(ordered, minimum(searchsorted(ordered, sought), ordered.size - 1))
    return nearest != array if invert else nearest == array
