"""What the C type leaves to Python: unusual arguments, and all that concerns a trace."""

import numbers
import operator
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np

from ndbridge._core import conversion, dispatch, numpy_views, recording
from ndbridge._core._array import slow_paths
from ndbridge._core.abi import lib
from ndbridge._core.array import NDArray
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import CODES, DType, DTypeLike, as_dtype
from ndbridge._core.op_table import OPS
from ndbridge._core.primitives import Primitive
from ndbridge._core.traced_numbers import TracedNumber, settled

_OP_NAMES = list(OPS)


def as_operand(value: Any, takes: int, dtype: DType | None) -> NDArray | tuple[float, int]:
    """An array, or a number and its dtype's code. Anything else is read in `dtype`."""
    is_fraction = isinstance(value, numbers.Number) and not isinstance(value, numbers.Integral)
    if takes == lib.NDB_TAKES_NUMBER and is_fraction and not dispatch.is_operand(value):
        value = float(value)
    if not isinstance(value, dispatch.NUMBERS) and type(settled(value)) is not TracedNumber:
        return conversion.asarray(value, dtype=dtype)
    if isinstance(value := dispatch.prepared(value), NDArray):
        return value
    number: Any = value.item() if isinstance(value, np.generic) else value
    plain = (bool if type(number) is bool else int if isinstance(number, int) else float)(number)
    if not isinstance(value, np.generic | Primitive):
        return plain, lib.NDB_NO_DTYPE
    return plain, dtype_code(np.float32 if value.dtype == np.float16 else value.dtype)


def as_integers(value: Any) -> Any:
    """One integer, or a tuple of whatever a collection holds."""
    if isinstance(value, Iterable) and getattr(value, "ndim", None) != 0:
        return tuple(value)
    return operator.index(value)


def as_index(item: Any) -> NDArray | int:
    if isinstance(item, np.ndarray | np.bool_):
        return conversion.asarray(item)
    if not hasattr(item, "__index__"):
        raise IndexError(
            f"an index must be an integer, a slice, None, ... or an array, got {item!r}"
        )
    return operator.index(item)


def dtype_code(dtype: DTypeLike) -> int:
    return CODES[as_dtype(dtype)]


def on_host(array: NDArray, use: str, keeps_gradient: bool) -> NDArray:
    """The elements, for a `use` that needs them."""
    array = array._undifferentiated() if keeps_gradient else array
    array._concrete(use)
    return conversion.moved(array, "cpu")


def formatted(array: NDArray, spec: str) -> str:
    value = array._undifferentiated()
    if not spec or (value._is_traced and value._symbol.trace.is_for_output()):
        return str(array)
    value._concrete("formatted as a number")
    return format(value.item(), spec)


def record(
    op: int, operands: tuple[Any, ...], attributes: dict[str, Any]
) -> NDArray | list[NDArray]:
    trace, name = recording.trace_of(operands), _OP_NAMES[op]
    if OPS[name].has_several_results:
        return trace.record_all(name, operands, attributes)
    return trace.record(name, operands, attributes)


def _refuse(array: NDArray, use: str) -> NoReturn:
    raise array._symbol.trace.unreadable(use)


_ANSWERS: dict[int, Any] = {
    lib.NDB_ASK_REFUSAL: _refuse,
    lib.NDB_ASK_MOVE: conversion.moved,
    lib.NDB_ASK_RULE: recording.with_rule,
    lib.NDB_ASK_CONSTANT: lambda array, _: recording.stopped(array),
}


def ask(request: int, array: NDArray, text: str) -> Any:
    return _ANSWERS[request](array, text)


def write(target: NDArray, values: NDArray) -> NDArray:
    return dispatch.apply("cast", values, out=target, dtype=values.dtype)


slow_paths["NeedsValuesError"] = recording.NeedsValuesError
slow_paths.update(
    {
        function.__name__: function
        for function in (
            *(as_operand, as_integers, as_index, dtype_code, device_code, on_host),
            *(conversion.from_unusual, conversion.moved, formatted),
            *(numpy_views.refuse_view, numpy_views.convert_view),
            *(record, ask, write, recording.before_write),
            *(dispatch.operate, dispatch.operate_in_place),
        )
    }
)
