"""A file that was made for a batch of one takes any batch, if its first axis holds samples.

A length of 1 may also be that of a sequence, whose steps must not be run apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import ndbridge as nd
from ndbridge._compile import interface as compiled
from ndbridge._compile.interface import folds_samples
from ndbridge.infer._importers.onnx.dependence import shape_inputs
from ndbridge.infer._importers.onnx.graph import Graph
from ndbridge.infer._model.network import Network, has_samples, reshaped
from ndbridge.infer._model.tracing import PROBE_LENGTHS, own_dtype, shapes_with, trace_network
from ndbridge.infer._ndb.splitting import PROOF_LENGTHS, why_rows_differ

# Gives the network's function, with these inner values for outputs.
_FunctionFor: TypeAlias = Callable[[list[str]], Callable[..., Any]]

_RECURRENT = ("RNN", "GRU", "LSTM")
_ALONG_A_SEQUENCE = ("softmax", "log_softmax", "cumulative_sum", "cumulative_prod")
_POOLS = ("sum", "prod", "mean", "max", "min", "variance", "norm")


def _trace(network: Network, batched: Sequence[bool], samples: int) -> compiled.Graph | None:
    """None if the graph cannot take that many, or its shapes depend on values."""
    shapes = [
        (samples, *shape[1:]) if has else shape
        for shape, has in zip(shapes_with(network, PROBE_LENGTHS[0]), batched, strict=True)
    ]
    try:
        graph = trace_network(network, own_dtype(network), shapes).graph
    except (ValueError, IndexError):
        return None
    return None if any(node.free for node in graph.nodes()) else graph


def _is_sequence_op_on_one_step(node: compiled.Node) -> bool:
    """Such an op is pointless on an axis of length 1, so it was written for a longer one."""
    shape = node.operands[0].shape if node.operands else ()
    if node.op in _ALONG_A_SEQUENCE:
        return bool(shape[node.attributes["axis"][0]] == 1)
    if node.op in _POOLS:
        return len(shape) > 1 and shape[0] == 1 and node.attributes["axes"] == (0,)
    return node.op == "conv" and shape[2:] == (1,) and node.operands[1].shape[2] > 1


def _has_one_step_rnn(graph: Graph, trace_of: Callable[[list[str]], compiled.Graph | None]) -> bool:
    """Whether a recurrent layer may be given a sequence of one step."""
    layers = [node for node in graph.all_nodes() if node.op in _RECURRENT]
    if not layers:
        return False
    names = list(dict.fromkeys(node.inputs[0] for node in layers))
    traced = trace_of(names) if set(layers) <= set(graph.nodes) else None
    return traced is None or any(
        traced.outputs[names.index(node.inputs[0])].shape[node.attributes.get("layout", 0)] == 1
        for node in layers
    )


def _holds_samples(
    network: Network,
    batched: Sequence[bool],
    single: compiled.Graph | None,
    graph: Graph,
    function_for: _FunctionFor,
) -> bool:
    """If the graph takes a longer first axis, its rows must be independent."""
    longer: dict[int, compiled.Graph] = {}
    for samples in PROOF_LENGTHS:
        traced = single and _trace(network, batched, samples)
        if traced is None or traced.is_script() or folds_samples(traced, batched, samples):
            break
        longer[samples] = traced
    else:
        return why_rows_differ(longer, batched) is None
    if single and any(map(_is_sequence_op_on_one_step, single.nodes())):
        return False
    return not _has_one_step_rnn(
        graph, lambda names: _trace(replace(network, function=function_for(names)), batched, 1)
    )


def with_free_batch(
    network: Network,
    graph: Graph,
    function_for: _FunctionFor,
    given: Sequence[nd.DataDesc] | None,
) -> Network:
    """A layout that was `given` settles what the first axis is."""
    first = network.inputs[0].shape if network.inputs else ()
    if len(first) < 2 or first[0] != 1 or any(map(has_samples, network.inputs)):
        return network
    settings, has_boxes = shape_inputs(graph, network.inputs), network.graph_file.box_outputs
    batched = [x.shape[:1] == (1,) and at not in settings for at, x in enumerate(network.inputs)]
    single = _trace(network, batched, 1)
    shapes = [each.shape for each in (single.outputs if single else network.outputs or ())]
    declared = zip(network.outputs or (), shapes, strict=False)
    if not all(desc.accepts(shape) for desc, shape in declared):
        network = replace(network, outputs=None)
    if not shapes or has_boxes or any(shape[:1] != (1,) for shape in shapes):
        return network
    layout = given[0].layout if given else None
    if not (
        layout[0] in "NB"
        if layout
        else _holds_samples(network, batched, single, graph, function_for)
    ):
        return network

    def freed(desc: nd.DataDesc, has: bool = True) -> nd.DataDesc:
        return reshaped(desc, (None, *desc.shape[1:])) if has else desc

    singles = frozenset(at for at, has in enumerate(batched) if has)
    return replace(
        network,
        inputs=list(map(freed, network.inputs, batched)),
        outputs=network.outputs and list(map(freed, network.outputs)),
        graph_file=replace(network.graph_file, one_at_a_time=singles),
    )
