"""Nested lists, tuples, dicts and dataclasses, taken apart into leaves and put together again."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ndbridge._core import NDArray

Keys: TypeAlias = tuple[Any, ...] | None
# None for a leaf, or else (type, keys, children). It is hashable if the dicts' keys are.
Structure: TypeAlias = "tuple[Any, Keys, tuple[Structure, ...]] | None"


class _Defaulting(NamedTuple):
    """The type of a `defaultdict`, with its factory."""

    kind: type
    factory: Callable[[], Any] | None


def parts_of(tree: Any) -> tuple[Keys, Sequence[Any]] | None:
    """None for a leaf, such as a list or a dict that has attributes of its own."""
    kind = type(tree)
    if kind is tuple or kind is list:
        return None, tree
    if kind is dict:
        return tuple(tree), tuple(tree.values())
    if kind is float or kind is int:
        return None
    if dataclasses.is_dataclass(kind):
        if not issubclass(kind, dict):
            fields = {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
            tree = fields | getattr(tree, "__dict__", {})  # `__post_init__` may have set others
        return tuple(tree), tuple(tree.values())
    if issubclass(kind, list | tuple) and not getattr(tree, "__dict__", None):
        return None, tree
    if issubclass(kind, dict) and all(name in tree for name in getattr(tree, "__dict__", ())):
        return tuple(tree), tuple(tree.values())
    return None


def flatten(tree: Any, leaves: list[Any], whole: Mapping[int, Any] = {}) -> Structure:
    """Appends the leaves to `leaves`. For an object whose id is in `whole`, that is the leaf."""
    if whole and id(tree) in whole:
        leaves.append(whole[id(tree)])
        return None
    kind: Any = type(tree)
    if kind is NDArray or (parts := parts_of(tree)) is None:
        leaves.append(tree)
        return None
    keys, items = parts
    if keys is not None and issubclass(kind, defaultdict):
        kind = _Defaulting(kind, tree.default_factory)
    return kind, keys, tuple([flatten(item, leaves, whole) for item in items]) if items else ()


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, children = structure
    items = [unflatten(child, leaves) if child else next(leaves) for child in children]
    if keys is None:
        return kind(*items) if hasattr(kind, "_fields") else kind(items)
    if type(kind) is _Defaulting:
        container = kind.kind()
        container.default_factory = kind.factory
    else:
        container = kind() if issubclass(kind, dict) else object.__new__(kind)
    _add(container, keys, items)
    return container


def _add(container: Any, keys: tuple[Any, ...], items: Sequence[Any]) -> None:
    for key, item in zip(keys, items, strict=True):
        if isinstance(container, dict):
            container[key] = item
        else:
            object.__setattr__(container, key, item)


def refill(container: Any, keys: Keys, items: Sequence[Any]) -> None:
    """Makes a list, a dict or a dataclass hold just these."""
    if keys is None:
        container[:] = items
        return
    if isinstance(container, dict):
        container.clear()
    else:
        for name in getattr(container, "__dict__", {}).keys() - keys:
            object.__delattr__(container, name)
    _add(container, keys, items)


def containers_in(tree: Any) -> list[Any]:
    """Those that can change, each before what it holds."""
    if type(tree) is NDArray or (parts := parts_of(tree)) is None:
        return []
    inner = [container for item in parts[1] for container in containers_in(item)]
    return inner if isinstance(tree, tuple) else [tree, *inner]
