"""The special methods of an NDArray that are seldom called, and so are not in its C type."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

from typing import Any

from ndbridge._core import numpy_views, table
from ndbridge._core.array import NDArray, Operand, attach


class Operators:
    def __divmod__(self: NDArray, other: Operand) -> tuple[NDArray, NDArray]:
        return self // other, self % other

    def __rdivmod__(self: NDArray, other: Operand) -> tuple[NDArray, NDArray]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __round__(self: NDArray, ndigits: int | None = None) -> Any:
        """An int without `ndigits`, as for Python's numbers."""
        return int(table.round(self)) if ndigits is None else table.round(self, ndigits)

    def __trunc__(self: NDArray) -> int:
        return int(self)

    def __repr__(self: NDArray) -> str:
        if (array := self._undifferentiated())._is_traced:
            array._symbol.trace.note_text(is_known=False)
        return numpy_views.describe(array)


attach(Operators)
