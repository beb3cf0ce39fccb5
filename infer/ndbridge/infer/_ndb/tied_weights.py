"""Stores a matrix once if a script also reads its transpose, as a language model's head does."""

from typing import Any

import ndbridge as nd
from ndbridge._compile.interface import Graph, Node, freeze, identity_of
from ndbridge.infer._ndb.splitting import contents_of

_FEWEST_ELEMENTS = 1024


def _first_row(matrix: nd.NDArray) -> tuple[Any, ...]:
    return matrix.dtype, matrix.shape, contents_of(matrix[0])


def _same_bits(one: nd.NDArray, other: nd.NDArray) -> bool:
    if identity_of(one) == identity_of(other):
        return True
    copies = [freeze(each.copy()) for each in (one, other)]
    return identity_of(copies[0]) == identity_of(copies[1])


def with_tied_weights(script: Graph) -> Graph:
    """The engine takes the transpose once, for all sizes. A plain graph would at every run."""
    stored: dict[tuple[Any, ...], tuple[Node, nd.NDArray]] = {}

    def tie(_original: Node, node: Node) -> Node:
        value = node.value
        if value is None or value.ndim != 2 or value.size < _FEWEST_ELEMENTS:
            return node
        twin = stored.get(_first_row(value.T))
        if twin and identity_of(twin[1]) != identity_of(value) and _same_bits(twin[1].T, value):
            return Node("permute", node.dtype, node.shape, twin[:1], {"axes": (1, 0)})
        stored.setdefault(_first_row(value), (node, value))
        return node

    return script.rewritten(tie)
