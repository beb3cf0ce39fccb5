"""Which of a graph's values depend on which, as far as that can be told without running it."""

from collections.abc import Iterable, Sequence

from ndbridge import DataDesc
from ndbridge.infer._importers.onnx.graph import Graph, Node

_READ_ONLY_A_SHAPE = ("Shape", "Size")
# How many of its first inputs steer it.
_CONTROLS = {"If": 1, "Loop": 2}


def _value_reads(node: Node) -> list[str]:
    """The values on whose contents a node's results depend."""
    if node.op in _READ_ONLY_A_SHAPE:
        return []
    results = [name for branch in node.branches for name in branch.outputs]
    return [*filter(None, node.inputs[:1] if node.op == "CastLike" else node.inputs), *results]


def _downstream(nodes: Sequence[Node], names: Iterable[str]) -> set[str]:
    reached = set(names)
    for node in nodes:
        if not reached.isdisjoint(_value_reads(node)):
            reached.update(node.outputs)
    return reached


def _upstream(nodes: Sequence[Node], names: Iterable[str], skip_static: bool = False) -> set[str]:
    reached = set(names)
    for node in reversed(nodes):
        if not reached.isdisjoint(node.outputs):
            skipped = _settings(node) if skip_static else ()
            reached.update(set(_value_reads(node)).difference(skipped))
    return reached


def _settings(node: Node) -> Sequence[str]:
    return node.inputs[: _CONTROLS[node.op]] if node.op in _CONTROLS else node.static_inputs


def shape_inputs(graph: Graph, inputs: Sequence[DataDesc]) -> frozenset[int]:
    """The positions of inputs that set a shape, an axis or a branch, and hold no samples."""
    nodes = list(graph.all_nodes())
    static = _upstream(nodes, (name for node in nodes for name in _settings(node)))
    data = _upstream(nodes, graph.outputs, skip_static=True)
    return frozenset(
        position
        for position, desc in enumerate(inputs)
        if desc.name in static
        and len(desc.shape) <= 1
        and (desc.name not in data or not (desc.dtype.kind == "f" or None in desc.shape))
    )


def box_outputs(graph: Graph) -> frozenset[str]:
    """The outputs that may have a row for each box that was kept."""
    kept = [node.outputs[0] for node in graph.nodes if node.op == "NonMaxSuppression"]
    return frozenset(_downstream(list(graph.all_nodes()), kept).intersection(graph.outputs))
