"""The record that is checked before a trace is used again."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ndbridge._core._array import all_hold
from ndbridge._core._owner import Owner
from ndbridge._core.abi import checked, ffi, lib

MISSING: Any = object()


class Guard(NamedTuple):
    """It holds while `read(*arguments)` gives `value`, or an equal number, text or tuple."""

    read: Callable[..., Any] | None  # None for `dict.get`
    arguments: tuple[Any, ...]
    value: Any
    name: str  # as the user would write it
    undo: Callable[[], object] | None = None
    # What code must name to change it: a variable, or by its id a container. None for nothing.
    target: str | int | None = None

    def holds(self) -> bool:
        return all_hold((self,), None)


class ArrayReads(Owner):
    """The elements that the engine read for a trace."""

    _release = lib.ndb_reads_release

    def address(self) -> int:
        return int(ffi.cast("uintptr_t", checked(self._handle)))


class Guards:
    """`obstacle`, if there is one, says why the trace must never be used again: "changes `n`"."""

    def __init__(
        self, guards: Iterable[Guard], reads: ArrayReads | None = None, obstacle: str | None = None
    ) -> None:
        self.obstacle = obstacle
        self._guards = tuple(guards) if obstacle is None else (Guard(bool, (), True, ""),)
        self._reads = reads if obstacle is None else None
        self._address = self._reads.address() if self._reads else None

    def hold(self) -> bool:
        return all_hold(self._guards, self._address)

    def arguments(self) -> tuple[tuple[Guard, ...], int | None]:
        """Those of `all_hold`, which are valid while this lives."""
        return self._guards, self._address

    def without_elements(self) -> "Guards":
        """For a fact about types, which no write and no effect is taken to change."""
        return Guards(self._guards if self.obstacle is None else ())

    def first_changed(self) -> str:
        """The name of a value that has changed, given that one has."""
        changed = (f"`{guard.name}`" for guard in self._guards if not guard.holds())
        return next(changed, "a captured array")


NONE = Guards(())
