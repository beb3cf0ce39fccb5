"""What about a call's arguments selects its program."""

import functools
import math
from typing import Any

import numpy as np

from ndbridge._compile.traced import Input
from ndbridge._core import NDArray, TracedNumber, settled
from ndbridge._core.primitives import Float32, Float64
from ndbridge._trace.arguments import as_argument
from ndbridge._trace.guards.kinds import Origin, class_origin, native_base
from ndbridge._trace.tree import Structure, flatten
from ndbridge.random import Generator

FLOATS = frozenset([float, Float32, Float64, np.float16, np.float32, np.float64])
BY_VALUE = frozenset([type(None), bool, int, str, bytes])
_LEAVES = FLOATS | BY_VALUE | {NDArray, np.ndarray}


@functools.cache
def _positional(count: int) -> Structure:
    return flatten(((None,) * count, {}), [])


class Signature:
    """A call, taken apart. Arrays, floats and generators are inputs, and the rest is static."""

    __slots__ = ("arrays", "generators", "key", "leaves", "parts", "structure", "tree")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.tree = args, kwargs
        self.leaves: list[Any] = []
        self.arrays: list[NDArray] = []
        self.generators: list[Generator] = []
        if kwargs or not _LEAVES.issuperset(map(type, args)):
            self.structure: Structure = flatten(self.tree, self.leaves)
        else:
            self.structure, self.leaves = _positional(len(args)), list(args)
        self.parts = tuple(map(self._part, self.leaves))
        self.key = self.structure, self.parts

    @property
    def is_flat(self) -> bool:
        """Whether each argument is one leaf, given by position."""
        return self.structure == _positional(len(self.leaves))

    def _part(self, leaf: Any) -> Any:
        kind = type(leaf)
        if kind is NDArray or issubclass(kind, np.ndarray):
            array = leaf if kind is NDArray else as_argument(leaf)
            array._concrete("used outside the function call that it belongs to")
            self.arrays.append(array)
            return Input(array.dtype, array.shape, array.device, array._is_scalar())
        if kind in FLOATS:  # NaN is static, since code asks for it by `is` and through pandas
            return kind if leaf == leaf else (kind, (leaf is np.nan, leaf is math.nan))
        if kind is TracedNumber and type(number := settled(leaf)) is not TracedNumber:
            self.leaves[:] = [number if each is leaf else each for each in self.leaves]
            return self._part(number)
        if issubclass(kind, Generator):
            if leaf not in self.generators:  # one that is passed twice is still one stream
                self.generators.append(leaf)
            return Generator, self.generators.index(leaf)
        return kind, _static(leaf)


def _static(value: Any, depth: int = 0) -> Any:
    """Equal for objects that no function could tell apart, but by `is`."""
    kind: Any = type(value)
    if kind in BY_VALUE:
        return value
    if kind in (float, complex):
        return repr(value)
    if kind in (tuple, slice):
        items = value if kind is tuple else (value.start, value.stop, value.step)
        return tuple([(type(item), _static(item, depth)) for item in items])
    if kind.__eq__ is object.__eq__ or kind.__hash__ is None or kind is np.void or depth > 4:
        return id(value)  # its guards keep it alive, and see what it holds
    if native_base(kind) is not object or class_origin(kind) is not Origin.USER:
        # One instant in two time zones is equal, and so are the decimals 1.0 and 1.00.
        return value if callable(value) or isinstance(value, np.dtype) else (value, repr(value))
    state: Any = object.__getstate__(value)
    tables = state if isinstance(state, tuple) else (state,)
    return _static(tuple([item for table in tables for item in (table or {}).items()]), depth + 1)
