"""Exchange with NumPy, which shares memory in both directions."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ndbridge._core.abi import check, ffi, lib
from ndbridge._core.array import NDArray, result_of, wrap
from ndbridge._core.dtypes import CODES, as_dtype


def view_of(array: NDArray, use: str, *, for_writing: bool = True) -> np.ndarray[Any, Any]:
    """A NumPy array over the same memory, which it keeps alive."""
    info = array._describe(use)
    if info.device != lib.NDB_CPU:
        raise TypeError(
            f"an array on {array.device} cannot be {use}; copy it with to_device('cpu') first"
        )
    view = info.view
    owner = result_of(lib.ndb_array_expose, array._handle, for_writing)
    interface = {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "strides": tuple(stride * array.dtype.itemsize for stride in view.strides[0 : view.rank]),
        "data": (int(ffi.cast("uintptr_t", view.data)), not view.writable),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def values_of(array: NDArray, use: str) -> np.ndarray[Any, Any]:
    """For reading only, since a GPU's values are copied."""
    on_gpu = array._handle and array.device != "cpu"
    return view_of(array.to_device("cpu") if on_gpu else array, use, for_writing=False)


def can_share(array: np.ndarray[Any, Any]) -> bool:
    return array.dtype in CODES and array.flags.aligned


def _is_numpys(array: Any) -> bool:
    """Whether NumPy allocated the memory, so that only its arrays lead there."""
    while type(array) is np.ndarray and array.base is not None:
        array = array.base
    return type(array) is np.ndarray and array.flags.owndata


def from_numpy(array: np.ndarray[Any, Any]) -> NDArray:
    """An NDArray over the same memory if `can_share`, or else a copy."""
    shape = ffi.new("int64_t[]", array.shape)
    if not can_share(array):
        if array.dtype.newbyteorder("=") != np.float16:
            as_dtype(array.dtype)
        data = array.tobytes()
        return wrap(
            lib.ndb_array_decode(array.dtype.str.encode(), shape, array.ndim, data, len(data))
        )
    strides = ffi.new("int64_t[]", [stride // array.itemsize for stride in array.strides])
    address, read_only = array.__array_interface__["data"]
    data = ffi.cast("void*", address if array.size else 0)
    view = ffi.new(
        "ndb_view*", (data, CODES[array.dtype], array.ndim, shape, strides, not read_only)
    )
    borrowed = wrap(lib.borrow_from_python(lib.NDB_CPU, lib.NDB_NO_STREAM, view, id(array)))
    if _is_numpys(array):
        check(lib.track_numpy(borrowed._handle, id(array)))
    return borrowed


def describe(array: NDArray) -> str:
    if not array._handle:
        return f"NDArray(traced, shape={array.shape}, dtype={array.dtype})"
    view = values_of(array, "printed")
    values = np.array2string(view, separator=", ", prefix="NDArray(")
    shape = f", shape={array.shape}" if "..." in values or view.size == 0 else ""
    device = "" if array.device == "cpu" else f", device={array.device!r}"
    return f"NDArray({values}{shape}, dtype={array.dtype}{device})"
