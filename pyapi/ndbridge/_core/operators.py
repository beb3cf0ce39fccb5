"""The operators of an NDArray, and its values as Python objects."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ndbridge._core import dispatch, numpy_views
from ndbridge._core.abi import lib
from ndbridge._core.array import NDArray, Operand, attach
from ndbridge._core.op_table import OPS

_from_call = NDArray._from_call
_binary = lib.ndb_op_binary
_binary_real = lib.ndb_op_binary_real
_binary_integer = lib.ndb_op_binary_integer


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


class Operators:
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

    def __divmod__(self: NDArray, other: Operand) -> tuple[NDArray, NDArray]:
        return self // other, self % other

    def __rdivmod__(self: NDArray, other: Operand) -> tuple[NDArray, NDArray]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def _only_element(self: NDArray, use: str) -> Any:
        view = numpy_views.values_of(self, use)
        if view.size != 1:
            raise ValueError(f"only an array of one element can be {use}; this one has {view.size}")
        return view.item()

    def item(self: NDArray) -> Any:
        """The only element, as a Python number."""
        return self._only_element("read with item()")

    def tolist(self: NDArray) -> Any:
        """The elements as nested lists of Python numbers."""
        return numpy_views.values_of(self, "read with tolist()").tolist()

    def __bool__(self: NDArray) -> bool:
        use = "the condition of a Python `if` or `while`"
        return bool(self._undifferentiated()._only_element(use))

    def __float__(self: NDArray) -> float:
        return float(self._only_element("turned into a Python float"))

    def __complex__(self: NDArray) -> complex:
        return complex(float(self))

    def __int__(self: NDArray) -> int:
        return int(self._undifferentiated()._only_element("turned into a Python int"))

    def __index__(self: NDArray) -> int:
        if self.dtype.kind not in "iu" or self.shape:
            raise TypeError("only an integer array without axes can be an index or a length")
        return operator.index(self._only_element("an index or a length"))

    def __repr__(self: NDArray) -> str:
        if not (array := self._undifferentiated())._handle:
            array._symbol.trace.note_text(is_known=False)
        return numpy_views.describe(array)

    def __format__(self: NDArray, spec: str) -> str:
        array = self._undifferentiated()
        if not spec or (not array._handle and array._symbol.trace.is_for_output()):
            return str(self)
        return format(array._only_element("formatted as a number"), spec)


attach(Operators)
