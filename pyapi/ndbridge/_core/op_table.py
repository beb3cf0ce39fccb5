"""The engine's op table, and the text of an op's attributes."""

import operator
from collections.abc import Iterable, Mapping
from typing import NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from ndbridge._core.abi import check, ffi, lib, text
from ndbridge._core.dtypes import DType

Attribute: TypeAlias = SupportsIndex | Iterable[SupportsIndex] | DType


class Op(NamedTuple):
    number: int
    arity: int  # of an elementwise formula, or 0
    is_view: bool


def _read_table() -> dict[str, Op]:
    table = {}
    info = ffi.new("ndb_op_info*")
    for number in range(lib.ndb_op_count()):
        check(lib.ndb_op_describe(number, info))
        table[text(info.name)] = Op(number, info.arity, info.is_view)
    return table


OPS = _read_table()
_DTYPE_NAMES: dict[DType, str] = {}


def integers(value: SupportsIndex | Iterable[SupportsIndex]) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if type(value) is int:
        return (value,)
    if isinstance(value, (tuple, list, Iterable)) and getattr(value, "ndim", None) != 0:
        return tuple(map(operator.index, value))
    return (operator.index(value),)  # type: ignore[arg-type]


def _value_text(value: Attribute) -> str:
    if isinstance(value, int):
        return f"{value:d}"
    if isinstance(value, np.dtype):
        # NumPy takes microseconds to work a name out.
        return _DTYPE_NAMES.get(value) or _DTYPE_NAMES.setdefault(value, value.name)
    return ",".join(map(str, integers(value)))


def attribute_text(attributes: Mapping[str, Attribute]) -> str:
    return " ".join([f"{name}={_value_text(value)}" for name, value in attributes.items()])
