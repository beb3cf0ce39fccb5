"""The leaves of a carry or a result, whose Python numbers take their dtypes from arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ndbridge._core import DType, NDArray, Shape
from ndbridge._core.conversion import asarray
from ndbridge._core.traced_numbers import is_plain
from ndbridge._trace.tree import Structure, flatten, parts_of, unflatten
from ndbridge.random import Generator

_KINDS = "b", "iu", "f", "c"


class Kind(NamedTuple):
    dtype: DType
    is_plain: bool  # a Python number, or one that is computed from those alone

    @classmethod
    def of(cls, leaf: Any) -> "Kind":
        if isinstance(leaf, NDArray):
            return cls(leaf.dtype, leaf._is_traced and leaf._symbol.is_plain_number)
        kind = next((each for each in (bool, int, float, complex) if isinstance(leaf, each)), None)
        if kind is not None and is_plain(leaf):
            return cls(np.dtype(kind), is_plain=True)
        return cls(asarray(leaf).dtype, is_plain=False)

    def yields_to(self, other: "Kind") -> bool:
        """Whether arithmetic on the two would give the other's dtype."""
        own, others = (
            next(at for at, kinds in enumerate(_KINDS) if each.dtype.kind in kinds)
            for each in (self, other)
        )
        return self.is_plain and self != other and own <= others


def widened(kinds: Sequence[Kind], leaves: Sequence[Any]) -> list[Kind]:
    pairs = zip(kinds, map(Kind.of, leaves), strict=True)
    return [new if old.yields_to(new) else old for old, new in pairs]


def as_kind(leaf: Any, kind: Kind) -> NDArray:
    """An array that yields to no kind keeps its dtype, for the engine to refuse."""
    return asarray(leaf, dtype=kind.dtype if Kind.of(leaf).yields_to(kind) else None)


class Tree:
    """None and generators keep their places in it, and the other leaves are its `values`."""

    def __init__(self, tree: Any) -> None:
        leaves: list[Any] = []
        self._structure = flatten(tree, leaves)
        self._fixed = {at: leaf for at, leaf in enumerate(leaves) if _is_fixed(leaf)}
        self._count = len(leaves)
        self.values = [leaf for leaf in leaves if not _is_fixed(leaf)]

    def holding(self, values: Sequence[Any]) -> Any:
        rest = iter(values)
        leaves = (self._fixed[at] if at in self._fixed else next(rest) for at in range(self._count))
        return unflatten(self._structure, leaves)

    def values_in(self, tree: Any) -> list[Any] | None:
        """Those of another tree, or None if it has another structure."""
        leaves: list[Any] = []
        if not _flatten_like(self._structure, tree, leaves):
            return None
        fixed = {at: leaf for at, leaf in enumerate(leaves) if _is_fixed(leaf)}
        return [leaf for leaf in leaves if not _is_fixed(leaf)] if fixed == self._fixed else None

    def __str__(self) -> str:
        return repr(self.holding([_Placeholder()] * len(self.values)))


class _Placeholder:
    def __repr__(self) -> str:
        return "array"


def _is_fixed(leaf: Any) -> bool:
    return leaf is None or isinstance(leaf, Generator)


def _flatten_like(structure: Structure, tree: Any, leaves: list[Any]) -> bool:
    """A list may stand for a tuple, and keys may come in any order."""
    parts = None if isinstance(tree, NDArray) else parts_of(tree)
    if structure is None or parts is None:
        leaves.append(tree)
        return structure is None and parts is None
    (_, keys, children), (given_keys, items) = structure, parts
    if len(items) != len(children) or set(keys or ()) != set(given_keys or ()):
        return False
    if keys and given_keys:
        items = [items[given_keys.index(key)] for key in keys]
    return all(_flatten_like(*pair, leaves) for pair in zip(children, items, strict=True))


class Carry:
    """A loop's state. A number in it has the dtype that the plain loop would come to give it."""

    def __init__(self, init: Any, caller: str) -> None:
        self._tree, self._caller = Tree(init), caller
        self.kinds = list(map(Kind.of, self._tree.values))

    def types(self) -> list[tuple[DType, Shape]]:
        shapes = (() if kind.is_plain else asarray(x).shape for x, kind in self._first())
        return [(kind.dtype, shape) for kind, shape in zip(self.kinds, shapes, strict=True)]

    def first(self) -> list[NDArray]:
        return [as_kind(*pair) for pair in self._first()]

    def _first(self) -> list[tuple[Any, Kind]]:
        return list(zip(self._tree.values, self.kinds, strict=True))

    def holding(self, arrays: Sequence[NDArray]) -> Any:
        return self._tree.holding(arrays)

    def entering(self, inputs: Sequence[NDArray]) -> Any:
        """What a body gets, from its first inputs."""
        for array, kind in zip(inputs, self.kinds, strict=False):
            array._symbol.is_plain_number = kind.is_plain
        return self.holding(inputs)

    def leaving(self, tree: Any) -> list[NDArray]:
        """A step's next carry. If that changes `kinds`, the step must be traced again."""
        if (values := self._tree.values_in(tree)) is None:
            raise TypeError(
                f"{self._caller}: the carry must keep its structure, but it starts as {self._tree} "
                f"and a step makes it {Tree(tree)}"
            )
        self.kinds = widened(self.kinds, values)
        return list(map(as_kind, values, self.kinds))
