"""Random numbers. A seed gives one stream, on any processor and any number of threads."""

import operator
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeAlias

import numpy as np

from ndbridge._core import DTypeLike, NDArray, Operand, any_traced, recording
from ndbridge._core._array import claim_draws, new_counter, open_traces, return_draws
from ndbridge._core.conversion import asarray
from ndbridge._core.table import random as _draws
from ndbridge._core.table.internal import generator_state

if TYPE_CHECKING:
    from ndbridge._trace.tracer import Trace

__all__ = [
    "Generator",
    "bernoulli",
    "beta",
    "binomial",
    "chisquare",
    "choice",
    "exponential",
    "gamma",
    "integers",
    "lognormal",
    "multivariate_normal",
    "normal",
    "permutation",
    "poisson",
    "seed",
    "shuffle",
    "standard_exponential",
    "standard_gamma",
    "standard_t",
    "uniform",
]

_Size: TypeAlias = int | Sequence[int] | None


def _word(value: SupportsIndex, what: str) -> int:
    number = operator.index(value)
    if not 0 <= number < 2**64:
        raise ValueError(f"{what} must be from 0 to 2**64 - 1, got {number}")
    return number


def _state_for(seed: Any) -> NDArray:
    """A signed integer stands for its bits, since Java has no other kind."""
    array = asarray(seed)
    if array.dtype.kind not in "iu" or array.ndim:
        raise TypeError(f"a seed is one integer, not {array.dtype} of shape {array.shape}")
    return array.astype(np.uint64) * generator_state(1, 0).to_device(array.device)


def _refuse_in_trace(action: str) -> None:
    if active := recording.active.compiling:
        raise active.refusal(
            f"a {active.adjective} function cannot {action}: that would happen once, while it is "
            "traced, and every call would repeat the numbers. Pass it a seed and make an "
            "ndbridge.random.Generator of that, or pass it a generator as an argument, and only "
            "draw"
        )


class Generator:
    """A stream of random numbers, which threads may share.

    Each call takes the next draw of the stream, whatever its size. Parameters are numbers or
    arrays. They broadcast to `size`, or without that to each other. The numbers are made on
    `device`, or else on the parameters', and are the same on any.

    Without a seed, the stream comes from the operating system, and anew in a forked child.
    """

    _counter: bytearray
    _owner: "Trace | None" = None  # the trace in which it was made
    _is_seeded = True
    # In place of the counter, once the state is traced: a state, and the draws since then.
    _base: NDArray | None = None
    _drawn = 0
    _has_skipped = False  # by a number of draws that only a run can tell

    def __init__(self, seed: int | NDArray | None = None) -> None:
        if open_traces:
            self._owner, self._is_seeded = recording.active.compiling, seed is not None
        self._restart(seed)

    def seed(self, seed: int | NDArray | None = None) -> None:
        """Starts again, as `Generator(seed)` would."""
        _refuse_in_trace("seed a generator")
        self._restart(seed)

    @property
    def state(self) -> tuple[int, int]:
        """The key and the number of the next draw. Assign it to go on from there."""
        _refuse_in_trace("read a generator's state")
        key, draw = self._advance(0).tolist()
        return key, draw

    @state.setter
    def state(self, state: Iterable[int]) -> None:
        _refuse_in_trace("set a generator's state")
        words = [_word(value, "each part of a state") for value in state]
        if len(words) != 2:
            raise ValueError(f"a state is two integers, got {len(words)}")
        self._counter, self._base = new_counter(words[0], words[1], True), None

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
        return _draws.uniform(self._claim(1), low, high, size, dtype, device)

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
        return _draws.normal(self._claim(1), loc, scale, size, dtype, device)

    def lognormal(
        self,
        mean: Operand = 0.0,
        sigma: Operand = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """The exponential of a normal draw of this mean and deviation."""
        return _draws.lognormal(self._claim(1), mean, sigma, size, dtype, device)

    def multivariate_normal(
        self,
        mean: Operand,
        cov: Operand,
        size: _Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> NDArray:
        """Normal vectors of this mean and covariance, along a last axis after `size`.

        `cov` may be singular, unless `method` is "cholesky". It is refused if it is further than
        `tol` times its norm from symmetric and positive semi-definite, unless `check_valid` is
        "ignore".
        """
        return _draws.multivariate_normal(self._claim(1), mean, cov, size, check_valid, tol, method)

    def exponential(
        self,
        scale: Operand = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """Exponential, of mean `scale`."""
        return _draws.exponential(self._claim(1), scale, size, dtype, device)

    def standard_exponential(
        self, size: _Size = None, dtype: DTypeLike | None = None, *, device: str | None = None
    ) -> NDArray:
        """Exponential, of mean 1."""
        return _draws.standard_exponential(self._claim(1), size, dtype, device)

    def gamma(
        self,
        shape: Operand,
        scale: Operand = 1.0,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """Gamma, of mean `shape * scale` and variance `shape * scale**2`."""
        return _draws.gamma(self._claim(1), shape, scale, size, dtype, device)

    def standard_gamma(
        self,
        shape: Operand,
        size: _Size = None,
        dtype: DTypeLike | None = None,
        *,
        device: str | None = None,
    ) -> NDArray:
        """Gamma, with a scale of 1."""
        return _draws.standard_gamma(self._claim(1), shape, size, dtype, device)

    def chisquare(
        self,
        df: Operand,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """Chi-squared, with `df` degrees of freedom."""
        return _draws.chisquare(self._claim(1), df, size, dtype, device)

    def beta(
        self,
        a: Operand,
        b: Operand,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """Beta, from 0 to 1, of mean `a / (a + b)`."""
        return _draws.beta(self._claim(1), a, b, size, dtype, device)

    def standard_t(
        self,
        df: Operand,
        size: _Size = None,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
    ) -> NDArray:
        """Student's t, with `df` degrees of freedom."""
        return _draws.standard_t(self._claim(1), df, size, dtype, device)

    def binomial(
        self, n: Operand, p: Operand, size: _Size = None, *, device: str | None = None
    ) -> NDArray:
        """int64 counts of the successes in `n` trials, each of probability `p`."""
        return _draws.binomial(self._claim(1), n, p, size, device)

    def bernoulli(
        self, p: Operand = 0.5, size: _Size = None, *, device: str | None = None
    ) -> NDArray:
        """True with probability `p`."""
        return _draws.bernoulli(self._claim(1), p, size, device)

    def poisson(
        self, lam: Operand = 1.0, size: _Size = None, *, device: str | None = None
    ) -> NDArray:
        """int64 counts of mean `lam`, which is at most 2**62."""
        return _draws.poisson(self._claim(1), lam, size, device)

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
        return _draws.integers(self._claim(1), low, high, size, dtype, endpoint, device)

    def permutation(self, x: Operand, axis: int = 0, *, device: str | None = None) -> NDArray:
        """`arange(x)` for an integer, or else a copy of `x`, in random order along an axis."""
        return _draws.permutation(self._claim(1), x, axis, device)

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
        return _draws.choice(self._claim(1), a, size, replace, p, axis)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # The module's functions are its methods. In another process they mean that one's own.
        return "_default" if self is _default else (Generator, (), self.state)

    def __setstate__(self, state: tuple[int, int]) -> None:
        self.state = state

    @classmethod
    def _from_state(cls, state: NDArray) -> Self:
        """A stand-in for a generator whose state is an input of the innermost trace."""
        made = cls(0)
        made._base = state
        return made

    def _restart(self, seed: int | NDArray | None) -> None:
        if seed is None:
            key, draw = divmod(int.from_bytes(os.urandom(16)), 2**64)
        elif any_traced(seed):
            self._base, self._drawn = _state_for(seed), 0
            return
        elif isinstance(seed, NDArray):
            key, draw = _state_for(seed).tolist()
        else:
            key, draw = _word(seed, "a seed"), 0
        self._counter, self._base = new_counter(key, draw, seed is not None), None

    def _advance(self, draws: int) -> NDArray:
        """Claims so many draws, and gives the state for the first."""
        if (base := self._base) is not None:
            first, self._drawn = self._drawn, self._drawn + draws
            return (
                base + generator_state(0, first % 2**64).to_device(base.device) if first else base
            )
        while (state := claim_draws(self._counter, draws)) is None:
            self._restart(None)
        return state

    def _source(self) -> "Generator":
        """What takes its draws here: itself, or its stand-in within a loop's body."""
        for trace in reversed(recording.active.traces):
            if trace is self._owner:
                if self._is_seeded:
                    return self
                _refuse_in_trace("draw from a generator that it made without a seed")
            if trace.stand_in_for is not None:
                stand_in: Generator = trace.stand_in_for(self)
                return stand_in
            if not trace.evaluates and not trace.is_body:
                break
        _refuse_in_trace("draw from a generator that it captured")
        return self

    def _claim(self, draws: int) -> NDArray:
        """`_advance`, where a trace allows it."""
        if not open_traces:
            return self._advance(draws)
        source = self._source()
        for trace in recording.active.traces if recording.is_active() else ():
            if trace.evaluates and source not in trace.generators:
                trace.generators[source] = {
                    name: field.copy() if name == "_counter" else field
                    for name, field in vars(source).items()
                }
        return source._advance(draws)

    def _skip(self, first: NDArray, last: NDArray) -> None:
        """Goes on after a loop that took the draws between these states, without claiming them."""
        if self._base is not None or last._is_traced:
            self._base, self._drawn, self._has_skipped = last, 0, True
            return
        (key, start), (_, end) = first.tolist(), last.tolist()
        if end != start and self._advance((end - start) % 2**64).tolist() != [key, start]:
            raise RuntimeError(
                "another thread used the generator during a loop or a branch that takes a varying "
                "number of draws, so numbers would repeat; give each thread a generator of its own"
            )

    def _draws_so_far(self) -> int | None:
        return None if self._has_skipped else self._drawn

    def _give_back(self, claimed: NDArray, draws: int) -> None:
        key, first = claimed.tolist()
        return_draws(self._counter, key, first, draws)


_default = Generator()

seed = _default.seed
uniform = _default.uniform
normal = _default.normal
lognormal = _default.lognormal
multivariate_normal = _default.multivariate_normal
exponential = _default.exponential
standard_exponential = _default.standard_exponential
gamma = _default.gamma
standard_gamma = _default.standard_gamma
chisquare = _default.chisquare
beta = _default.beta
standard_t = _default.standard_t
binomial = _default.binomial
bernoulli = _default.bernoulli
poisson = _default.poisson
integers = _default.integers
permutation = _default.permutation
shuffle = _default.shuffle
choice = _default.choice
