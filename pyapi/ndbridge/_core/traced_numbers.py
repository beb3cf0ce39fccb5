"""What a traced function gets for a float: to all that Python can ask, it is one."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge._core.dtypes import DType, as_dtype

if TYPE_CHECKING:
    from ndbridge._trace.tracer import Trace

Function = Callable[..., Any]

_ARITHMETIC: dict[str, tuple[str, Function]] = {
    "add": ("add", operator.add),
    "sub": ("subtract", operator.sub),
    "mul": ("multiply", operator.mul),
    "truediv": ("divide", operator.truediv),
    "floordiv": ("floor_divide", operator.floordiv),
    "mod": ("remainder", operator.mod),
    "pow": ("pow", operator.pow),
    "and": ("bitwise_and", operator.and_),
    "or": ("bitwise_or", operator.or_),
    "xor": ("bitwise_xor", operator.xor),
}
_OTHER_OPERATORS: dict[str, tuple[str, Function]] = {
    "lt": ("less", operator.lt),
    "le": ("less_equal", operator.le),
    "gt": ("greater", operator.gt),
    "ge": ("greater_equal", operator.ge),
    "eq": ("equal", operator.eq),
    "ne": ("not_equal", operator.ne),
    "neg": ("negative", operator.neg),
    "pos": ("positive", operator.pos),
    "abs": ("abs", operator.abs),
    "invert": ("bitwise_invert", operator.invert),
}
BY_OP = dict([*_ARITHMETIC.values(), *_OTHER_OPERATORS.values()])
# Each with what to call it in a refusal, and whether it can be done without losing a gradient.
_READINGS: dict[str, tuple[Function, str, bool]] = {
    "bool": (bool, "the condition of a Python `if` or `while`", True),
    "int": (int, "turned into a Python int", True),
    "index": (operator.index, "an index or a length", True),
    "round": (round, "rounded by Python", True),
    "floor": (math.floor, "rounded by Python", True),
    "ceil": (math.ceil, "rounded by Python", True),
    "trunc": (math.trunc, "rounded by Python", True),
    "hash": (hash, "a key", True),
    "float": (float, "turned into a Python float", False),
    "complex": (complex, "turned into a Python complex", False),
}


class TracedNumber:
    """Arithmetic among numbers is Python's own, so its types, bits and errors are too.

    `value` is the number that it stands for, which may be one of an outer trace. `source` is the
    trace's to use. Once the trace is over, it acts as its value.
    """

    __slots__ = ("_source", "_trace", "_value")

    def __init__(self, trace: Trace, value: Any, source: Any) -> None:
        self._trace, self._value, self._source = trace, value, source

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this too."""
        return self._value.__class__  # type: ignore[no-any-return]

    def _read(self, use: str, *, keeps_gradient: bool = False) -> Any:
        is_free = not self._trace.open or (keeps_gradient and self._trace.evaluates)
        if not is_free and not self._trace.is_for_output():
            raise self._trace.unreadable(use)
        return self._value

    def __getattr__(self, name: str) -> Any:
        if not self._trace.open or name in ("dtype", "shape", "ndim", "size"):
            return getattr(self._value, name)
        if name.startswith("__") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        if name in ("real", "imag") and isinstance(self._value, complex | np.complex64):
            return operate(f"{name}_part", operator.attrgetter(name), self)
        if name == "real":
            return self
        array = self._trace.array_of(self)
        return getattr(array if hasattr(array, name) else self._read(f"asked for {name}"), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._read("given to NumPy"), dtype=dtype)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def _is_nan(self) -> bool:
        value = self._value
        return value._is_nan() if type(value) is TracedNumber else math.isnan(value)

    def _for_text(self) -> Any:
        self._trace.note_text(is_known=True)
        return self._value

    def __repr__(self) -> str:
        return repr(self._for_text())

    def __str__(self) -> str:
        return str(self._for_text())

    def __format__(self, spec: str) -> str:
        return format(self._for_text(), spec)

    def __copy__(self) -> TracedNumber:
        return self

    def __deepcopy__(self, _memo: dict[int, Any]) -> TracedNumber:
        return self

    def __reduce_ex__(self, _protocol: Any) -> tuple[Any, ...]:
        return self.__class__, (self._read("pickled"),)


def settled(value: Any) -> Any:
    """The number itself, for one whose trace is over."""
    while type(value) is TracedNumber and not value._trace.open:
        value = value._value
    return value


def dtype_of(number: Any) -> DType:
    dtype = np.dtype(number.__class__) if is_plain(number) else number.dtype
    return as_dtype(np.float32 if dtype == np.float16 else dtype)


def is_plain(number: Any) -> bool:
    """Whether it takes its dtype from the arrays that it meets."""
    return not hasattr(number.__class__, "dtype")


def _is_number(value: Any) -> bool:
    """A free length is not, although it passes for an int."""
    kinds = int, float, complex, np.number, np.bool_
    return type(value) is TracedNumber or issubclass(type(value), kinds)


def operate(op: str, function: Function, *given: Any) -> Any:
    """A gradient differentiates `op`, and `function` gives the value."""
    operands = list(map(settled, given))
    traces = [each._trace for each in operands if type(each) is TracedNumber]
    if not traces:
        return function(*operands)
    if not all(map(_is_number, operands)):
        return NotImplemented
    trace = max(traces, key=lambda trace: trace.level)
    values = [x._value if type(x) is TracedNumber and x._trace is trace else x for x in operands]
    return trace.computed(op, function, operands, function(*values))


def _reading(function: Function, use: str, keeps_gradient: bool) -> Function:
    return lambda self, *more: function(self._read(use, keeps_gradient=keeps_gradient), *more)


def _operator(op: str, order: int) -> Function:
    return lambda *operands: operate(op, BY_OP[op], *operands[::order])


for _name, (_op, _) in (_ARITHMETIC | _OTHER_OPERATORS).items():
    setattr(TracedNumber, f"__{_name}__", _operator(_op, 1))
for _name, (_op, _) in _ARITHMETIC.items():
    setattr(TracedNumber, f"__r{_name}__", _operator(_op, -1))
for _name, _how in _READINGS.items():
    setattr(TracedNumber, f"__{_name}__", _reading(*_how))
