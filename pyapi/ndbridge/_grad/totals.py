"""Adds up the gradients that reach one value."""

from collections.abc import Sequence

from ndbridge._core import NDArray, Shape
from ndbridge._functions import namespace as nd
from ndbridge._grad.rules import Piece, summed_to, zeros
from ndbridge._grad.tape import value_of
from ndbridge._trace.graph import Node


def _joined(pieces: Sequence[Piece], node: Node) -> NDArray | None:
    """Slices of one axis that do not overlap, such as a loop over it takes, in one pass."""
    cut = {
        axis
        for piece in pieces
        for axis, length in enumerate(node.shape)
        if piece.values.shape[axis] != length
    }
    if len(cut) != 1 or any(step != 1 for piece in pieces for step in piece.step):
        return None
    axis = cut.pop()
    parts, end = [], 0

    def gap(length: int) -> list[NDArray]:
        shape = (*node.shape[:axis], length, *node.shape[axis + 1 :])
        return [zeros(shape, value_of(node))] if length else []

    for piece in sorted(pieces, key=lambda piece: piece.start[axis]):
        if piece.start[axis] < end:
            return None
        parts += [*gap(piece.start[axis] - end), piece.values]
        end = piece.start[axis] + piece.values.shape[axis]
    return nd.concat(parts + gap(node.shape[axis] - end), axis=axis)


class Total:
    """The sum of what a node's readers pass back."""

    def __init__(self) -> None:
        self._dense: NDArray | None = None
        self._pieces: dict[tuple[Shape, ...], Piece] = {}

    def add(self, g: NDArray | Piece, node: Node) -> None:
        if isinstance(g, Piece):
            where = g.start, g.step, g.values.shape
            if where in self._pieces:
                g = g._replace(values=self._pieces[where].values + g.values)
            self._pieces[where] = g
        else:
            g = summed_to(g, node.shape)
            self._dense = g if self._dense is None else self._dense + g

    def result(self, node: Node) -> NDArray:
        pieces = list(self._pieces.values())
        joined = _joined(pieces, node)
        if joined is not None:
            self.add(joined, node)
        else:
            for piece in pieces:
                self.add(piece.among_zeros(node.shape), node)
        return zeros(node.shape, value_of(node)) if self._dense is None else self._dense
