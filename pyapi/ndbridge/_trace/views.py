"""Where a view was taken during a trace, so that a write to it can go through to its base.

Python does `y[key] += b` as `view = y[key]; view += b; y[key] = view`.
"""

import weakref
from dataclasses import dataclass
from typing import Any

from ndbridge._core import NDArray
from ndbridge._core._array import slow_paths
from ndbridge._core.recording import active


@dataclass
class Origin:
    view: weakref.ref[NDArray]
    base: weakref.ref[NDArray]
    key: Any
    was_written: bool = False


def _parts(key: Any) -> list[Any]:
    items = key if type(key) is tuple else (key,)
    nested = ([slice, x.start, x.stop, x.step] if type(x) is slice else [x] for x in items)
    return [part for each in nested for part in each]


def note_view(view: NDArray, base: NDArray, key: Any) -> None:
    # An array in a key gives a copy, and must not be kept alive.
    if active.traces and not any(isinstance(part, NDArray | list) for part in _parts(key)):
        active.traces[0].origins[id(view)] = Origin(weakref.ref(view), weakref.ref(base), key)


def origin_of(view: NDArray) -> Origin | None:
    """If the base is still there."""
    origin = active.traces[0].origins.get(id(view)) if active.traces else None
    return origin if origin and origin.view() is view and origin.base() is not None else None


def is_written_back(base: NDArray, key: Any, value: NDArray) -> bool:
    """Whether `base[key] = value` has been done already."""
    origin = origin_of(value)
    if origin is None or not origin.was_written or origin.base() is not base:
        return False
    return list(map(id, _parts(key))) == list(map(id, _parts(origin.key)))


slow_paths.update(note_view=note_view, is_written_back=is_written_back)
