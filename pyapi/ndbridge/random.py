"""Random numbers. A seed gives one stream, on any processor and any number of threads."""

import math
import operator
import os
import threading
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from ndbridge._core import DTypeLike, NDArray, Operand, apply, as_dtype, recording
from ndbridge._core import integers as _lengths
from ndbridge._core.conversion import asarray
from ndbridge._core.op_table import Attribute
from ndbridge._core.table import isfinite, log, log1p, searchsorted, take, top_k, where

__all__ = [
    "Generator",
    "bernoulli",
    "choice",
    "integers",
    "normal",
    "permutation",
    "poisson",
    "seed",
    "shuffle",
    "uniform",
]

_Size: TypeAlias = int | Sequence[int] | None

# Held only to read or move a counter, so one serves all generators.
_lock = threading.Lock()


def _renew_lock() -> None:
    """A forked child may inherit it held."""
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)


def _word(value: SupportsIndex, what: str) -> int:
    number = operator.index(value)
    if not 0 <= number < 2**64:
        raise ValueError(f"{what} must be from 0 to 2**64 - 1, got {number}")
    return number


def _refuse_in_trace(action: str) -> None:
    if active := recording.compiling():
        raise active.refusal(
            f"a compiled function cannot {action}: that would happen once, while it is traced, "
            "and every call would repeat the numbers. Pass it an ndbridge.random.Generator as an "
            "argument, and only draw from that"
        )


def _if_usable(weights: NDArray, needed: int, bound: Operand) -> NDArray:
    """The bound. In a compiled function bad weights give NaN, which a draw then refuses."""
    valid = (weights >= 0).all() & isfinite(weights.sum()) & ((weights > 0).sum() >= needed)
    if not recording.any_traced(valid) and not valid:
        raise ValueError(
            f"choice: p must have a finite sum, no negative value, and at least {needed} above 0"
        )
    return where(valid, bound, math.nan)


class Generator:
    """A stream of random numbers, which threads may share.

    Each call takes the next draw of the stream, whatever its size. Parameters are numbers or
    arrays. They broadcast to `size`, or without that to each other. The numbers are made on
    `device`, or else on the parameters', and are the same on any.

    Without a seed, the stream comes from the operating system, and anew in a forked child.
    """

    _key: int
    _draw: int
    _unseeded_in: int | None  # the process for which the system chose the stream

    def __init__(self, seed: int | None = None) -> None:
        self._restart(seed)

    def seed(self, seed: int | None = None) -> None:
        """Starts again, as `Generator(seed)` would."""
        _refuse_in_trace("seed a generator")
        with _lock:
            self._restart(seed)

    @property
    def state(self) -> tuple[int, int]:
        """The key and the number of the next draw. Assign it to go on from there."""
        _refuse_in_trace("read a generator's state")
        return self._advance(0)

    @state.setter
    def state(self, state: Iterable[int]) -> None:
        _refuse_in_trace("set a generator's state")
        words = [_word(value, "each part of a state") for value in state]
        if len(words) != 2:
            raise ValueError(f"a state is two integers, got {len(words)}")
        with _lock:
            self._key, self._draw, self._unseeded_in = words[0], words[1], None

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """From `low` up to but never `high`; float64 unless the parameters are float32."""
        return self._sample("random_uniform", low, high, size=size, dtype=dtype, device=device)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """Of mean `loc` and deviation `scale`; float64 unless the parameters are float32."""
        return self._sample("random_normal", loc, scale, size=size, dtype=dtype, device=device)

    def bernoulli(
        self, p: Operand = 0.5, size: _Size = None, *, device: str | None = None
    ) -> NDArray:
        """True with probability `p`."""
        return self._sample("random_bernoulli", p, size=size, device=device)

    def poisson(
        self, lam: Operand = 1.0, size: _Size = None, *, device: str | None = None
    ) -> NDArray:
        """int64 counts of mean `lam`, which is at most 2**62."""
        return self._sample("random_poisson", lam, size=size, device=device)

    def integers(
        self,
        low: Operand,
        high: "Operand | None" = None,
        size: _Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
        *,
        device: str | None = None,
    ) -> NDArray:
        """From `low` up to `high`, or from 0 up to `low`. `endpoint` includes the upper bound."""
        if high is None:
            low, high = 0, low
        if isinstance(high, int) and high == 2**64 and not endpoint:  # no dtype holds this bound
            high, endpoint = high - 1, True
        return self._sample(
            "random_integers",
            low,
            high,
            size=size,
            dtype=as_dtype(dtype),
            endpoint=bool(endpoint),
            device=device,
        )

    def permutation(self, x: Operand, axis: int = 0, *, device: str | None = None) -> NDArray:
        """`arange(x)` for an integer, or else a copy of `x`, in random order along an axis."""
        array = asarray(x)
        if array.ndim == 0:
            return self._sample("random_permutation", count=operator.index(array), device=device)
        if not -array.ndim <= axis < array.ndim:
            raise np.exceptions.AxisError(axis, array.ndim)
        array = asarray(array, device=device)
        order = self._sample("random_permutation", count=array.shape[axis], device=array.device)
        return take(array, order, axis=axis)

    def shuffle(self, x: "NDArray | np.ndarray[Any, Any] | list[Any]", axis: int = 0) -> None:
        """Puts an array or a list in the order that `permutation` would give, in place."""
        if isinstance(x, NDArray | np.ndarray) and x.ndim:
            x[...] = self.permutation(x, axis)
        elif isinstance(x, list) and axis == 0:
            x[:] = [x[at] for at in self.permutation(len(x)).tolist()]
        else:
            raise TypeError("shuffle needs an array with at least one axis, or a list and axis 0")

    def choice(
        self,
        a: Operand,
        size: _Size = None,
        replace: bool = True,
        p: "Operand | None" = None,
        axis: int = 0,
    ) -> NDArray:
        """A sample of `arange(a)` for an integer, or else of an array along an axis.

        `p` has a weight for each item; they need not add up to 1. Without `replace`, no item is
        chosen twice.
        """
        array, shape = asarray(a), () if size is None else _lengths(size)
        if array.ndim and not -array.ndim <= axis < array.ndim:
            raise np.exceptions.AxisError(axis, array.ndim)
        items = array.shape[axis] if array.ndim else operator.index(array)
        count = math.prod(shape)
        if min((items, *shape)) < 0 or items < (min(count, 1) if replace else count):
            how = "" if replace else " without replacement"
            raise ValueError(
                f"choice cannot take a sample of shape {shape} from {items} items{how}"
            )
        weights = None if p is None else asarray(p, dtype=np.float64)
        if weights is not None and weights.shape != (items,):
            raise ValueError(f"choice: p must have shape ({items},), got {weights.shape}")
        chosen = self._positions(items, count, replace, weights).reshape(shape)
        return take(array, chosen, axis=axis) if array.ndim else chosen

    def _positions(self, items: int, count: int, replace: bool, weights: NDArray | None) -> NDArray:
        if not count:
            return self.integers(1, size=0)
        if weights is None:
            return (
                self.integers(items, size=count)
                if replace
                else self.permutation(items)[:count].copy()
            )
        if replace:
            ends = weights.cumsum()
            points = self.uniform(0.0, _if_usable(weights, 1, ends[-1]), count)
            return searchsorted(ends, points, side="right")
        # Each item waits for an exponential time, at its weight as the rate. The first come first.
        waits = -log1p(-self.uniform(0.0, _if_usable(weights, count, 1.0), items))
        return top_k(log(waits) - log(weights), count, largest=False).indices

    def __reduce__(self) -> str | tuple[Any, ...]:
        # The module's functions are its methods. In another process they mean that one's own.
        return "_default" if self is _default else (Generator, (), self.state)

    def __setstate__(self, state: tuple[int, int]) -> None:
        self.state = state

    def _restart(self, seed: int | None) -> None:
        if seed is None:
            self._key, self._draw = divmod(int.from_bytes(os.urandom(16)), 2**64)
        else:
            self._key, self._draw = _word(seed, "a seed"), 0
        self._unseeded_in = os.getpid() if seed is None else None

    def _advance(self, draws: int) -> tuple[int, int]:
        """Claims so many draws, and gives the state for the first."""
        with _lock:
            if self._unseeded_in is not None and self._unseeded_in != os.getpid():
                self._restart(None)
            first = self._draw
            self._draw = (first + draws) % 2**64
            return self._key, first

    def _claim(self, draws: int) -> NDArray:
        """`_advance`, as the ops take it."""
        _refuse_in_trace("draw from a generator that it captured or made")
        return asarray(np.array(self._advance(draws), np.uint64))

    def _give_back(self, claimed: NDArray, draws: int) -> None:
        """Undoes a claim, unless another thread has drawn since."""
        key, first = claimed.tolist()
        with _lock:
            if (self._key, self._draw) == (key, (first + draws) % 2**64):
                self._draw = first

    def _sample(
        self,
        op: str,
        *parameters: Operand,
        size: _Size = None,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        **attributes: Attribute,
    ) -> NDArray:
        if size is not None:
            attributes["shape"] = size
        if dtype is not None:
            attributes["dtype"] = as_dtype(dtype)
        return apply(
            op, asarray(self._claim(1), device=device), *parameters, out=None, **attributes
        )


_default = Generator()

seed = _default.seed
uniform = _default.uniform
normal = _default.normal
bernoulli = _default.bernoulli
poisson = _default.poisson
integers = _default.integers
permutation = _default.permutation
shuffle = _default.shuffle
choice = _default.choice
