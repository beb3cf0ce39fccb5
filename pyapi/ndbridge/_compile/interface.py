"""All that `ndbridge.infer` may know of tracing, graphs, guards and programs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ndbridge._compile.cache import BuildCache
from ndbridge._compile.compiled import MOST_PROGRAMS, Compiled
from ndbridge._compile.passes import foldable, merge_duplicates
from ndbridge._compile.program import Program
from ndbridge._compile.samples import folds_samples, why_samples_mix
from ndbridge._compile.text import ConstantPool, program_text
from ndbridge._compile.traced import Input, Traced, trace_function
from ndbridge._core import OPS, NDArray, any_traced, apply
from ndbridge._trace.graph import Graph, Node
from ndbridge._trace.guards.guards import NONE, Guards
from ndbridge._trace.guards.recorder import Recorder, end_rehearsal, reach, unwatched, watch_arrays
from ndbridge._trace.tracer import identity_of, snapshot
from ndbridge._trace.tree import Structure, flatten, unflatten


def node_of(traced: NDArray) -> Node:
    return traced._symbol.node


def inlined(graph: Graph, inputs: Sequence[NDArray]) -> list[NDArray]:
    """Applies a graph's ops one by one, so that they join the trace of the inputs."""
    values = dict(zip(graph.inputs, inputs, strict=True))
    for node in graph.nodes():
        if node.value is not None:
            values[node] = node.value
        elif node not in values:
            operands = map(values.__getitem__, node.operands)
            values[node] = apply(node.op, *operands, out=None, **node.attributes)
    return [values[node] for node in graph.outputs]


@contextmanager
def narrowing(inputs: Sequence[NDArray], narrow: bool) -> Iterator[None]:
    """Sets whether the inputs' trace reads captured float64 arrays as float32."""
    trace = next(array for array in inputs if any_traced(array))._symbol.trace
    outer, trace.narrow_constants = trace.narrow_constants, narrow
    try:
        yield
    finally:
        trace.narrow_constants = outer
