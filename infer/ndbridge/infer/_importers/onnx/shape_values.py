"""Arithmetic on shapes, done on the free lengths themselves.

Exporters spell each reshape out in a dozen nodes. As arrays, every one would be traced, saved, and
run again for each new shape.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import ndbridge as nd
from ndbridge._compile.interface import any_traced, maximum
from ndbridge.infer._importers.index_arithmetic import Twin
from ndbridge.infer._importers.onnx.graph import Node
from ndbridge.infer._importers.onnx.operators import Operator
from ndbridge.infer._importers.onnx.operators.table import Listed

Held: TypeAlias = Twin | Listed

_MOST_ITEMS = 64
# These only move the elements of their first input, or for Concat of all.
_MOVES = ("Cast", "Concat", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze")


def _quotient(a: int, b: int) -> Any:
    """Towards zero, for a positive divisor."""
    return maximum(a, 0) // b - maximum(-a, 0) // b


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _quotient,
}


def as_twin(held: Held) -> Twin:
    if isinstance(held, Twin):
        return held
    array = nd.asarray(held.items if held.shape else held.items[0], dtype=nd.int64)
    return Twin.of(array if len(held.shape) < 2 else array.reshape(held.shape))


def _listed(held: Held | None) -> Listed | None:
    if not isinstance(held, Twin):
        return held
    array = held.array
    if any_traced(array) or array.dtype != nd.int64 or array.size > _MOST_ITEMS:
        return None
    return Listed(array.shape, array.ravel().tolist())


def _places(parts: Sequence[Listed]) -> tuple[list[nd.NDArray], list[int]]:
    """All the items, and for each part an array of their positions among those."""
    places: list[nd.NDArray] = []
    items: list[int] = []
    for part in parts:
        places.append(nd.arange(len(items), len(items) + math.prod(part.shape)).reshape(part.shape))
        items += part.items
    return places, items


def _moved(node: Node, function: Operator, held: Sequence[Held | None]) -> Listed | None:
    """The operator itself moves the items' positions."""
    count = len(held) if node.op == "Concat" else 1
    parts = list(filter(None, map(_listed, held[:count])))
    others = [each and as_twin(each).array for each in held[count:]]
    if len(parts) < count or any_traced(*others) or node.attributes.get("to", nd.int64) != nd.int64:
        return None
    places, items = _places(parts)
    chosen = function.function(*function.arguments([*places, *others]), **node.attributes)
    if chosen.size > _MOST_ITEMS:
        return None
    return Listed(chosen.shape, [items[at] for at in chosen.ravel().tolist()])


def _computed(node: Node, held: Sequence[Held | None]) -> Listed | None:
    a, b = map(_listed, held)
    if a is None or b is None:
        return None
    if node.op == "Div" and any(any_traced(divisor) or divisor <= 0 for divisor in b.items):
        return None
    places, items = _places([a, b])
    left, right = nd.broadcast_arrays(*places)
    pairs = zip(left.ravel().tolist(), right.ravel().tolist(), strict=True)
    return Listed(left.shape, [_ARITHMETIC[node.op](items[i], items[j]) for i, j in pairs])


def on_lengths(node: Node, function: Operator, held: Sequence[Held | None]) -> Held | None:
    """The node's result, or None if it is to be computed on arrays."""
    result: Listed | None = None
    if node.op in ("Shape", "Size") and held[0] is not None:
        result = function.function(as_twin(held[0]).array, **node.attributes)
    elif not any(isinstance(each, Listed) for each in held):
        return None
    elif node.op in _MOVES:
        result = _moved(node, function, held)
    elif node.op in _ARITHMETIC:
        result = _computed(node, held)
    return result if result is None or any_traced(*result.items) else as_twin(result)
