"""Functions that make arrays."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import dispatch, numpy_views
from ndbridge._core.abi import lib
from ndbridge._core.array import NDArray, Operand, result_of
from ndbridge._core.devices import NAMES, device_code
from ndbridge._core.dtypes import CODES, DType, DTypeLike, as_dtype, is_float
from ndbridge._core.op_table import integers
from ndbridge._core.primitives import Float32, Primitive
from ndbridge._core.traced_numbers import TracedNumber, settled
from ndbridge._functions import manipulation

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


def _leaf_types(nested: Sequence[Any], depth: int = 1) -> set[type]:
    if depth > lib.NDB_MAX_RANK:
        raise ValueError(f"an array has at most {lib.NDB_MAX_RANK} axes")
    types = set(map(type, nested))
    lists = {kind for kind in types if issubclass(kind, list | tuple)}
    if lists:
        for item in nested:
            if type(item) in lists:
                types |= _leaf_types(item, depth + 1)
    return types - lists


def _refuse_masked(*kinds: type) -> None:
    subclasses = (kind for kind in kinds if issubclass(kind, np.ndarray) and kind is not np.ndarray)
    if any(issubclass(kind, np.ma.MaskedArray) for kind in subclasses):
        raise TypeError("a masked array would lose its mask; pass its filled() values")


def _from_python(value: Any, dtype: DType | None) -> NDArray:
    """Numbers, or nested lists of numbers and arrays."""
    types = _leaf_types(value if isinstance(value, list | tuple) else [value])
    if NDArray in types or TracedNumber in types:
        return manipulation.stack(as_arrays(value, dtype))
    _refuse_masked(*types)
    for kind in types:
        if not issubclass(kind, numbers.Number | np.bool_ | np.ndarray | range):
            raise TypeError(f"an array holds numbers, not {kind.__name__}")
        if issubclass(kind, complex | np.complexfloating):
            raise TypeError("complex numbers are not supported")
    if dtype is None and Float32 in types and types <= {Float32, np.float32}:
        dtype = Float32.dtype
    if dtype == np.float32:  # rounded by the engine, which ignores the caller's rounding mode
        return astype(numpy_views.from_numpy(np.array(value, dtype=np.float64)), dtype)
    array = np.array(value, dtype=dtype)
    if int in types and types <= {int, bool} and dtype is None and array.dtype.kind not in "iu":
        raise OverflowError("these integers do not fit in one integer dtype; pass a float dtype")
    return numpy_views.from_numpy(array).copy()


def moved(array: NDArray, device: str | None) -> NDArray:
    """The array itself if `device` is None or its own, and otherwise a copy there."""
    code = device_code(device)
    if device is None or NAMES[code] == array.device:
        return array
    if not array._handle:
        array._symbol.trace.ask_for(NAMES[code])
        return array
    return result_of(lib.ndb_array_to_device, array._handle, code)


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
) -> NDArray:
    """An array of `obj`: an array, a buffer, a number or nested lists.

    Memory is shared where it can be, unless `copy` is true. With `copy=False` it must be.
    """
    if type(obj) is NDArray and dtype is None and device is None and not copy and obj._handle:
        return obj
    wanted = None if dtype is None else as_dtype(dtype)
    if type(obj := settled(obj)) is TracedNumber:
        array, shared = obj._trace.array_of(obj), False
    elif isinstance(obj, NDArray):
        array, shared = obj, True
    elif isinstance(obj, list | tuple | numbers.Number | np.bool_):
        array, shared = _from_python(obj, wanted), False
    else:
        source = np.asanyarray(memoryview(obj) if isinstance(obj, bytes) else obj)
        _refuse_masked(type(source))
        if (
            source is not obj
            and isinstance(obj, Sequence)
            and not isinstance(obj, memoryview)
            and source.ndim > 1
        ):
            _refuse_masked(*_leaf_types(obj))
        source = np.asarray(source)
        if source.dtype.kind in "OSU":
            what = f"{source.dtype} values" if source is obj else f"a {type(obj).__name__}"
            raise TypeError(f"cannot make an array of numbers from {what}")
        array, shared = numpy_views.from_numpy(source), numpy_views.can_share(source)
    if device is not None and (there := moved(array, device)) is not array:
        array, shared = there, False
    if wanted is not None and wanted != array.dtype:
        array, shared = astype(array, wanted), False
    if copy is False and not shared:
        raise ValueError(
            "copy=False, but this value cannot have that dtype and device without a copy"
        )
    array = array.copy() if copy and shared else array
    return array if array is obj else array._as_target()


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


def astype(
    x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None
) -> NDArray:
    """`x` converted. A float outside an integer dtype's range saturates, and NaN becomes 0."""
    array, wanted = asarray(x, device=device), as_dtype(dtype)
    if not copy and array.dtype == wanted:
        return array
    return kept_as_target(array, dispatch.apply_to("cast", array, dtype=wanted))


def kept_as_target(source: NDArray, copy: NDArray) -> NDArray:
    return copy if source.shape or source._is_scalar() else copy._as_target()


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


def as_arrays(values: Sequence[Operand], dtype: DTypeLike | None = None) -> list[NDArray]:
    """Numbers and lists among them go to the arrays' GPU. No array is moved."""
    arrays = [asarray(value, dtype=dtype) for value in values]
    gpu = next((array.device for array in arrays if array.device != "cpu"), None)
    return [
        array if isinstance(value, NDArray | np.ndarray) else moved(array, gpu)
        for value, array in zip(values, arrays, strict=True)
    ]


def as_floats(x: Operand) -> NDArray:
    """`x` itself if it holds floats, and otherwise as float64."""
    values = asarray(x)
    return values if is_float(values.dtype) else astype(values, np.float64)


def as_matrices(x: Operand) -> NDArray:
    values = asarray(x)
    if values.ndim < 2:
        raise ValueError(f"a matrix has two axes, but this array has shape {values.shape}")
    return values
