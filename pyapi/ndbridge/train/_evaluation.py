"""A metric over a whole data set."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._compile.tree import flatten, unflatten
from ndbridge.train._arguments import as_inputs, as_labels
from ndbridge.train._batches import NDArrayIter
from ndbridge.train._layer import Layer
from ndbridge.train._losses import accuracy


def evaluate(
    model: Callable[..., Any], batches: Iterable[Any], metric: Callable[..., Any] = accuracy
) -> float:
    """The mean of `metric(output, label)` over the samples of all batches, without padding.

    An `NDArrayIter` gives every sample once, and stays where it is in its epochs.
    """
    total, samples = 0.0, 0
    for batch in batches.in_order() if isinstance(batches, NDArrayIter) else batches:
        if isinstance(batch, nd.NDArray | np.ndarray):
            raise TypeError("evaluate takes batches, such as an NDArrayIter or [(data, label)]")
        data, label = batch
        inputs = as_inputs(data, model.inputs if isinstance(model, Layer) else None)
        length = len(inputs[0]) - getattr(batch, "pad", 0)
        leaves: list[Any] = []
        structure = flatten(as_labels(label), leaves)
        labels = unflatten(structure, (leaf[:length] for leaf in leaves))
        total += length * float(metric(model(*(each[:length] for each in inputs)), *labels))
        samples += length
    if not samples:
        raise ValueError("there are no samples to evaluate")
    return total / samples
