"""A metric over a whole data set, whatever the size of its batches."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import copy_context
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._trace.tree import flatten, unflatten
from ndbridge.train._arguments import as_inputs, as_labels
from ndbridge.train._batches import NDArrayIter
from ndbridge.train._layer import Layer
from ndbridge.train._losses import Mean, accuracy, cross_entropy, means_taken, squared_error

# A metric's arguments: the output, and the label if there is one.
Arguments = list[Any]


def _predictions(
    model: Callable[..., Any], batches: Iterable[Any]
) -> Iterator[tuple[int, Arguments]]:
    """Each with its number of samples."""
    for batch in batches.in_order() if isinstance(batches, NDArrayIter) else batches:
        if isinstance(batch, nd.NDArray | np.ndarray):
            raise TypeError("evaluate takes batches, such as an NDArrayIter or [(data, label)]")
        data, label = batch
        inputs = as_inputs(data, model.inputs if isinstance(model, Layer) else None)
        if length := len(inputs[0]) - getattr(batch, "pad", 0):
            leaves: list[Any] = []
            structure = flatten(as_labels(label), leaves)
            labels = unflatten(structure, (leaf[:length] for leaf in leaves))
            yield length, [model(*(each[:length] for each in inputs)), *labels]


def _joined(batches: Iterable[tuple[int, Arguments]]) -> list[Arguments]:
    """Those whose samples have the same shapes become one."""
    groups: defaultdict[Any, list[list[Any]]] = defaultdict(list)
    for number, (length, batch) in enumerate(batches):
        leaves: list[Any] = []
        structure = flatten(batch, leaves)
        if all(leaf is None or getattr(leaf, "shape", ())[:1] == (length,) for leaf in leaves):
            form: Any = tuple(None if leaf is None else leaf.shape[1:] for leaf in leaves)
            # Copies, since a source of batches may fill the same arrays again.
            leaves = [None if leaf is None else nd.array(leaf) for leaf in leaves]
        else:
            form = number
        groups[structure, form].append(leaves)
    return [
        unflatten(structure, map(_concatenated, zip(*group, strict=True)))
        for (structure, _), group in groups.items()
    ]


def _concatenated(parts: Sequence[Any]) -> Any:
    return parts[0] if len(parts) == 1 or parts[0] is None else nd.concat(parts)


def _mean_of(metric: Callable[..., Any], arguments: Arguments) -> Mean:
    taken: list[Mean] = []
    context = copy_context()
    context.run(means_taken.set, taken)
    value = float(context.run(metric, *arguments))
    if len(taken) != 1 or repr(value) != repr(taken[0].value):
        raise ValueError(
            "the batches' outputs or labels cannot be joined along a first axis, so the metric "
            "must return one call of accuracy, cross_entropy or squared_error; or else pad all "
            "batches to one shape"
        )
    return taken[0]


def evaluate(
    model: Callable[..., Any], batches: Iterable[Any], metric: Callable[..., Any] = accuracy
) -> float:
    """`metric(output, label)` of the samples of all batches together, without padding.

    An `NDArrayIter` gives every sample once, and stays where it is in its epochs.
    """
    predictions = _predictions(model, batches)
    if metric in (accuracy, cross_entropy, squared_error):  # plain means, so no batch need be kept
        means = [_mean_of(metric, batch) for _, batch in predictions]
    elif len(groups := _joined(predictions)) == 1:
        return float(metric(*groups[0]))
    else:
        means = [_mean_of(metric, group) for group in groups]
    if not means:
        raise ValueError("there are no samples to evaluate")
    weight = sum(mean.weight for mean in means)
    return sum(mean.total for mean in means) / weight if weight else math.nan
