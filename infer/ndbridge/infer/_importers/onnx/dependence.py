"""Which of a graph's values depend on which, as far as that can be told without running it."""

from collections.abc import Iterable, Sequence

from ndbridge import DataDesc
from ndbridge.infer._importers.onnx.graph import Graph, Node

_READ_ONLY_A_SHAPE = ("Shape", "Size")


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
            reached.update(set(_value_reads(node)).difference(node.static_inputs * skip_static))
    return reached


def setting_inputs(graph: Graph, inputs: Sequence[DataDesc]) -> frozenset[int]:
    """The positions of inputs that set a shape, an axis or a branch, and are not the data itself.

    Those are numbers or short lists, which take few enough values to have a program for each.
    """
    nodes = list(graph.all_nodes())
    static = _upstream(nodes, (name for node in nodes for name in node.static_inputs))
    static -= _upstream(nodes, (node.inputs[0] for node in nodes if node.op == "NonZero"))
    data = _upstream(nodes, graph.outputs, skip_static=True)
    return frozenset(
        position
        for position, desc in enumerate(inputs)
        if desc.name in static
        and len(desc.shape) <= 1
        and (desc.name not in data or not (desc.dtype.kind == "f" or None in desc.shape))
    )


def suppressed_outputs(graph: Graph) -> dict[str, str]:
    """The outputs that may have a row for each box that was kept, and which boxes those are.

    Empty unless every suppression can do with a bound on its length.
    """
    nodes = list(graph.all_nodes())
    sources: dict[str, str] = {}
    for boxes in (node.outputs[0] for node in graph.nodes if node.op == "NonMaxSuppression"):
        reached = _downstream(nodes, [boxes])
        measured = any(
            node.op in _READ_ONLY_A_SHAPE and node.inputs[0] in reached for node in nodes
        )
        outputs = [name for name in graph.outputs if name in reached]
        if measured or any(name in sources for name in outputs):
            return {}
        sources |= dict.fromkeys(outputs, boxes)
    return sources
