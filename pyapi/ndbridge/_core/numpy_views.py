"""Exchange with NumPy, which shares memory in both directions."""

from typing import Any, NoReturn

import numpy as np

from ndbridge._core._array import asarray
from ndbridge._core._array import can_share as can_share
from ndbridge._core._array import view_of as view_of
from ndbridge._core.abi import lib
from ndbridge._core.array import NDArray, wrap
from ndbridge._core.dtypes import DTypeLike, as_dtype


def refuse_view(array: NDArray, use: str) -> NoReturn:
    array._concrete(use)
    raise TypeError(
        f"an array on {array.device} cannot be {use}; copy it with to_device('cpu') first"
    )


def convert_view(
    view: np.ndarray[Any, Any], dtype: DTypeLike | None, copy: bool | None
) -> np.ndarray[Any, Any]:
    return np.asarray(view, dtype=dtype, copy=copy)


def values_of(array: NDArray, use: str) -> np.ndarray[Any, Any]:
    """For reading only, since a GPU's values are copied."""
    on_gpu = not array._is_traced and array.device != "cpu"
    return view_of(array.to_device("cpu") if on_gpu else array, use, False)


def from_numpy(array: np.ndarray[Any, Any]) -> NDArray:
    """An NDArray over the same memory if `can_share`, or else a copy."""
    if can_share(array):
        return asarray(array)
    if array.dtype.newbyteorder("=") != np.float16:
        as_dtype(array.dtype)
    encoding, data = array.dtype.str.encode(), array.tobytes()
    return wrap(lib.ndb_array_decode(encoding, array.shape, array.ndim, data, len(data)))


def describe(array: NDArray) -> str:
    if not array._handle:
        return f"NDArray(traced, shape={array.shape}, dtype={array.dtype})"
    view = values_of(array, "printed")
    values = np.array2string(view, separator=", ", prefix="NDArray(")
    shape = f", shape={array.shape}" if "..." in values or view.size == 0 else ""
    device = "" if array.device == "cpu" else f", device={array.device!r}"
    return f"NDArray({values}{shape}, dtype={array.dtype}{device})"
