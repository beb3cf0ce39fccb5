"""The NDArray class. Its methods hand over to the modules that hold the functions."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from ndbridge._core.abi import Handle, checked, lib
from ndbridge._core.dtypes import DType, DTypeLike
from ndbridge._core.handle import ArrayHandle, Shape
from ndbridge._core.op_table import OPS

Number: TypeAlias = bool | int | float | np.number[Any] | np.bool_
Operand: TypeAlias = "NDArray | Number | np.ndarray[Any, Any] | Sequence[Any]"
Axes: TypeAlias = int | Sequence[int] | None

_REVERSED_AXES = [tuple(reversed(range(rank))) for rank in range(lib.NDB_MAX_RANK + 1)]

_allocate = object.__new__
_binary = lib.ndb_op_binary
_binary_real = lib.ndb_op_binary_real
_binary_integer = lib.ndb_op_binary_integer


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


def _operator(op: str, *, reflected: bool = False) -> Callable[[NDArray, Operand], NDArray]:
    number = OPS[op].number

    # Small arrays are bound by this call's own cost, so the common cases take no other Python call.
    # Whatever fails here, a traced operand included, goes on to the general path.
    def method(self: NDArray, other: Operand) -> NDArray:
        if type(other) is NDArray and not reflected:
            result = _from_call(_binary, number, self._handle, other._handle)
        elif type(other) is float:
            result = _from_call(_binary_real, number, self._handle, other, reflected)
        elif type(other) is int and -(2**63) <= other < 2**63:
            result = _from_call(_binary_integer, number, self._handle, other, reflected)
        else:
            result = None
        if result is None or not result._handle:
            return dispatch.operate(op, *((other, self) if reflected else (self, other)))
        result._type = None
        return result

    return method


def _unary_operator(op: str) -> Callable[[NDArray], NDArray]:
    def method(self: NDArray) -> NDArray:
        return dispatch.unary(op, self, None) if self._handle else dispatch.operate(op, self)

    return method


def _in_place(op: str) -> Callable[[NDArray, Operand], NDArray]:
    def method(self: NDArray, other: Operand) -> NDArray:
        return dispatch.operate_in_place(op, self, other)

    return method


class NDArray(ArrayHandle):
    """An n-dimensional array. It is made by `asarray`, `zeros`, `full` and the like."""

    __slots__ = ()
    __module__ = "ndbridge"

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

    @property
    def T(self) -> NDArray:  # noqa: N802
        """A view with the axes reversed."""
        return dispatch.apply_to("permute", self, axes=_REVERSED_AXES[self.ndim])

    @property
    def mT(self) -> NDArray:  # noqa: N802
        """A view with the last two axes swapped."""
        return manipulation.matrix_transpose(self)

    # ---- Copies and writes ----

    def set(self, value: Operand, /) -> NDArray:
        """Overwrites every element with `value`, broadcast and converted. Returns this array."""
        return dispatch.assign(self, value)

    def copy_to(self, target: NDArray, /) -> NDArray:
        """Writes these values into `target`, converted to its dtype. Returns `target`."""
        return dispatch.assign(target, self)

    def copy(self) -> NDArray:
        """A new row-major array with the same values."""
        if not self._handle:
            return self.astype(self.dtype)
        return creation.kept_as_target(self, dispatch.unary("copy", self, None))

    def astype(self, dtype: DTypeLike, /, *, copy: bool = True) -> NDArray:
        return creation.astype(self, dtype, copy=copy)

    def to_device(self, device: str, /, *, stream: None = None) -> NDArray:
        """The array on `device`: this very one, if it is there already."""
        if stream is not None:
            raise ValueError("to_device takes no stream: each device has one of its own")
        return creation.moved(self, device)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(
                f"array API version {api_version!r} is not supported; ndbridge follows 2024.12"
            )
        return sys.modules["ndbridge"]

    # ---- NumPy's everyday methods, each described by the function of its name ----

    def reshape(self, *shape: Any) -> NDArray:
        return manipulation.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> NDArray:
        return manipulation.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int) -> NDArray:
        return manipulation.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> NDArray:
        return manipulation.squeeze(self, axis)

    def ravel(self) -> NDArray:
        return self.reshape(-1)

    def flatten(self) -> NDArray:
        return self.copy().reshape(-1)

    def fill(self, value: Operand) -> None:
        self.set(value)

    def take(self, indices: Operand, axis: int | None = None) -> NDArray:
        return indexing.take(self, indices, axis)

    def repeat(self, repeats: Operand, axis: int | None = None) -> NDArray:
        return repetition.repeat(self, repeats, axis)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> NDArray:
        return elementwise.clip(self, min, max)

    def round(self, decimals: int = 0) -> NDArray:
        return formulas.round(self, decimals)

    def dot(self, other: Operand, /) -> NDArray:
        return products.dot(self, other)

    def nonzero(self) -> tuple[NDArray, ...]:
        return indexing.nonzero(self)

    def argsort(self, axis: int | None = -1) -> NDArray:
        return sorting.argsort(self, axis)

    def sort(self, axis: int = -1) -> None:
        """Sorts in place."""
        self.set(sorting.sort(self, operator.index(axis)))

    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None) -> NDArray:
        return reductions.cumsum(self, axis, dtype)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike | None = None) -> NDArray:
        return reductions.cumprod(self, axis, dtype)

    def sum(
        self, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
    ) -> NDArray:
        return reductions.sum(self, axis, dtype=dtype, keepdims=keepdims)

    def prod(
        self, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
    ) -> NDArray:
        return reductions.prod(self, axis, dtype=dtype, keepdims=keepdims)

    def mean(
        self, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
    ) -> NDArray:
        return reductions.mean(self, axis, dtype=dtype, keepdims=keepdims)

    def var(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> NDArray:
        return reductions.var(self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> NDArray:
        return reductions.std(self, axis, ddof=ddof, keepdims=keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        return reductions.max(self, axis, keepdims=keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        return reductions.min(self, axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        return reductions.any(self, axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
        return reductions.all(self, axis, keepdims=keepdims)

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> NDArray:
        return sorting.argmax(self, axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> NDArray:
        return sorting.argmin(self, axis, keepdims=keepdims)

    # ---- Indexing ----

    def __getitem__(self, key: Any) -> NDArray:
        return indexing.get(self, key)

    def __setitem__(self, key: Any, value: Operand) -> None:
        indexing.put(self, key, value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(reductions.any(self == value))

    # ---- Values as Python and NumPy objects ----

    def _only_element(self, use: str) -> Any:
        view = numpy_views.values_of(self, use)
        if view.size != 1:
            raise ValueError(f"only an array of one element can be {use}; this one has {view.size}")
        return view.item()

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self._only_element("read with item()")

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return numpy_views.values_of(self, "read with tolist()").tolist()

    def __bool__(self) -> bool:
        use = "the condition of a Python `if` or `while`"
        return bool(self._undifferentiated()._only_element(use))

    def __float__(self) -> float:
        return float(self._only_element("turned into a Python float"))

    def __complex__(self) -> complex:
        return complex(float(self))

    def __int__(self) -> int:
        return int(self._undifferentiated()._only_element("turned into a Python int"))

    def __index__(self) -> int:
        if self.dtype.kind not in "iu" or self.shape:
            raise TypeError("only an integer array without axes can be an index or a length")
        return operator.index(self._only_element("an index or a length"))

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        return np.asarray(numpy_views.view_of(self, "given to NumPy"), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return numpy_views.run_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Any, types: Sequence[type], args: Any, options: dict[str, Any]
    ) -> Any:
        return numpy_protocols.run(function, types, args, options)

    def __repr__(self) -> str:
        return numpy_views.describe(self._undifferentiated())

    def __format__(self, spec: str) -> str:
        if not spec:
            return str(self)
        return format(self._undifferentiated()._only_element("formatted as a number"), spec)

    # ---- Operators ----

    def __divmod__(self, other: Operand) -> tuple[NDArray, NDArray]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[NDArray, NDArray]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __matmul__(self, other: Operand) -> NDArray:
        return products.matmul(self, other) if dispatch.is_operand(other) else NotImplemented

    def __rmatmul__(self, other: Operand) -> NDArray:
        return products.matmul(other, self) if dispatch.is_operand(other) else NotImplemented

    def __imatmul__(self, other: Operand) -> NDArray:
        return dispatch.apply("matmul", self, other, out=self)

    __neg__ = _unary_operator("negative")
    __pos__ = _unary_operator("positive")
    __abs__ = _unary_operator("abs")
    __invert__ = _unary_operator("bitwise_invert")
    __add__ = _operator("add")
    __radd__ = _operator("add", reflected=True)
    __iadd__ = _in_place("add")
    __sub__ = _operator("subtract")
    __rsub__ = _operator("subtract", reflected=True)
    __isub__ = _in_place("subtract")
    __mul__ = _operator("multiply")
    __rmul__ = _operator("multiply", reflected=True)
    __imul__ = _in_place("multiply")
    __truediv__ = _operator("divide")
    __rtruediv__ = _operator("divide", reflected=True)
    __itruediv__ = _in_place("divide")
    __floordiv__ = _operator("floor_divide")
    __rfloordiv__ = _operator("floor_divide", reflected=True)
    __ifloordiv__ = _in_place("floor_divide")
    __mod__ = _operator("remainder")
    __rmod__ = _operator("remainder", reflected=True)
    __imod__ = _in_place("remainder")
    __pow__ = _operator("pow")
    __rpow__ = _operator("pow", reflected=True)
    __ipow__ = _in_place("pow")
    __and__ = _operator("bitwise_and")
    __rand__ = _operator("bitwise_and", reflected=True)
    __iand__ = _in_place("bitwise_and")
    __or__ = _operator("bitwise_or")
    __ror__ = _operator("bitwise_or", reflected=True)
    __ior__ = _in_place("bitwise_or")
    __xor__ = _operator("bitwise_xor")
    __rxor__ = _operator("bitwise_xor", reflected=True)
    __ixor__ = _in_place("bitwise_xor")
    __lshift__ = _operator("bitwise_left_shift")
    __rlshift__ = _operator("bitwise_left_shift", reflected=True)
    __ilshift__ = _in_place("bitwise_left_shift")
    __rshift__ = _operator("bitwise_right_shift")
    __rrshift__ = _operator("bitwise_right_shift", reflected=True)
    __irshift__ = _in_place("bitwise_right_shift")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]


_from_call = NDArray._from_call

# Last, because each of them imports the class above.
from ndbridge._core import dispatch, numpy_views
from ndbridge._functions import (
    creation,
    elementwise,
    formulas,
    indexing,
    manipulation,
    products,
    reductions,
    repetition,
    sorting,
)
from ndbridge._interop import numpy_protocols
