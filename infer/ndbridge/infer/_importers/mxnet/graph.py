"""A graph's nodes, as any release wrote them, and MXNet's names for their outputs."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ndbridge.infer._importers.mxnet.operators.normalization import BATCH_NORMS

_VARIABLE = "null"
_UNSTATED_VERSION = 800  # 0.8.0: releases name themselves from 0.9 on
_SEVERAL_OUTPUTS = ("SliceChannel", "split", "_split_v2", "amp_multicast", "moments")
# An output is called "output", unless its operator numbers or names them.
_NUMBERED = (*_SEVERAL_OUTPUTS, "sort", "_contrib_box_nms", "_contrib_box_non_maximum_suppression")
_NAMED = {
    "RNN": ("output", "state_output", "statecell_output"),
    "make_loss": ("loss",),
    "_npi_concatenate": ("out",),
}


class Value(NamedTuple):
    node: "Node"
    output: int = 0

    @property
    def name(self) -> str:
        node, output = self
        if node.is_variable:
            return node.name
        if output < len(_NAMED.get(node.op, ())):
            return f"{node.name}_{_NAMED[node.op][output]}"
        numbered = node.op in _NUMBERED or node.settings.get("ret_typ") in ("value", "both")
        return f"{node.name}_output{output if output or numbered else ''}"


@dataclass(eq=False)
class Node:
    op: str
    name: str
    settings: Mapping[str, str] = field(default_factory=dict)
    inputs: Sequence[Value] = field(default=(), repr=False)

    @property
    def is_variable(self) -> bool:
        return self.op == _VARIABLE

    @property
    def has_several(self) -> bool:
        return self.op in _SEVERAL_OUTPUTS or self.settings.get("ret_typ") == "both"

    def __str__(self) -> str:
        return f"{self.op} {self.name!r}" if self.op.isprintable() else repr(self.name)


class Graph(NamedTuple):
    nodes: list[Node]  # each after those that it reads
    heads: list[Value]


def _values(entries: Iterable[Any], nodes: Sequence[Node]) -> list[Value]:
    values = []
    for entry in entries:
        match entry:
            case [int(node), int(output), *_] if 0 <= node < len(nodes) and output >= 0:
                values.append(Value(nodes[node], output))
            case _:
                raise ValueError(f"it is damaged: {entry!r} is not the output of an earlier node")
    return values


def _settings(entry: Mapping[str, Any]) -> dict[str, str]:
    """Up to 0.8 they are under "param", and "attr" holds the user's own notes."""
    settings = entry.get("attrs") or entry.get("param") or entry.get("attr") or {}
    if not isinstance(settings, dict):
        raise ValueError(f"it is damaged: the settings of {entry['name']!r} have no names")
    return {name: str(text) for name, text in settings.items()}


def _upgrade(node: Node, version: int) -> list[Node]:
    """Gives the node today's meaning, and returns the variables that it then needs."""
    if version < 905 and node.op in ("argmax", "argmin") and node.settings.get("axis") == "-1":
        node.settings = {**node.settings, "axis": "None"}
    if node.op not in BATCH_NORMS or len(node.inputs) != 3:
        return []
    unlisted = [Node(_VARIABLE, f"{node.name}_moving_{part}") for part in ("mean", "var")]
    node.inputs = [*node.inputs, *map(Value, unlisted)]
    return unlisted


def read_graph(document: Any) -> Graph:
    match document:
        case {"nodes": list(entries), "heads": list(heads)} if heads:
            pass
        case _:
            raise ValueError("it is not an MXNet graph, which has `nodes` and `heads`")
    match document:
        case {"attrs": {"mxnet_version": [_, int(version)]}}:
            pass
        case _:
            version = _UNSTATED_VERSION
    listed: list[Node] = []
    nodes: list[Node] = []
    for entry in entries:
        match entry:
            case {"op": str(op), "name": str(name), "inputs": list(inputs)}:
                listed.append(Node(op, name, _settings(entry), _values(inputs, listed)))
            case _:
                raise ValueError(f"it is damaged: node {len(listed)} lacks its op, name or inputs")
        nodes += [*_upgrade(listed[-1], version), listed[-1]]
    return Graph(nodes, _values(heads, listed))


def _named_outputs(node: Node, name: str) -> list[Value]:
    number = re.search(r"\d{0,9}$", name)
    outputs = {*range(len(_NAMED.get(node.op, ()))), int((number and number[0]) or 0)}
    return [Value(node, output) for output in outputs if Value(node, output).name == name]


def find_value(graph: Graph, name: str) -> Value:
    """By the name that MXNet's `get_internals` gives it, or by its node's."""
    candidates = [node for node in graph.nodes if name.startswith(node.name)]
    found = [value for node in candidates for value in _named_outputs(node, name)]
    if not found:
        found = [Value(node) for node in candidates if name in (node.name, f"{node.name}_output")]
        if found and found[0].node.has_several:
            raise ValueError(f"{name!r} has several outputs; name one, such as {found[0].name!r}")
    if len(found) > 1 and not all(value.node.is_variable for value in found):
        raise ValueError(f"it has {len(found)} layers named {name!r}")
    if not found:
        layers = [Value(node).name for node in graph.nodes if not node.is_variable]
        like = difflib.get_close_matches(name, layers) or layers[-3:]
        raise ValueError(f"it has no layer named {name!r}; it has, for instance, {like}")
    return found[0]
