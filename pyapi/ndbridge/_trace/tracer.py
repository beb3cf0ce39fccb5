"""Records what a function does to its inputs.

Only ops that depend on an input are recorded. The others run at once, which folds constants.
Traces nest, and an op belongs to the innermost one that it has an operand from.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from ndbridge._core import (
    OPS,
    DType,
    Length,
    NDArray,
    Shape,
    TracedNumber,
    TraceError,
    any_traced,
    dispatch,
    is_inexact,
)
from ndbridge._core._array import infer_op_all, open_traces, script_traces
from ndbridge._core.abi import check, ffi, lib
from ndbridge._core.op_table import Attribute
from ndbridge._core.recording import NeedsValuesError, active
from ndbridge._core.table.internal import broadcast_like
from ndbridge._core.traced_numbers import dtype_of, is_plain
from ndbridge._trace.graph import NUMBER, PARAMETER, Node
from ndbridge._trace.guards import recorder
from ndbridge._trace.lengths import Lengths, following, patch_len, user_of
from ndbridge._trace.narrowing import narrowed, narrowing
from ndbridge._trace.replacements import explained, located
from ndbridge._trace.rules import for_rules, infer, lowered, node_for_op, settled_attributes
from ndbridge._trace.snapshots import identity_of, snapshot
from ndbridge._trace.symbols import Memory, Symbol
from ndbridge._trace.views import Origin, origin_of

# Python's arithmetic on a call's numbers. An operand is a position in their table, or a constant.
Step = tuple[Callable[..., Any], list[tuple[int | None, Any]]]
# Gives an input of the program at each call, from that table.
Fetch = Callable[[list[Any]], NDArray]


@dataclass(frozen=True)
class NumberFetch:
    at: int
    kind: type
    dtype: DType

    def __call__(self, table: list[Any]) -> NDArray:
        if (
            type(number := table[self.at]) is not self.kind
        ):  # as a negative number's root is complex
            raise TypeError(f"expected a {self.kind.__name__}, got {number!r}")
        return dispatch.scalar(number, self.dtype)


_CAPTURED = "an array that it captured; return the new value"
_ALIASED = "an array while a view shares its memory; copy the view, as in `y[0] = y[1].copy()`"

# The example for a length that values decide.
GUESS = 4

_levels = itertools.count()


class Trace:
    """With `narrow_constants`, captured float64 arrays are read as float32."""

    adjective = "compiled"
    evaluates = False  # whether each op also runs as it is recorded
    is_body = False  # of a loop, a branch or a transform
    # Gives what takes the draws, within this trace, of a generator from outside it.
    stand_in_for: Callable[[Any], Any] | None = None

    def __init__(self, *, narrow_constants: bool, device: str = "cpu") -> None:
        self.open = True
        self.device = device
        self.level = next(_levels)
        self.narrow_constants = narrow_constants
        self.records_calls = False  # rather than their ops, where a length may be free
        self.lengths = Lengths(self)
        self.guess: int = active.innermost.guess if active.innermost else GUESS
        # Values for some inputs. A length that follows from those alone needs no guess.
        self.samples: dict[Node, NDArray] = {}
        self.epochs: set[int] = set()
        self.refused: str | None = None
        # Each one's fields before its first draw, for a gradient that has to start again.
        self.generators: dict[Any, dict[str, Any]] = {}
        self.steps: list[Step] = []
        self.fetches: dict[Node, Fetch] = {}
        self.table_length = -1  # unless there is a table, the inputs are the only ones
        self.prefers_input: Callable[[Any], bool] = lambda _: False
        self.origins: dict[int, Origin] = {}  # by the view's id
        self._fetched: dict[Hashable, Node] = {}
        self._constants: dict[tuple[Any, ...], Node] = {}
        # Without callbacks, in which a Ctrl-C would be ignored.
        self._arrays: dict[int, weakref.ref[NDArray]] = {}

    def close(self) -> None:
        self.open = False
        self.origins.clear()

    def record_calls(self) -> None:
        self.records_calls = True
        script_traces.add(self)
        patch_len()

    def refusal(self, message: str, kind: type[TraceError] = TraceError) -> TraceError:
        """It is remembered: a function that catches it goes on as the plain one would not."""
        self.refused = self.refused or message
        return kind(message)

    def raise_refusal(self) -> None:
        if self.refused:
            raise TraceError(self.refused)

    def unreadable(self, use: str) -> TraceError:
        message = explained(
            f"a traced value has no contents yet, so it cannot be {use}",
            "Choose between values with ndbridge.where, branch with ndbridge.cond, loop with "
            "ndbridge.while_loop, or pass what decides it as an int or a bool argument",
        )
        return self.refusal(message, NeedsValuesError)

    def unsupported(self, feature: str) -> TraceError:
        """For something of NumPy's."""
        return self.refusal(
            located(f"ndbridge has no counterpart of {feature}, so it cannot take a traced value")
            + ". Compute it outside the function, or from other functions"
        )

    def is_for_output(self) -> bool:
        """Whether what is being read can only end up in a message."""
        return recorder.is_for_output()

    def note_text(self, *, is_known: bool) -> None:
        """A traced value is becoming text, which may go on to be a key or a result."""
        watching = recorder.current()
        if watching is None or not self.open or self.evaluates or self.is_for_output():
            return
        if is_known:
            watching.refuse("turns a float argument into text")
        else:
            self.refusal("a traced array has no contents yet, so it cannot be turned into text")

    def allow_fetches(self, leaves: int, prefers_input: Callable[[Any], bool]) -> None:
        """For a call with so many leaves among its arguments, which start the table."""
        self.table_length, self.prefers_input = leaves, prefers_input

    def can_fetch(self) -> bool:
        return self.table_length >= 0

    def fetched(self, key: Hashable, dtype: DType, shape: Shape, fetch: Fetch) -> NDArray:
        """An input that is no argument. Equal keys give one input."""
        node = self._fetched.setdefault(key, Node("input", dtype, shape))
        self.fetches.setdefault(node, fetch)
        return self.array_for(Symbol(self, node, Memory(is_input=True)))

    def computed(
        self, _op: str, function: Callable[..., Any], operands: Sequence[Any], value: Any
    ) -> Any:
        """What the function gets for an operator on numbers, which gave this value."""
        places = [(x._source, None) if type(x) is TracedNumber else (None, x) for x in operands]
        self.steps.append((function, places))
        self.table_length += 1
        return TracedNumber(self, value, self.table_length - 1)

    def node_for(self, number: TracedNumber) -> Node:
        fetch = NumberFetch(number._source, number.__class__, dtype_of(number))
        node: Node = self.fetched(fetch.at, fetch.dtype, (), fetch)._symbol.node
        return node

    def array_of(
        self, number: TracedNumber | Length, *, as_operand: bool = False, dtype: DType | None = None
    ) -> NDArray:
        if type(number) is Length:
            user = user_of(number)
            node = user.lengths.node_of(number)
            node = node if as_operand else user.converted(node, dtype or node.dtype)
            return user.array_for(Symbol(user, node, is_plain_number=as_operand))
        node = self.node_for(cast("TracedNumber", number))
        return self.array_for(Symbol(self, node, is_plain_number=as_operand and is_plain(number)))

    def captured_length(self, _length: Length) -> Node:
        raise TraceError("a free length was used outside the function call that it belongs to")

    def live_arrays(self) -> list[NDArray]:
        """Those that still stand for this trace's values."""
        arrays = (reference() for reference in list(self._arrays.values()))
        return [x for x in arrays if x is not None and any_traced(x) and x._symbol.trace is self]

    def device_of(self, _node: Node) -> str:
        return self.device

    def ask_for(self, device: str) -> None:
        """A program runs on one device: the first GPU that its function touches, or the CPU."""
        if self.device == "cpu":
            self.device = device

    def constant(self, value: NDArray) -> Node:
        """It is kept on the CPU, from where a program on any device takes it."""
        if value.device != "cpu":
            self.ask_for(value.device)
        frozen = snapshot(value.to_device("cpu"))
        node = Node("constant", frozen.dtype, frozen.shape, value=frozen)
        return self._constants.setdefault(identity_of(frozen), node)

    def made(self, array: NDArray) -> bool:
        """Whether the traced function made this concrete array, rather than captured it."""
        return array._describe().epoch in self.epochs

    def input(
        self,
        dtype: DType,
        shape: Shape,
        is_scalar: bool = False,
        free: Sequence[bool] = (),
        example: NDArray | None = None,
    ) -> NDArray:
        node = Node("input", dtype, shape, free=tuple(free) if any(free) else (), known=example)
        if node.free or example is not None:
            self.record_calls()
        array = self.array_for(Symbol(self, node, Memory(is_input=True)))
        return array if is_scalar else array._as_target()

    def node_of(self, value: Any, dtype: DType) -> Node:
        """An array or a number as a node of this dtype. A concrete one is snapshotted now."""
        if not any_traced(value):
            if not isinstance(value, NDArray) or value.dtype != dtype:
                value = dispatch.apply("cast", value, dtype=dtype)
            return self.constant(value)
        symbol: Symbol = value._symbol
        if symbol.trace is not self or not self.open:
            raise TraceError(
                "a traced value was used outside the function call that it belongs to; "
                "return it from the compiled function instead of storing it"
            )
        return self.converted(symbol.node, dtype)

    def node(
        self,
        op: str,
        dtype: DType,
        shape: Shape,
        operands: tuple[Node, ...],
        attributes: Mapping[str, Any],
    ) -> Node:
        node = Node(op, dtype, shape, operands, attributes)
        node = following(node) if self.records_calls else node
        if OPS[op].runs_if_unused:
            self.lengths.checks.append(node)
        return node

    def node_with_results(
        self,
        op: str,
        types: Sequence[tuple[DType, Shape]],
        operands: tuple[Node, ...],
        attributes: Mapping[str, Any],
    ) -> Node:
        node = Node.with_results(op, types, operands, attributes)
        return following(node) if self.records_calls else node

    def record_script_call(self, script: str, arrays: Sequence[NDArray]) -> list[NDArray]:
        """For a trace that evaluates: the outputs of a script that is one call on these arrays."""
        raise NotImplementedError

    def converted(self, node: Node, dtype: DType) -> Node:
        if node.dtype == dtype and node.op not in (NUMBER, PARAMETER):
            return node
        return self.cast(node, dtype)

    def cast(self, node: Node, dtype: DType) -> Node:
        if dtype.kind != "c":
            return self.node("cast", dtype, node.shape, (node,), {"dtype": dtype})
        with narrowing(False):
            result = self.record("cast", [self.array_for(Symbol(self, node))], {"dtype": dtype})
        return self.node_of(result, dtype)

    def copied(self, node: Node, dtype: DType) -> Node:
        """As `converted`, for an array that must share no memory with the node's."""
        return self.converted(node, dtype)

    def array_for(self, symbol: Symbol, out: NDArray | None = None) -> NDArray:
        """What the function gets for a value that has been recorded."""
        array = symbol.bind(out)
        self._arrays[id(array)] = weakref.ref(array)
        return array

    def record(
        self, op: str, values: Sequence[Any], attributes: Mapping[str, Attribute]
    ) -> NDArray:
        if self.narrow_constants:
            values = narrowed(values)
        try:
            node = node_for_op(self, op, values, attributes)
        except TypeError as refusal:
            return lowered(op, values, attributes, refusal)[0]
        if not OPS[op].is_view:
            return self.array_for(Symbol(self, node))
        source = values[0]._symbol
        read_only = source.read_only or OPS[op].is_read_only
        return self.array_for(Symbol(self, node, source.memory, read_only=read_only))

    def record_all(
        self, op: str, values: Sequence[Any], attributes: Mapping[str, Attribute]
    ) -> list[NDArray]:
        """For an op with several results."""
        if self.narrow_constants:
            values = narrowed(values)
        try:
            types, read_as = infer_op_all(OPS[op].number, for_rules(values), attributes, None)
        except TypeError as refusal:
            return lowered(op, values, attributes, refusal)
        operands = tuple(map(self.node_of, values, read_as))
        node = self.node_with_results(op, types, operands, settled_attributes(attributes))
        return [self.array_for(Symbol(self, result)) for result in node.results()]

    def _refused_write(self, target: str) -> TraceError:
        return self.refusal(located(f"a {self.adjective} function cannot write to {target}"))

    def check_concrete_write(self, target: NDArray) -> None:
        """Such a write would happen once, while tracing, and never when the program runs."""
        if not self.made(target):
            raise self._refused_write(_CAPTURED)

    def _check_traced_write(self, target: NDArray) -> Origin | None:
        """For a view, it gives where the write must go too."""
        if not target._is_traced:
            self.check_concrete_write(target)
            info = target._describe()
            read_only, others = not info.view.writable, info.shared
        else:
            symbol = target._symbol
            if self.is_body and symbol.trace is not self:
                raise self._refused_write(_CAPTURED)
            if symbol.memory.is_input:
                raise symbol.trace._refused_write("its input; copy it first")
            read_only, others = symbol.read_only, len(symbol.memory.holders) - 1
        if read_only:
            raise ValueError("the array is read-only")
        origin = origin_of(target) if others else None
        # A traced base looks for other views when it is written to.
        if others and (origin is None or (others > 1 and not target._is_traced)):
            raise self._refused_write(_ALIASED)
        return origin

    def record_write(
        self, op: str, values: Sequence[Any], attributes: Mapping[str, Attribute], out: NDArray
    ) -> NDArray:
        """A write to an intermediate becomes a pure op, and `out` then stands for its result."""
        is_followed = not self.evaluates or is_inexact(out.dtype)
        origin = self._check_traced_write(out) if is_followed else None
        if self.narrow_constants:
            values = narrowed(values)
        try:
            infer(op, values, attributes, out)
            node = node_for_op(self, op, values, attributes)
        except TypeError as refusal:
            (result,) = lowered(op, values, attributes, refusal)
            infer("cast", [result], {"dtype": result.dtype}, out)
            node = self.node_of(result, result.dtype)
        node = self.converted(node, out.dtype)
        if node.free or (out._is_traced and out._symbol.node.free):
            node = broadcast_like(self.array_for(Symbol(self, node)), out)._symbol.node
        elif node.shape != out.shape:
            wide = self.node("broadcast", out.dtype, out.shape, (node,), {"shape": out.shape})
            node = self.copied(wide, out.dtype)
        self.array_for(Symbol(self, node), out)
        if origin and (base := origin.base()) is not None:
            origin.was_written = False
            if not base._is_traced:
                self.array_for(Symbol(self, self.node_of(base, base.dtype)), base)
            base[origin.key] = out  # which is refused if the base has another view
            view = replace(base[origin.key]._symbol)
            view.trace.array_for(view, out)
            origin.was_written = True
        return out


AnyTrace = TypeVar("AnyTrace", bound=Trace)
Result = TypeVar("Result")


def tracing(trace: AnyTrace, body: Callable[[AnyTrace], Result]) -> Result:
    """Not a context manager, whose exit a Ctrl-C can skip, leaving the thread inside the trace."""
    outer = active.innermost, active.compiling, active.traces, active.takes_numpy_calls
    epoch = ffi.new("uint64_t*")
    check(lib.ndb_mark_epoch(epoch))
    try:
        open_traces.add(trace)
        active.innermost, active.takes_numpy_calls = trace, True
        active.compiling = active.compiling if trace.evaluates else trace
        active.traces += (trace,)
        lib.ndb_allow_transfers(active.compiling is not None)
        for each in active.traces:
            each.epochs.add(epoch[0])
        return body(trace)
    except ValueError as error:
        if isinstance(error.__cause__, TraceError):  # NumPy hides it when it assigns an element
            raise error.__cause__ from None
        raise
    finally:
        active.innermost, active.compiling, active.traces, active.takes_numpy_calls = outer
        open_traces.discard(trace)
        if trace.records_calls:
            script_traces.discard(trace)
            patch_len()
        lib.ndb_allow_transfers(active.compiling is not None)
        trace.close()
