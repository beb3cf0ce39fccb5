"""Operators that make arrays."""

import math
from typing import Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.mxnet.operators.table import Ints, define, in_precision
from ndbridge.typing import DType


@define("_full")
def full(*, shape: Ints, value: float, dtype: DType | None = None, precision: DType) -> NDArray:
    """MXNet infers a length of 0, such as a first state's samples. Here it broadcasts instead."""
    lengths = [max(length, 1) for length in shape]
    return nd.full(lengths, value).astype(in_precision(dtype, precision))


@define("_zeros", "_zeros_without_dtype")
def zeros(*, shape: Ints, dtype: DType | None = None, precision: DType) -> NDArray:
    return full(shape=shape, value=0, dtype=dtype, precision=precision)


@define("_ones")
def ones(*, shape: Ints, dtype: DType | None = None, precision: DType) -> NDArray:
    return full(shape=shape, value=1, dtype=dtype, precision=precision)


@define("zeros_like")
def zeros_like(data: NDArray) -> NDArray:
    return nd.zeros_like(data)


@define("ones_like")
def ones_like(data: NDArray) -> NDArray:
    return nd.ones_like(data)


def _steps(count: int, start: float, step: float, repeat: int, dtype: DType) -> NDArray:
    """MXNet converts the settings first, and works in the dtype of the result."""
    first, stride = nd.asarray([start, step]).astype(dtype)
    return (nd.arange(count) // repeat).astype(dtype) * stride + first


@define("_arange")
def arange(
    *,
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: Literal[False] = False,
    dtype: DType | None = None,
    precision: DType,
) -> NDArray:
    start, stop = (0, start) if stop is None else (start, stop)
    count = max(math.ceil((stop - start) / step), 0) * repeat
    return _steps(count, start, step, repeat, in_precision(dtype, precision))


@define("_contrib_arange_like")
def arange_like(
    data: NDArray,
    *,
    start: float = 0.0,
    step: float = 1.0,
    repeat: int = 1,
    axis: int | None = None,
) -> NDArray:
    shape = data.shape if axis is None else (data.shape[axis],)
    return _steps(math.prod(shape), start, step, repeat, data.dtype).reshape(shape)
