"""The NDArray class: a native handle, or a value in a trace.

The type is written in C++, with whatever is called often. The layers above `attach` the rest.
"""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, TypeAlias, cast

import numpy as np

from ndbridge._core._array import NDArray as NDArray
from ndbridge._core._array import as_method, configure
from ndbridge._core._array import result_of as result_of
from ndbridge._core._array import wrap as wrap
from ndbridge._core.abi import EXCEPTIONS, Handle, check, ffi, lib
from ndbridge._core.devices import NAMES
from ndbridge._core.dtypes import CODES

Number: TypeAlias = bool | int | float | complex | np.number[Any] | np.bool_
Operand: TypeAlias = "NDArray | Number | np.ndarray[Any, Any] | Sequence[Any]"
Axes: TypeAlias = int | Sequence[int] | None
Shape = tuple[int, ...]

NULL: Handle = ffi.NULL

configure(
    tuple(CODES), NAMES, EXCEPTIONS, ffi.cast, ffi.typeof("uintptr_t"), ffi.typeof("ndb_array*")
)


def attach(methods: type) -> None:
    """Gives NDArray the members of a class that is never instantiated itself."""
    for name, member in vars(methods).items():
        if callable(member) or isinstance(member, property):
            setattr(NDArray, name, as_method(member))
        if isinstance(member, FunctionType):
            member.__module__, member.__qualname__ = "ndbridge", f"NDArray.{name}"


class Handles:
    def _concrete(self: NDArray, use: str) -> Handle:
        """The handle, for a `use` that needs the values."""
        if self._is_traced:
            raise self._symbol.trace.unreadable(use)
        return self._handle

    def _undifferentiated(self: NDArray) -> NDArray:
        """The value beneath every `grad` that follows this array. It must not be written to."""
        array: Any = self
        while array._is_traced and array._symbol.trace.evaluates:
            array = array._symbol.node.value
        return cast("NDArray", array)

    def _describe(self: NDArray, use: str = "read") -> Any:
        """Hold the result while its `view` is in use, which does not keep it alive."""
        info = ffi.new("ndb_array_info*")
        check(lib.ndb_array_describe(self._concrete(use), info))
        return info


attach(Handles)


def filled_by(call: Callable[[Any], int], count: int) -> list[NDArray]:
    """The arrays that a call of the ABI writes to a list of `count` handles."""
    outputs = ffi.new("ndb_array*[]", count)
    try:
        check(call(outputs))
    finally:  # a Ctrl-C during the call is raised as it returns, and must not leak them
        arrays = list(map(wrap, filter(None, outputs)))
    return arrays


def run_native(entry: Any, handle: Handle, inputs: Sequence[NDArray], count: int) -> list[NDArray]:
    """Calls an ABI function that takes arrays and gives `count` new ones."""
    handles = [array._handle for array in inputs]
    return filled_by(lambda outputs: entry(handle, handles, len(handles), outputs, count), count)
