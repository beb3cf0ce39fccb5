"""Counting values into bins."""

import math
import operator

import numpy as np

from ndbridge._core import NDArray, Operand, apply
from ndbridge._functions import reductions
from ndbridge._functions.checks import checked
from ndbridge._functions.creation import as_floats, asarray, zeros
from ndbridge._functions.elementwise import where
from ndbridge._functions.grids import linspace
from ndbridge._functions.sorting import searchsorted

__all__ = ["bincount", "histogram"]

_MERGE_BY_ADDING = 1  # Merge::add


def _totals(bins: NDArray, amounts: NDArray, length: int) -> NDArray:
    totals = zeros(length, dtype=amounts.dtype, device=bins.device)
    return apply("scatter", totals, amounts, bins, axis=0, merge=_MERGE_BY_ADDING)


def _amounts(array: NDArray, weights: "Operand | None") -> NDArray:
    amounts = asarray(1 if weights is None else weights)
    if weights is not None and amounts.shape != array.shape:
        raise ValueError(f"the weights have shape {amounts.shape}, but the values {array.shape}")
    return amounts


def bincount(x: Operand, /, weights: "Operand | None" = None, minlength: int = 0) -> NDArray:
    """How often each of 0, 1, 2... occurs in a vector, or the float64 sum of its weights."""
    array = asarray(x)
    if array.ndim != 1 or minlength < 0:
        raise ValueError(
            f"bincount needs a vector and a minlength of 0 or more, got {array.shape}, {minlength}"
        )
    if array.size and array.dtype.kind == "f":
        raise TypeError(f"bincount needs integers, got {array.dtype}")
    if array.size and reductions.min(array) < 0:
        raise ValueError("bincount cannot count a negative value")
    length = max(int(reductions.max(array)) + 1 if array.size else 0, minlength)
    amounts = asarray(_amounts(array, weights), dtype=None if weights is None else np.float64)
    return _totals(asarray(array, dtype=np.int64), amounts, length)


def _even_edges(array: NDArray, count: int, span: tuple[float, float] | None) -> NDArray:
    if span is None:
        span = (float(array.min()), float(array.max())) if array.size else (0, 1)
    low, high = map(float, span)
    if count < 1 or not -math.inf < low <= high < math.inf:
        raise ValueError(f"histogram: cannot divide the range {low} to {high} into {count} bins")
    if low == high:
        low, high = low - 0.5, high + 0.5
    edges = linspace(low, high, count + 1, dtype=array.dtype, device=array.device)
    if reductions.any(edges[1:] <= edges[:-1]):
        raise ValueError(f"histogram: the range {low} to {high} is too narrow for {count} bins")
    return edges


def histogram(
    x: Operand,
    /,
    bins: Operand = 10,
    range: tuple[float, float] | None = None,
    density: bool = False,
    weights: "Operand | None" = None,
) -> tuple[NDArray, NDArray]:
    """The count in each bin, and the bins' edges.

    `bins` is the edges, or how many equal bins divide `range`, which by default spans the values.
    A bin holds its left edge, and the last holds both. With `density`, the area adds up to 1.
    """
    if isinstance(bins, str):
        raise TypeError(f"histogram: bins must be a count or the edges, got {bins!r}")
    array, edges = asarray(x), asarray(bins, copy=True)
    if not edges.shape:
        array = as_floats(array)
        edges = _even_edges(array, operator.index(edges), range)
    else:
        error = ValueError("histogram: the edges must be a vector that never decreases")
        if edges.ndim > 1 or not edges.size:
            raise error
        edges = checked(edges, reductions.all(edges[:-1] <= edges[1:]), error)
    edges = edges.to_device(array.device)
    # The first and last of these bins take what lies outside.
    found = where(array == edges[-1], edges.size - 1, searchsorted(edges, array, side="right"))
    amounts = _amounts(array, weights)
    # Added one at a time, narrow weights would wrap or stop growing.
    wide = asarray(amounts, dtype=np.float64 if amounts.dtype.kind == "f" else np.int64)
    counts = _totals(found, wide, edges.size + 1)[1:-1]
    if density:
        return counts / reductions.diff(edges.astype(np.float64)) / counts.sum(), edges
    return counts.astype(amounts.dtype if amounts.dtype.kind == "f" else np.int64), edges
