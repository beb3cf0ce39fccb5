"""An ONNX graph once it is read. It holds nothing of the file, so the weights are kept once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ndbridge import NDArray
from ndbridge.infer._importers.onnx.operators import Operator

Step = TypeVar("Step")


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    name: str
    # A function; or else what gives, for these operands, a graph that calls them "0", "1"...
    operator: Operator | Callable[[Sequence[NDArray | None]], Graph]
    inputs: Sequence[str]  # "" for one that is left out
    outputs: Sequence[str]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    # Its inputs, and what its branches take from outside themselves.
    reads: list[str] = field(init=False, default_factory=list)

    # Not a cached_property, whose one lock a forked child can find taken before Python 3.12.
    def __post_init__(self) -> None:
        captured = [name for branch in self.branches for name in branch.needs]
        self.reads.extend(name for name in (*self.inputs, *captured) if name)

    def __str__(self) -> str:
        return f"the {self.op} node {self.name!r}"

    @property
    def branches(self) -> list[Graph]:
        return [value for value in self.attributes.values() if isinstance(value, Graph)]

    @property
    def static_inputs(self) -> list[str]:
        """The inputs whose values decide a shape or an axis."""
        positions = self.operator.static_inputs if isinstance(self.operator, Operator) else {}
        return [name for at, name in enumerate(self.inputs) if name and at in positions]


@dataclass(frozen=True, eq=False)
class Graph:
    nodes: Sequence[Node]  # each after those that it reads
    constants: Mapping[str, NDArray]
    outputs: Sequence[str]
    inputs: Sequence[str] = ()  # of a loop's body
    # The values that must come from outside.
    needs: list[str] = field(init=False, default_factory=list)
    # Of the values that are not outputs.
    last_readers: dict[str, Node] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        made = {name for node in self.nodes for name in node.outputs}.union(
            self.constants, self.inputs
        )
        last = {name: node for node in self.nodes for name in node.reads}
        self.needs.extend(name for name in last | dict.fromkeys(self.outputs) if name not in made)
        self.last_readers.update(last)
        for name in self.outputs:
            self.last_readers.pop(name, None)

    def all_nodes(self) -> Iterator[Node]:
        """With those of branches, each before the node that it belongs to."""
        for node in self.nodes:
            for branch in node.branches:
                yield from branch.all_nodes()
            yield node


def needed(
    wanted: Sequence[str], makers: Mapping[str, Step], reads: Callable[[Step], Iterable[str]]
) -> list[Step]:
    """The steps that lead to some values, each after those whose results it reads."""
    ordered: dict[Step, None] = {}
    begun = set()
    # Not recursive, since a graph may be far deeper than Python's stack.
    pending = [(name, False) for name in reversed(wanted)]
    while pending:
        name, ready = pending.pop()
        if name not in makers or (step := makers[name]) in ordered:
            continue
        if ready:
            ordered[step] = None
        elif step in begun:
            raise ValueError(f"the value {name!r} depends on itself")
        else:
            begun.add(step)
            pending += [(name, True), *((read, False) for read in reversed([*reads(step)]))]
    return list(ordered)
