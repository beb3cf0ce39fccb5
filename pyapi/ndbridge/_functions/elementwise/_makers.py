"""Makes the public function of an elementwise op."""

from typing import Any, Protocol

from ndbridge._core import NDArray, Operand
from ndbridge._core.dispatch import binary, unary


class Unary(Protocol):
    def __call__(self, x: Operand, /, *, out: NDArray | None = None) -> NDArray: ...


class Binary(Protocol):
    def __call__(self, x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray: ...


def _named(function: Any, op: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = op
    function.__code__, function.__doc__ = function.__code__.replace(co_name=op), doc


def _unary(op: str, doc: str) -> Unary:
    def function(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
        return unary(op, x, out)

    _named(function, op, doc)
    return function


def _binary(op: str, doc: str) -> Binary:
    def function(x1: Operand, x2: Operand, /, *, out: NDArray | None = None) -> NDArray:
        return binary(op, x1, x2, out)

    _named(function, op, doc)
    return function
