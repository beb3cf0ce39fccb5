"""Optimisers. Each is its settings and a pure function, so a whole step compiles."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import ndbridge as nd
from ndbridge.train._arguments import amount, check_names
from ndbridge.train._layer import Weights
from ndbridge.train._schedules import Schedule, rate_at

# Arrays, or dicts of them.
State: TypeAlias = dict[str, Any]


def _each(function: Callable[..., nd.NDArray], first: Weights, *others: Weights) -> Weights:
    return {name: function(first[name], *(other[name] for other in others)) for name in first}


def _like(array: nd.NDArray, value: "nd.NDArray | float") -> nd.NDArray:
    return nd.asarray(value, dtype=array.dtype)


def _clipped(gradients: Weights, max_norm: float) -> Weights:
    # In float64, since the squares of an exploding float32 gradient overflow.
    squares = [nd.square(each.astype(nd.float64)).sum() for each in gradients.values()]
    scale = nd.minimum(max_norm / (nd.sqrt(sum(squares)) + 1e-6), 1)
    return _each(lambda gradient: gradient * _like(gradient, scale), gradients)


def _averaged(old: Weights, new: Weights, kept: float) -> Weights:
    return _each(lambda average, value: kept * average + (1 - kept) * value, old, new)


@dataclass(frozen=True)
class Optimizer:
    """`rate` is a number, or a function of the number of steps taken.

    Gradients are first scaled down together if their norm is above `max_norm`. `weight_decay`
    times each parameter is then added to its gradient or, if `decoupled`, to its direction.
    A subclass defines `start` and `directions`.
    """

    rate: float | Schedule
    _: KW_ONLY
    weight_decay: float = 0.0
    decoupled: bool = False
    max_norm: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.rate):
            self._check("rate")
        if self.max_norm == 0:
            raise ValueError("a max_norm of 0 would stop all learning; None turns clipping off")
        if self.max_norm is not None:
            self._check("max_norm")
        self._check("weight_decay")

    def _check(self, *names: str, **limits: float) -> None:
        vars(self).update({name: amount(name, getattr(self, name), **limits) for name in names})

    def rate_at(self, step: int) -> float:
        return rate_at(self.rate, step)

    def start(self, parameters: Weights) -> State:
        """The state before the first update."""
        return {}

    def directions(self, gradients: Weights, state: State) -> tuple[Weights, State]:
        """What is taken from each parameter at a rate of 1, and the next state."""
        raise NotImplementedError(f"{type(self).__name__} must define directions")

    def update(
        self, parameters: Weights, gradients: Weights, state: State, rate: float
    ) -> tuple[Weights, State]:
        """The next parameters and state. `rate` is an argument, so one program serves them all."""
        check_names(gradients, parameters, "the dict of gradients")
        for name, value in parameters.items():
            if (shape := gradients[name].shape) != value.shape:
                raise ValueError(f"{name!r} has shape {value.shape}, but its gradient has {shape}")

        def decayed(changes: Weights, wanted: bool) -> Weights:
            if not (wanted and self.weight_decay):
                return changes
            return _each(lambda value, by: by + self.weight_decay * value, parameters, changes)

        gradients = _each(_like, parameters, gradients)
        if self.max_norm is not None:
            gradients = _clipped(gradients, self.max_norm)
        directions, state = self.directions(decayed(gradients, not self.decoupled), state)
        directions = decayed(directions, self.decoupled)
        return _each(
            lambda value, by: value - _like(value, rate) * by, parameters, directions
        ), state


@dataclass(frozen=True)
class SGD(Optimizer):
    """Follows `velocity = momentum * velocity + gradient`; with `nesterov`, one step ahead."""

    _: KW_ONLY
    momentum: float = 0.0
    nesterov: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("momentum", below=1)

    def start(self, parameters: Weights) -> State:
        return {"velocity": _each(nd.zeros_like, parameters)} if self.momentum else {}

    def directions(self, gradients: Weights, state: State) -> tuple[Weights, State]:
        if not self.momentum:
            return gradients, state

        def pushed(velocity: Weights) -> Weights:
            return _each(lambda old, new: self.momentum * old + new, velocity, gradients)

        velocity = pushed(state["velocity"])
        return pushed(velocity) if self.nesterov else velocity, {"velocity": velocity}


@dataclass(frozen=True)
class RMSProp(Optimizer):
    """Divides each gradient by `eps` plus the root of its running mean square."""

    rate: float | Schedule = 1e-3
    _: KW_ONLY
    alpha: float = 0.99
    eps: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha", below=1)
        self._check("eps")

    def start(self, parameters: Weights) -> State:
        return {"mean_square": _each(nd.zeros_like, parameters)}

    def directions(self, gradients: Weights, state: State) -> tuple[Weights, State]:
        squares = _averaged(state["mean_square"], _each(nd.square, gradients), self.alpha)
        scaled = _each(lambda new, square: new / (nd.sqrt(square) + self.eps), gradients, squares)
        return scaled, {"mean_square": squares}


@dataclass(frozen=True)
class Adam(Optimizer):
    """Kingma and Ba's method. With `decoupled` weight decay it is AdamW."""

    rate: float | Schedule = 1e-3
    _: KW_ONLY
    beta1: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("beta1", "beta2", below=1)
        self._check("eps")

    def start(self, parameters: Weights) -> State:
        averages = {name: _each(nd.zeros_like, parameters) for name in ("mean", "mean_square")}
        # A sum is a scalar, as every later count is, so the first step needs no trace of its own.
        return {"steps": nd.zeros(1).sum(), **averages}

    def directions(self, gradients: Weights, state: State) -> tuple[Weights, State]:
        steps = state["steps"] + 1
        means = _averaged(state["mean"], gradients, self.beta1)
        squares = _averaged(state["mean_square"], _each(nd.square, gradients), self.beta2)
        # The averages began at zero, and these make up for it.
        mean_gain, square_gain = (1 / (1 - beta**steps) for beta in (self.beta1, self.beta2))

        def direction(mean: nd.NDArray, square: nd.NDArray) -> nd.NDArray:
            spread = nd.sqrt(square * _like(square, square_gain))
            return mean * _like(mean, mean_gain) / (spread + self.eps)

        state = {"steps": steps, "mean": means, "mean_square": squares}
        return _each(direction, means, squares), state
