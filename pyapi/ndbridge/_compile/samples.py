"""Proves that a graph never mixes the samples of a batch, by following their axis through it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ndbridge._core.op_table import OPS
from ndbridge._trace.graph import Graph, Node


class Position(NamedTuple):
    """Where samples lie. A reshape may merge their axis with others, and `step` is then above 1."""

    axis: int
    step: int = 1


# Given a node, one of its operands and the samples' position in it, a rule gives their position
# in the result, or None if the op mixes them.
Rule = Callable[[Node, int, Position, int], Position | None]


def _axes(node: Node, name: str) -> list[int]:
    return [axis % len(node.operands[0].shape) for axis in node.attributes[name]]


def _broadcast(node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    return at._replace(axis=at.axis + len(node.shape) - len(node.operands[operand].shape))


def _reshape(node: Node, _operand: int, at: Position, samples: int) -> Position | None:
    distance = at.step * math.prod(node.operands[0].shape[at.axis + 1 :])
    for axis, length in enumerate(node.shape):
        inner = math.prod(node.shape[axis + 1 :])
        if inner and distance % inner == 0 and length % (distance // inner * samples) == 0:
            return Position(axis, distance // inner)
    return None


def _permute(node: Node, _operand: int, at: Position, _samples: int) -> Position | None:
    return at._replace(axis=_axes(node, "axes").index(at.axis))


def _slice(node: Node, operand: int, at: Position, samples: int) -> Position | None:
    at = at._replace(axis=at.axis + len(node.shape) - len(node.operands[operand].shape))
    taken = [node.attributes[name][at.axis] for name in ("start", "step", "count")]
    return at if taken == [0, 1, node.operands[0].shape[at.axis]] else None


def _reduction(node: Node, _operand: int, at: Position, _samples: int) -> Position | None:
    axes = _axes(node, "axes" if "axes" in node.attributes else "axis")
    if at.axis in axes:
        return None
    dropped = (
        0
        if len(node.shape) == len(node.operands[0].shape)
        else sum(axis < at.axis for axis in axes)
    )
    return at._replace(axis=at.axis - dropped)


def _along_an_axis(node: Node, _operand: int, at: Position, _samples: int) -> Position | None:
    return None if at.axis in _axes(node, "axis") else at


def _matmul(node: Node, operand: int, at: Position, samples: int) -> Position | None:
    rank = len(node.operands[operand].shape)
    if operand < 2 and at.axis == max(rank - 1 - operand, 0):
        return None
    if operand < 2 and len(node.operands[1 - operand].shape) == 1:  # the summed axis just goes
        return at._replace(axis=min(at.axis, rank - 2))
    return _broadcast(node, operand, at, samples)


def _window(_node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    return at if operand == at.axis == 0 else None


def _gather(node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    (first,), indices = _axes(node, "axis"), node.operands[1:]
    chosen = max(len(index.shape) for index in indices)
    if operand > 0:
        return at._replace(axis=first + chosen - len(node.operands[operand].shape) + at.axis)
    if at.axis < first:
        return at
    return (
        at._replace(axis=at.axis + chosen - len(indices))
        if at.axis >= first + len(indices)
        else None
    )


def _scatter(node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    """Only samples that lie before the indexed axes are followed."""
    indices = node.operands[2:]
    selected = len(node.shape) - len(indices) + max(len(index.shape) for index in indices)
    axis = at.axis + (selected - len(node.operands[1].shape) if operand == 1 else 0)
    return at._replace(axis=axis) if operand < 2 and axis < _axes(node, "axis")[0] else None


def _take_along(node: Node, operand: int, at: Position, samples: int) -> Position | None:
    return at if operand == 1 else _along_an_axis(node, operand, at, samples)


def _layer_norm(node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    return at if operand == 0 and at.axis < len(node.shape) - 1 else None


def _search(_node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    return at if operand == 1 else None


def _suppress(node: Node, operand: int, at: Position, _samples: int) -> Position | None:
    """The boxes have an axis more than the scores, and may lack leading ones."""
    axis = at.axis + len(node.shape) - len(node.operands[operand].shape) + (operand == 0)
    return at._replace(axis=axis) if axis < len(node.shape) - 1 else None


# An op that is missing here is taken to mix samples.
_RULES: dict[str, Rule] = {
    **{name: _broadcast for name, op in OPS.items() if op.arity},
    **dict.fromkeys(["cast", "broadcast"], _broadcast),
    **dict.fromkeys(["slice", "update"], _slice),
    **dict.fromkeys(["sum", "prod", "max", "min", "mean", "variance", "norm"], _reduction),
    **dict.fromkeys(["argmax", "argmin"], _reduction),
    **dict.fromkeys(["sort", "argsort", "cumulative_sum", "cumulative_prod"], _along_an_axis),
    **dict.fromkeys(["softmax", "log_softmax", "concat"], _along_an_axis),
    **dict.fromkeys(["conv", "max_pool", "avg_pool"], _window),
    "reshape": _reshape,
    "permute": _permute,
    "matmul": _matmul,
    "gemm": _matmul,
    "gather": _gather,
    "scatter": _scatter,
    "take_along": _take_along,
    "layer_norm": _layer_norm,
    "searchsorted": _search,
    "suppress": _suppress,
}


def _followed(
    graph: Graph, batched: Sequence[bool], samples: int
) -> tuple[dict[Node, Position], Node | None]:
    """The samples' position in each value, up to the first op that mixes them; and that op."""
    positions = {
        node: Position(0) for node, free in zip(graph.inputs, batched, strict=True) if free
    }
    for node in graph.nodes():
        rule = _RULES.get(node.op, lambda *_: None)
        found = {
            rule(node, number, positions[operand], samples)
            for number, operand in enumerate(node.operands)
            if operand in positions and 0 not in operand.shape
        }
        if found:
            position = found.pop()
            if position is None or found:
                return positions, node
            positions[node] = position
    return positions, None


def why_samples_mix(graph: Graph, batched: Sequence[bool], samples: int) -> str | None:
    """The reason, if there is one. `batched` marks the inputs whose first axis holds samples."""
    positions, mixer = _followed(graph, batched, samples)
    if mixer is not None:
        return f"its `{mixer.op}` lets one sample affect another"
    for number, node in enumerate(graph.outputs):
        if node.shape[:1] != (samples,) or positions.get(node, Position(0)) != Position(0):
            return f"output {number} does not have the samples as its first axis"
    return None


def folds_samples(graph: Graph, batched: Sequence[bool], samples: int) -> bool:
    """Whether a reshape puts all the samples into one, as one written for a batch of 1 does."""
    positions, _ = _followed(graph, batched, samples)
    return any(
        node.op == "reshape"
        and node.shape[0] == 1
        and node.operands[0].shape[positions[node.operands[0]].axis] == samples
        and (node.shape[at.axis] != samples or at.axis == len(node.shape) - 1)
        for node, at in positions.items()
    )
