"""A function of arrays, as a graph."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge._compile.passes import optimize
from ndbridge._core import DType, Length, NDArray, Shape, is_inexact
from ndbridge._core.conversion import asarray
from ndbridge._core.table import full
from ndbridge._trace import tracer
from ndbridge._trace.graph import Graph
from ndbridge._trace.tree import Structure, flatten


class Input(NamedTuple):
    dtype: DType
    shape: Shape
    device: str = "cpu"
    is_scalar: bool = False
    free: tuple[bool, ...] = ()  # which lengths are only examples
    example: NDArray | None = None  # values to go by, where they decide a length or a branch


class Fixed(NamedTuple):
    """A leaf that is no array. With its type, since True == 1."""

    value: Any
    kind: type


class Traced(NamedTuple):
    graph: Graph
    structure: Structure  # of the result
    leaves: list[Fixed | None]  # None for each output of the graph
    device: str  # that of its inputs, or else of what it captured


def device_for(inputs: Sequence[Input]) -> str:
    """As in an op, numbers and indices may come from the CPU."""
    used = {each.device for each in inputs if each.device != "cpu" or _is_data(each)}
    if len(used) > 1:
        raise ValueError(
            f"the arguments are on different devices, {' and '.join(sorted(used))}; "
            "move them to one"
        )
    return used.pop() if used else "cpu"


def _is_data(given: Input) -> bool:
    return bool(given.shape) and is_inexact(given.dtype)


def as_outputs(
    active: tracer.Trace, results: Sequence[Any]
) -> tuple[list[Any], list[Fixed | None]]:
    """The nodes of the arrays among a result's leaves, and the other leaves in their places."""
    results = [leaf._pinned() if type(leaf) is Length else leaf for leaf in results]
    results = [asarray(leaf) if isinstance(leaf, np.ndarray) else leaf for leaf in results]
    nodes = [active.node_of(leaf, leaf.dtype) for leaf in results if isinstance(leaf, NDArray)]
    return nodes, [None if isinstance(x, NDArray) else Fixed(x, type(x)) for x in results]


def is_count(dtype: DType, shape: Shape) -> bool:
    """Whether such an input may give a length. A trace then takes it to be its guess."""
    return dtype.kind in "iu" and not shape


def trace_function(
    function: Callable[..., Any],
    inputs: Sequence[Input],
    *,
    narrow_constants: bool = False,
    guess: int = tracer.GUESS,
) -> Traced:
    """The optimised graph of a function that takes just these inputs, in order."""

    def record(active: tracer.Trace) -> Traced:
        arrays = [active.input(x.dtype, x.shape, free=x.free, example=x.example) for x in inputs]
        nodes = [array._symbol.node for array in arrays]
        active.samples = {x: full((), guess, x.dtype) for x in nodes if is_count(x.dtype, x.shape)}
        results: list[Any] = []
        structure = flatten(function(*arrays), results)
        active.raise_refusal()
        outputs, leaves = as_outputs(active, results)
        return Traced(
            Graph(nodes, outputs, active.lengths.checks), structure, leaves, active.device
        )

    started = tracer.Trace(narrow_constants=narrow_constants, device=device_for(inputs))
    started.guess = guess
    traced = tracer.tracing(started, record)
    return traced._replace(graph=optimize(traced.graph))
