"""The C ABI, and its failures as exceptions."""

from typing import Any, NoReturn, TypeAlias

from numpy.exceptions import AxisError
from numpy.linalg import LinAlgError

from ndbridge._core._array import raise_interruption
from ndbridge._core._native import ffi, lib

__all__ = ["EXCEPTIONS", "GuardError", "Handle", "check", "checked", "ffi", "lib", "text"]

Handle: TypeAlias = Any


class GuardError(ValueError):
    """A script was traced for other lengths."""


EXCEPTIONS: dict[int, type[Exception]] = {
    lib.NDB_INVALID_VALUE: ValueError,
    lib.NDB_GUARD_FAILED: GuardError,
    lib.NDB_INVALID_TYPE: TypeError,
    lib.NDB_INDEX_OUT_OF_RANGE: IndexError,
    lib.NDB_AXIS_OUT_OF_RANGE: AxisError,
    lib.NDB_OVERFLOW: OverflowError,
    lib.NDB_OUT_OF_MEMORY: MemoryError,
    lib.NDB_DIVISION_BY_ZERO: ZeroDivisionError,
    lib.NDB_NOT_IMPLEMENTED: NotImplementedError,
    lib.NDB_LINALG_ERROR: LinAlgError,
}


def text(characters: Any) -> str:
    return str(ffi.string(characters), "utf-8", "replace")


def _raise_last() -> NoReturn:
    if lib.ndb_last_status() == lib.NDB_INTERRUPTED:
        raise_interruption()
    exception = EXCEPTIONS.get(lib.ndb_last_status(), RuntimeError)
    raise exception(text(lib.ndb_last_message()))


def check(status: int) -> None:
    if status:
        _raise_last()


def checked(pointer: Handle) -> Handle:
    if not pointer:
        _raise_last()
    return pointer
