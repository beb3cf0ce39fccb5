"""What a traced array stands for, and which others would share its memory."""

from __future__ import annotations

import math
import weakref
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ndbridge._core import (
    NDArray,
    Shape,
)
from ndbridge._core._array import bind
from ndbridge._core.abi import lib
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import CODES
from ndbridge._trace.graph import Node

if TYPE_CHECKING:
    from ndbridge._trace.tracer import Trace


@dataclass(eq=False)
class Memory:
    """What an array and its views would share."""

    is_input: bool = False
    holders: set[weakref.ref[Symbol]] = field(default_factory=set)


@dataclass(eq=False)
class Symbol:
    """A traced array's present value. It lives exactly as long as that array."""

    trace: Trace
    node: Node
    memory: Memory = field(default_factory=Memory)
    is_plain_number: bool = False  # it takes its dtype from the arrays that it meets
    read_only: bool = False

    def __post_init__(self) -> None:
        # Not a WeakSet: its callback is Python code, in which a Ctrl-C would be ignored.
        self.memory.holders.add(weakref.ref(self, self.memory.holders.discard))

    def bind(self, array: NDArray | None = None) -> NDArray:
        """Makes `array`, or a new one, stand for this symbol."""
        node, device = self.node, device_code(self.trace.device_of(self.node))
        return bind(array, self, CODES[node.dtype], node.shape, device, bool(node.free))

    def shape(self) -> Shape:
        return self.trace.lengths.shape_of(self.node)

    def size(self) -> int:
        return math.prod(self.shape())

    def flags(self) -> int:
        """What the engine's functions may know of it."""
        plain: int = lib.NDB_IS_PLAIN_NUMBER * self.is_plain_number
        differentiated: int = lib.NDB_IS_DIFFERENTIATED * self.trace.evaluates
        return plain | differentiated

    def is_alone(self) -> bool:
        """Whether no other array shares its memory."""
        return not self.memory.is_input and len(self.memory.holders) == 1
