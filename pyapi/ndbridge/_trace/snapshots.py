"""Read-only copies of arrays, which equal ones share."""

from typing import Any

from ndbridge._core import (
    NDArray,
)
from ndbridge._core.abi import ffi, lib
from ndbridge._core.array import result_of


def snapshot(array: NDArray) -> NDArray:
    """A read-only array of the present values. A snapshot of a snapshot costs nothing."""
    return result_of(lib.ndb_array_snapshot, array._handle)


def freeze(array: NDArray) -> NDArray:
    """A snapshot without the copy, of a new array that nothing else will use."""
    return result_of(lib.ndb_array_freeze, array._handle)


def identity_of(frozen: NDArray) -> tuple[Any, ...]:
    """A key that equal snapshots share, for as long as one of them lives."""
    info = frozen._describe()
    strides = tuple(info.view.strides[0 : frozen.ndim])
    return int(ffi.cast("uintptr_t", info.view.data)), frozen.dtype, frozen.shape, strides
