"""Functions that make arrays."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import (
    DType,
    DTypeLike,
    NDArray,
    Operand,
    as_dtype,
    dispatch,
    integers,
    is_float,
)
from ndbridge._core.abi import lib
from ndbridge._core.array import result_of
from ndbridge._core.conversion import asarray, astype
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import CODES
from ndbridge._core.primitives import Float32, Primitive

__all__ = [
    "arange",
    "array",
    "asarray",
    "astype",
    "copy",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]

ShapeLike = int | Sequence[int]


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
    copy: bool | None = True,
) -> NDArray:
    """`asarray`, but it copies by default."""
    return asarray(obj, dtype=dtype, device=device, copy=copy)


def copy(x: Operand, /) -> NDArray:
    """A new array with the same values."""
    return asarray(x, copy=True)


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDArray:
    """An array whose elements are not set; float64 by default."""
    lengths = integers(shape)
    if any(abs(length) >= 2**63 for length in lengths):
        raise ValueError(f"shape {lengths} is too large")
    code = CODES[as_dtype(np.float64 if dtype is None else dtype)]
    made = result_of(lib.ndb_array_empty, code, lengths, len(lengths), device_code(device))
    return made if lengths else made._as_target()


def full(
    shape: ShapeLike,
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> NDArray:
    """An array of one value, whose own dtype and device it has by default."""
    if device is None and isinstance(fill_value, NDArray):
        device = fill_value.device
    if dtype is None:
        fill_value = asarray(fill_value)
        dtype = fill_value.dtype
    return empty(shape, dtype=dtype, device=device).set(fill_value)


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDArray:
    """An array of zeros; float64 by default."""
    return empty(shape, dtype=dtype, device=device).set(0)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: str | None = None) -> NDArray:
    """An array of ones; float64 by default."""
    return empty(shape, dtype=dtype, device=device).set(1)


def empty_like(
    x: Operand, /, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDArray:
    """`empty`, with the shape of `x` and by default its dtype and device."""
    array = asarray(x)
    dtype = array.dtype if dtype is None else dtype
    return empty(array.shape, dtype=dtype, device=array.device if device is None else device)


def full_like(
    x: Operand, /, fill_value: Operand, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDArray:
    """`full`, with the shape of `x` and by default its dtype and device."""
    return empty_like(x, dtype=dtype, device=device).set(fill_value)


def zeros_like(
    x: Operand, /, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDArray:
    """`zeros`, with the shape of `x` and by default its dtype and device."""
    return full_like(x, 0, dtype=dtype, device=device)


def ones_like(
    x: Operand, /, dtype: DTypeLike | None = None, *, device: str | None = None
) -> NDArray:
    """`ones`, with the shape of `x` and by default its dtype and device."""
    return full_like(x, 1, dtype=dtype, device=device)


def range_dtype(*bounds: Any) -> DType:
    """float32 if the only floats with a precision are float32, as they are in arithmetic."""
    floats = [bound for bound in bounds if not isinstance(bound, numbers.Integral)]
    precisions = {bound.dtype for bound in floats if isinstance(bound, Primitive | np.floating)}
    if precisions == {Float32.dtype}:
        return Float32.dtype
    return np.dtype(np.float64 if floats else np.int64)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> NDArray:
    """`start + i * step` for each i that stays short of `stop`, worked out in 64 bits."""
    given = (0, start, step) if stop is None else (start, stop, step)
    bounds = [bound.item() if isinstance(bound, NDArray) else bound for bound in given]
    natural = range_dtype(*bounds)
    wanted = natural if dtype is None else as_dtype(dtype)
    first, end, stride = map(float if is_float(natural) else int, bounds)
    if stride == 0 or not all(map(math.isfinite, (first, end, stride))):
        raise ValueError(f"arange needs finite bounds and a step other than 0, got {given}")
    count = max(
        math.ceil((end - first) / stride) if is_float(natural) else -((first - end) // stride), 0
    )
    if count >= 2**63:
        raise ValueError("arange: the range is too long")
    steps = empty(int(count), np.int64, device=device)
    dispatch.apply("iota", count=len(steps), out=steps)
    if is_float(natural):
        return astype(steps * stride + first, wanted, copy=False)
    working = np.dtype(np.uint64 if wanted == np.uint64 else np.int64)
    if count:  # the ends must fit, and then the wrapping arithmetic between them is exact
        for value in (first, first + (count - 1) * stride):
            full((), value, dtype=working if is_float(wanted) else wanted)
    wrapped = [(number + 2**63) % 2**64 - 2**63 for number in (stride, first)]
    return astype(steps * wrapped[0] + wrapped[1], wanted, copy=False)


def as_floats(x: Operand) -> NDArray:
    """`x` itself if it holds floats, and otherwise as float64."""
    values = asarray(x)
    return values if is_float(values.dtype) else astype(values, np.float64)


def as_matrices(x: Operand) -> NDArray:
    values = asarray(x)
    if values.ndim < 2:
        raise ValueError(f"a matrix has two axes, but this array has shape {values.shape}")
    return values
