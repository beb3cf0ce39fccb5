"""Any op by its name: it runs now, or is recorded if an operand is being traced."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import conversion, primitives, recording
from ndbridge._core._array import run_op, run_op_all
from ndbridge._core.array import NDArray, Operand
from ndbridge._core.dtypes import DType
from ndbridge._core.lengths import STAND_INS, Length
from ndbridge._core.op_table import OPS, Attribute
from ndbridge._core.traced_numbers import TracedNumber, settled

NUMBERS = (int, float, np.bool_, np.integer, np.floating)


def is_operand(value: object) -> bool:
    """Whether an operator should take `value`, rather than let it try its own method."""
    if isinstance(value, np.ndarray):  # a subclass with arithmetic of its own may carry units
        return type(value).__array_ufunc__ is np.ndarray.__array_ufunc__
    return isinstance(value, (NDArray, *NUMBERS, np.number, complex, list, tuple))


def prepared(value: Any) -> Any:
    """An array or a number."""
    if type(value := settled(value)) in STAND_INS:
        return value._trace.array_of(value, as_operand=True)
    is_ready = isinstance(value, (NDArray, *NUMBERS)) or type(value) is complex
    return value if is_ready else conversion.asarray(value)


def apply(
    op: str, /, *operands: Operand, out: NDArray | None = None, **attributes: Attribute
) -> NDArray:
    """Runs an op of the table, into `out` if that is given."""
    if out is None:
        if (result := run_op(OPS[op].number, operands, attributes, None)) is not None:
            return result
        values = list(map(prepared, operands))
        return recording.trace_of(values).record(op, values, attributes)
    values = list(map(prepared, operands))
    if recording.any_traced(out, *values):
        return recording.trace_of([out, *values]).record_write(op, values, attributes, out)
    recording.before_write(out)
    run_op(OPS[op].number, tuple(values), attributes, out)
    return out


def apply_all(op: str, /, *operands: Operand, **attributes: Attribute) -> list[NDArray]:
    """The same for an op with several results."""
    if (results := run_op_all(OPS[op].number, operands, attributes, None)) is not None:
        return results
    values = list(map(prepared, operands))
    return recording.trace_of(values).record_all(op, values, attributes)


def scalar(number: Any, dtype: DType) -> NDArray:
    """An array without axes."""
    return apply("cast", number, dtype=dtype)


def _refuse_matrix(op: str, operands: Sequence[Operand]) -> None:
    if op in ("multiply", "pow") and any(isinstance(each, np.matrix) for each in operands):
        raise TypeError(
            "`*` and `**` are matrix products for a numpy.matrix, but elementwise for an NDArray; "
            "write `@`, or convert it with numpy.asarray"
        )


def _is_python_number(value: Any) -> bool:
    if isinstance(value, NDArray):
        return value._is_traced and value._symbol.is_plain_number
    return value.__class__ in (bool, int, float, complex)


def operate(op: str, *operands: Operand) -> NDArray:
    """An op reached through a Python operator."""
    if not all(map(is_operand, operands)):
        return NotImplemented  # type: ignore[no-any-return]
    _refuse_matrix(op, operands)
    result = apply(op, *operands)
    if result._is_traced and all(map(_is_python_number, operands)):  # as `1j * len(x) * 2` is
        result._symbol.is_plain_number = True
    return result


def operate_in_place(op: str, target: NDArray, other: Operand) -> NDArray:
    """The target keeps its dtype, so a scalar of any precision is rounded to it."""
    if target._is_scalar() or not is_operand(other):
        return NotImplemented  # type: ignore[no-any-return]
    _refuse_matrix(op, [other])
    if type(other := settled(other)) is Length:
        other = prepared(other)
    elif type(other) is TracedNumber:
        other = other._trace.array_of(other)
        if not other._handle:
            other._symbol.is_plain_number = True
    elif isinstance(other, primitives.Primitive):
        other = other.data
    elif isinstance(other, np.bool_ | np.number):
        other = other.item()
    return apply(op, target, other, out=target)
