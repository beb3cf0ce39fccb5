"""Operators that select elements. Indices are usually floats, which are cut to whole numbers."""
# ruff: noqa: N802

import itertools
from typing import Literal, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import along
from ndbridge.infer._importers.mxnet.operators.table import Bounds, Ints, define, in_precision
from ndbridge.typing import DType

Mode: TypeAlias = Literal["clip", "wrap", "raise"]


def _positions(indices: NDArray, length: int, mode: Mode) -> NDArray:
    whole = nd.asarray(indices, dtype=nd.int64)
    if mode == "raise":
        return whole
    return whole % length if mode == "wrap" else nd.clip(whole, 0, length - 1)


@define("slice", "crop")
def slice_(data: NDArray, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> NDArray:
    return data[tuple(itertools.starmap(slice, itertools.zip_longest(begin, end, step)))]


@define("slice_axis")
def slice_axis(data: NDArray, *, axis: int, begin: int, end: int | None) -> NDArray:
    if any(bound is not None and bound > data.shape[axis] for bound in (begin, end)):
        raise ValueError(f"{begin} to {end} lies outside axis {axis} of shape {data.shape}")
    return along(data, axis, slice(begin, end))


@define("slice_like")
def slice_like(data: NDArray, shape_like: NDArray, *, axes: Ints = ()) -> NDArray:
    for axis in axes or range(data.ndim):
        at = axis + data.ndim if axis < 0 else axis
        data = slice_axis(data, axis=at, begin=0, end=shape_like.shape[at])
    return data


@define("take")
def take(a: NDArray, indices: NDArray, *, axis: int = 0, mode: Mode = "clip") -> NDArray:
    return nd.take(a, _positions(indices, a.shape[axis], mode), axis=axis)


@define("Embedding", "_contrib_SparseEmbedding")
def Embedding(
    data: NDArray, weight: NDArray, *, input_dim: int, output_dim: int, dtype: DType | None = None
) -> NDArray:
    if weight.shape != (input_dim, output_dim):
        raise ValueError(f"its weight has shape {weight.shape}, not {(input_dim, output_dim)}")
    return take(weight, data)


@define("pick", "choose_element_0index", "batch_take")
def pick(
    data: NDArray, index: NDArray, *, axis: int = -1, keepdims: bool = False, mode: Mode = "clip"
) -> NDArray:
    shape = list(data.shape)
    shape[axis] = 1
    picked = nd.take_along_axis(
        data, _positions(index, data.shape[axis], mode).reshape(shape), axis
    )
    return picked if keepdims or data.ndim == 1 else nd.squeeze(picked, axis)


@define("gather_nd")
def gather_nd(data: NDArray, indices: NDArray) -> NDArray:
    return data[nd.unstack(nd.asarray(indices, dtype=nd.int64))]


@define("one_hot")
def one_hot(
    indices: NDArray,
    *,
    depth: int,
    on_value: float = 1.0,
    off_value: float = 0.0,
    dtype: DType | None = None,
    precision: DType,
) -> NDArray:
    """An index out of range turns nothing on."""
    on, off = nd.asarray([on_value, off_value]).astype(in_precision(dtype, precision))
    return nd.where(nd.asarray(indices, dtype=nd.int64)[..., None] == nd.arange(depth), on, off)
