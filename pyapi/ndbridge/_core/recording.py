"""All that dispatch knows of tracing: which traces are open, and whose an operand is.

An op on a traced operand goes to its trace's `record` or `record_write`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ndbridge._core.array import NDArray
from ndbridge._core.lengths import STAND_INS
from ndbridge._core.table.internal import stop_gradient
from ndbridge._core.traced_numbers import TracedNumber, settled

if TYPE_CHECKING:
    from ndbridge._trace.tracer import Trace


class TraceError(TypeError):
    """A traced function did something that a program cannot repeat, or a gradient follow."""


class NeedsValuesError(TraceError):
    """It read a value that a program has only when it runs. The engine's functions may do that."""


class _Active(threading.local):
    innermost: Trace | None = None
    compiling: Trace | None = None  # the innermost that is to become a program
    traces: tuple[Trace, ...] = ()
    takes_numpy_calls = False  # NumPy's functions become ndbridge's


active = _Active()


def innermost() -> Trace | None:
    return active.innermost


def compiling() -> Trace | None:
    return active.compiling


def as_if_traced(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Runs it with no trace, but with the bits that one would give."""
    outer = active.takes_numpy_calls
    try:
        active.takes_numpy_calls = True
        return function(*args, **kwargs)
    finally:
        active.takes_numpy_calls = outer


def is_active() -> bool:
    """Whether this thread is tracing for a program, so that Python code will not run again."""
    return active.compiling is not None


def needs_scripts() -> bool:
    """Whether this thread's program has free lengths, or is the body of a loop or a transform."""
    return (program := active.compiling) is not None and program.records_calls


def any_traced(*values: object) -> bool:
    return any(
        value._is_traced if isinstance(value, NDArray) else type(settled(value)) in STAND_INS
        for value in values
    )


def trace_of(values: Sequence[Any]) -> Trace:
    """A body takes even the ops on what it captures, since it may never run."""
    if (inner := active.innermost) is not None and inner.is_body:
        return inner
    traces: list[Trace] = [value._symbol.trace for value in values if any_traced(value)]
    return max(traces, key=lambda trace: trace.level)


def before_write(target: NDArray) -> None:
    if (program := active.compiling) and not target._is_traced:
        program.check_concrete_write(target)


def stopped(leaf: Any) -> Any:
    """The same value, which every gradient treats as a constant."""
    while type(leaf) is TracedNumber and leaf._trace.evaluates:
        leaf = leaf._value
    if isinstance(leaf, NDArray) and leaf._is_traced and (inner := innermost()) and inner.is_body:
        return stop_gradient(leaf)
    value = leaf._undifferentiated() if isinstance(leaf, NDArray) else leaf
    return leaf if value is leaf else value.copy()


def with_rule(result: NDArray, rule: str) -> NDArray:
    """Has every gradient use another rule for the op that has just given this result."""
    array: Any = result
    while array._is_traced and array._symbol.trace.evaluates:
        array._symbol.node = replace(array._symbol.node, op=rule)
        array = array._symbol.node.value
    return result
