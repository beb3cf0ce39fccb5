"""Checks that a model gives the same rows however a batch is split."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

import ndbridge as nd
from ndbridge._compile.interface import Graph, Node, Program, identity_of, why_samples_mix
from ndbridge.typing import DType, Shape

Result = TypeVar("Result")

# Batch lengths that are always traced for the check, whether or not they are saved.
PROOF_LENGTHS = (2, 3)
_DEPENDS_ON_BATCH = "a sample's result depends on its place in the batch or on the batch's length"


def contents_of(array: nd.NDArray) -> tuple[Any, ...]:
    return array.shape, np.asarray(array).tobytes()


def _same_constant(one: nd.NDArray, other: nd.NDArray) -> bool:
    """Equal, but for being repeated along the axes that grow with the batch."""
    if identity_of(one) == identity_of(other):
        return True
    unit = one[
        tuple(slice(None if a == b else 1) for a, b in zip(one.shape, other.shape, strict=True))
    ]
    return all(
        contents_of(array) == contents_of(nd.broadcast_to(unit, array.shape))
        for array in (one, other)
    )


def _settings(node: Node) -> dict[str, Any]:
    """Without those that only repeat the result's shape."""
    return {
        name: value for name, value in node.attributes.items() if name not in ("shape", "count")
    }


def _same_steps(short: Graph, long: Graph, lengths: tuple[int, int]) -> bool:
    """Catches what no op shows: Python code that used the batch's length, as in `x / len(x)`."""
    if len(short.outputs) != len(long.outputs):
        return False
    seen = set(zip(short.inputs, long.inputs, strict=True))
    pending = list(zip(short.outputs, long.outputs, strict=True))
    while pending:
        one, other = pair = pending.pop()
        if pair in seen:
            continue
        seen.add(pair)
        outlines = [
            (node.op, node.dtype, len(node.shape), len(node.operands), _settings(node))
            for node in pair
        ]
        if one.op == "input" or outlines[0] != outlines[1]:
            return False
        sides = zip(one.shape, other.shape, strict=True)
        if not all(a == b or a * lengths[1] == b * lengths[0] for a, b in sides):
            return False
        if (
            one.value is not None
            and other.value is not None
            and not _same_constant(one.value, other.value)
        ):
            return False
        pending += zip(one.operands, other.operands, strict=True)
    return True


def test_values(dtype: DType, shape: Shape) -> nd.NDArray:
    """Scattered over (0, 1), where few functions give NaN; or 0 and 1, which are valid indices."""
    values = (nd.arange(1, math.prod(shape) + 1) * 0.6180339887 % 1).reshape(shape)
    if dtype.kind == "c":
        return (values + 1j * (values * 7 % 1)).astype(dtype)
    return (values if dtype.kind == "f" else values > 0.5).astype(dtype)


def _made_definite(values: nd.NDArray) -> nd.NDArray:
    if values.dtype.kind not in "fc" or values.ndim < 2 or values.shape[-1] != values.shape[-2]:
        return values
    order = values.shape[-1]
    return values + nd.conj(values.mT) + nd.eye(order, dtype=values.dtype) * (4 * order)


def on_test_values(
    run: Callable[[list[nd.NDArray]], Result], types: Iterable[tuple[DType, Shape]]
) -> tuple[list[nd.NDArray], Result]:
    """Inputs, and what they give. If a factorisation refuses them, matrices are made definite."""
    inputs = [test_values(*each) for each in types]
    with suppress(nd.linalg.LinAlgError):
        return inputs, run([each.copy() for each in inputs])
    inputs = list(map(_made_definite, inputs))
    return inputs, run([each.copy() for each in inputs])


def may_never_end(graph: Graph) -> bool:
    """Test values need not meet the condition that a loop waits for."""
    settings = [node.attributes for node in graph.nodes()]
    texts = [
        text for each in settings for text in (each.get("words", ""), *each.get("functions", ()))
    ]
    return any("internal.while" in text for text in texts)


def why_rows_differ(graphs: Mapping[int, Graph], batched: Sequence[bool]) -> str | None:
    """As far as the ops show. `graphs` is by batch length, with `PROOF_LENGTHS` and without 1."""
    first, *others = sorted(graphs)
    for samples in (first, *others):
        if reason := why_samples_mix(graphs[samples], batched, samples):
            return reason
    alike = all(_same_steps(graphs[first], graphs[length], (first, length)) for length in others)
    return None if alike else _DEPENDS_ON_BATCH


def has_fixed_samples(graph: Graph) -> bool:
    """Whether all its first axes have one length above 1, and each row is treated alone, alike."""
    lengths = {node.shape[:1] for node in graph.inputs}
    samples = math.prod(lengths.pop()) if len(lengths) == 1 else 0
    if samples < 2 or why_samples_mix(graph, [True] * len(graph.inputs), samples):
        return False
    # A constant may still differ from row to row, as a sequence's positions do.
    program = Program(graph)
    try:
        inputs, given = on_test_values(program.run, [(x.dtype, x.shape) for x in graph.inputs])
        outputs = [nd.roll(output, 1, 0) for output in given]
        rolled = program.run([nd.roll(array, 1, 0) for array in inputs])
    except (IndexError, nd.linalg.LinAlgError):
        return False
    return list(map(contents_of, outputs)) == list(map(contents_of, rolled))
