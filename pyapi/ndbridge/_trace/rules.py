"""The engine's rules for an op, applied to traced operands."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ndbridge._core import (
    OPS,
    DType,
    NDArray,
    Shape,
    any_traced,
    integers,
)
from ndbridge._core._array import infer_op, lower_op
from ndbridge._core.op_table import Attribute
from ndbridge._core.table import matmul
from ndbridge._trace.graph import Node
from ndbridge._trace.narrowing import narrowing

if TYPE_CHECKING:
    from ndbridge._trace.tracer import Trace


# What the rules see for a plain number of each kind. No narrower dtype holds this integer.
_STAND_INS = {"b": True, "i": -(2**63), "u": 2**64 - 1, "f": 0.0, "c": 0j}


def for_rules(values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(
        _STAND_INS[value.dtype.kind]
        if any_traced(value) and value._symbol.is_plain_number
        else value
        for value in values
    )


def infer(
    op: str, values: Sequence[Any], attributes: Mapping[str, Attribute], out: NDArray | None = None
) -> tuple[DType, Shape, list[DType]]:
    return infer_op(OPS[op].number, for_rules(values), attributes, out)


def is_complex(value: Any) -> bool:
    """For an array, a number or a dtype."""
    return type(value) is complex or getattr(getattr(value, "dtype", value), "kind", "") == "c"


def lowered(
    op: str, values: Sequence[Any], attributes: Mapping[str, Attribute], refusal: TypeError
) -> list[NDArray]:
    """Most rules refuse complex values. The engine then records real ops on their parts."""
    if any(map(is_complex, (*values, attributes.get("dtype")))):
        has_free = any(
            isinstance(x, NDArray) and x._is_traced and x._symbol.node.free for x in values
        )
        try:
            if op == "matmul" and has_free:  # its ops hold lengths, so it is recorded as a call
                return [matmul(*values)]
            with narrowing(False):
                results = lower_op(OPS[op].number, tuple(values), attributes, None)
        except Exception as error:
            raise error from None
        if results:
            return results
    raise refusal


def settled_attributes(attributes: Mapping[str, Attribute]) -> dict[str, Any]:
    return {
        name: value if isinstance(value, np.dtype) else integers(value)
        for name, value in attributes.items()
    }


def _is_huge_integer(value: Any) -> bool:
    return isinstance(value, int) and not -(2**63) <= value < 2**64


def _compared_exactly(values: Sequence[Any]) -> Sequence[Any]:
    """Against integers, the nearest double to a huge one could tie where infinity cannot."""
    if any(any_traced(value) and value.dtype.kind == "f" for value in values):
        return values
    return [
        math.copysign(math.inf, value) if _is_huge_integer(value) else value for value in values
    ]


def node_for_op(
    trace: Trace, op: str, values: Sequence[Any], attributes: Mapping[str, Attribute]
) -> Node:
    dtype, shape, read_as = infer(op, values, attributes)
    if dtype == np.bool_ and op != "cast" and any(map(_is_huge_integer, values)):
        values = _compared_exactly(values)
    # A look-up may read a few rows of a large table, which a guard would have to read whole.
    if op in ("gather", "take_along") and trace.prefers_input(values[0]):
        table = values[0]
        values = [trace.fetched(id(table), table.dtype, table.shape, lambda _: table), *values[1:]]
    operands = tuple(map(trace.node_of, values, read_as))
    if op == "cast":
        return trace.copied(operands[0], dtype)
    return trace.node(op, dtype, shape, operands, settled_attributes(attributes))
