"""Tells what a classifier's scores are, where its graph shows that.

Bounds prove most probabilities. For the rest, the head of the graph, which is what follows its last
learned layers, is run on random values. An identity such as "each row sums to one" that holds for
all of those is no accident, and one value outside [0, 1] rules probabilities out.
"""

from collections.abc import Mapping
from contextlib import suppress

import ndbridge as nd
from ndbridge._compile.interface import Graph, Node, Program
from ndbridge.infer._ndb.ranges import Range, before_views, value_ranges
from ndbridge.infer._ndb.splitting import may_never_end
from ndbridge.infer._ndb.text import Scores

# Wide enough to saturate any squashing function.
_SCALES = (0.3, 1, 3, 10, 30, 100)
_DRAWS = 2
_TOLERANCE = 1e-3

_PRODUCTS = ("multiply", "matmul", "gemm", "conv")
# Ops that give logits when these operands are logits: they neither squash nor exponentiate.
_KEEP_LOGITS = {
    **dict.fromkeys(("reshape", "permute", "slice", "broadcast", "copy", "cast"), slice(None)),
    **dict.fromkeys(("concat", "update", "add", "subtract", "negative"), slice(None)),
    **dict.fromkeys(("maximum", "minimum", "clip", "abs", "square", "sqrt", "norm"), slice(None)),
    **dict.fromkeys(("sum", "mean", "max", "min", "max_pool", "avg_pool"), slice(None)),
    **dict.fromkeys(("normalize", "layer_norm", "log_softmax", "cumulative_sum"), slice(None)),
    **dict.fromkeys(("gather", "take_along", "sort", "top_k", "pow"), slice(1)),
    "scatter": slice(2),
    "where": slice(1, None),
}

_Ranges = Mapping[Node, Range]


def _is_learned(node: Node, ranges: _Ranges) -> bool:
    """Whether it is a layer with weights. Those that are all positive may only average."""
    if node.op not in ("matmul", "gemm", "conv", "gather") or node.dtype.kind != "f":
        return False
    if node.op == "gather" and len(node.operands[0].shape) < 2:  # a curve's knots, not an embedding
        return False
    factors = node.operands[: 1 if node.op == "gather" else 2]
    weights = [ranges[each] for each in factors if each.value is not None]
    return any(each.low < 0 or each.high == 0 for each in weights)


def _head(graph: Graph, ranges: _Ranges) -> Graph:
    """Each last layer becomes an input, unless what it combines may be probabilities already."""

    def cut(original: Node, node: Node) -> Node:
        data = [each for each in original.operands[:2] if each.value is None]
        if _is_learned(original, ranges) and not any(ranges[each].is_within_unit for each in data):
            return Node("input", node.dtype, node.shape)
        return node

    head = graph.rewritten(cut)
    return Graph([node for node in head.nodes() if node.op == "input"], head.outputs)


def _probed(head: Graph) -> nd.NDArray:
    """Rows of float64 scores, without those that overflowed."""
    program, rng, rows = Program(head), nd.random.Generator(0), []
    for scale in _SCALES * _DRAWS:
        draws = [rng.normal(0, scale, node.shape) for node in head.inputs]
        for sign in (1, -1):
            inputs = [
                (sign * draw if node.dtype.kind == "f" else abs(draw)).astype(node.dtype)
                for node, draw in zip(head.inputs, draws, strict=True)
            ]
            with suppress(IndexError, ValueError):  # a value that was meant as an index
                rows.append(program.run(inputs)[0][0].ravel().astype(nd.float64))
    kept = [row for row in rows if nd.isfinite(nd.max(row)) and nd.any(row != 0)]
    return nd.stack(kept) if kept else nd.empty((0, 0))


def _fixed_total(rows: nd.NDArray) -> float | None:
    """What every row sums to, if that is one number although the rows differ."""
    totals, spread = rows.sum(axis=1), float(nd.max(rows.max(axis=0) - rows.min(axis=0)))
    is_fixed = totals.max() - totals.min() < _TOLERANCE * spread < nd.inf
    return float(totals.mean()) if is_fixed else None


def _is_one(total: float | None) -> bool:
    return total is not None and abs(total - 1) <= _TOLERANCE


def _is_unsquashed(graph: Graph, ranges: _Ranges) -> bool:
    """Whether only ops that keep logits lie between the output and the last layers or the input."""
    plain: set[Node] = set()
    for node in graph.nodes():
        if not node.operands or _is_learned(node, ranges):
            keeps = True
        elif node.op in _PRODUCTS:  # the other factor may be a gate
            keeps = any(each in plain and each.value is None for each in node.operands[:2])
        elif node.op == "divide":
            keeps = node.operands[0] in plain and node.operands[1].value is not None
        else:
            keeps = node.op in _KEEP_LOGITS and plain.issuperset(
                node.operands[_KEEP_LOGITS[node.op]]
            )
        if keeps:
            plain.add(node)
    return graph.outputs[0] in plain


def _is_log_of_probabilities(output: Node, ranges: _Ranges) -> bool:
    node = before_views(output)
    return node.op == "log_softmax" or (
        node.op == "log" and ranges[node.operands[0]].is_within_unit
    )


def scores_of(graph: Graph) -> Scores | None:
    """For a graph whose one output has floats of shape (samples, classes). None if in doubt."""
    (output,), ranges = graph.outputs, value_ranges(graph)
    if ranges[output].is_within_unit:
        return "probabilities"
    head = _head(graph, ranges)
    if may_never_end(head) or (rows := _probed(head)).size == 0:
        return None
    seen, total = Range(float(rows.min()), float(rows.max())), _fixed_total(rows)
    if _is_one(total):
        return "probabilities" if seen.is_within_unit else None
    if _is_one(_fixed_total(nd.exp(rows))):  # a softmax of these is their exponential
        return "logits"
    if _is_log_of_probabilities(output, ranges):
        return "log_probabilities"
    if seen.is_within_unit:
        return None
    if _is_unsquashed(graph, ranges):
        # The sigmoid of a lone score that is never negative could not say no.
        return "logits" if rows.shape[1] > 1 or seen.low < 0 < seen.high else None
    # Odds, percentages, votes and logarithms of probabilities all keep to one side of zero.
    return "logits" if seen.low < -1.5 and seen.high > 1.5 and total is None else None
