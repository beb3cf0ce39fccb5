"""A trace's free lengths: their expressions, and the guards on what Python has made of them."""

from __future__ import annotations

import builtins
import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

import numpy as np

from ndbridge._core import OPS, Length, NDArray, Shape, TracedNumber, TraceError, apply, apply_all
from ndbridge._core._array import script_traces
from ndbridge._core.lengths import computed, example_of
from ndbridge._core.recording import active
from ndbridge._core.traced_numbers import is_plain
from ndbridge._trace.graph import GUARD, NUMBER, Node
from ndbridge._trace.replacements import location, replacement, users_frame

if TYPE_CHECKING:
    from ndbridge._trace.tracer import Trace

BRANCHES = "branches on a free length"
# What ties a trace to one length.
PINS = NEEDS_THE_NUMBER, TAKES_APART = (
    "needs a free length as a Python number",
    "takes an array apart along a free length",
)

_DTYPES = {kind: np.dtype(kind) for kind in (bool, int, float)}
_BUILT_IN_LEN = builtins.len


def _len(container: Any, /) -> int:
    if type(container) is NDArray and container._is_traced and container.ndim:
        return container.shape[0]
    return _BUILT_IN_LEN(container)


def patch_len() -> None:
    """Python makes an int of whatever `__len__` gives, so `len` itself must give a free length."""
    if builtins.len in (_BUILT_IN_LEN, _len):
        builtins.len = _len if script_traces else _BUILT_IN_LEN


def word(text: str) -> str:
    return quote(text, safe="`;")


def reason(action: str) -> str:
    """It names the innermost line that is not ndbridge's own, if the function has one."""
    if (frame := users_frame()) is None:
        return word(f"an operator of the model {action}")
    advice = replacement(frame) if action == NEEDS_THE_NUMBER else None
    return word(f"{location(frame)}{f' ({advice})' if advice else ''} {action}")


def user_of(length: Length) -> Trace:
    """The trace that records what is now done with it."""
    if not length._trace.open:
        raise TraceError("a free length was used outside the function call that it belongs to")
    inner = active.innermost
    return inner if inner is not None and inner.is_body else length._trace


def example_shape(shape: Sequence[Any]) -> tuple[Shape, tuple[bool, ...]]:
    """With which lengths are free."""
    return tuple(map(example_of, shape)), tuple(type(length) is Length for length in shape)


def _free_axes(node: Node, result: Node) -> tuple[bool, ...]:
    free = [True] * len(result.shape)
    if OPS[node.op].arity or node.op in ("real_part", "imag_part", "from_parts"):
        # An operand of a fixed length above 1 decides an axis.
        for axis in range(-len(free), 0):
            sides = [x for x in node.operands if len(x.shape) >= -axis]
            fixed = [x.shape[axis] for x in sides if not x.free or not x.free[axis]]
            free[axis] = len(fixed) < len(sides) and all(length == 1 for length in fixed)
    return tuple(free) if any(free) else ()


def following(node: Node) -> Node:
    """An op's node, with what follows from its operands: its free lengths, and its example."""
    results = [node, *node.more_results]
    if any(operand.free for operand in node.operands):
        results = [replace(each, free=_free_axes(node, each)) for each in results]
    values: list[Any] = [x.value if x.known is None else x.known for x in node.operands]
    if not any(value is None for value in values):
        run = apply_all if node.more_results else lambda *args, **more: [apply(*args, **more)]
        examples = run(node.op, *values, **node.attributes)
        results = [replace(x, known=each) for x, each in zip(results, examples, strict=True)]
    return replace(results[0], more_results=tuple(results[1:])) if node.more_results else results[0]


class Lengths:
    def __init__(self, trace: Trace) -> None:
        self.checks: list[Node] = []
        self._owner = weakref.ref(trace)  # a cycle would keep its constants alive
        self._numbers: dict[tuple[Any, ...], Node] = {}
        self._guarded: set[Node] = set()

    @property
    def _trace(self) -> Trace:
        return cast("Trace", self._owner())

    def _number(self, words: str, operands: Sequence[Node], value: Any) -> Length:
        key = words, *operands
        if key not in self._numbers:
            self._numbers[key] = Node(
                NUMBER, _DTYPES[type(value)], (), tuple(operands), {"words": words}, known=value
            )
        return Length(self._trace, self._numbers[key])

    def shape_of(self, node: Node) -> Shape:
        shape: list[Any] = list(node.shape)
        for axis, is_free in enumerate(node.free):
            if is_free:
                shape[axis] = self._number(f"length {{0}} {axis}", [node], shape[axis])
        return tuple(shape)

    def element(self, array: NDArray, position: int, guess: int) -> Any:
        """Of a traced array, whose example is `guess` unless lengths alone decide it."""
        self._trace.record_calls()
        node = self._trace.node_of(array, array.dtype)
        if node.known is not None:
            value = node.known.ravel()[position].item()
        else:
            value = {"b": bool, "f": float}.get(node.dtype.kind, int)(guess)
        return self._number(f"element {{0}} {position}", [node], value)

    def node_of(self, length: Length) -> Node:
        return length._node if length._trace is self._trace else self._trace.captured_length(length)

    def number(self, op: str, operands: Sequence[Any], value: Any, settings: str = "") -> Length:
        free = [each for each in operands if type(each) is Length]
        lengths = max(map(user_of, free), key=lambda trace: trace.level).lengths
        places = iter(range(len(free)))
        words = [f"{{{next(places)}}}" if type(x) is Length else repr(x) for x in operands]
        nodes = list(map(lengths.node_of, free))
        return lengths._number(" ".join([op, *words]) + settings, nodes, value)

    def among_others(self, op: str, operands: Sequence[Any]) -> Any:
        """An operator whose other operand is not one of Python's numbers."""
        other = next(each for each in operands if type(each) is not Length)
        if type(other) is TracedNumber or isinstance(other, np.generic | float | complex):
            result = apply(op, *operands)
            result._symbol.is_plain_number = is_plain(other)
            return result
        if isinstance(other, int):  # such as an enumeration's member
            return computed(op, *(int(x) if x is other else x for x in operands))
        return NotImplemented

    def _guard(self, holds: Any, action: str) -> None:
        if type(holds) is Length:
            lengths = user_of(holds).lengths
            if (node := lengths.node_of(holds)) not in lengths._guarded:
                lengths._guarded.add(node)
                words = {"words": f"{{0}} {reason(action)}"}
                lengths.checks.append(Node(GUARD, node.dtype, (), (node,), words))

    def pinned(self, length: Length) -> Any:
        value = length._node.known
        if self._trace.open:
            self._guard(self.number("equal", [length, value], True), NEEDS_THE_NUMBER)
        return value

    def truth(self, length: Length) -> bool:
        value = bool(length._node.known)
        if self._trace.open:
            is_guard = value and length.__class__ is bool
            test = "not_equal" if value else "equal"
            self._guard(length if is_guard else self.number(test, [length, 0], True), BRANCHES)
        return value
