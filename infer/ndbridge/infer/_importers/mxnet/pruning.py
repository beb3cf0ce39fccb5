"""The part of a graph that inference needs."""

from collections.abc import Collection, Iterable, Sequence

from ndbridge.infer._importers.mxnet.graph import Graph, Node, Value
from ndbridge.infer._importers.mxnet.operators import OPERATORS

# Operators that take a label as their second input, beside those that inference can run.
_LOSSES = (
    *("_contrib_MultiBoxTarget", "MultiBoxTarget", "softmax_cross_entropy"),
    *("CTCLoss", "_contrib_CTCLoss", "WarpCTC"),
)


def _ignores_label(node: Node) -> bool:
    return node.op in OPERATORS and OPERATORS[node.op].ignores_label


def reads(node: Node) -> Sequence[Value]:
    return node.inputs[:1] if _ignores_label(node) else node.inputs


def needed_for(graph: Graph, outputs: Iterable[Value]) -> list[Node]:
    needed = {value.node for value in outputs}
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(value.node for value in reads(node))
    return [node for node in graph.nodes if node in needed]


def _labels(graph: Graph, provided: Collection[str]) -> set[Node]:
    """The variables that hold labels, by their use or by the names that `Module` expects."""
    used = {
        node.inputs[1].node
        for node in graph.nodes
        if len(node.inputs) > 1 and (_ignores_label(node) or node.op in _LOSSES)
    }
    return {
        node
        for node in graph.nodes
        if node.is_variable and node.name not in provided and node.name != "data"
        if node in used or node.name.rpartition("_")[2] == "label"
    }


def predictions(graph: Graph, provided: Collection[str]) -> list[Value]:
    """The heads that need no label. A variable that the user `provided` is no label."""
    labels = _labels(graph, provided)
    for_training, last_free = set(labels), None
    for node in graph.nodes:
        operands = [value for value in reads(node) if not value.node.is_variable]
        if any(value.node in for_training for value in reads(node)):
            for_training.add(node)
            last_free = last_free or next((v for v in operands if v.node not in for_training), None)
    heads = [head for head in graph.heads if head.node not in for_training]
    if not heads:
        example = f", such as outputs=[{last_free.name!r}]" if last_free else ""
        raise ValueError(
            f"it is a training graph, and all its outputs need {sorted(n.name for n in labels)}; "
            f"choose inner layers with outputs={example}"
        )
    return heads
