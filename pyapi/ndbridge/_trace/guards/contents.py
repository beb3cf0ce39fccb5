"""Guards on what an object holds besides its attributes: items, elements, or a state in C."""

import array
import contextvars
import functools
import gc
import io
import pickle
import types
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ndbridge._core._owner import Owner
from ndbridge._trace.guards.guards import MISSING, Guard
from ndbridge._trace.guards.kinds import PLAIN_TYPES, is_immutable, is_read_from_c, native_base

# Those that never change which objects they lead to.
_WRAPPERS: tuple[type, ...] = (
    types.MappingProxyType,
    types.MethodWrapperType,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
    classmethod,
    frozenset,
    property,
    slice,
    staticmethod,
    tuple,
)
_CACHE = type(functools.cache(len))


class Contents(NamedTuple):
    guards: list[Guard]
    parts: Iterable[tuple[str, Any]] = ()  # the objects to follow, with their names


def _present(read: Callable[..., Any], value: Any, name: str, undo: Any = None) -> Guard:
    now = read(value)
    return Guard(read, (value,), now, name, undo and functools.partial(undo, now), id(value))


def _refill(container: Any, native: Any, items: Iterable[Any]) -> None:
    native.clear(container)
    (native.update if hasattr(native, "update") else native.extend)(container, items)


def _items(container: Any) -> tuple[Any, ...]:
    """As stored, whatever a subclass would say."""
    return tuple(native_base(type(container)).__iter__(container))  # type: ignore[attr-defined]


def _of_collection(value: Any, native: type, name: str) -> Contents:
    read = tuple if type(value) is native else _items
    guard = _present(read, value, name, functools.partial(_refill, value, native))
    parts = enumerate(guard.value)
    return Contents([guard], [(f"{name}[{at}]", x) for at, x in parts if not _is_plain(x)])


def _of_dict(value: Any, native: Any, name: str) -> Contents:
    items = list(native.items(value))
    undo = functools.partial(_refill, value, native, items)
    guards = [
        _present(tuple, view(value), name)._replace(undo=undo, target=id(value))
        for view in (native.keys, native.values)
    ]
    parts = [(f"{name}[{key!r}]", item) for key, item in items if not _is_plain(item)]
    parts += [(f"a key of {name}", key) for key, _ in items if not _is_plain(key)]
    if factory := getattr(native, "default_factory", None):
        parts.append((name, factory.__get__(value)))
    return Contents(guards, parts)


def _is_plain(value: Any) -> bool:
    return type(value) in PLAIN_TYPES


class _State(pickle.Pickler):
    """Writes what C code holds. Objects of Python classes stand for themselves, in `parts`."""

    def __init__(self, value: Any, held: frozenset[int] = frozenset()) -> None:
        file = io.BytesIO()
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.fast = True  # no memo, which depends on reference counts
        self._root, self._held = value, held
        self.parts: list[Any] = []
        self.dump(value)
        self.bytes = file.getvalue()

    def persistent_id(self, value: Any) -> int | None:
        kind = type(value)
        if kind in PLAIN_TYPES or value is self._root:
            return None
        is_plain_object = callable(value) or native_base(kind) is object
        if is_plain_object or issubclass(kind, Owner) or id(value) in self._held:
            self.parts.append(value)
            return id(getattr(value, "__func__", value))
        return None


def _state_of(value: Any, held: frozenset[int]) -> bytes | None:
    try:
        return _State(value, held).bytes
    except Exception:  # pickling runs any library's code
        return None


def _of_native(value: Any, name: str) -> Contents | None:
    # The arrays and pandas blocks that it holds get guards of their own, which copy no elements.
    near = gc.get_referents(value)
    near += gc.get_referents(*(each for each in near if type(each) is tuple))
    held = frozenset(id(x) for x in near if type(x) is np.ndarray or is_read_from_c(type(x)))
    if (state := _state_of(value, held)) is None:
        return None
    undo = None
    if hasattr(value, "__setstate__") and len(reduced := value.__reduce_ex__(2)) > 2:
        undo = functools.partial(value.__setstate__, reduced[2])
    parts = _State(value, held).parts
    return Contents([Guard(_state_of, (value, held), state, name, undo)], _named(name, parts))


def _named(name: str, values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((name, value) for value in values)


def _misses(cache: Any) -> int:
    return int(cache.cache_info().misses)


def _of_cache(cache: Any, name: str) -> Contents:
    """It runs no code for a result that it has, and that result may be mutable."""
    held = [each for each in gc.get_referents(cache) if each is not vars(cache)]
    tables = [each for each in held if type(each) is dict]
    if cache.cache_info().maxsize is None:
        results = [result for table in tables for result in table.values()]
        held = [each for each in held if type(each) is not dict] + results
    else:  # the results are among the referents, and the table holds only links to them
        held = [x for x in held if not (type(x) is dict and all(map(_is_link, x.values())) and x)]
    # The count alone comes back to what it was when the cache is cleared and filled again.
    entries = [_present(tuple, view(x), name) for x in tables for view in (dict.keys, dict.values)]
    return Contents([_present(_misses, cache, name), *entries], _named(name, held))


def contents_of(value: Any, name: str) -> Contents | None:
    """None for an object that hides its state."""
    native: Any = native_base(type(value))
    if native in (object, types.SimpleNamespace) or is_immutable(native):
        return Contents([])
    if native.__module__ == "_thread" and native.__name__ == "_local":
        return Contents([])
    if native.__module__ == "itertools":  # pickling these warns, from Python 3.12 on
        return None
    if issubclass(native, dict):
        return _of_dict(value, native, name)
    if native in (list, set, deque):
        return _of_collection(value, native, name)
    owner_name = name.rpartition(".")[0] or "self"
    if native is types.MethodType:
        return Contents([], [(owner_name, value.__self__), (name, value.__func__)])
    if issubclass(native, types.BuiltinFunctionType):
        owner = value.__self__
        return Contents([], [] if isinstance(owner, types.ModuleType) else [(owner_name, owner)])
    if native is functools.partial:
        return Contents([], _named(name, [value.func, value.args, value.keywords]))
    if issubclass(native, _WRAPPERS):
        return Contents([], _named(name, gc.get_referents(value)))
    if native is _CACHE:
        return _of_cache(value, name)
    if native is contextvars.ContextVar:
        guard = Guard(value.get, (MISSING,), value.get(MISSING), name)
        return Contents([guard], [(name, guard.value)])
    if native is weakref.ref:
        return Contents([Guard(value, (), value(), name)], [(name, value())])
    if native in (bytearray, array.array, memoryview, np.void):
        return Contents([_present(bytes, value, name)])
    if native is np.ndarray:
        guards = [_present(_layout, value, name)]
        if value.dtype.hasobject:
            return Contents(
                [*guards, _present(np.ndarray.tobytes, value, name)], _named(name, value.flat)
            )
        return Contents(guards)
    return _of_native(value, name)


def _is_link(item: Any) -> bool:
    return type(item).__name__ == "_lru_list_elem"


def _layout(value: Any) -> tuple[Any, ...]:
    return value.shape, value.dtype
