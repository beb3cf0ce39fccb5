"""Traces a network into the entries of a `.ndb` file."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import ndbridge as nd
from ndbridge._compile.interface import ConstantPool, Graph, Traced, folds_samples, program_text
from ndbridge.infer._model.adapting import follows_samples
from ndbridge.infer._model.network import (
    Network,
    as_its_graph_takes,
    has_samples,
    reshaped,
    tied_axes,
)
from ndbridge.infer._model.tracing import PROBE_LENGTHS, output_names, shapes_with, trace_network
from ndbridge.infer._model.trials import Trials
from ndbridge.infer._model.variants import Scripts, scripts_for
from ndbridge.infer._ndb import text
from ndbridge.infer._ndb.scores import scores_of
from ndbridge.infer._ndb.splitting import (
    PROOF_LENGTHS,
    has_fixed_samples,
    may_never_end,
    why_rows_differ,
)
from ndbridge.infer._ndb.tied_weights import with_tied_weights
from ndbridge.typing import DType

Entries = dict[str, bytes | nd.NDArray]


class _Form(NamedTuple):
    network: Network
    dtype: DType
    scripts: Scripts
    has_independent_rows: bool

    @property
    def graph(self) -> Graph:
        return self.scripts.traces[0].graph

    def single_graph(self) -> Graph:
        """For one sample, with no length free."""
        if not any(node.free for node in self.graph.inputs):
            return self.graph
        example = self.scripts.example
        shapes = example.changed(example.by_axis().get(0, []), 1).shapes()
        return trace_network(self.network, self.dtype, shapes).graph


def _batched(network: Network) -> list[bool]:
    return list(map(has_samples, network.inputs))


def _for_one_sample(network: Network) -> Network | None:
    """If its graph takes no more. The engine then runs a batch's samples one by one."""
    singles = network.graph_file.one_at_a_time
    is_free = any(has_samples(network.inputs[at]) for at in singles)
    return as_its_graph_takes(network) if is_free else None


def _form(network: Network, dtype: DType) -> _Form:
    single = _for_one_sample(network)
    scripts = scripts_for(single or network, dtype)
    for shape in scripts.outputs if single else ():
        shape[0] = 1  # the engine checks it, where values decide
    trials = Trials(single or network, dtype, scripts)
    if network.python:
        trials.check_other_sizes()
    is_known = any(_batched(network)) and (single is not None or network.samples_independent)
    return _Form(network, dtype, scripts, is_known or trials.has_independent_rows())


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


def _scores(network: Network, forms: Sequence[_Form]) -> str:
    if network.scores or not all(_gives_classes(form.graph) for form in forms):
        return network.scores or "logits"
    try:
        kinds = {scores_of(form.single_graph()) for form in forms}
    except (ValueError, IndexError):  # it takes no single sample
        return "unknown"
    return (len(kinds) == 1 and kinds.pop()) or "unknown"


def _length_settings(forms: Sequence[_Form]) -> list[str]:
    """For each input, the names of its free lengths that others must agree with."""
    first, *others = (tied_axes(form.network) for form in forms)
    names = [[""] * len(desc.shape) for desc in forms[0].network.inputs]
    for name, axes in first.items():
        for at, axis in axes:
            if all((at, axis) in each.get(name, ()) for each in others):
                names[at][axis] = text.word(name).replace(",", "%2C")
    return [f" lengths={','.join(each)}" * any(each) for each in names]


def _port_lines(network: Network, forms: Sequence[_Form], has_rows: bool) -> list[str]:
    """From the forms in one dtype."""
    is_fixed = all(
        not form.graph.is_script()
        and _may_label(network, form.graph)
        and has_fixed_samples(form.graph)
        for form in forms
    )
    lines = []
    for desc, lengths in zip(network.inputs, _length_settings(forms), strict=True):
        layout = f" layout={text.word(desc.layout)}" if desc.layout else ""
        samples = " samples" * has_samples(desc) if has_rows else " fixed_samples" * is_fixed
        lines.append(f"input {text.word(desc.name)}{layout}{lengths}{samples}")
    scores = _scores(network, forms)
    setting = "" if scores == "logits" else f" scores={scores}"
    return lines + [
        f"output {text.word(name)}{' samples' * has_rows}{setting}"
        for name in output_names(forms[0].scripts.traces[0])
    ]


def _gives_a_map(traced: Traced) -> bool:
    """Whether a sample's scores have several axes, as those of each of its pixels do."""
    return sum(length > 1 for length in traced.graph.outputs[0].shape[1:]) > 1


def export(
    networks: Sequence[Network], dtypes: Sequence[DType], *, labels: bool = False
) -> Entries:
    """One network in a form for each shape of its inputs. The first dtype is the file's own.

    A model that `labels` samples must treat each alone.
    """
    network = networks[0]
    if any(_batched(each) != _batched(network) for each in networks):
        raise ValueError("an input's first length must be None in all of the shapes, or in none")
    forms = [_form(each, dtype) for dtype, each in itertools.product(dtypes, networks)]
    has_rows = all(form.has_independent_rows for form in forms)
    # A loop that no trial may run says nothing, and the engine then takes samples one by one.
    mixes_rows = any(_batched(network)) and not has_rows and not may_never_end(forms[0].graph)
    if labels and mixes_rows and _may_label(network, forms[0].graph):
        raise ValueError(
            "the model cannot have a free sample axis, because one sample can affect another. Give "
            "every input a fixed shape, or use Predictor"
        )
    as_script = any(form.graph.is_script() for form in forms)
    lines = [f"ndb {text.SCRIPT_VERSION if as_script else text.GRAPH_VERSION}"]
    pool = ConstantPool()
    programs: Entries = {}
    for dtype in dtypes:
        own = [
            (form, traced)
            for form in forms
            if form.dtype == dtype
            for traced in form.scripts.traces
        ]
        for number, (form, traced) in enumerate(own, 1):
            lines.append(f"program {dtype} {(path := f'programs/{dtype}-{number}.txt')}")
            shapes = form.scripts.outputs
            graph = with_tied_weights(traced.graph) if as_script else traced.graph
            programs[path] = program_text(graph, pool, as_script=as_script, outputs=shapes).encode()
    lines += _port_lines(network, forms[: len(networks)], has_rows)
    is_map = any(_gives_a_map(form.scripts.traces[0]) for form in forms)
    names = (
        [] if network.graph_file.labels_beside and not network.boxes and is_map else network.labels
    )
    lines += text.description_lines(names, network.preprocess, _boxes(network, forms[0].graph))
    constants = {text.constant_entry(name): array for name, array in pool.by_name.items()}
    return {text.MANIFEST: "\n".join([*lines, ""]).encode(), **programs, **constants}


def described_outputs(network: Network, dtype: DType) -> list[nd.DataDesc]:
    """With None for a length that follows the inputs' lengths, or their values."""
    single = _for_one_sample(network)
    try:
        scripts = scripts_for(single or network, dtype)
        traced, shapes = scripts.traces[0], scripts.outputs
    except nd.TraceError:  # it can only be traced for each shape
        traced, other = (
            trace_network(network, dtype, shapes_with(network, n)) for n in PROBE_LENGTHS
        )
        pairs = zip(traced.graph.outputs, other.graph.outputs, strict=True)
        shapes = [
            [a if a == b and not x.free else None for a, b in zip(x.shape, y.shape, strict=True)]
            for x, y in pairs
        ]
    return [
        nd.DataDesc(name, [None, *shape[1:]] if single else shape, node.dtype)
        for name, node, shape in zip(
            output_names(traced), traced.graph.outputs, shapes, strict=True
        )
    ]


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


def _treats_rows_alike(network: Network, dtype: DType) -> bool:
    """As far as traces for a few fixed batches show."""
    if follows_samples(network) or not any(batched := _batched(network)):
        return False
    graphs = {
        n: trace_network(network, dtype, shapes_with(network, n)).graph for n in PROOF_LENGTHS
    }
    return why_rows_differ(graphs, batched) is None


def _one_at_a_time(network: Network) -> Network:
    singles = frozenset(at for at, has in enumerate(_batched(network)) if has)
    return replace(network, graph_file=replace(network.graph_file, one_at_a_time=singles))


def export_for_labels(
    forms: Sequence[Network], dtypes: Sequence[DType], *, needs_samples: bool
) -> Entries:
    """As `export`, but what cannot be traced for any batch is given one sample at a time.

    Rows that affect each other are refused only if it `needs_samples`.
    """
    try:
        return export(forms, dtypes, labels=True)
    except nd.TraceError:
        if not all(_treats_rows_alike(form, dtypes[0]) for form in forms):
            raise
        return export(list(map(_one_at_a_time, forms)), dtypes)
    except (ValueError, IndexError):
        if not all(_labels_one_sample(form, dtypes[0]) for form in forms):
            if needs_samples:
                raise
            return export(forms, dtypes)
    fixed = [
        replace(form, inputs=list(map(reshaped, form.inputs, shapes_with(form, 1))))
        for form in forms
    ]
    return export(fixed, dtypes)
