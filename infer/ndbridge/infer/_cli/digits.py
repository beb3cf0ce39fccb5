"""How many digits float32 keeps, op by op."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import ndbridge as nd
from ndbridge._compile.interface import (
    CALL,
    GUARD,
    NUMBER,
    OPS,
    RESULT,
    ConstantPool,
    Graph,
    Node,
    applied,
    apply_script,
    program_text,
)
from ndbridge.typing import DType, Shape

# What rounding to float32 always leaves.
FLOAT32_DIGITS = 24 * math.log10(2)

_DTYPES: tuple[DType, ...] = (np.dtype(np.float32), np.dtype(np.float64))


class Layer(NamedTuple):
    number: int
    op: str
    shape: Shape
    digits: float
    lost: float  # since the worst of its operands


def digits_kept(narrow: nd.NDArray, wide: nd.NDArray) -> float:
    """By the largest error, as a share of the largest value. Integers are right or are not."""
    if narrow.shape != wide.shape:
        return 0.0
    if wide.dtype.kind != "f" or wide.size == 0:
        return 0.0 if nd.any(narrow != wide) else FLOAT32_DIGITS
    agree = (narrow == wide) | (nd.isnan(narrow) & nd.isnan(wide))
    error = float(nd.max(nd.where(agree, 0, abs(narrow - wide))))
    largest = float(nd.max(nd.where(nd.isfinite(wide), abs(wide), 0)))
    if error == 0:
        return FLOAT32_DIGITS
    return min(math.log10(largest / error), FLOAT32_DIGITS) if error < largest else 0.0


def _in(dtype: DType, array: nd.NDArray) -> nd.NDArray:
    return nd.asarray(array, dtype=dtype) if array.dtype.kind == "f" else array


def _run(node: Node, operands: Sequence[list[nd.NDArray]], dtype: DType) -> list[nd.NDArray]:
    attributes: dict[str, Any] = {
        name: dtype if isinstance(value, np.dtype) and value.kind == "f" else value
        for name, value in node.attributes.items()
    }
    return applied(node, operands, attributes)


def _arrays_read(node: Node) -> list[Node]:
    """Its operands, with each length replaced by the arrays that it is worked out from."""
    arrays: dict[Node, None] = {}
    pending, seen = list(node.operands), set()
    while pending:
        if (operand := pending.pop()).op != NUMBER:
            arrays[operand] = None
        elif operand not in seen:
            seen.add(operand)
            pending += operand.operands
    return list(arrays)


def _needs_script(node: Node) -> bool:
    return node.op == CALL or any(operand.op == NUMBER for operand in node.operands)


def _script_for(node: Node) -> str:
    """The node alone, as a function of the arrays that it reads."""
    new = {x: Node("input", x.dtype, x.shape, free=x.free) for x in _arrays_read(node)}
    inputs = list(new.values())

    def detached(old: Node) -> Node:
        if old not in new:
            new[old] = replace(old, operands=tuple(map(detached, old.operands)))
        return new[old]

    return program_text(Graph(inputs, detached(node).results()), ConstantPool(), as_script=True)


def name_of(node: Node) -> str:
    if node.op == RESULT:
        return name_of(node.operands[0])
    return (
        node.attributes["words"].split()[1].removeprefix("internal.")
        if node.op == CALL
        else node.op
    )


class Comparison:
    """Runs a graph in both dtypes side by side, whichever it was `traced_in`.

    What the graph has in the other dtype, such as index arithmetic, has that dtype on both sides.
    A loop or a branch counts as one layer.
    """

    def __init__(self, graph: Graph, traced_in: DType, inputs: Sequence[nd.NDArray]) -> None:
        self._traced_in = traced_in
        self._graph = graph
        self._given = dict(zip(graph.inputs, inputs, strict=True))
        self._values: dict[Node, list[list[nd.NDArray]]] = {}  # the results in each dtype
        self.layers = list(self._compare())

    def _both(self, node: Node) -> list[list[nd.NDArray]]:
        known = self._given.get(node, node.value)
        dtypes = _DTYPES if node.dtype == self._traced_in else (node.dtype,) * 2
        if known is not None:
            return [[_in(dtype, known)] for dtype in dtypes]
        if _needs_script(node):
            script, arrays = _script_for(node), _arrays_read(node)
            return [
                apply_script(
                    script.replace(self._traced_in.name, dtype.name),
                    [self._values[each][side][0] for each in arrays],
                    (),
                )
                for side, dtype in enumerate(_DTYPES)
            ]
        return [
            _run(node, [self._values[operand][side] for operand in node.operands], dtype)
            for side, dtype in enumerate(dtypes)
        ]

    def _compare(self) -> Iterator[Layer]:
        nodes = {
            node: _arrays_read(node)
            for node in self._graph.nodes()
            if node.op not in (NUMBER, GUARD)
        }
        readers = Counter(itertools.chain(self._graph.outputs, *nodes.values()))
        digits: dict[Node, float] = {}
        numbers = itertools.count(1)
        for node, operands in nodes.items():
            self._values[node] = (narrow, *_), (wide, *_) = self._both(node)
            before = min(map(digits.__getitem__, operands), default=FLOAT32_DIGITS)
            # Inputs and constants count as whole, so an overflow shows at the op that meets it.
            # A comparison is exact: a near tie that it decides otherwise shows where it is used.
            is_measured = operands and node.dtype != nd.bool
            digits[node] = digits_kept(narrow, wide) if is_measured else before
            lost, op = before - digits[node], name_of(node)
            if operands and (lost > 0 or op not in OPS or not OPS[op].is_view):
                yield Layer(next(numbers), op, wide.shape, digits[node], lost)
            for operand in operands:
                readers[operand] -= 1
                if readers[operand] == 0:
                    del self._values[operand]

    def outputs(self) -> list[list[nd.NDArray]]:
        """Each in float32 and in float64."""
        return [[side[0] for side in self._values[node]] for node in self._graph.outputs]
