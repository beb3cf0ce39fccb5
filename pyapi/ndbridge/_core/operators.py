"""The special methods of an NDArray that are seldom called, and so are not in its C type."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

from ndbridge._core import numpy_views
from ndbridge._core.array import NDArray, Operand, attach


class Operators:
    def __divmod__(self: NDArray, other: Operand) -> tuple[NDArray, NDArray]:
        return self // other, self % other

    def __rdivmod__(self: NDArray, other: Operand) -> tuple[NDArray, NDArray]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __complex__(self: NDArray) -> complex:
        return complex(float(self))

    def __repr__(self: NDArray) -> str:
        if (array := self._undifferentiated())._is_traced:
            array._symbol.trace.note_text(is_known=False)
        return numpy_views.describe(array)

    def __format__(self: NDArray, spec: str) -> str:
        array = self._undifferentiated()
        if not spec or (array._is_traced and array._symbol.trace.is_for_output()):
            return str(self)
        array._concrete("formatted as a number")
        return format(array.item(), spec)


attach(Operators)
