"""The NDArray class: a native handle, or a value in a trace.

Its methods stand on the functions, so the layers above `attach` them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, cast

import numpy as np

from ndbridge._core._owner import Owner
from ndbridge._core.abi import Handle, check, checked, ffi, lib
from ndbridge._core.devices import NAMES
from ndbridge._core.dtypes import BY_CODE, DType

if TYPE_CHECKING:
    from ndbridge._core.operators import Operators
    from ndbridge._functions.methods import Methods
    from ndbridge._interop.protocols import Protocols
    from ndbridge._trace.tracer import Symbol

    class _Base(Operators, Methods, Protocols, Owner): ...
else:
    _Base = Owner

Number: TypeAlias = bool | int | float | np.number[Any] | np.bool_
Operand: TypeAlias = "NDArray | Number | np.ndarray[Any, Any] | Sequence[Any]"
Axes: TypeAlias = int | Sequence[int] | None
Shape = tuple[int, ...]

NULL: Handle = ffi.NULL


class NDArray(_Base):
    """An n-dimensional array. It is made by `asarray`, `zeros`, `full` and the like."""

    # A traced array has a null handle, and a symbol instead.
    __slots__ = ("__weakref__", "_symbol", "_target", "_type")
    _release = lib.ndb_array_release
    _symbol: Symbol
    _type: tuple[DType, Shape, str] | None  # the dtype, the shape and the device
    _target: Literal["always", "if shared"]  # see `_is_scalar`

    def __new__(cls, *_args: object, **_kwargs: object) -> Self:
        raise TypeError("make an NDArray with ndbridge.asarray, zeros, full or the like")

    @property
    def dtype(self) -> DType:
        return (self._type or self._find_type())[0]

    @property
    def shape(self) -> Shape:
        return (self._type or self._find_type())[1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def device(self) -> str:
        """Where the elements are: "cpu", "cuda", or "cuda:1" and so on for further GPUs."""
        return (self._type or self._find_type())[2]

    def _concrete(self, use: str) -> Handle:
        """The handle, for a `use` that needs the values."""
        if not self._handle:
            raise self._symbol.trace.unreadable(use)
        return self._handle

    def _is_scalar(self) -> bool:
        """Whether `+=` gives a new value, as it does for NumPy's scalars.

        That is so for a result without axes. One that was made as an array, or that is a view of a
        living array, is a target for writes.
        """
        if (self._type or self._find_type())[1]:
            return False
        target = getattr(self, "_target", None)
        if target != "if shared":
            return target is None
        if self._handle:
            return not self._describe().shared
        return not self._symbol.memory.is_input and len(self._symbol.memory.holders) == 1

    def _as_target(self) -> Self:
        self._target = "always"
        return self

    def _undifferentiated(self) -> NDArray:
        """The value beneath every `grad` that follows this array. It must not be written to."""
        array: Any = self
        while not array._handle and array._symbol.trace.evaluates:
            array = array._symbol.node.value
        return cast("NDArray", array)

    def _describe(self, use: str = "read") -> Any:
        """Hold the result while its `view` is in use, which does not keep it alive."""
        info = ffi.new("ndb_array_info*")
        check(lib.ndb_array_describe(self._concrete(use), info))
        return info

    def _find_type(self) -> tuple[DType, Shape, str]:
        info = self._describe()
        view = info.view
        self._type = BY_CODE[view.dtype], tuple(view.shape[0 : view.rank]), NAMES[info.device]
        return self._type


_allocate, _from_call = object.__new__, NDArray._from_call


def attach(methods: type) -> None:
    """Gives NDArray the members of a class that is never instantiated itself."""
    for name, member in vars(methods).items():
        if callable(member) or isinstance(member, property) or name == "__hash__":
            setattr(NDArray, name, member)
        if callable(member) and member.__qualname__.startswith(methods.__name__):
            member.__module__, member.__qualname__ = "ndbridge", f"NDArray.{name}"


def wrap(handle: Handle) -> NDArray:
    """Takes over a handle from the ABI, or raises the failure that a null one stands for."""
    array = _allocate(NDArray) if handle else checked(handle)
    array._handle = handle
    array._type = None
    return array


def result_of(function: Callable[..., Handle], /, *arguments: Any) -> NDArray:
    """`wrap` of a call that may take long, whose result a Ctrl-C meanwhile must not leak."""
    array = _from_call(function, *arguments)
    if not array._handle:
        checked(array._handle)
    array._type = None
    return array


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
