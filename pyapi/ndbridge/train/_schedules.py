"""Learning rates as functions of the number of steps taken."""

import bisect
import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ParamSpec, TypeAlias

from ndbridge.train._arguments import amount, count

Schedule: TypeAlias = Callable[[int], float]
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class _Made:
    """A closure, which pickles as the call that made it."""

    schedule: Schedule
    make: Callable[[], Schedule]

    def __call__(self, step: int) -> float:
        return self.schedule(step)

    def __reduce__(self) -> tuple[Callable[[], Schedule], tuple[()]]:
        return self.make, ()


def _picklable(function: Callable[Arguments, Schedule]) -> Callable[Arguments, Schedule]:
    @functools.wraps(function)
    def make(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Schedule:
        return _Made(function(*args, **kwargs), functools.partial(make, *args, **kwargs))

    return make


def rate_at(rate: float | Schedule, step: int) -> float:
    return amount("a learning rate", rate(step) if callable(rate) else rate)


@_picklable
def step_decay(rate: float, at: Iterable[int], factor: float = 0.1) -> Schedule:
    """Multiplies the rate by `factor` at each of these steps."""
    rate, factor = amount("rate", rate), amount("factor", factor)
    steps = sorted(count("a step", step, 0) for step in at)
    return lambda step: rate * factor ** bisect.bisect_right(steps, step)


@_picklable
def exponential_decay(rate: float, factor: float, every: int = 1) -> Schedule:
    """Multiplies the rate by `factor` after every so many steps."""
    rate, factor, every = amount("rate", rate), amount("factor", factor), count("every", every)
    return lambda step: rate * factor ** (step // every)


@_picklable
def cosine_decay(rate: float, steps: int, final: float = 0.0) -> Schedule:
    """Half a cosine from `rate` to `final` in so many steps, and `final` from then on."""
    rate, steps, final = amount("rate", rate), count("steps", steps), amount("final", final)
    return lambda step: final + (rate - final) * (1 + math.cos(math.pi * min(step / steps, 1))) / 2


@_picklable
def warm_up(rate: float | Schedule, steps: int) -> Schedule:
    """A straight rise over so many steps to the start of `rate`, which begins after them."""
    first, steps = rate_at(rate, 0), count("steps", steps, 0)
    return lambda step: (
        first * (step + 1) / (steps + 1) if step < steps else rate_at(rate, step - steps)
    )
