"""Proves that a graph never mixes the samples of a batch, by following their axis through it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ndbridge._core import OPS, integers
from ndbridge._core.abi import check, ffi, lib
from ndbridge._core.dtypes import CODES
from ndbridge._trace.graph import RESULT, Graph, Node


class Position(NamedTuple):
    """Where samples lie, as `ndb_samples` has it."""

    axis: int
    step: int = 1
    folded: bool = False


def _attribute(entry: tuple[str, Any]) -> tuple[Any, Any, int]:
    """An `ndb_attribute`, which keeps its name and its values alive."""
    name, setting = entry
    values = (CODES[setting],) if name == "dtype" else integers(setting)
    return ffi.new("char[]", name.encode()), ffi.new("int64_t[]", values), len(values)


def _followed(
    graph: Graph, batched: Sequence[bool], samples: int
) -> tuple[dict[Node, Position], Node | None]:
    """The samples' position in each value, up to the first op that mixes them; and that op."""
    positions = {
        node: Position(0) for node, free in zip(graph.inputs, batched, strict=True) if free
    }
    at = ffi.new("ndb_samples*")
    for node in graph.nodes():
        if node.op == RESULT:
            if node.operands[0] in positions:
                positions[node] = positions[node.operands[0]]
            continue
        if not any(operand in positions and 0 not in operand.shape for operand in node.operands):
            continue
        if node.op not in OPS:  # a gradient's tape also has ops of its own
            return positions, node
        op, settings = OPS[node.op].number, list(map(_attribute, node.attributes.items()))
        types = [(CODES[each.dtype], len(each.shape), each.shape) for each in node.operands]
        given = [positions.get(operand, Position(-1)) for operand in node.operands]
        check(
            lib.ndb_op_follow_samples(
                op, settings, len(settings), types, given, len(given), samples, at
            )
        )
        if at.axis < 0:
            return positions, node
        positions[node] = Position(at.axis, at.step, at.folded)
    return positions, None


def why_samples_mix(graph: Graph, batched: Sequence[bool], samples: int) -> str | None:
    """The reason, if there is one. `batched` marks the inputs whose first axis holds samples."""
    positions, mixer = _followed(graph, batched, samples)
    if mixer is not None:
        return f"its `{mixer.op}` lets one sample affect another"
    for number, node in enumerate(graph.outputs):
        if node.shape[:1] != (samples,) or positions.get(node, Position(0))[:2] != (0, 1):
            return f"output {number} does not have the samples as its first axis"
    return None


def folds_samples(graph: Graph, batched: Sequence[bool], samples: int) -> bool:
    """Whether a reshape puts all the samples into one, as one written for a batch of 1 does."""
    positions, _ = _followed(graph, batched, samples)
    return any(at.folded for at in positions.values())
