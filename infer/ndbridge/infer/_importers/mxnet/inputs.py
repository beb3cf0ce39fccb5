"""Tells a graph's inputs from its weights, and describes them by the layers that read them."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import ndbridge as nd
from ndbridge.infer._importers.mxnet.graph import Node
from ndbridge.infer._importers.mxnet.interpreter import Step
from ndbridge.infer._importers.mxnet.operators.axes import channel_axis
from ndbridge.infer._importers.mxnet.operators.recurrent import input_width
from ndbridge.infer._importers.mxnet.operators.table import Ints
from ndbridge.infer._importers.mxnet.pruning import reads
from ndbridge.infer._importers.mxnet.settings import read_text
from ndbridge.typing import DType

_WEIGHT_ROLES = {"weight", "bias", "gamma", "beta", "moving_mean", "moving_var", "parameters"}
_LAYOUTS = {3: "NCW", 4: "NCHW", 5: "NCDHW"}


class Axes(NamedTuple):
    """An input's axes, as inferred from the first layer that reads it."""

    shape: list[int | None]
    layout: str | None = None

    def before_transpose(self, order: Ints) -> "Axes | None":
        rank = len(self.shape)
        if sorted(axis % rank for axis in order) != list(range(rank)):
            return None
        places = sorted(range(rank), key=lambda place: order[place] % rank)
        layout = self.layout and "".join(self.layout[place] for place in places)
        return Axes([self.shape[place] for place in places], layout)


def input_nodes(
    nodes: Sequence[Node], steps: Sequence[Step], weights: Collection[str], named: Collection[str]
) -> list[Node]:
    """The variables without weights. Those that the user `named` may be of any kind."""
    variables = {node.name: node for node in nodes if node.is_variable}
    # Converters from Caffe saved a sample of the input among the weights.
    inputs = {
        name: node for name, node in variables.items() if name not in weights or name == "data"
    }
    in_weight_role = {
        value.node.name
        for step in steps
        for role, value in zip(step.operator.signature.parameters, reads(step.node), strict=False)
        if role in _WEIGHT_ROLES and value.node.is_variable
    }
    lacking = [
        name
        for name, node in inputs.items()
        if name not in named and name != "data"
        if name in in_weight_role or name.endswith("_weight") or "__lr_mult__" in node.settings
    ]
    if lacking:
        others = [name for name in weights if name not in variables]
        found = f", and have others instead, such as {others[0]!r}" if others else ""
        remedy = (
            ". Gluon's save_parameters names them by position; use the file that export wrote"
            if any("." in name for name in others)
            else ""
        )
        raise ValueError(
            f"the weights lack {len(lacking)} of the graph's arrays, such as {lacking[0]!r}"
            f"{found}{remedy}"
        )
    return list(inputs.values())


def _element_count(packed: Node, weights: Mapping[str, nd.NDArray]) -> int | None:
    """Of a recurrent layer's weights, which Gluon flattens and joins in the graph."""
    is_joined = "concat" in packed.op.lower()
    parts = [value.node for value in packed.inputs] if is_joined else [packed]
    names = [
        (x.inputs[0].node if "reshape" in x.op.lower() and x.inputs else x).name for x in parts
    ]
    return sum(weights[name].size for name in names) if weights.keys() >= {*names} else None


def _axes_from_layer(step: Step, weights: Mapping[str, nd.NDArray]) -> Axes | None:
    node, settings = step.node, step.keywords
    weight = weights.get(node.inputs[1].node.name) if len(node.inputs) > 1 else None
    rank = len(settings.get("kernel", ())) + 2
    if "kernel" in settings and rank in _LAYOUTS:
        shape: list[int | None] = [None] * rank
        channels = channel_axis(settings.get("layout"))
        if weight is not None and weight.ndim == rank:
            grouped = weight.shape[channels] * settings.get("num_group", 1)
            shape[channels] = len(weight) if node.op == "Deconvolution" else grouped
        layout = settings.get("layout") or _LAYOUTS[rank]
        return Axes(shape, layout if len(layout) == rank else None)
    if node.op == "FullyConnected" and weight is not None and weight.ndim == 2:
        return Axes([None, weight.shape[1]])
    if node.op == "RNN" and len(node.inputs) > 1:
        count = _element_count(node.inputs[1].node, weights)
        return Axes([None, None, input_width(count, settings) if count else None], "TNC")
    return None


def _axes_of(
    variable: Node, steps: Sequence[Step], weights: Mapping[str, nd.NDArray]
) -> Axes | None:
    """Follows the input through elementwise layers and a transpose, the nearest layers first."""
    readers = defaultdict(list)
    for step in steps:
        for position, value in enumerate(reads(step.node)):
            if position == 0 or step.operator.keeps_axes:
                readers[value.node].append(step)
    pending: deque[tuple[Node, Ints | None]] = deque([(variable, None)])
    while pending:
        node, order = pending.popleft()
        for step in readers.pop(node, []):
            if axes := _axes_from_layer(step, weights):
                return axes.before_transpose(order) if order else axes
            if step.operator.keeps_axes or (step.node.op == "Flatten" and not order):
                pending.append((step.node, order))
            elif step.node.op == "transpose" and not order and step.keywords.get("axes"):
                pending.append((step.node, step.keywords["axes"]))
            elif step.node.op == "_image_to_tensor" and not order:
                pending.append((step.node, (0, 3, 1, 2)))
    return None


def describe_input(
    variable: Node,
    steps: Sequence[Step],
    weights: Mapping[str, nd.NDArray],
    recorded: Sequence[int] | None,
) -> nd.DataDesc:
    """With any number of samples, and None for each length that nothing records."""
    dtype = np.dtype(np.float32)
    with suppress(ValueError, LookupError):
        dtype = read_text(variable.settings["__dtype__"], DType)
    with suppress(ValueError, LookupError):
        recorded = recorded or read_text(variable.settings["__shape__"], Ints)
    shape, layout = _axes_of(variable, steps, weights) or Axes([None, None])
    if recorded:
        layout = layout if len(recorded) == len(shape) else None
        shape = [None, *(length if length > 0 else None for length in recorded[1:])]
    return nd.DataDesc(variable.name, shape, dtype, layout)
