"""A function gets copies of its lists, dicts and dataclasses. Its caller sees their changes."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ndbridge._core import NDArray, settled
from ndbridge._core.conversion import asarray
from ndbridge._core.dispatch import is_operand
from ndbridge._trace.tree import Structure, containers_in, flatten, parts_of, refill, unflatten


def as_argument(array: Any) -> NDArray:
    """An NDArray must be able to stand for it."""
    if isinstance(array, np.matrix) or not is_operand(array):
        raise TypeError(
            f"a {type(array).__name__} has arithmetic of its own, which a traced function would "
            "not use; convert it with numpy.asarray"
        )
    return asarray(array)


def any_compared_by_identity(containers: Iterable[Any]) -> bool:
    """A copy of such a dataclass is not found where the original is."""
    kinds: Iterable[Any] = map(type, containers)
    return any(kind.__eq__ is object.__eq__ for kind in kinds)


class Copied:
    """A tree that is built round other leaves, such as traced ones."""

    def __init__(self, structure: Structure, leaves: Sequence[Any]) -> None:
        self.leaves = leaves
        self.tree = unflatten(structure, iter(leaves))
        self.containers = containers_in(self.tree)
        self._at_first = list(map(_contents, self.containers))

    def changes(self) -> list[tuple[Any, Any, list[Any]]]:
        """Each container that has changed, with the arguments of `refill`."""
        changed = []
        for container, (keys, items) in zip(self.containers, self._at_first, strict=True):
            new_keys, new_items = _contents(container)
            if (keys, len(items)) != (new_keys, len(new_items)) or any(
                map(operator.is_not, items, new_items)
            ):
                changed.append((container, Keys(new_keys), new_items))
        return changed

    def write_back(self, original: Any, leaves: Sequence[Any]) -> None:
        """Makes the same changes in the tree that had these leaves."""
        if changes := self.changes():
            own, theirs = [*self.leaves, *self.containers], [*leaves, *containers_in(original)]
            found: list[Any] = []
            structure = flatten(changes, found, dict(zip(map(id, own), theirs, strict=True)))
            make(unflatten(structure, map(settled, found)))


class Keys:
    """One leaf, whatever the keys are."""

    def __init__(self, keys: tuple[Any, ...] | None) -> None:
        self.keys = keys


def _contents(container: Any) -> tuple[Any, list[Any]]:
    keys, items = parts_of(container) or (None, ())
    return keys, list(items)


def make(changes: Iterable[tuple[Any, Any, list[Any]]]) -> None:
    for container, keys, items in changes:
        refill(container, keys.keys, items)
