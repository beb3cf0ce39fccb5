"""Runs a trace under a profile hook, to learn which code runs and what it calls."""

import _random
import functools
import gc
import importlib.util
import inspect
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, FrameType, ModuleType
from typing import Any, ParamSpec, TypeVar

from ndbridge._core import Length, NDArray, TracedNumber, TraceError, settled
from ndbridge._core._array import open_traces
from ndbridge._core._check import on_event
from ndbridge._core.abi import check, ffi, lib
from ndbridge._trace.guards import kinds
from ndbridge._trace.guards.bytecode import BY_COMPUTED_NAME, Usage, is_output, usage_of
from ndbridge._trace.guards.guards import ArrayReads, Guard, Guards
from ndbridge._trace.guards.kinds import Origin
from ndbridge._trace.guards.state import State

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SEEDING = frozenset(["seed", "state", "get_state", "set_state", "getstate", "setstate"])


class _Active(threading.local):
    recorder: "Recorder | None" = None


_active = _Active()
# The ids of the globals of the engine's modules, whose calls are most of a trace's.
_engine: set[int] = set()


def _set_profiler(profiler: Any) -> None:
    if profiler is None or callable(profiler):
        sys.setprofile(profiler)
    else:  # cProfile's, before Python 3.12
        profiler.enable()


class Recorder:
    """Makes the guards of one trace. With `can_undo`, it keeps copies of NumPy's arrays.

    One that `rehearses` serves several traces, and undoes each at `end_rehearsal`.
    """

    def __init__(
        self, roots: Mapping[str, Any], *, can_undo: bool = False, rehearses: bool = False
    ) -> None:
        self._roots, self._rehearses = roots, rehearses
        self._reads = ArrayReads._from_call(lib.ndb_reads_new)
        self._state = State(self._reads, can_undo=can_undo)
        self._followed: dict[tuple[int, int], Usage] = {}
        self._codes: dict[int, CodeType] = {}  # those that ran, and those that they define
        self._receivers: set[int] = set()  # whose methods were called
        self._muted_by: tuple[FrameType, Any] | None = None
        self._obstacle: str | None = None
        self.compares_identity = self._tests_membership = False

    def run(self, body: Callable[[], Result]) -> Result:
        outer, profiler = _active.recorder, sys.getprofile()
        collects = gc.isenabled()
        interrupts: list[BaseException] = []
        hook = functools.partial(on_event, _engine, self._on_event, interrupts)
        try:
            gc.disable()  # or its callbacks and finalizers would be taken for the function's calls
            sys.setprofile(None)
            for name, root in self._roots.items():
                self._state.reach(name, root)
            open_traces.add(self)
            _active.recorder = self
            lib.ndb_reads_record(self._reads._handle)
            # There is no first event inside another hook, as at a debugger's prompt.
            sys.setprofile(lambda *_: sys.setprofile(hook))
            return body()
        finally:
            try:
                if sys.getprofile() is not hook:
                    self.refuse("runs under a debugger or a profiler")
                sys.setprofile(None)
            finally:  # a Ctrl-C may come in the hook itself
                _active.recorder = outer
                try:
                    open_traces.discard(self)
                finally:
                    lib.ndb_reads_record(outer._reads._handle if outer else ffi.NULL)
                if collects:
                    gc.enable()
                _set_profiler(profiler)
            if interrupts:
                raise interrupts.pop()

    def was_there(self, value: object) -> bool:
        """Whether the function could reach this object before it ran."""
        return id(value) in self._state.seen

    def prefers_input(self, value: Any) -> bool:
        """Whether it is an array that a guard would have to read at every call."""
        is_ours = isinstance(value, NDArray) and value.device == "cpu" and self._muted_by is None
        return is_ours and bool(lib.ndb_reads_prefer_input(self._reads._handle, value._handle))

    def refuse(self, obstacle: str) -> None:
        self._obstacle = self._obstacle or obstacle

    def reached(self) -> frozenset[int]:
        return self._state.reached()

    def members(self, containers: Iterable[Any]) -> frozenset[int]:
        """The ids of what a look-up could find, in these containers or in those that it reached."""
        searched = (set, frozenset, dict, *[list, tuple, deque] * self._tests_membership)
        found = [each for each in self._state.seen.values() if issubclass(type(each), searched)]
        found += [each for each in containers if isinstance(each, dict)]
        return frozenset(id(member) for each in found for member in each)

    def guards(self) -> Guards:
        """Call it once the trace is over, and before anything else can change."""
        state = self._state
        if drawn := [guard for guard in state.generators if not guard.holds()]:
            self.refuse(f"draws random numbers from `{drawn[0].name}`")
        if added := next(state.added_attributes(), None):
            self.refuse(f"changes `{added.name}`")
        seeded = [] if _SEEDING.isdisjoint(state.attributes) else state.generators
        guards = Guards([*state.guards, *seeded], self._reads)
        if not guards.hold():
            self.refuse(f"changes {guards.first_changed()}")
        for name, value in state.hidden.items():
            self.refuse(f"reads `{name}`, a {type(value).__name__} whose state cannot be seen")
        return guards if self._obstacle is None else Guards((), obstacle=self._obstacle)

    def undo(self) -> None:
        """Puts back what the function changed.

        Another thread may have made a change too, so only what the code could write is put back.
        """
        state = self._state
        writes_items = any(usage.writes_items for usage in self._followed.values())

        def could_write(target: str | int | None) -> bool:
            if isinstance(target, int):
                return writes_items or target in self._receivers
            return target is None or not state.stored.isdisjoint([target, None])

        failed = [guard for guard in [*state.guards, *state.generators] if not guard.holds()]
        for guard in [*failed, *state.added_attributes()]:
            if guard.undo and could_write(guard.target):
                guard.undo()
        for array, copy in state.copies:
            if could_write(id(array)) and array.tobytes() != copy.tobytes():
                array[...] = copy

    # ---- The hook ----

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._muted_by is not None:
            muter, function = self._muted_by
            if frame is muter and (event == "return" if function is None else event != "c_call"):
                self._muted_by = None
                if type(argument) is ModuleType and self._usage(frame.f_back):  # an import's
                    self._state.reach(argument.__name__, argument)
        else:
            try:
                self._on_outside_event(frame, event, argument)
            except TraceError:
                raise
            except Exception as error:  # looking at an object may run any library's code
                self.refuse(f"reads something that cannot be inspected ({error!r})")

    def _on_outside_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            self._on_call(frame)
        elif (usage := self._usage(frame)) is None:
            return
        elif event == "c_call":
            self._on_c_call(frame, usage, argument)
        elif event == "return":
            if usage.typed and kinds.origin_of(frame.f_globals) is Origin.USER:
                refuse_type_tests(usage, frame.f_locals)
            if (caller := self._usage(frame.f_back)) and caller.computes_names:
                self._state.open([argument])

    def _usage(self, frame: FrameType | None) -> Usage | None:
        """None unless the frame's code is followed."""
        return frame and self._followed.get((id(frame.f_code), id(frame.f_globals)))

    def _on_call(self, frame: FrameType) -> None:
        usage = self._usage(frame) or self._follow(frame)
        if usage is None:
            return
        if usage.computes_names:
            self._open(frame, usage)
        if frame.f_code.co_name == "seed" and _is_unseeded(frame):
            self.refuse("seeds a random generator from the system")

    def _follow(self, frame: FrameType) -> Usage | None:
        code, variables = frame.f_code, frame.f_globals
        origin, is_asked = kinds.origin_of(variables), self._usage(frame.f_back) is not None
        if origin is Origin.ENGINE:
            _engine.add(id(variables))
            return None
        # The engine inspects NumPy's functions, which tells nothing of what the user's code reads.
        if origin in (Origin.OUTPUT, Origin.IMPORTER) or (
            variables is vars(inspect) and not is_asked
        ):
            self._muted_by = frame, None
            if is_asked and code.co_name == "_find_and_load":
                self.refuse("imports a module")
            return None
        # The engine's own use of a library matters only if that is on one of the user's objects.
        if origin is Origin.LIBRARY and not is_asked and not self._starts_from_user(frame):
            return None

        usage = self._followed[id(code), id(variables)] = usage_of(code)
        if origin is Origin.USER and not kinds.is_trusted(variables):
            if usage.clock:
                self.refuse(f"reads the clock through `{usage.clock}`")
            self.compares_identity |= usage.compares_identity
            self._tests_membership |= usage.tests_membership
        self._state.before_running(code, usage, variables)
        for module in _imported(usage, variables):
            self._state.reach(module.__name__, module)
        is_known = id(code) in self._codes or id(code) in self._state.functions
        if origin is Origin.USER and set(code.co_freevars) - {"__class__"} and not is_known:
            self.refuse(f"calls `{code.co_qualname}` by a way that cannot be followed")
        self._codes |= {id(x): x for x in (code, *code.co_consts) if isinstance(x, CodeType)}
        return usage

    def _starts_from_user(self, frame: FrameType) -> bool:
        code = frame.f_code
        if id(code) in self._state.functions and code.co_name[:2] != "__":
            return True
        return bool(code.co_argcount) and self.was_there(frame.f_locals.get(code.co_varnames[0]))

    def _on_c_call(self, frame: FrameType, usage: Usage, function: Any) -> None:
        self._receivers.add(id(function.__self__))
        if kinds.is_printing(function):
            self._muted_by = frame, function
        elif function is globals:
            self._state.open_variables(frame.f_globals)
        elif usage.computes_names and function.__name__ in BY_COMPUTED_NAME:
            self._open(frame, usage)
        elif name := kinds.outside_name(function):
            self.refuse(f"calls `{name}`")

    def _open(self, frame: FrameType, usage: Usage) -> None:
        named = map(frame.f_globals.get, usage.globals)
        self._state.open([*frame.f_locals.values(), *named])


def _is_unseeded(frame: FrameType) -> bool:
    """Whether it is `random.Random.seed(None)`, which asks the system without a call to show it."""
    given = frame.f_locals
    return isinstance(given.get("self"), _random.Random) and given.get("a", 0) is None


def _imported(usage: Usage, variables: Mapping[str, Any]) -> Iterable[Any]:
    """The loaded modules that the code's `import` statements give."""
    for name, dots in usage.imports:
        package = variables.get("__package__")
        full = importlib.util.resolve_name("." * dots + name, package) if dots and package else name
        yield from filter(None, map(sys.modules.get, {full, full.partition(".")[0]}))


def refuse_type_tests(usage: Usage, variables: Mapping[str, Any]) -> None:
    """`type` and compiled code see through the stand-in for a number, so such a trace is wrong."""
    for name, test in (usage.typed | usage.tested_for_nan).items():
        number = settled(variables.get(name))
        if type(number) is Length and name in usage.typed:
            number._trace.refusal(
                f"`{test}({name})` cannot see the int that a free length stands for; use isinstance"
            )
        elif type(number) is TracedNumber and (name in usage.typed or number._is_nan()):
            number._trace.refusal(
                f"`{test}({name})` cannot see the float that a traced value stands for; "
                "use isinstance, or ndbridge.isnan"
            )


def current() -> Recorder | None:
    return _active.recorder


def is_for_output() -> bool:
    """Whether a statement that only prints, logs or raises is running in a recorded function."""
    if (recorder := _active.recorder) is None:
        return False
    frame: FrameType | None = sys._getframe()
    while recorder._muted_by is None and frame and frame.f_code is not Recorder.run.__code__:
        if recorder._usage(frame) and is_output(frame.f_code, frame.f_lasti):
            return True
        frame = frame.f_back
    return recorder._muted_by is not None


def unwatched(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """What the function reads is not guarded."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        recorder = _active.recorder
        if recorder is None or recorder._muted_by is not None:
            return function(*args, **kwargs)
        try:
            recorder._muted_by = sys._getframe(), None
            lib.ndb_reads_record(ffi.NULL)
            return function(*args, **kwargs)
        finally:
            recorder._muted_by = None
            lib.ndb_reads_record(recorder._reads._handle)

    return call


@unwatched
def end_rehearsal() -> None:
    if (recorder := _active.recorder) and recorder._rehearses:
        recorder.guards()  # which notes what has changed
        recorder.undo()


def watch_arrays(arrays: Iterable[NDArray]) -> None:
    if recorder := _active.recorder:
        for array in arrays:
            check(lib.ndb_reads_add(recorder._reads._handle, array._handle))


@unwatched
def reach(name: str, value: object) -> None:
    """Tells the recorder of an object that the engine's code is about to use for the function."""
    if recorder := _active.recorder:
        recorder._state.reach(name, value)


def watch(name: str, read: Callable[..., Result], *arguments: Any) -> Result:
    """Gives `read(*arguments)`, and has the trace being recorded depend on it."""
    value = read(*arguments)
    if recorder := _active.recorder:
        recorder._state.guards.append(Guard(read, arguments, value, name))
    return value


def depend_on(guards: Guards) -> None:
    """The trace being recorded, if there is one, uses the result of the one that has these."""
    if recorder := _active.recorder:
        if guards.obstacle:
            recorder.refuse(guards.obstacle)
        else:
            recorder._state.guards.append(Guard(guards.hold, (), True, "a model that it calls"))
