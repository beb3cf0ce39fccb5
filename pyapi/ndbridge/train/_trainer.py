"""One compiled training step, and all that a run needs to go on."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ndbridge as nd
from ndbridge._compile.compiled import Compiled
from ndbridge._released import find as __getattr__  # noqa: F401
from ndbridge.random import Generator
from ndbridge.train import _checkpoints
from ndbridge.train._arguments import Arrays, Purpose, as_inputs, as_labels, stream
from ndbridge.train._layer import RUN_PREFIX, Layer, Weight, Weights, standing_for, weights_in
from ndbridge.train._optimizers import Optimizer, State

_OPTIMIZER = f"{RUN_PREFIX}optimizer/"


@dataclass(eq=False)
class Step:
    """A training step, as a pure function of the weights."""

    model: Layer
    loss: Callable[..., Any]
    optimizer: Optimizer
    own_weights: dict[str, Weight]

    def check_model(self) -> None:
        if weights_in(self.model) != self.own_weights:
            raise ValueError("the model's weights are no longer this Trainer's; make a new one")

    def __call__(
        self,
        parameters: Weights,
        statistics: Weights,
        state: State,
        rate: float,
        generator: Generator,
        inputs: list[nd.NDArray],
        labels: list[Any],
    ) -> tuple[Weights, State, Any, Any]:
        """The new weights and state, what `loss` gave, and a sum that shows a weight gone bad."""
        self.check_model()

        def objective(parameters: Weights) -> tuple[nd.NDArray, Any]:
            weights = parameters | statistics
            values = {weight: weights[name] for name, weight in self.own_weights.items()}
            with standing_for(values, in_step=True):
                output, updated = self.model.apply(weights, *inputs, generator=generator)
                result = self.loss(output, *labels)
            return result[0] if isinstance(result, tuple) else result, (updated, result)

        (_, (updated, result)), gradients = nd.value_and_grad(objective, has_aux=True)(parameters)
        parameters, state = self.optimizer.update(parameters, gradients, state, rate)
        weights = parameters | updated
        return weights, state, result, sum(each.sum() for each in weights.values())


class Trainer:
    """Trains an initialised model in place, by one compiled program for each shape of batch.

    It compiles again when a value that the layers or the loss read has changed.
    `loss(output, label)` gives the number to lower, or a tuple that starts with it. `seed` sets the
    random numbers of layers such as `Dropout`. `steps` counts the steps taken.
    """

    def __init__(
        self,
        model: Layer,
        loss: Callable[..., Any],
        optimizer: Optimizer,
        *,
        seed: int | None = None,
    ) -> None:
        if not (isinstance(model, Layer) and callable(loss) and isinstance(optimizer, Optimizer)):
            raise TypeError(
                "a Trainer takes a Layer, a loss function and an Optimizer such as Adam(); got "
                + ", ".join(type(given).__name__ for given in (model, loss, optimizer))
            )
        if not (parameters := model.parameters()):
            raise ValueError("the model has no parameters; call its initialize first")
        self.steps = 0
        self._model, self._weights, self._optimizer = model, weights_in(model), optimizer
        self._compile(loss)
        self._state = optimizer.start(parameters)
        self._generator = stream(seed, Purpose.STEPS)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_step": self._step.loss, "_compiled": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._compile(state["_step"])

    def _compile(self, loss: Callable[..., Any]) -> None:
        self._step = Step(self._model, loss, self._optimizer, self._weights)
        self._compiled = Compiled(self._step, "the training step")

    @property
    def rate(self) -> float:
        """The learning rate of the next step."""
        return self._optimizer.rate_at(self.steps)

    def step(self, data: Arrays, label: "Arrays | None" = None) -> Any:
        """Learns from one batch. Gives its loss as a float, with anything else that `loss` gave.

        Several arrays in `data` are the model's arguments. A loss or a new weight that is not
        finite raises FloatingPointError. A step that raises changes nothing.
        """
        parameters: Weights = {}
        statistics: Weights = {}
        for name, weight in self._weights.items():
            (parameters if weight.is_parameter else statistics)[name] = weight.value
        batch, generator = (as_inputs(data, self._model.inputs), as_labels(label)), self._generator
        state, steps, draws = self._state, self.steps, generator.state
        try:
            weights, new_state, result, total = self._compiled(
                parameters, statistics, state, self.rate, generator, *batch
            )
            if not math.isfinite(loss := float(result[0] if isinstance(result, tuple) else result)):
                raise FloatingPointError(
                    f"the loss is {loss} after {steps} steps; check the data or lower the rate"
                )
            if not math.isfinite(total):
                self._check_finite(weights)
            self._adopt(weights, new_state, steps + 1)
        except BaseException:  # Ctrl-C too, which may come between one weight and the next
            self._adopt(parameters | statistics, state, steps)
            generator.state = draws
            raise
        return (loss, *result[1:]) if isinstance(result, tuple) else loss

    def save(self, path: str | os.PathLike[str], /, **parts: Any) -> None:
        """Writes the weights, the optimiser's state, the steps and the generator, atomically.

        `parts` are whatever else the run depends on: an `NDArrayIter`, an `ImageTool`, a
        `Generator` or an NDArray.
        """
        _checkpoints.write(path, self._contents(parts))

    def load(self, path: str | os.PathLike[str], /, **parts: Any) -> None:
        """Puts the model, the trainer and `parts` back as they were saved, or changes nothing."""
        before = self._contents(parts)
        arrays = _checkpoints.read(path, before)
        try:
            self._restore(arrays, parts)
        except BaseException:  # Ctrl-C too, or a part that refuses its state
            self._restore(before, parts)
            raise

    def _restore(self, arrays: Weights, parts: dict[str, Any]) -> None:
        for name, part in self._stateful(parts).items():
            _checkpoints.restore(part, arrays[name])
        state = _checkpoints.nested_like(_OPTIMIZER, self._state, arrays)
        self._adopt(arrays, state, int(arrays[f"{RUN_PREFIX}steps"]))

    def _check_finite(self, new: Weights) -> None:
        for name, weight in self._weights.items():
            if (nd.isfinite(weight.value) & ~nd.isfinite(new[name])).any():
                raise FloatingPointError(
                    f"{name!r} would not be finite after {self.steps + 1} steps, though the loss "
                    "is; look for a gradient such as that of sqrt at 0, or lower the rate"
                )

    def _adopt(self, weights: Weights, state: State, steps: int) -> None:
        for name, weight in self._weights.items():
            weight.value = weights[name]
        self._state, self.steps = state, steps

    def _stateful(self, parts: dict[str, Any]) -> dict[str, Any]:
        return {f"{RUN_PREFIX}generator": self._generator} | {
            f"{RUN_PREFIX}parts/{name}": part for name, part in parts.items()
        }

    def _contents(self, parts: dict[str, Any]) -> Weights:
        self._step.check_model()
        stateful = self._stateful(parts).items()
        return {
            **{name: weight.value for name, weight in self._weights.items()},
            **_checkpoints.flattened(_OPTIMIZER, self._state),
            **{name: _checkpoints.state_of(name, part) for name, part in stateful},
            f"{RUN_PREFIX}steps": nd.asarray(self.steps, dtype=nd.uint64),
        }
