"""A bounded cache of things that are slow to build, each kept only while its guards hold."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ndbridge._core._array import Shortcut, tick
from ndbridge._trace.guards.guards import NONE, Guards
from ndbridge._trace.guards.recorder import depend_on

Value = TypeVar("Value")

# So many traces in a row may go unused before that is called slow: the first may fill a cache,
# and a few may follow edits.
_UNREPEATABLE_TRACES, _OUTDATED_TRACES = 2, 5
# A trace costs about as much as some hundred plain calls.
_LONGEST_REST = 1024


class TraceWarning(RuntimeWarning):
    """A compiled function gives the right results, but slowly, since no trace of it stays valid."""


def warn_of_slowness(title: str, reason: str) -> None:
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("ndbridge."):
        level, frame = level + 1, frame.f_back
    warnings.warn(
        f"{title} is slow, because it {reason}, and so no trace of it can be used twice. Pass what "
        "changes as an array, a float or an ndbridge.random.Generator, and return what is new",
        TraceWarning,
        stacklevel=level,
    )


@dataclass(slots=True)
class _Entry(Generic[Value]):
    value: Value | None
    guards: Guards
    waste: int = 0  # how many traces in a row, up to this one, have not been used again
    rest: int = 0
    changed: str = ""
    used: int = field(default_factory=tick)
    shortcut: Shortcut | None = None
    was_offered_shortcut: bool = False

    def last_used(self) -> int:
        return max(self.used, shortcut.used) if (shortcut := self.shortcut) else self.used

    def retire(self) -> None:
        """Lets go of the program and of the old values."""
        if self.guards.obstacle is None:
            self.changed = self.guards.first_changed()
            self.guards = Guards((), obstacle="")
        self.value = self.shortcut = None


class BuildCache(Generic[Value]):
    """Keeps the most recently used. Threads that miss together wait for one build.

    With a `title`, it warns once if what it builds is never used twice.
    """

    def __init__(self, capacity: int, title: str | None = None) -> None:
        self._capacity, self._title = capacity, title
        self._entries: dict[Hashable, _Entry[Value]] = {}
        self.shortcuts: tuple[Shortcut, ...] = ()
        self._locks: dict[int, threading.RLock] = {}
        self._has_warned = False

    def __reduce__(self) -> tuple[type, tuple[int, str | None]]:
        """A copy starts empty, since what was built belongs to this process."""
        return type(self), (self._capacity, self._title)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def current(
        self, key: Hashable, shortcut_for: Callable[[Value, Guards], Shortcut | None] | None = None
    ) -> Value | None:
        """`shortcut_for` is asked once for each value, and what it gives joins `shortcuts`."""
        entry = self._entries.get(key)
        if entry is None or not (guards := entry.guards).hold():
            return None
        entry.waste, entry.used, value = 0, tick(), entry.value
        if shortcut_for and value is not None and not entry.was_offered_shortcut:
            entry.was_offered_shortcut, entry.shortcut = True, shortcut_for(value, guards)
            self._list_shortcuts()
        depend_on(guards)
        return value

    def _list_shortcuts(self) -> None:
        shortcuts = [entry.shortcut for entry in list(self._entries.values())]
        self.shortcuts = tuple(filter(None, shortcuts))

    def is_resting(self, key: Hashable) -> bool:
        """Whether this call should do without a trace. The rests grow while traces go unused."""
        entry = self._entries.get(key)
        if entry is None or entry.rest <= 0:
            return False
        entry.rest -= 1
        return True

    def get(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """For what depends on its key alone."""
        return self.get_guarded(key, lambda: (build(), NONE))

    def get_guarded(self, key: Hashable, build: Callable[[], tuple[Value, Guards]]) -> Value:
        if (value := self.current(key)) is not None:
            return value
        # A lock for each process: a forked child may inherit one that is held.
        with self._locks.setdefault(os.getpid(), threading.RLock()):
            if (value := self.current(key)) is not None:
                return value
            if old := self._entries.get(key):
                for entry in list(self._entries.values()):
                    if not entry.guards.hold():
                        entry.retire()
                self._list_shortcuts()
            value, guards = build()
            kept = value if guards.obstacle is None else None
            self._add(key, _Entry(kept, guards, 1 + (old.waste if old else 0)), old)
            depend_on(guards)
            return value

    def _add(self, key: Hashable, new: _Entry[Value], old: _Entry[Value] | None) -> None:
        self._entries[key] = new
        while len(self._entries) > self._capacity:
            oldest, _ = min(self._entries.items(), key=lambda item: item[1].last_used())
            del self._entries[oldest]
        self._list_shortcuts()
        excess = new.waste - (_UNREPEATABLE_TRACES if new.guards.obstacle else _OUTDATED_TRACES)
        if old and excess >= 0:
            new.rest = min(4 << 2 * min(excess, 8), _LONGEST_REST)
            changed = old.changed or "a value"
            self.warn(new.guards.obstacle or f"reads {changed}, which changes between calls")

    def warn(self, reason: str) -> None:
        if self._title and not self._has_warned:
            self._has_warned = True
            warn_of_slowness(self._title, reason)
