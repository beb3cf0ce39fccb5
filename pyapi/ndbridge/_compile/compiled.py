"""`compile`: a function of arrays as a cache of native programs."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from ndbridge._compile.cache import BuildCache
from ndbridge._compile.call import ALIASED, Call, Tracer, Unfaithful, claim_states
from ndbridge._compile.shortcut import shortcut_for
from ndbridge._compile.signature import Signature
from ndbridge._compile.traced import Input
from ndbridge._core import TraceError, recording
from ndbridge._core._array import take_shortcut, tick
from ndbridge._core.abi import GuardError
from ndbridge._core.conversion import asarray
from ndbridge._core.recording import as_if_traced
from ndbridge._trace.arguments import Copied
from ndbridge._trace.guards.guards import Guards
from ndbridge._trace.tree import flatten, unflatten

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MOST_PROGRAMS = 32
# Those of a program, or of the arithmetic on numbers before it.
_FAILURES = IndexError, ValueError, TypeError, ArithmeticError


def _as_ours(leaves: list[Any]) -> list[Any] | None:
    """With NDArrays for NumPy's arrays, or None if there are none of those."""
    if not any(isinstance(leaf, np.ndarray) for leaf in leaves):
        return None
    return [asarray(leaf) if isinstance(leaf, np.ndarray) else leaf for leaf in leaves]


class Compiled:
    """With `narrow` or a `device`, only a trace gives the result, so no call runs plainly."""

    _last_counted = 0  # the tick at which `_new_statics` was last set

    def __init__(
        self,
        function: Callable[..., Any],
        title: str | None,
        *,
        narrow: bool = False,
        device: str | None = None,
    ) -> None:
        self._function, self._narrow, self._device = function, narrow, device
        self._can_run_plainly = not narrow and device in (None, "cpu")
        self._calls: BuildCache[Call | str] = BuildCache(MOST_PROGRAMS, title)
        self._new_statics = 0  # calls in a row that needed a trace only for a static argument
        self._needs_originals = False  # it tells its arguments from copies of them
        self._last_inputs: list[Any] = []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if recording.innermost() is not None:
            return self._function(*args, **kwargs)
        return self._find_and_run(args, kwargs)

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """By a program of its own, even during another trace."""
        if not kwargs and (result := take_shortcut(self._calls.shortcuts, args)) is not None:
            return result
        return self._find_and_run(args, kwargs)

    def _find_and_run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = Signature(args, kwargs)
        call = self._calls.current(
            given.key, lambda call, guards: shortcut_for(call, given, guards)
        )
        if call is None:
            return self._trace_and_run(given)
        self._new_statics = 0
        return self._run(call, given)

    def _run(self, call: Call | str, given: Signature) -> Any:
        if isinstance(call, str) or not call.suits(given):
            self._needs_originals |= call == ALIASED or not isinstance(call, str)
            return self._run_plainly(given)
        states = claim_states(given, call.draws) if given.generators else ()
        try:
            return call.run(given, states)
        except _FAILURES as error:
            if not self._can_run_plainly:
                raise
            if isinstance(error, GuardError):
                self._calls.warn(f"uses a length that depends on values ({error})")
        # The function may catch that, and if it does not, its traceback shows the line.
        for generator, count, state in zip(given.generators, call.draws, states, strict=True):
            generator._give_back(state, count)
        return self._run_plainly(given)

    def _run_plainly(self, given: Signature) -> Any:
        if self._needs_originals or (leaves := _as_ours(given.leaves)) is None:
            result = as_if_traced(self._function, *given.tree[0], **given.tree[1])
        else:
            copied = Copied(given.structure, leaves)
            result = as_if_traced(self._function, *copied.tree[0], **copied.tree[1])
            copied.write_back(given.tree, given.leaves)
        found: list[Any] = []
        structure = flatten(result, found)
        return result if (ours := _as_ours(found)) is None else unflatten(structure, iter(ours))

    def _trace_and_run(self, given: Signature) -> Any:
        if self._can_run_plainly and self._calls.is_resting(given.key):
            return self._run_plainly(given)
        if given.key not in self._calls:
            self._count_new(given)
        results = []

        def build() -> tuple[Call | str, Guards]:
            tracer = Tracer(self._function, given, narrow=self._narrow, device=self._device)
            try:
                call, guards = tracer.run()
            except Unfaithful as error:
                if not self._can_run_plainly:
                    raise TraceError(str(error)) from None
                return str(error), Guards((), obstacle=f"cannot be traced ({error})")
            if tracer.states is not None:  # it has had its effects, and must not run again
                results.append(call.run(given, tracer.states))
            return call, guards

        call = self._calls.get_guarded(given.key, build)
        return results[0] if results else self._run(call, given)

    def _count_new(self, given: Signature) -> None:
        inputs = [given.structure, *(part for part in given.parts if isinstance(part, Input))]
        was_used = any(each.used > self._last_counted for each in self._calls.shortcuts)
        in_a_row = inputs == self._last_inputs and not was_used
        self._new_statics = self._new_statics + 1 if in_a_row else 0
        self._last_inputs, self._last_counted = inputs, tick()
        if self._new_statics > 2 * MOST_PROGRAMS:
            self._calls.warn("gets a new int, string or other static argument at every call")


def compile(function: Callable[Arguments, Result], /) -> Callable[Arguments, Result]:
    """The same function, traced into a native program once for each kind of call.

    Arrays, floats and random generators among the arguments are inputs of the program. Their
    shapes, dtypes and devices, and every other argument, select it. It is traced again when
    anything else that it reads has changed. Any number of threads may call the result at once.
    """
    if not callable(function):
        raise TypeError(f"compile needs a function, got {type(function).__name__}")
    name = getattr(function, "__name__", type(function).__name__)
    compiled = Compiled(function, f"the compiled function `{name}`")
    calls = compiled._calls

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        result: Result
        if kwargs or (result := take_shortcut(calls.shortcuts, args)) is None:
            result = compiled(*args, **kwargs)
        return result

    return call
