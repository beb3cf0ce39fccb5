"""Tracing a network, and what its graph tells about it."""

from collections.abc import Sequence

import numpy as np

from ndbridge._compile.compiled import Input, Traced, trace_function
from ndbridge._compile.graph import Node
from ndbridge._dtypes import DType
from ndbridge._handle import Shape
from ndbridge.infer._network import Network, Scores, input_dtype, widest_float

# Stand in for free lengths when only types are wanted. Most strides and windows suit them.
PROBE_LENGTHS = (96, 160)


def shapes_with(network: Network, length: int) -> list[Shape]:
    """The inputs' shapes, with this for each free length."""
    return [tuple(length if own is None else own for own in desc.shape) for desc in network.inputs]


def trace_network(
    network: Network, dtype: DType, shapes: Sequence[Shape], *, narrow: bool = True
) -> Traced:
    """In float32, captured float64 arrays are narrowed."""
    inputs = [
        Input(input_dtype(desc, dtype), shape)
        for desc, shape in zip(network.inputs, shapes, strict=True)
    ]
    traced = trace_function(
        network.function, inputs, narrow_constants=narrow and dtype == np.float32
    )
    if not traced.leaves or any(traced.leaves):
        raise TypeError("a model must return an array, or a list, tuple or dict of arrays")
    return traced


def own_dtype(network: Network) -> DType:
    """float64 if an input is, or if the model brings in float64 values of its own."""
    declared = widest_float([desc.dtype for desc in network.inputs])
    if network.dtype is not None or declared == np.float64:
        return widest_float([declared, network.dtype or declared])
    shapes = shapes_with(network, PROBE_LENGTHS[0])
    try:
        nodes = trace_network(network, declared, shapes, narrow=False).graph.nodes()
    except (ValueError, IndexError) as error:
        if shapes != [desc.shape for desc in network.inputs]:
            error.add_note(
                f"The model was traced with shapes {shapes} to find its dtype. If it cannot take "
                "those, give it a dtype."
            )
        raise
    return widest_float([node.dtype for node in nodes if node.value is not None])


def output_names(traced: Traced) -> list[str]:
    """A dict's keys or a named tuple's fields, or else numbers."""
    if traced.structure is None:
        return ["output"]
    kind, keys, children = traced.structure
    names = [str(name) for name in keys or getattr(kind, "_fields", ())]
    if names and all(names) and not any(children):
        return names
    return [f"output{number}" for number in range(len(traced.leaves))]


def _before_views(node: Node) -> Node:
    while node.op in ("reshape", "permute", "slice", "cast"):
        node = node.operands[0]
    return node


def scores_of(output: Node) -> Scores:
    """Probabilities if it ends in a softmax, a sigmoid, or `y / sum(y)` as a hand-made softmax."""
    node = _before_views(output)
    if node.op == "divide":
        shares, total = map(_before_views, node.operands)
        if total.op == "sum" and _before_views(total.operands[0]) is shares:
            return "probabilities"
    return "probabilities" if node.op in ("softmax", "sigmoid") else "logits"
