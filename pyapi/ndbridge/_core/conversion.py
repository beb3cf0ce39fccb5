"""What `asarray` leaves to Python: unusual objects, and moves between devices."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import numpy_views, primitives, table
from ndbridge._core._array import array as array
from ndbridge._core._array import asarray as asarray
from ndbridge._core.abi import lib
from ndbridge._core.array import NDArray, result_of
from ndbridge._core.devices import NAMES, device_code
from ndbridge._core.dtypes import DType
from ndbridge._core.lengths import STAND_INS, Length
from ndbridge._core.traced_numbers import TracedNumber, settled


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


def _holds_complex(value: Any, types: set[type]) -> bool:
    kinds = complex | np.complexfloating | np.ndarray
    return any(issubclass(kind, kinds) for kind in types) and np.iscomplexobj(value)


def _from_python(value: Any, dtype: DType | None) -> NDArray:
    """Numbers, or nested lists of numbers and arrays."""
    types = _leaf_types(value if isinstance(value, list | tuple) else [value])
    if NDArray in types or not types.isdisjoint(STAND_INS):
        return table.stack(_as_arrays(value, dtype))
    _refuse_masked(*types)
    for kind in types:
        if not issubclass(kind, numbers.Number | np.bool_ | np.ndarray | range):
            raise TypeError(f"an array holds numbers, not {kind.__name__}")
    single = primitives.Float32
    if dtype is None and single in types and types <= {single, np.float32}:
        dtype = single.dtype
    if dtype is not None and dtype.kind != "c" and _holds_complex(value, types):
        dtype = None  # NumPy would drop the imaginary parts, where the engine refuses
    if dtype is not None and dtype in (np.float32, np.complex64):
        # Rounded by the engine, which ignores the caller's rounding mode.
        wide = np.array(value, dtype=np.promote_types(dtype, np.float64))
        return numpy_views.from_numpy(wide).astype(dtype)
    array = np.array(value, dtype=dtype)
    if int in types and types <= {int, bool} and dtype is None and array.dtype.kind not in "iu":
        raise OverflowError("these integers do not fit in one integer dtype; pass a float dtype")
    return numpy_views.from_numpy(array).copy()


def moved(array: NDArray, device: str | None) -> NDArray:
    """The array itself if `device` is None or its own, and otherwise a copy there."""
    code = device_code(device)
    if device is None or NAMES[code] == array.device:
        return array
    if array._is_traced:
        array._symbol.trace.ask_for(NAMES[code])
        return array
    return result_of(lib.ndb_array_to_device, array._handle, code)


def from_unusual(obj: Any, dtype: DType | None) -> tuple[NDArray, bool]:
    """An array, which need not have that dtype, and whether it shares the object's memory."""
    if type(obj) is Length:
        return obj._trace.array_of(obj, dtype=dtype), False
    if type(obj := settled(obj)) is TracedNumber:
        return obj._trace.array_of(obj), False
    if isinstance(obj, list | tuple | numbers.Number | np.bool_):
        return _from_python(obj, dtype), False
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
        hint = "; give its columns one dtype with astype" if hasattr(obj, "columns") else ""
        raise TypeError(f"cannot make an array of numbers from {what}{hint}")
    return numpy_views.from_numpy(source), numpy_views.can_share(source)


def _as_arrays(values: Sequence[Any], dtype: DType | None) -> list[NDArray]:
    """Numbers and lists among them go to the arrays' GPU. No array is moved."""
    arrays = [asarray(value, dtype=dtype) for value in values]
    gpu = next((array.device for array in arrays if array.device != "cpu"), None)
    return [
        array if isinstance(value, NDArray | np.ndarray) else moved(array, gpu)
        for value, array in zip(values, arrays, strict=True)
    ]
