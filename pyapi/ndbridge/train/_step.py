"""A training step, as a pure function of the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ndbridge as nd
from ndbridge.random import Generator
from ndbridge.train._layer import Layer, Weight, Weights, standing_for, weights_in
from ndbridge.train._optimizers import Optimizer, State


@dataclass(eq=False)
class Step:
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
