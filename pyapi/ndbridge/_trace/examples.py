"""What a script gives for a trace's examples, as the engine works it out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ndbridge._core import NDArray
from ndbridge._core.table import broadcast_to, zeros
from ndbridge._core.table.internal import apply as apply_script
from ndbridge._core.table.internal import infer
from ndbridge._trace.graph import PARAMETER, Graph
from ndbridge._trace.guards.recorder import unwatched
from ndbridge._trace.text import ConstantPool, program_text


class Inferred(NamedTuple):
    example: NDArray  # of the right type, and with the right values if `is_known`
    is_known: bool
    source: int  # the input that it is a view of, or -1
    read_only: bool


@unwatched
def inferred(
    script: str, arrays: Sequence[Any], guess: int, *, whole: bool = False
) -> tuple[list[Inferred], bool]:
    """And whether a value was guessed. An array whose values are unknown is given as its type."""
    known = [isinstance(each, NDArray) for each in arrays]
    examples = [
        x if isinstance(x, NDArray) else broadcast_to(zeros((), x[0]), x[1]) for x in arrays
    ]
    *results, vector = infer(str(script), examples, known, (), guess, whole)
    *facts, has_guessed = vector.tolist()
    return [Inferred(x, *facts[3 * at : 3 * at + 3]) for at, x in enumerate(results)], has_guessed


@unwatched
def sample_of(array: NDArray) -> NDArray | None:
    """A traced array's values for its trace's samples, if it needs no other input."""
    samples, graph = array._symbol.trace.samples, Graph([], [array._symbol.node])
    inputs = [node for node in graph.nodes() if node.op in ("input", PARAMETER)] if samples else []
    if not inputs or not all(node in samples for node in inputs):
        return None
    pool = ConstantPool()
    script = program_text(replace(graph, inputs=inputs), pool, as_script=True)
    given = [samples[node].to_device("cpu") for node in inputs]
    return apply_script(script, [*given, *pool.by_name.values()], ())[0]
