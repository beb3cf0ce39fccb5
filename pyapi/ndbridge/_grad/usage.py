"""Which elements of each value on a tape the result depends on.

A gradient of 0 does not tell: that of `sqrt(x)` at 0 is 0 both in `where(x > 1, sqrt(x), 1)`, which
does not use it, and in `sqrt(x) ** 2`, which does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import cast

from ndbridge._core import NDArray, is_float
from ndbridge._functions import namespace as nd
from ndbridge._grad.products import as_matrices
from ndbridge._grad.rules import RULES, Piece, flat, zeros
from ndbridge._grad.tape import value_of, values_of
from ndbridge._grad.totals import Total
from ndbridge._trace.graph import RESULT, Node


class Use(IntEnum):
    """What the graph's form alone tells of a value."""

    WHOLE = 0
    OUTWEIGHED = 1  # elements may lose a comparison or meet a weight of 0, but NaN would show
    PARTIAL = 2  # elements may be left out, whatever they hold


_SELECTING = {"where", "slice", "update", "gather", "take_along", "scatter", "top_k"}
_COMPARING = {"maximum", "minimum", "clip", "relu", "max", "min", "max_pool", "mask"}
# Their rules only move, share out and add up the gradient.
ROUTING = {
    *_SELECTING,
    *_COMPARING,
    *("cast", "copy", "positive", "add", "surrogate", "reshape", "permute", "broadcast", "concat"),
    *("sort", "order_statistics", "sum", "mean", "cumulative_sum", "avg_pool"),
}
PRODUCTS = {"matmul", "gemm", "conv"}


def followed_operands(node: Node) -> Iterator[tuple[int, Node]]:
    """Those that get a share of the node's gradient, with their positions."""
    if node.op == RESULT:  # whatever the first result is like
        yield 0, node.operands[0]
        return
    for position, operand in enumerate(node.operands):
        if operand.op == "constant" or not is_float(operand.dtype) or 0 in operand.shape:
            continue
        if not node.is_empty() and (node.op not in RULES or RULES[node.op](position) is not flat):
            yield position, operand


def constant_factor(node: Node, position: int) -> NDArray | None:
    """What the node multiplies this operand by, if that is not differentiated."""
    if node.op != "multiply" or node.operands[1 - position].op != "constant":
        return None
    return value_of(node.operands[1 - position])


def _use_by(node: Node, position: int, use: Use) -> Use:
    """Of an operand, by a node that is itself so used. The exceptions spare networks the work."""
    operand = node.operands[position]
    if (node.op, position) == ("normalize", 2):  # a scale serves a whole channel
        return Use.WHOLE
    if node.op in ("take_along", "top_k") and operand.op in ("softmax", "log_softmax"):
        axis, rank = node.attributes["axis"][0], len(node.shape)
        if axis % rank == operand.attributes["axis"][0] % rank:  # one element needs its whole line
            return use
    if node.op in _SELECTING:
        return Use.PARTIAL
    if node.op == RESULT or node.more_results:  # each result may need all of every operand
        return Use.WHOLE
    strides = node.op in ("conv", "avg_pool") and not position  # they may step over a pixel
    if strides or node.op in _COMPARING or constant_factor(node, position) is not None:
        return max(use, Use.OUTWEIGHED)
    return Use.WHOLE if node.op in PRODUCTS and use is Use.OUTWEIGHED else use


def _cut(node: Node) -> tuple[int, range] | None:
    """The axis and the positions, if the node is a slice of no more than one axis."""
    if node.op != "slice" or not node.shape:
        return None
    whole = node.operands[0].shape
    axis, *others = [axis for axis, n in enumerate(node.shape) if n != whole[axis]] or [0]
    start, step = node.attributes["start"][axis], node.attributes["step"][axis]
    return None if others else (axis, range(start, start + step * node.shape[axis], step))


def _uses(nodes: Sequence[Node]) -> dict[Node, Use]:
    """A value is used as fully as any reader uses it, or as slices that cover it together are."""
    uses = {nodes[0]: Use.WHOLE}
    cuts: defaultdict[Node, list[tuple[int, range, Use]]] = defaultdict(list)
    for node in nodes:
        if node not in uses:
            continue
        taken = cuts.pop(node, [])
        if taken:
            axis = taken[0][0]
            uses[node] = min(uses[node], _use_of(taken, axis, range(node.shape[axis])))
        for position, operand in followed_operands(node):
            use = _use_by(node, position, uses[node])
            if cut := _cut(node):
                cuts[operand].append((*cut, uses[node]))
            elif node.op == "concat" and use is Use.PARTIAL:  # a sequence's last step may be read
                axis = node.attributes["axis"][0] % len(node.shape)
                start = sum(part.shape[axis] for part in node.operands[:position])
                use = min(use, _use_of(taken, axis, range(start, start + operand.shape[axis])))
            uses[operand] = min(use, uses.get(operand, use))
    return uses


def _use_of(cuts: Sequence[tuple[int, range, Use]], axis: int, wanted: range) -> Use:
    """Of these positions along an axis, by slices."""
    end, worst = wanted.start, Use.WHOLE
    runs = [(part, use) for along, part, use in cuts if along == axis and part.step == 1]
    for part, use in sorted(runs, key=lambda run: run[0].start):
        if part.start <= end < min(part.stop, wanted.stop):
            end, worst = part.stop, max(worst, use)
    return worst if end >= wanted.stop else Use.PARTIAL


def _ones(like: NDArray) -> NDArray:
    return nd.broadcast_to(zeros((), like) + 1, like.shape)


def passed_back(node: Node, position: int, used: NDArray) -> NDArray | Piece:
    """As a rule, with 0 for just those elements of the operand that `used` ones do not need."""
    op, settings, values = node.op, node.attributes, list(map(value_of, node.operands))
    if node.more_results:  # it selects, and only its first result is a float
        select = cast("Callable[..., NDArray]", RULES[op](position))
        return select((used,), values_of(node), *values, **settings)
    if op in ("matmul", "gemm") and position < 2:
        used, *matrices = as_matrices(used, *values[:2])
        lines = used.sum(-1 - position, keepdims=True)
        lines = nd.broadcast_to(lines, (*used.shape[:-2], *matrices[position].shape[-2:]))
        return lines[..., 0] if position and values[1].ndim == 1 else lines
    if op in ("softmax", "log_softmax", "layer_norm") and not position:
        return nd.broadcast_to(used.sum(settings.get("axis", -1), keepdims=True), used.shape)
    if (factor := constant_factor(node, position)) is not None:
        return nd.where(factor == 0, 0, used)
    if op in ("prod", "variance", "norm") and not position:
        op = "sum"
        del values[1:]
    elif op == "cumulative_prod":
        op = "cumulative_sum"
    elif op == "conv":
        values = list(map(_ones, values))
    elif op not in ROUTING:
        return used
    rule = RULES[op](position)
    share = None if rule is None else rule(used, value_of(node), *values, **settings)
    return used if share is None else share


class Usage:
    """Of `nodes`, which start with the result and have each node before its operands."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.uses = _uses(nodes)
        self._pending = iter(nodes)
        self._totals: defaultdict[Node, Total] = defaultdict(Total)
        self._used: dict[Node, NDArray] = {}

    def unused(self, node: Node) -> NDArray:
        """True for each element that the result does not depend on.

        It takes a second sweep, which goes only as far as it is asked to.
        """
        while node not in self._used:
            if (reader := next(self._pending)) in self.uses:
                self._visit(reader)
        return self._used[node] == 0

    def _visit(self, node: Node) -> None:
        if self.uses[node] is Use.WHOLE:
            used = _ones(value_of(node))
        else:
            used = (self._totals.pop(node).result(node) != 0).astype(node.dtype)
        self._used[node] = used
        for position, operand in followed_operands(node):
            if self.uses[operand] is not Use.WHOLE:
                self._totals[operand].add(passed_back(node, position, used), operand)
