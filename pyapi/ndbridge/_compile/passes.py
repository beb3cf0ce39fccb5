"""Rewrites of a graph. What changes rounding happens here, once, and is what gets saved."""

from dataclasses import replace
from typing import Any

from ndbridge._core import NDArray, apply
from ndbridge._trace.graph import Graph, Node
from ndbridge._trace.tracer import snapshot


def _constant(value: NDArray) -> Node:
    frozen = snapshot(value)
    return Node("constant", frozen.dtype, frozen.shape, value=frozen)


def merge_duplicates(graph: Graph) -> Graph:
    """The same op on the same operands is computed once."""
    seen: dict[Any, Node] = {}

    def merge(_original: Node, node: Node) -> Node:
        if not node.operands:
            return node
        key = node.op, node.operands, node.may_fold, *node.attributes.items()
        return seen.setdefault(key, node)

    return graph.rewritten(merge)


def foldable(normalized: NDArray) -> NDArray:
    """Lets the batch norm that has just given this result be folded, which rounds differently.

    It is for imported models. A user's function must give the bits that it gives uncompiled.
    """
    if not normalized._handle and not normalized._symbol.trace.evaluates:
        normalized._symbol.node = replace(normalized._symbol.node, may_fold=True)
    return normalized


def fold_batch_norm(graph: Graph) -> Graph:
    """A constant batch norm after a convolution moves into its weights and bias."""
    readers = graph.readers()

    def fold(original: Node, node: Node) -> Node:
        if not node.may_fold or readers[original.operands[0]] > 1:
            return node
        conv, *statistics = node.operands
        known = [operand.value for operand in (*statistics, *conv.operands[1:])]
        values = [value for value in known if value is not None]
        if conv.op != "conv" or len(values) < len(known):
            return node
        per_channel = (conv.shape[1], *[1] * (len(conv.shape) - 2))
        if any(operand.shape not in ((), per_channel) for operand in statistics):
            return node
        mean, scale, shift, weight, *bias = values
        offset = bias[0].reshape(per_channel) if bias else 0
        weight = weight * scale.reshape(*per_channel, 1)
        folded_bias = apply("normalize", offset, mean, scale, shift).reshape(conv.shape[1])
        return replace(conv, operands=(conv.operands[0], _constant(weight), _constant(folded_bias)))

    return graph.rewritten(fold)


def optimize(graph: Graph) -> Graph:
    return fold_batch_norm(merge_duplicates(graph))
