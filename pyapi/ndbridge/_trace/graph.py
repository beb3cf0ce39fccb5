"""A traced computation: pure ops on typed values."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ndbridge._core import DType, Shape

if TYPE_CHECKING:
    from ndbridge._core import NDArray


# An op with several results is a node that stands for the first. Each of the others is a node with
# this op, whose operand is that one, and whose attribute `position` counts from 1.
RESULT = "result"
# What only a script has. Each node's attribute `words` is the rest of its line, in which {0} and so
# on stand for the operands, and {f0} and so on for the scripts in `functions`.
CALL, NUMBER, GUARD, PARAMETER = "call", "number", "guard", "parameter"
SCRIPT_OPS = frozenset([CALL, NUMBER, GUARD, PARAMETER])


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Node:
    """An op of the table, an "input", a "constant" or a RESULT.

    Operands have the dtypes that it reads.
    """

    op: str
    dtype: DType
    shape: Shape
    operands: tuple[Node, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    value: NDArray | None = None  # of a constant, and of every node on a gradient's tape
    may_fold: bool = False  # a batch norm that need not keep its own rounding
    more_results: tuple[Node, ...] = ()  # without their operand, which would make a cycle
    free: tuple[bool, ...] = ()  # if any length is only an example, which
    known: Any = None  # if lengths alone decide its value, that for the examples
    serial: int = field(default_factory=itertools.count().__next__)  # grows as nodes are made

    @staticmethod
    def with_results(
        op: str,
        types: Sequence[tuple[DType, Shape]],
        operands: tuple[Node, ...],
        attributes: Mapping[str, Any],
        values: Sequence[NDArray] = (),
    ) -> Node:
        first, *more = (
            Node(RESULT, dtype, shape, (), {"position": at}, values[at] if values else None)
            for at, (dtype, shape) in enumerate(types)
        )
        return replace(
            first, op=op, operands=operands, attributes=attributes, more_results=tuple(more)
        )

    def results(self) -> list[Node]:
        """Itself, and a new node for each of its other results."""
        return [self, *(replace(each, operands=(self,)) for each in self.more_results)]

    def is_empty(self) -> bool:
        """Whether none of its results has an element."""
        return 0 in self.shape and all(0 in each.shape for each in self.more_results)


def _operands_first(roots: Sequence[Node]) -> list[Node]:
    ordered: dict[Node, None] = {}
    # Not recursive, since a graph may be far deeper than Python's stack.
    pending = [(node, False) for node in reversed(roots)]
    while pending:
        node, ready = pending.pop()
        if ready:
            ordered[node] = None
        elif node not in ordered:
            pending.append((node, True))
            pending.extend((operand, False) for operand in reversed(node.operands))
    return list(ordered)


@dataclass(frozen=True)
class Graph:
    inputs: list[Node]
    outputs: list[Node]
    checks: Sequence[Node] = ()  # guards and tests, which are needed although nothing reads them

    def is_script(self) -> bool:
        return any(node.free or node.op in SCRIPT_OPS for node in [*self.inputs, *self.nodes()])

    def nodes(self) -> list[Node]:
        """Those that the outputs need, each after its operands. The rest is dead code.

        They keep the function's own order, so values live no longer than they would eagerly.
        """
        needed = _operands_first([*self.outputs, *self.checks])
        return _operands_first(sorted(needed, key=lambda node: node.serial))

    def readers(self) -> Counter[Node]:
        """How often each node is read, by another or as an output."""
        return Counter([*self.outputs, *(read for node in self.nodes() for read in node.operands)])

    def rewritten(self, rewrite: Callable[[Node, Node], Node]) -> Graph:
        """Replaces each node by `rewrite(node, the node with its operands already replaced)`."""
        new: dict[Node, Node] = {}
        for node in self.nodes():
            operands = tuple(new[operand] for operand in node.operands)
            new[node] = rewrite(node, replace(node, operands=operands) if operands else node)
        outputs, checks = ([new[node] for node in roots] for roots in (self.outputs, self.checks))
        return Graph(self.inputs, outputs, checks)
