"""What a traced function gets for a free length, and for what it computes from one."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge._core.traced_numbers import BY_OP, TracedNumber

if TYPE_CHECKING:
    from ndbridge._trace.graph import Node
    from ndbridge._trace.tracer import Trace

_ROUNDINGS: dict[str, Callable[[Any], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
    "trunc": math.trunc,
}


class Length:
    """An expression, with its value for the trace's examples. It is an int, a float or a bool.

    It is no subclass of int, which `range` and slices would read without a word. Where Python takes
    its value or its truth, the trace records a guard.
    """

    __slots__ = ("_node", "_trace")

    def __init__(self, trace: Trace, node: Node) -> None:
        self._trace, self._node = trace, node

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this too."""
        return type(self._node.known)

    def _pinned(self) -> Any:
        """The example's value, which a guard then insists on."""
        return self._trace.lengths.pinned(self)

    def __bool__(self) -> bool:
        return self._trace.lengths.truth(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        return getattr(self._pinned(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._pinned(), dtype=dtype)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return computed("floor_divide", self, other), computed("remainder", self, other)

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return computed("floor_divide", other, self), computed("remainder", other, self)

    def __pos__(self) -> Any:
        return computed("add", self, 0) if self.__class__ is bool else self

    def _rounded(self, op: str, *digits: Any) -> Any:
        if digits and digits[0] is not None:
            return round(self._pinned(), *digits)
        if self.__class__ is not float:
            return +self
        whole = _ROUNDINGS[op](self._node.known)
        lengths = self._trace.lengths
        rounded = lengths.number(op, [self], float(whole))
        return lengths.number("cast", [rounded], whole, " dtype=int64")

    def _for_text(self) -> Any:
        return self._node.known if self._trace.is_for_output() else self._pinned()

    def __repr__(self) -> str:
        return repr(self._for_text())

    def __format__(self, spec: str) -> str:
        return format(self._for_text(), spec)

    def __copy__(self) -> Length:
        return self

    def __deepcopy__(self, _memo: dict[int, Any]) -> Length:
        return self

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return self.__class__, (self._pinned(),)


STAND_INS = (TracedNumber, Length)

_FUNCTIONS: dict[str, Callable[..., Any]] = BY_OP | {"minimum": min, "maximum": max}
_ON_TRUTHS = ("bitwise_and", "bitwise_or", "bitwise_xor", "minimum", "maximum")
_ON_ITSELF = {"equal": True, "less_equal": True, "greater_equal": True}
_ON_ITSELF |= {"not_equal": False, "less": False, "greater": False}


def example_of(number: Any) -> Any:
    return number._node.known if type(number) is Length else number


def _is_exact(op: str, values: list[Any], result: Any) -> bool:
    """Whether the engine gives Python's bits. Its powers of floats may differ in the last."""
    fits = all(type(each) is not int or -(2**63) <= each < 2**63 for each in (*values, result))
    return fits and (op != "pow" or type(result) is int)


def computed(op: str, *operands: Any) -> Any:
    """An operator, "minimum" or "maximum" on Python's numbers and free lengths."""
    free = [each for each in operands if type(each) is Length]
    if not free:
        return _FUNCTIONS[op](*operands)
    lengths = max((each._trace for each in free), key=lambda trace: trace.level).lengths
    if not all(type(each) in (Length, int, float, bool) for each in operands):
        return lengths.among_others(op, operands)
    if op in _ON_ITSELF and len(free) == 2 and free[0]._node is free[1]._node:
        return _ON_ITSELF[op]
    values = list(map(example_of, operands))
    result = _FUNCTIONS[op](*values)
    if not _is_exact(op, values, result):
        return _FUNCTIONS[op](*(x._pinned() if type(x) is Length else x for x in operands))
    if op in ("multiply", "add") and type(result) is int:  # as `math.prod` and `sum` start
        others = [x for x in operands if type(x) is not int or x != (op == "multiply")]
        if len(others) == 1 and others[0].__class__ is int:
            return others[0]
    if op not in _ON_TRUTHS:  # Python counts with bools
        operands = tuple(_as_int(x) if x.__class__ is bool else x for x in operands)
    return lengths.number(op, operands, result)


def _as_int(truth: Any) -> Any:
    if type(truth) is not Length:
        return int(truth)
    return truth._trace.lengths.number("cast", [truth], int(truth._node.known), " dtype=int64")


def minimum(a: Any, b: Any) -> Any:
    """As `min` on integers, but it compares nothing, and so needs no guard."""
    return computed("minimum", a, b)


def maximum(a: Any, b: Any) -> Any:
    return computed("maximum", a, b)


def _operator(op: str, order: int) -> Callable[..., Any]:
    return lambda *operands: computed(op, *operands[::order])


def _comparison(op: str) -> Callable[..., Any]:
    """A user gets a real bool, since `is` and `match` would see through any other."""

    def compare(*operands: Any) -> Any:
        result = computed(op, *operands)
        is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("ndbridge.")
        return bool(result) if type(result) is Length and not is_ours else result

    return compare


def _reading(function: Callable[..., Any], order: int = 1) -> Callable[..., Any]:
    return lambda self, *more: function(*(self._pinned(), *more)[::order])


for _op, _function in BY_OP.items():
    _name = _function.__name__.rstrip("_")
    if _name != "pos":
        setattr(
            Length, f"__{_name}__", _comparison(_op) if _op in _ON_ITSELF else _operator(_op, 1)
        )
    if hasattr(int, f"__r{_name}__"):
        setattr(Length, f"__r{_name}__", _operator(_op, -1))
for _op in _ROUNDINGS:
    setattr(Length, f"__{_op}__", lambda self, *digits, _op=_op: self._rounded(_op, *digits))
for _function in (int, float, complex, hash, operator.index, operator.lshift, operator.rshift):
    setattr(Length, f"__{_function.__name__}__", _reading(_function))
for _function in (operator.lshift, operator.rshift):
    setattr(Length, f"__r{_function.__name__}__", _reading(_function, -1))
