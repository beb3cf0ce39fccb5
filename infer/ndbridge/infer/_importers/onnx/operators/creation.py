"""Operators that make arrays. `Constant` is read with the weights."""
# ruff: noqa: N802

import math

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import on_axis
from ndbridge.infer._importers.onnx.operators.table import (
    Lengths,
    Static,
    lengths_of,
    only,
    operator,
)
from ndbridge.typing import DType


@operator
def ConstantOfShape(shape: Lengths, *, value: NDArray | None = None) -> NDArray:
    fill = nd.zeros((), dtype=nd.float32) if value is None else value.reshape(())
    return nd.broadcast_to(fill, lengths_of(shape))


@operator
def Range(start: Static, limit: Static, delta: Static, *, stash_type: int = 1) -> NDArray:
    bounds = lengths_of(start, [0]), lengths_of(limit), lengths_of(delta, [1])
    return nd.arange(*map(only, bounds), dtype=start.dtype)


@operator
def EyeLike(x: NDArray, *, dtype: DType | None = None, k: int = 0) -> NDArray:
    rows, columns = x.shape
    return nd.eye(rows, columns, k=k, dtype=x.dtype if dtype is None else dtype)


@operator
def OneHot(indices: NDArray, depth: Lengths, values: NDArray, *, axis: int = -1) -> NDArray:
    """A negative index counts from the end, and one out of range sets nothing."""
    count = math.trunc(only(lengths_of(depth)))
    chosen = nd.expand_dims(nd.asarray(indices, dtype=nd.int64), axis)
    classes = on_axis(nd.arange(count), axis, chosen.ndim)
    return nd.where((chosen == classes) | (chosen == classes - count), values[1], values[0])
