"""The engine's op table."""

import operator
from collections.abc import Iterable
from typing import NamedTuple, SupportsIndex, TypeAlias

from ndbridge._core.abi import check, ffi, lib, text
from ndbridge._core.dtypes import DType

Attribute: TypeAlias = SupportsIndex | Iterable[SupportsIndex] | DType


class Op(NamedTuple):
    number: int
    arity: int  # of an elementwise formula, or 0
    is_view: bool
    has_several_results: bool
    is_read_only: bool
    runs_if_unused: bool


def _read_table() -> dict[str, Op]:
    table = {}
    info = ffi.new("ndb_op_info*")
    for number in range(lib.ndb_op_count()):
        check(lib.ndb_op_describe(number, info))
        table[text(info.name)] = Op(number, *(getattr(info, name) for name in Op._fields[1:]))
    return table


OPS: dict[str, Op] = _read_table()


def integers(value: SupportsIndex | Iterable[SupportsIndex]) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    if type(value) is int:
        return (value,)
    if isinstance(value, (tuple, list, Iterable)) and getattr(value, "ndim", None) != 0:
        return tuple(map(operator.index, value))
    return (operator.index(value),)  # type: ignore[arg-type]
