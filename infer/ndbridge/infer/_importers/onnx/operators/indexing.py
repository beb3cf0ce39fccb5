"""Operators that read, write or find positions."""
# ruff: noqa: N802

from typing import Literal, TypeAlias

from numpy.lib.array_utils import normalize_axis_index

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import any_traced, apply, example_of
from ndbridge._functions.axes import along, on_axis
from ndbridge.infer._importers.onnx.operators.table import (
    Lengths,
    define,
    lengths_of,
    only,
    operator,
)

Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min", "mean"]
# In the order of the engine's merges.
_MERGES = ("none", "add", "mul", "max", "min")


def _identity_indices(lengths: tuple[int, ...], rank: int) -> list[NDArray]:
    """For each of an array's first axes, the indices that leave its elements where they are."""
    return [on_axis(nd.arange(length), axis, rank) for axis, length in enumerate(lengths)]


@operator
def Gather(x: NDArray, indices: NDArray, *, axis: int = 0) -> NDArray:
    if indices.ndim == 0 and not any_traced(indices):
        return along(x, axis, indices.item())  # a view
    return nd.take(x, indices, axis)


@operator
def GatherElements(x: NDArray, indices: NDArray, *, axis: int = 0) -> NDArray:
    """The other axes of the indices may be shorter than the array's, and do not broadcast."""
    covered = [slice(length) for length in indices.shape]
    covered[axis] = slice(None)
    return nd.take_along_axis(x[tuple(covered)], indices, axis)


def _coordinates(x: NDArray, indices: NDArray) -> list[NDArray]:
    if indices.shape[-1] > x.ndim:
        raise ValueError(f"the indices name {indices.shape[-1]} axes, but there are {x.ndim}")
    return list(nd.unstack(indices, axis=-1))


@operator
def GatherND(x: NDArray, indices: NDArray, *, batch_dims: int = 0) -> NDArray:
    batches = _identity_indices(indices.shape[:batch_dims], indices.ndim - 1)
    return x[(*batches, *_coordinates(x, indices))]


def _scatter(
    x: NDArray, positions: list[NDArray], updates: NDArray, reduction: Reduction
) -> NDArray:
    if reduction == "mean":  # of the old value too; integers round down
        wide = x if x.dtype.kind == "f" or x.dtype == nd.uint64 else x.astype(nd.int64)
        total = _scatter(wide, positions, updates, "add")
        count = _scatter(nd.ones_like(wide), positions, nd.ones((), dtype=wide.dtype), "add")
        return total / count if x.dtype.kind == "f" else (total // count).astype(x.dtype)
    return apply("scatter", x, updates, *positions, axis=0, merge=_MERGES.index(reduction))


@define("Scatter")
@operator
def ScatterElements(
    x: NDArray, indices: NDArray, updates: NDArray, *, axis: int = 0, reduction: Reduction = "none"
) -> NDArray:
    positions = _identity_indices(indices.shape, x.ndim)
    positions[normalize_axis_index(axis, x.ndim)] = indices
    return _scatter(x, positions, updates, reduction)


@operator
def ScatterND(
    x: NDArray, indices: NDArray, updates: NDArray, *, reduction: Reduction = "none"
) -> NDArray:
    if indices.shape[-1] == 0:  # each update is for the whole array
        return _scatter(
            x[None], [nd.zeros(indices.shape[:-1], dtype=nd.int64)], updates, reduction
        )[0, ...]
    return _scatter(x, _coordinates(x, indices), updates, reduction)


@operator
def NonZero(x: NDArray) -> NDArray:
    return nd.stack(nd.nonzero(x)) if x.ndim else nd.stack(nd.nonzero(x[None]))[:0]


@operator
def Compress(x: NDArray, condition: NDArray, *, axis: int | None = None) -> NDArray:
    """The condition may be shorter than the axis."""
    (places,) = nd.nonzero(condition)
    return nd.take(x.reshape(-1), places, 0) if axis is None else nd.take(x, places, axis)


@operator
def Unique(x: NDArray, *, axis: int | None = None, sorted: int = 1) -> list[NDArray]:
    """Unsorted, they come in the order of their first occurrences."""
    values, firsts, inverse, counts = nd.unique_all(x, axis=axis)
    if sorted:
        return [values, firsts, inverse.reshape(-1), counts]
    order = nd.argsort(firsts)
    places = nd.take(nd.argsort(order), inverse.reshape(-1))
    return [nd.take(values, order, axis or 0), firsts[order], places, counts[order]]


@operator
def TopK(
    x: NDArray, k: Lengths, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[NDArray, NDArray]:
    guesses = [length] if (length := example_of(x.shape[axis])) < 2 else []
    return nd.top_k(x, only(lengths_of(k, guesses)), axis=axis, largest=bool(largest))
