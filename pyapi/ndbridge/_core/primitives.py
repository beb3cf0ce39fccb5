"""Numbers that carry their precision."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, SupportsFloat

import numpy as np

from ndbridge._core._array import name_primitives, primitive_op
from ndbridge._core.dtypes import DType
from ndbridge._core.op_table import OPS

__all__ = ["Float32", "Float64", "Primitive"]

_NUMBERS = (int, float, np.integer, np.floating)
_POSITIVE = OPS["positive"].number


def _arithmetic(op: str, *, reflected: bool = False) -> Callable[["Primitive", float], "Primitive"]:
    number = OPS[op].number

    def method(self: "Primitive", other: float) -> "Primitive":
        if not issubclass(type(other), _NUMBERS):
            return NotImplemented  # type: ignore[no-any-return]
        return primitive_op(number, other, self) if reflected else primitive_op(number, self, other)

    return method


class Primitive(float):
    """An immutable number with a dtype: the base of `Float32` and `Float64`.

    It is a Python float, so it compares, hashes and formats as its exact value does. In arithmetic
    it promotes as a NumPy scalar does, where a plain number would take the other operand's dtype.
    """

    __slots__ = ()
    dtype: ClassVar[DType]

    def __new__(cls, value: SupportsFloat | str = 0.0, /) -> Self:
        if cls is Primitive:
            raise TypeError("Primitive is abstract; use Float32 or Float64")
        number = float(value)
        if issubclass(cls, Float32):  # the engine rounds it, whatever the caller's rounding mode
            number = primitive_op(_POSITIVE, float.__new__(Float32, number))
        return super().__new__(cls, number)

    @property
    def data(self) -> float:
        """The value, exactly, as a plain float."""
        return float(self)

    def __str__(self) -> str:
        return str(self.dtype.type(self.data))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"

    def __neg__(self) -> Self:
        return type(self)(-self.data)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return type(self)(abs(self.data))

    def __divmod__(self, other: float) -> tuple["Primitive", "Primitive"]:
        return self // other, self % other

    def __rdivmod__(self, other: float) -> tuple["Primitive", "Primitive"]:
        return other // self, other % self

    __add__ = _arithmetic("add")
    __radd__ = _arithmetic("add", reflected=True)
    __sub__ = _arithmetic("subtract")
    __rsub__ = _arithmetic("subtract", reflected=True)
    __mul__ = _arithmetic("multiply")
    __rmul__ = _arithmetic("multiply", reflected=True)
    __truediv__ = _arithmetic("divide")
    __rtruediv__ = _arithmetic("divide", reflected=True)
    __floordiv__ = _arithmetic("floor_divide")
    __rfloordiv__ = _arithmetic("floor_divide", reflected=True)
    __mod__ = _arithmetic("remainder")
    __rmod__ = _arithmetic("remainder", reflected=True)
    __pow__: Any = _arithmetic("pow")
    __rpow__: Any = _arithmetic("pow", reflected=True)


class Float32(Primitive):
    """A number rounded to single precision."""

    __slots__ = ()
    dtype = np.dtype(np.float32)


class Float64(Primitive):
    """A number in double precision."""

    __slots__ = ()
    dtype = np.dtype(np.float64)


name_primitives(Float32, Float64)
