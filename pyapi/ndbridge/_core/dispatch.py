"""The one way from Python to an op: it runs now, or is recorded if an operand is being traced."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import conversion, primitives, recording
from ndbridge._core.abi import ffi, lib
from ndbridge._core.array import NULL, NDArray, Operand, result_of
from ndbridge._core.dtypes import CODES, DType, as_dtype
from ndbridge._core.op_table import OPS, Attribute, attribute_text
from ndbridge._core.traced_numbers import TracedNumber, settled

_NUMBERS = (int, float, np.bool_, np.integer, np.floating)
_CAST = OPS["cast"].number


def is_operand(value: object) -> bool:
    """Whether an operator should take `value`, rather than let it try its own method."""
    if isinstance(value, np.ndarray):  # a subclass with arithmetic of its own may carry units
        return type(value).__array_ufunc__ is np.ndarray.__array_ufunc__
    return isinstance(value, (NDArray, *_NUMBERS, np.number, complex, list, tuple))


def _prepared(value: Any) -> Any:
    if type(value := settled(value)) is TracedNumber:
        return value._trace.array_of(value, as_operand=True)
    return value if isinstance(value, (NDArray, *_NUMBERS)) else conversion.asarray(value)


def _fill_number(slot: Any, value: Any) -> None:
    slot.dtype = lib.NDB_NO_DTYPE
    if isinstance(value, np.generic | primitives.Primitive):
        half = value.dtype == np.float16
        slot.dtype = CODES[as_dtype(np.float32 if half else value.dtype)]
        value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        slot.kind, slot.real = lib.NDB_OPERAND_REAL, value
    elif isinstance(value, bool):
        slot.kind, slot.integer = lib.NDB_OPERAND_BOOL, value
    elif -(2**63) <= value < 2**63:
        slot.kind, slot.integer = lib.NDB_OPERAND_SIGNED, value
    elif 0 <= value < 2**64:
        slot.kind, slot.integer = lib.NDB_OPERAND_UNSIGNED, value - 2**64
    elif abs(value) <= sys.float_info.max:
        slot.kind, slot.real = lib.NDB_OPERAND_HUGE, float(value)
    else:
        raise OverflowError("an integer operand is too large for any dtype")


def native_operands(operands: Sequence[Any]) -> Any:
    """The ABI's form of arrays and numbers, which the caller keeps alive."""
    slots = ffi.new("ndb_operand[]", len(operands))
    for slot, value in zip(slots, operands, strict=True):
        if isinstance(value, NDArray):
            slot.array = value._handle
        else:
            _fill_number(slot, value)
    return slots


def apply(
    op: str, /, *operands: Operand, out: NDArray | None = None, **attributes: Attribute
) -> NDArray:
    """Runs an op of the table, into `out` if that is given."""
    if out is None:
        # Arrays alone are the usual case, and cffi fills their structs faster than Python can.
        arrays = [
            (0, 0, each._handle) for each in operands if type(each) is NDArray and each._handle
        ]
        if len(arrays) == len(operands):
            settings = attribute_text(attributes).encode()
            return result_of(lib.ndb_op_run, OPS[op].number, settings, arrays, len(arrays), NULL)
    values = [_prepared(operand) for operand in operands]
    traced = any(isinstance(value, NDArray) and not value._handle for value in values)
    if out is not None:
        if not isinstance(out, NDArray):
            raise TypeError(f"{op}: the destination must be an NDArray, got {type(out).__name__}")
        if traced or not out._handle:
            return recording.trace_of([out, *values]).record_write(op, values, attributes, out)
        if program := recording.compiling():
            program.check_concrete_write(out)
    elif traced:
        return recording.trace_of(values).record(op, values, attributes)

    settings = attribute_text(attributes).encode() if attributes else NULL
    destination = NULL if out is None else out._handle
    slots = native_operands(values)
    result = result_of(lib.ndb_op_run, OPS[op].number, settings, slots, len(values), destination)
    return result if out is None else out


def scalar(number: Any, dtype: DType) -> NDArray:
    """An array without axes."""
    slots = native_operands([number])
    return result_of(lib.ndb_op_run, _CAST, _remembered_text(dtype=dtype), slots, 1, NULL)


def unary(op: str, x: Operand, out: NDArray | None) -> NDArray:
    """`apply`, by a shorter way where there is one."""
    if out is None and type(x) is NDArray and x._handle:
        return result_of(lib.ndb_op_unary, OPS[op].number, NULL, x._handle)
    return apply(op, x, out=out)


@functools.lru_cache(maxsize=1024)
def _remembered_text(**attributes: Attribute) -> bytes:
    return attribute_text(attributes).encode()


def apply_to(op: str, x: NDArray, /, **attributes: int | tuple[int, ...] | DType) -> NDArray:
    """`apply` for attributes that recur, such as axes. They must have exactly these types."""
    if x._handle:
        return result_of(
            lib.ndb_op_unary, OPS[op].number, _remembered_text(**attributes), x._handle
        )
    return apply(op, x, out=None, **attributes)


def binary(op: str, x1: Operand, x2: Operand, out: NDArray | None) -> NDArray:
    """`apply`, by a shorter way where there is one."""
    if out is None and type(x1) is NDArray and type(x2) is NDArray and x1._handle and x2._handle:
        return result_of(lib.ndb_op_binary, OPS[op].number, x1._handle, x2._handle)
    return apply(op, x1, x2, out=out)


def _refuse_matrix(op: str, operands: Sequence[Operand]) -> None:
    if op in ("multiply", "pow") and any(isinstance(each, np.matrix) for each in operands):
        raise TypeError(
            "`*` and `**` are matrix products for a numpy.matrix, but elementwise for an NDArray; "
            "write `@`, or convert it with numpy.asarray"
        )


def operate(op: str, *operands: Operand) -> NDArray:
    """An op reached through a Python operator."""
    if not all(map(is_operand, operands)):
        return NotImplemented  # type: ignore[no-any-return]
    _refuse_matrix(op, operands)
    return apply(op, *operands)


def operate_in_place(op: str, target: NDArray, other: Operand) -> NDArray:
    """The target keeps its dtype, so a scalar of any precision is rounded to it."""
    if target._is_scalar() or not is_operand(other):
        return NotImplemented  # type: ignore[no-any-return]
    _refuse_matrix(op, [other])
    if type(other := settled(other)) is TracedNumber:
        other = other._trace.array_of(other)
        if not other._handle:
            other._symbol.is_plain_number = True
    elif isinstance(other, primitives.Primitive):
        other = other.data
    elif isinstance(other, np.bool_ | np.integer | np.floating):
        other = other.item()
    return apply(op, target, other, out=target)


def assign(target: NDArray, value: Operand) -> NDArray:
    """Broadcasts and converts, as NumPy's assignment does."""
    if not isinstance(target, NDArray):
        raise TypeError(f"the destination must be an NDArray, got {type(target).__name__}")
    return apply("cast", for_assignment(value, target, target.ndim), out=target, dtype=target.dtype)


def for_assignment(value: Operand, target: NDArray, rank: int) -> Operand:
    """Drops leading axes of length 1 beyond `rank`, and reads a list in the target's dtype."""
    if isinstance(value, _NUMBERS):
        return int(value) if issubclass(type(value), np.integer) else value
    if not isinstance(value, NDArray):
        value = conversion.asarray(value, dtype=target.dtype)
    extra = value.ndim - rank
    if extra > 0 and value.shape[:extra] == (1,) * extra:
        return apply("reshape", value, shape=value.shape[extra:])
    return value
