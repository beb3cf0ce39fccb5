"""All that `ndbridge.infer` may know of tracing, graphs, guards and programs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ndbridge._compile.cache import BuildCache
from ndbridge._compile.compiled import MOST_PROGRAMS, Compiled
from ndbridge._compile.passes import foldable, merge_duplicates
from ndbridge._compile.program import Program
from ndbridge._compile.samples import folds_samples, why_samples_mix
from ndbridge._compile.traced import Input, Traced, is_count, trace_function
from ndbridge._core import OPS, Length, NDArray, any_traced, apply, apply_all
from ndbridge._core.abi import GuardError
from ndbridge._core.lengths import example_of, maximum, minimum
from ndbridge._core.recording import as_if_traced, innermost
from ndbridge._core.table import internal
from ndbridge._core.table.internal import apply as apply_script
from ndbridge._trace.bodies import Body, trace_body
from ndbridge._trace.calls import lengths_in
from ndbridge._trace.examples import inferred
from ndbridge._trace.graph import CALL, GUARD, NUMBER, RESULT, Graph, Node
from ndbridge._trace.guards.guards import NONE, Guards
from ndbridge._trace.guards.recorder import Recorder, end_rehearsal, reach, unwatched, watch_arrays
from ndbridge._trace.lengths import PINS
from ndbridge._trace.narrowing import is_constant, narrowing
from ndbridge._trace.snapshots import freeze, identity_of, snapshot
from ndbridge._trace.text import ConstantPool, Script, program_text
from ndbridge._trace.tracer import GUESS
from ndbridge._trace.tree import Structure, flatten, unflatten


def node_of(traced: NDArray) -> Node:
    return traced._symbol.node


def branched(test: Any, if_true: Body, if_false: Body) -> list[NDArray]:
    """`nd.cond`, for branches without operands that are traced already."""
    captured = if_true.captured, if_true.lengths, if_false.captured, if_false.lengths
    return internal.cond(test, if_true.script, if_false.script, [], *captured)


def applied(
    node: Node, operands: Sequence[Sequence[NDArray]], attributes: Mapping[str, Any]
) -> list[NDArray]:
    """A node's results, given those of its operands."""
    if node.op == RESULT:
        return [operands[0][attributes["position"]]]
    firsts = [results[0] for results in operands]
    if node.more_results:
        return apply_all(node.op, *firsts, **attributes)
    return [apply(node.op, *firsts, out=None, **attributes)]


def inlined(graph: Graph, inputs: Sequence[NDArray]) -> list[NDArray]:
    """Applies a graph's ops one by one, so that they join the trace of the inputs."""
    values = {node: [array] for node, array in zip(graph.inputs, inputs, strict=True)}
    for node in graph.nodes():
        if node.value is not None:
            values[node] = [node.value]
        elif node not in values:
            values[node] = applied(node, [values[each] for each in node.operands], node.attributes)
    return [values[node][0] for node in graph.outputs]
