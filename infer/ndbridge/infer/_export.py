"""Traces a network into the entries of a `.ndb` file."""

import math
from collections.abc import Sequence
from urllib.parse import quote

import numpy as np

import ndbridge as nd
from ndbridge._compile.compiled import Input, Traced, trace_function
from ndbridge._compile.graph import Graph
from ndbridge._compile.program import Program
from ndbridge._compile.samples import why_samples_mix
from ndbridge._compile.text import ConstantPool, program_text
from ndbridge._dtypes import DType, is_float
from ndbridge.infer._network import Network, input_dtype, widest_float
from ndbridge.infer._preprocess import Preprocess

FORMAT_VERSION = 1
MANIFEST = "manifest.txt"

Entries = dict[str, bytes | nd.NDArray]

# Programs are saved for batches of 1, 8, 64... while their largest value stays within this. More
# would leave the cache, so a longer batch is no faster than several shorter ones.
_LARGEST_VALUE_BYTES = 4 << 20
_LONGEST_BATCH = 4096
# Too long a batch for one of its own still needs proof that it may be split.
_PROOF_BATCH = 3


def constant_entry(name: str) -> str:
    return f"constants/{name}.npy"


def _word(text: str) -> str:
    return quote(text, safe="!\"#$&'()*+,/:;<>?@[]")


def description_lines(labels: Sequence[str] | None, preprocess: Preprocess | None) -> list[str]:
    lines = [preprocess.manifest_line()] if preprocess else []
    return lines + [f"label {_word(label)}" for label in labels or ()]


def _batched(network: Network) -> list[bool]:
    for desc in network.inputs:
        if None in desc.shape[1:]:
            raise ValueError(
                f"input {desc.name!r} has shape {desc.shape}, but only its first length can be free"
            )
    return [desc.shape[:1] == (None,) for desc in network.inputs]


def trace_network(network: Network, dtype: DType, samples: int, *, narrow: bool = True) -> Traced:
    """With `samples` for each free length. In float32, captured float64 arrays are narrowed."""
    inputs = [
        Input(
            input_dtype(desc, dtype),
            tuple(samples if length is None else length for length in desc.shape),
        )
        for desc in network.inputs
    ]
    traced = trace_function(
        network.function, inputs, narrow_constants=narrow and dtype == np.float32
    )
    if not traced.leaves or any(traced.leaves):
        raise TypeError("a model must return an array, or a list, tuple or dict of arrays")
    return traced


def own_dtype(network: Network) -> DType:
    """float64 if an input is, or if the function brings in float64 values of its own."""
    declared = network.dtype or widest_float([desc.dtype for desc in network.inputs])
    if (
        network.dtype is not None
        or declared == np.float64
        or any(None in desc.shape[1:] for desc in network.inputs)
    ):
        return declared
    nodes = trace_network(network, declared, _PROOF_BATCH, narrow=False).graph.nodes()
    return widest_float([node.dtype for node in nodes if node.value is not None])


def output_names(traced: Traced) -> list[str]:
    """A dict's keys or a named tuple's fields, or else numbers."""
    kind, keys, children = traced.structure or (None, None, ())
    names = keys or getattr(kind, "_fields", None)
    if names and not any(children) and all(str(name) for name in names):
        return [str(name) for name in names]
    return (
        ["output"] if kind is None else [f"output{number}" for number in range(len(traced.leaves))]
    )


def _batch_lengths(single: Graph) -> list[int]:
    computed = [node for node in single.nodes() if node.value is None]
    largest = max((math.prod(node.shape) * node.dtype.itemsize for node in computed), default=0)
    lengths = [1]
    while lengths[-1] < _LONGEST_BATCH and 8 * lengths[-1] * largest <= _LARGEST_VALUE_BYTES:
        lengths.append(8 * lengths[-1])
    return lengths


def _test_values(dtype: DType, shape: tuple[int, ...]) -> nd.NDArray:
    """Scattered over (0, 1), where few functions give NaN; or zeros, which are valid indices."""
    if not is_float(dtype):
        return nd.zeros(shape, dtype=dtype)
    return (nd.arange(1, math.prod(shape) + 1) * 0.6180339887 % 1).astype(dtype).reshape(shape)


def _depends_on_batch(single: Program, graph: Graph, batched: Sequence[bool], samples: int) -> bool:
    """Catches what no op shows: Python code that used the batch's length, as in `x / len(x)`."""
    inputs = [_test_values(node.dtype, node.shape) for node in graph.inputs]
    together = Program(graph).run(inputs)
    for sample in (0, samples // 2, samples - 1):
        one = slice(sample, sample + 1)
        alone = single.run(
            [array[one] if free else array for array, free in zip(inputs, batched, strict=True)]
        )
        if [(x.shape, np.asarray(x).tobytes()) for x in alone] != [
            (x[one].shape, np.asarray(x[one]).tobytes()) for x in together
        ]:
            return True
    return False


def _prove_splittable(graphs: dict[int, Graph], batched: Sequence[bool]) -> None:
    single = Program(graphs[1])
    for samples, graph in graphs.items():
        if samples == 1:
            continue
        reason = why_samples_mix(graph, batched, samples)
        if reason is None and _depends_on_batch(single, graph, batched, samples):
            reason = "a sample's result depends on its place in the batch or on the batch's length"
        if reason:
            raise ValueError(
                f"the model cannot have a free sample axis, because {reason}. Give every input a "
                "fixed shape"
            )


def _graphs(network: Network, dtype: DType) -> tuple[dict[int, Graph], list[str]]:
    """A graph for each batch length that is saved, and the outputs' names."""
    batched = _batched(network)
    single = trace_network(network, dtype, 1)
    lengths = _batch_lengths(single.graph) if any(batched) else [1]
    unproven = any(batched) and not network.samples_independent
    graphs = {1: single.graph}
    for samples in [*[_PROOF_BATCH] * unproven, *lengths[1:]]:
        graphs[samples] = trace_network(network, dtype, samples).graph
    if unproven:
        _prove_splittable(graphs, batched)
    return {samples: graphs[samples] for samples in lengths}, output_names(single)


def ends_in_softmax(graph: Graph) -> bool:
    node = graph.outputs[0]
    while node.op in ("reshape", "permute", "cast"):
        node = node.operands[0]
    return node.op == "softmax"


def export(network: Network, dtypes: Sequence[DType]) -> Entries:
    """The first dtype is the file's own."""
    batched = _batched(network)
    lines = [f"ndb {FORMAT_VERSION}"]
    for desc, free in zip(network.inputs, batched, strict=True):
        layout = f" layout={_word(desc.layout)}" if desc.layout else ""
        lines.append(f"input {_word(desc.name)}{layout}{' samples' * free}")
    pool = ConstantPool()
    entries: Entries = {}
    for dtype in dtypes:
        graphs, names = _graphs(network, dtype)
        for samples, graph in graphs.items():
            path = f"programs/{dtype}-{samples}.txt"
            lines.append(f"program {dtype} {path}")
            entries[path] = program_text(graph, pool).encode()
    lines += [f"output {_word(name)}{' samples' * any(batched)}" for name in names]
    lines += ["probabilities"] * ends_in_softmax(graphs[1])
    lines += description_lines(network.labels, network.preprocess)
    constants = {constant_entry(name): array for name, array in pool.by_name.items()}
    return {MANIFEST: "\n".join([*lines, ""]).encode(), **entries, **constants}
