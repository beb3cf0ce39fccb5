"""Losses and accuracy. Each is a mean, which `weights` may tilt or mask."""

from contextvars import ContextVar
from typing import NamedTuple

import ndbridge as nd
from ndbridge._core import Operand
from ndbridge._core.table.internal import as_floats, checked, mask
from ndbridge.train._arguments import in_range

# How far from 1 the sum of probabilities may lie. Those stored as bfloat16 miss it by up to 0.004.
_ROUNDING = 0.01


class Mean(NamedTuple):
    """A mean, and the sums from which to pool it with others."""

    value: float
    total: float
    weight: float


# While this holds a list, each mean that is taken joins it.
means_taken: ContextVar[list[Mean] | None] = ContextVar("means_taken", default=None)


def _lined_up(weights: Operand, array: nd.NDArray) -> nd.NDArray:
    """With the first axes, so a vector has one for each sample."""
    shares = nd.asarray(weights)
    if shares.shape != array.shape[: shares.ndim]:
        raise ValueError(f"weights of shape {shares.shape} do not fit the shape {array.shape}")
    return shares.reshape(shares.shape + (1,) * (array.ndim - shares.ndim))


def _mean(terms: nd.NDArray, weights: "Operand | None") -> nd.NDArray:
    if not terms.size:
        raise ValueError("the batch is empty")
    if weights is None:
        shares, mean = None, terms.mean()
    else:
        shares = _lined_up(weights, terms).astype(terms.dtype)
        valid = (shares >= 0) & nd.isfinite(shares)
        shares = checked(shares, valid, "weights must be finite and not negative")
        # A finite term stays, since it is the slope with respect to its weight.
        terms = nd.where((shares == 0) & ~nd.isfinite(terms), 0, terms) * shares
        mean = terms.mean() / shares.mean()
    if mean._handle and (taken := means_taken.get()) is not None:
        weight = terms.size if shares is None else _sum(nd.broadcast_to(shares, terms.shape))
        taken.append(Mean(float(mean), _sum(terms), weight))
    return mean


def _sum(values: nd.NDArray) -> float:
    return float(values.sum(dtype=nd.float64))


def _probabilities(labels: nd.NDArray, weights: "Operand | None") -> nd.NDArray:
    valid = (labels >= 0).all(-1) & (abs(labels.sum(-1) - 1) <= _ROUNDING)
    if weights is not None:
        valid = valid | (_lined_up(weights, valid) == 0)
    error = (
        "labels with the shape of the scores must be probabilities, which are not negative and "
        f"add up to 1 for each sample; classes have the shape {valid.shape}"
    )
    return checked(labels, valid[..., None], error)


def _classes(labels: nd.NDArray, weights: "Operand | None", count: int) -> nd.NDArray:
    if weights is not None:
        outside = (labels < 0) | (labels >= count)
        labels = nd.where(outside & (_lined_up(weights, labels) == 0), 0, labels)
    return in_range("labels", labels, count)


def _classes_last(
    scores: Operand, labels: Operand, weights: "Operand | None", axis: int
) -> tuple[nd.NDArray, nd.NDArray]:
    """The labels come back checked, as classes or as probabilities."""
    given, labels = as_floats(scores), nd.asarray(labels)
    scores = nd.moveaxis(given, axis, -1)
    if scores.shape[-1] < 2:
        raise ValueError(f"scores need two classes or more along axis {axis}, got {given.shape}")
    if labels.shape == given.shape:
        return scores, _probabilities(nd.moveaxis(labels, axis, -1).astype(scores.dtype), weights)
    if labels.shape != scores.shape[:-1] or labels.dtype.kind == "f":
        raise ValueError(
            f"labels must be integers of shape {scores.shape[:-1]} or probabilities of shape "
            f"{given.shape}, got {labels.dtype} of shape {labels.shape}"
        )
    return scores, _classes(labels, weights, scores.shape[-1])


def cross_entropy(
    scores: Operand, labels: Operand, weights: "Operand | None" = None, *, axis: int = -1
) -> nd.NDArray:
    """The mean of `-log(softmax(scores)[label])`. Labels are classes, or their probabilities."""
    scores, labels = _classes_last(scores, labels, weights, axis)
    logs = nd.log_softmax(scores)
    if labels.ndim == logs.ndim:
        possible = mask((labels == 0) & nd.isinf(logs), 0, logs)
        return _mean(-nd.vecdot(possible, labels), weights)
    return _mean(-nd.take_along_axis(logs, labels[..., None])[..., 0], weights)


def squared_error(
    outputs: Operand, targets: Operand, weights: "Operand | None" = None
) -> nd.NDArray:
    """The mean of `(outputs - targets) ** 2`. The shapes must be equal."""
    outputs, targets = as_floats(outputs), nd.asarray(targets)
    if outputs.shape != targets.shape:  # (n, 1) against (n,) would compare every pair
        raise ValueError(f"outputs have shape {outputs.shape}, but targets have {targets.shape}")
    if targets.dtype.kind != "f":
        targets = targets.astype(outputs.dtype)
    return _mean(nd.square(outputs - targets), weights)


def accuracy(
    scores: Operand, labels: Operand, weights: "Operand | None" = None, *, axis: int = -1
) -> nd.NDArray:
    """The share of samples whose label has the highest score. A tie goes to the first class."""
    scores, labels = _classes_last(scores, labels, weights, axis)
    if labels.ndim == scores.ndim:
        labels = labels.argmax(-1)
    right = labels == scores.argmax(-1)
    return _mean((right & ~nd.isnan(scores).any(-1)).astype(nd.float64), weights)
