"""Rewrites of a graph. What changes rounding happens here, once, and is what gets saved."""

import functools
import math
from dataclasses import replace
from typing import Any

from ndbridge._core import NDArray, apply
from ndbridge._core.op_table import OPS
from ndbridge._trace.graph import CALL, Graph, Node
from ndbridge._trace.snapshots import identity_of, snapshot

# A convolution is recorded as a call where its padding follows a free length.
_CONV_CALL = "call conv x={0} weight={1} "
# In elements. A smaller constant stays in cache.
_LARGEST_KEPT = 4096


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


def _only_value(frozen: NDArray) -> NDArray | None:
    """The element whose bits all others have."""
    first, last = (frozen[(at,) * frozen.ndim] for at in (0, -1))
    if first.item() != last.item():
        return None
    info = frozen._describe()  # it owns the memory of its fields
    if not any(info.view.strides[0 : frozen.ndim]):
        return first
    # Equal snapshots share their memory.
    filled = snapshot(apply("copy", apply("broadcast", first, shape=frozen.shape)))
    return first if identity_of(filled) == identity_of(frozen) else None


def shrink_uniform_constants(graph: Graph) -> Graph:
    """Elementwise ops read one number in place of a large array of it, such as a sum's slopes."""

    @functools.cache
    def shrunk(node: Node) -> Node:
        is_large = node.op == "constant" and math.prod(node.shape) > _LARGEST_KEPT
        value = _only_value(node.value) if is_large and node.value is not None else None
        if value is None:
            return node
        return Node("broadcast", node.dtype, node.shape, (_constant(value),), {"shape": node.shape})

    def shrink(_original: Node, node: Node) -> Node:
        if node.op not in OPS or OPS[node.op].arity == 0:
            return node
        return replace(node, operands=tuple(map(shrunk, node.operands)))

    return graph.rewritten(shrink)


def foldable(normalized: NDArray) -> NDArray:
    """Lets the batch norm that has just given this result be folded, which rounds differently.

    It is for imported models. A user's function must give the bits that it gives uncompiled.
    """
    if not normalized._handle and not normalized._symbol.trace.evaluates:
        normalized._symbol.node = replace(normalized._symbol.node, may_fold=True)
    return normalized


def _conv_arrays(node: Node) -> int:
    """How many operands are its input, weight and bias, or 0 if it is no convolution."""
    if node.op == CALL and node.attributes["words"].startswith(_CONV_CALL):
        words = node.attributes["words"].replace(" bias=None", "")
        return 3 if words.startswith(_CONV_CALL + "bias={2} ") else 2 * (" bias=" not in words)
    return len(node.operands) if node.op == "conv" else 0


def _with_weights(conv: Node, weight: Node, bias: Node) -> Node:
    x, _, *rest = conv.operands
    if conv.op == CALL and _conv_arrays(conv) == 2:
        settings = conv.attributes["words"].removeprefix(_CONV_CALL).replace("bias=None ", "")
        words = f"{_CONV_CALL}bias={{{len(conv.operands)}}} {settings}"
        attributes = {**conv.attributes, "words": words}
        return replace(conv, operands=(x, weight, *rest, bias), attributes=attributes)
    return replace(conv, operands=(x, weight, bias, *rest[1:]))


def fold_batch_norm(graph: Graph) -> Graph:
    """A constant batch norm after a convolution moves into its weights and bias."""
    readers = graph.readers()

    def fold(original: Node, node: Node) -> Node:
        if not node.may_fold or readers[original.operands[0]] > 1:
            return node
        conv, *statistics = node.operands
        count = _conv_arrays(conv)
        known = [operand.value for operand in (*statistics, *conv.operands[1:count])]
        values = [value for value in known if value is not None]
        if not count or len(values) < len(known):
            return node
        per_channel = (conv.shape[1], *[1] * (len(conv.shape) - 2))
        if any(operand.shape not in ((), per_channel) for operand in statistics):
            return node
        mean, scale, shift, weight, *bias = values
        offset = bias[0].reshape(per_channel) if bias else 0
        weight = weight * scale.reshape(*per_channel, 1)
        folded_bias = apply("normalize", offset, mean, scale, shift).reshape(conv.shape[1])
        return _with_weights(conv, _constant(weight), _constant(folded_bias))

    return graph.rewritten(fold)


def optimize(graph: Graph) -> Graph:
    return fold_batch_norm(shrink_uniform_constants(merge_duplicates(graph)))
