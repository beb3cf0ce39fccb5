"""Bounds on the values in a graph that hold for any input, apart from rounding and NaN."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import ndbridge as nd
from ndbridge._compile.interface import Graph, Node, apply

# Room for rounded weights that sum to one, and for a small number added to avoid log(0).
_SLACK = 1e-4

_WHOLE_VIEWS = ("reshape", "permute", "broadcast", "copy", "cast")
_VIEWS = (*_WHOLE_VIEWS, "slice")
# Ops whose results lie between the elements of their first operand, or of all their operands.
_WITHIN_FIRST = (
    *(*_VIEWS, "max", "min", "mean", "max_pool"),
    *("sort", "top_k", "gather", "take_along"),
)
_WITHIN_ALL = ("concat", "update")
# Ops that are monotonic in each operand, so that their extremes lie at corners of the ranges.
_MONOTONIC = (
    *("add", "subtract", "multiply", "negative", "maximum", "minimum", "clip"),
    *("exp", "expm1", "sigmoid", "tanh", "erf", "atan", "sign", "floor", "ceil", "round"),
)
# Likewise, but only while this operand is not negative.
_MONOTONIC_FROM_ZERO = {"divide": 1, "reciprocal": 0, "sqrt": 0, "pow": 0, "log": 0, "log1p": 0}


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_within_unit(self) -> bool:
        return self.low >= -_SLACK and self.high <= 1 + _SLACK


def before_views(node: Node, views: Sequence[str] = _VIEWS) -> Node:
    while node.op in views:
        node = node.operands[0]
    return node


def _hull(*ranges: Range) -> Range:
    return Range(min(each.low for each in ranges), max(each.high for each in ranges))


def _of_values(values: nd.NDArray) -> Range:
    bounds = (float(nd.min(values)), float(nd.max(values))) if values.size else (0.0, 0.0)
    return Range() if any(map(math.isnan, bounds)) else Range(*bounds)


def _at_corners(op: str, operands: Sequence[Range]) -> Range:
    """A corner such as 0 * inf gives NaN, and its neighbours already hold the limits."""
    sides = zip(*itertools.product(*operands), strict=True)
    corners = apply(op, *(nd.asarray(side, dtype=nd.float64) for side in sides)).tolist()
    values = [value for value in corners if not math.isnan(value)]
    return Range(min(values), max(values)) if values else Range()


def _is_share(part: Node, whole: Node, ranges: Mapping[Node, Range]) -> bool:
    """Whether `whole` is the sum of `part` and its like, or is no less than a positive `part`."""
    sources = [part]
    while sources[-1].op in _VIEWS:
        sources.append(sources[-1].operands[0])
    pending, seen = [whole], set()
    while pending:
        node = pending.pop()
        if node is part and ranges[part].low >= 0:
            return True
        total = before_views(node, _WHOLE_VIEWS)
        if total.op == "sum" and before_views(total.operands[0], _WHOLE_VIEWS) in sources:
            return True
        grows = node.op in ("add", "maximum") and node not in seen
        if grows and all(ranges[each].low >= 0 for each in node.operands):
            seen.add(node)
            pending += node.operands
    return False


def _range_of(node: Node, ranges: Mapping[Node, Range]) -> Range:
    op, operands = node.op, [ranges[each] for each in node.operands]
    if node.dtype.kind == "c":
        return Range()
    if node.value is not None:
        return _of_values(node.value)
    if node.dtype == nd.bool or op == "softmax":
        return Range(0, 1)
    if node.dtype.kind != "f" or not operands:
        return Range()
    first = operands[0]
    if op in _WITHIN_FIRST:
        return first
    if op in _WITHIN_ALL or op == "where":
        return _hull(*operands[op == "where" :])
    if op == "avg_pool":
        return _hull(first, Range(0, 0))
    if op == "log_softmax":
        return Range(high=0)
    if op in ("prod", "cumulative_prod") and first.is_within_unit:
        return Range(0, 1)
    if op == "sum":
        terms = math.prod(node.operands[0].shape) // max(math.prod(node.shape), 1)
        return _at_corners("multiply", [first, Range(terms, terms)])
    if op in ("abs", "square") or (op == "multiply" and len(set(node.operands)) == 1):
        size = max(-first.low, first.high)
        return Range(0, size if op == "abs" else size * size)
    if op == "divide" and _is_share(node.operands[0], node.operands[1], ranges):
        return Range(0, 1)
    if op in _MONOTONIC:
        return _at_corners(op, operands)
    if op in _MONOTONIC_FROM_ZERO and operands[at := _MONOTONIC_FROM_ZERO[op]].low >= 0:
        operands[at] = Range(*map(abs, operands[at]))  # 1 / -0.0 would be negative
        return _at_corners(op, operands)
    return Range()


def value_ranges(graph: Graph) -> dict[Node, Range]:
    """A share of a total counts as being from 0 to 1, as it is for any input that is meant."""
    ranges: dict[Node, Range] = {}
    for node in graph.nodes():
        ranges[node] = _range_of(node, ranges)
    return ranges
