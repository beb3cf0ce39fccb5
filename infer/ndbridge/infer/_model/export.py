"""Traces a network into the entries of a `.ndb` file."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import ndbridge as nd
from ndbridge._compile.interface import ConstantPool, Graph, Traced, folds_samples, program_text
from ndbridge.infer._model.adapting import follows_samples
from ndbridge.infer._model.network import Network, has_samples, reshaped
from ndbridge.infer._model.tracing import output_names, shapes_with, trace_network
from ndbridge.infer._ndb import text
from ndbridge.infer._ndb.scores import scores_of
from ndbridge.infer._ndb.splitting import PROOF_LENGTHS, has_fixed_samples, why_not_splittable
from ndbridge.typing import DType

Entries = dict[str, bytes | nd.NDArray]

# Programs are saved for batches of 1, 8, 64... while their largest value stays within this. More
# would leave the cache, so a longer batch is no faster than several shorter ones.
_LARGEST_VALUE_BYTES = 4 << 20
_LONGEST_BATCH = 4096


def _batched(network: Network) -> list[bool]:
    for desc in network.inputs:
        if None in desc.shape[1:]:
            raise ValueError(
                f"input {desc.name!r} has shape {desc.shape}, but only its first length can be "
                "free; fix the others with inputs=, or with shapes= when saving"
            )
    return [has_samples(desc) for desc in network.inputs]


def _batch_lengths(single: Graph) -> list[int]:
    computed = [node for node in single.nodes() if node.value is None]
    largest = max((math.prod(node.shape) * node.dtype.itemsize for node in computed), default=0)
    lengths = [1]
    while lengths[-1] < _LONGEST_BATCH and 8 * lengths[-1] * largest <= _LARGEST_VALUE_BYTES:
        lengths.append(8 * lengths[-1])
    return lengths


def _traces(network: Network, dtype: DType) -> dict[int, Traced]:
    """One for each batch length that is saved."""

    def trace(samples: int) -> Traced:
        return trace_network(network, dtype, shapes_with(network, samples))

    batched = _batched(network)
    traces = {1: trace(1)}
    free = {at for at, has in enumerate(batched) if has}
    if not free or free == network.graph_file.one_at_a_time:
        return traces
    traces |= {samples: trace(samples) for samples in _batch_lengths(traces[1].graph)[1:]}
    if not network.samples_independent:
        proofs = traces | {samples: trace(samples) for samples in PROOF_LENGTHS}
        graphs = {samples: traced.graph for samples, traced in proofs.items()}
        if reason := why_not_splittable(graphs, batched):
            raise ValueError(
                f"the model cannot have a free sample axis, because {reason}. Give every input a "
                "fixed shape"
            )
    return traces


def _gives_classes(graph: Graph) -> bool:
    """Whether it has the one input and the one output of a classifier."""
    shape = graph.outputs[0].shape
    is_table = len(shape) >= 2 and 0 not in shape and math.prod(shape[1:]) in shape[1:]
    return (
        len(graph.inputs) == len(graph.outputs) == 1
        and is_table
        and graph.outputs[0].dtype.kind == "f"
    )


def _has_gluoncv_widths(graph: Graph) -> bool:
    return [node.shape[2:] for node in graph.outputs] == [(1,), (1,), (4,)]


def _may_label(network: Network, graph: Graph) -> bool:
    """Whether it could be loaded as a classifier or a detector."""
    return _gives_classes(graph) or bool(network.boxes) or _has_gluoncv_widths(graph)


def _boxes(network: Network, graph: Graph) -> str | None:
    """A function gives these widths to name GluonCV's form. A file's may mean anything."""
    return network.boxes or (
        "unknown" if network.graph_file.paths and _has_gluoncv_widths(graph) else None
    )


def _scores(network: Network, graphs: Sequence[Graph]) -> str:
    if network.scores or not all(map(_gives_classes, graphs)):
        return network.scores or "logits"
    kinds = set(map(scores_of, graphs))
    return (len(kinds) == 1 and kinds.pop()) or "unknown"


def _port_lines(network: Network, traces: Sequence[Traced]) -> list[str]:
    """From a trace of each form."""
    batched, graphs = _batched(network), [traced.graph for traced in traces]
    is_fixed = not any(batched) and all(
        _may_label(network, graph) and has_fixed_samples(graph) for graph in graphs
    )
    lines = []
    for desc, free in zip(network.inputs, batched, strict=True):
        layout = f" layout={text.word(desc.layout)}" if desc.layout else ""
        samples = " samples" if free else " fixed_samples" * is_fixed
        lines.append(f"input {text.word(desc.name)}{layout}{samples}")
    scores = _scores(network, graphs)
    setting = "" if scores == "logits" else f" scores={scores}"
    return lines + [
        f"output {text.word(name)}{' samples' * any(batched)}{setting}"
        for name in output_names(traces[0])
    ]


def _gives_a_map(traced: Traced) -> bool:
    """Whether a sample's scores have several axes, as those of each of its pixels do."""
    return sum(length > 1 for length in traced.graph.outputs[0].shape[1:]) > 1


def export(forms: Sequence[Network], dtypes: Sequence[DType]) -> Entries:
    """One network in a form for each shape of its inputs. The first dtype is the file's own."""
    network = forms[0]
    if any(_batched(form) != _batched(network) for form in forms):
        raise ValueError("an input's first length must be None in all of the shapes, or in none")
    lines = [f"ndb {text.FORMAT_VERSION}"]
    pool = ConstantPool()
    programs: Entries = {}
    labels, singles = network.labels, []
    for dtype, (number, form) in itertools.product(dtypes, enumerate(forms)):
        traces = _traces(form, dtype)
        if network.graph_file.labels_beside and not network.boxes and _gives_a_map(traces[1]):
            labels = []
        singles += [traces[1]] * (dtype == dtypes[0])
        for samples, traced in traces.items():
            path = f"programs/{dtype}-{samples}{f'-{number}' if number else ''}.txt"
            lines.append(f"program {dtype} {path}")
            programs[path] = program_text(traced.graph, pool).encode()
    lines += _port_lines(network, singles)
    lines += text.description_lines(labels, network.preprocess, _boxes(network, singles[0].graph))
    constants = {text.constant_entry(name): array for name, array in pool.by_name.items()}
    return {text.MANIFEST: "\n".join([*lines, ""]).encode(), **programs, **constants}


def _labels_one_sample(network: Network, dtype: DType) -> bool:
    """Whether it is a classifier or a detector whose graph has a batch of 1 built in."""
    if follows_samples(network) or not any(batched := _batched(network)):
        return False
    samples = PROOF_LENGTHS[0]
    try:
        single = trace_network(network, dtype, shapes_with(network, 1)).graph
    except (ValueError, IndexError):
        return False
    if not _may_label(network, single) or any(node.shape[:1] != (1,) for node in single.outputs):
        return False
    try:
        longer = trace_network(network, dtype, shapes_with(network, samples)).graph
    except (ValueError, IndexError):
        return True
    return folds_samples(longer, batched, samples)


def export_for_labels(forms: Sequence[Network], dtypes: Sequence[DType]) -> Entries:
    """As `export`, but such a graph is saved for one sample. It is then given one at a time."""
    try:
        return export(forms, dtypes)
    except (ValueError, IndexError):
        if not all(_labels_one_sample(form, dtypes[0]) for form in forms):
            raise
    fixed = [
        replace(form, inputs=list(map(reshaped, form.inputs, shapes_with(form, 1))))
        for form in forms
    ]
    return export(fixed, dtypes)
