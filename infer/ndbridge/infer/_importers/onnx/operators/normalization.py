"""Normalisation and softmax."""
# ruff: noqa: N802

import functools

from numpy.lib.array_utils import normalize_axis_index

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import foldable
from ndbridge._functions.axes import along, bordered
from ndbridge._io.files.limits import check_node_count
from ndbridge.infer._importers.onnx.operators.control import TRAINING_MODE
from ndbridge.infer._importers.onnx.operators.shapes import Flatten
from ndbridge.infer._importers.onnx.operators.table import as_float32, define, operator
from ndbridge.infer._importers.shared_operators import instance_norm

_EPSILON = as_float32(1e-5)


@operator
def Softmax(x: NDArray, *, axis: int = -1) -> NDArray:
    return nd.softmax(x, axis)


@operator
def LogSoftmax(x: NDArray, *, axis: int = -1) -> NDArray:
    return nd.log_softmax(x, axis)


def _flattened_from(x: NDArray, axis: int) -> NDArray:
    first = normalize_axis_index(axis, x.ndim)
    return x if first == x.ndim - 1 else Flatten(x, axis=first)


@define("Softmax", before=13)
def softmax_of_last_axes(x: NDArray, *, axis: int = 1) -> NDArray:
    return nd.softmax(_flattened_from(x, axis)).reshape(x.shape)


@define("LogSoftmax", before=13)
def log_softmax_of_last_axes(x: NDArray, *, axis: int = 1) -> NDArray:
    return nd.log_softmax(_flattened_from(x, axis)).reshape(x.shape)


@operator
def BatchNormalization(
    x: NDArray,
    scale: NDArray,
    bias: NDArray,
    mean: NDArray,
    variance: NDArray,
    *,
    epsilon: float = _EPSILON,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> NDArray:
    if training_mode:
        raise ValueError(TRAINING_MODE)
    scale, bias, mean, variance = (
        nd.asarray(each, dtype=x.dtype) for each in (scale, bias, mean, variance)
    )
    if x.ndim > 1 and scale.ndim == 1:
        return foldable(nd.batch_norm(x, mean, variance, scale, bias, eps=epsilon))
    # A vector has one channel. With `spatial=0`, each position has statistics of its own.
    statistics = (each.reshape(-1) for each in (mean, variance, scale, bias))
    return nd.batch_norm(Flatten(x), *statistics, eps=epsilon).reshape(x.shape)


def _last_axes(x: NDArray, axis: int) -> range:
    return range(normalize_axis_index(axis, x.ndim), x.ndim)


@operator
def LayerNormalization(
    x: NDArray,
    scale: NDArray,
    bias: NDArray | None = None,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
    outputs: int = 1,
) -> list[NDArray]:
    """Statistics have the precision of the input, which is never below the stash type's."""
    axes = _last_axes(x, axis)
    if scale.ndim <= len(axes) and (bias is None or bias.ndim <= len(axes)):
        y = nd.layer_norm(x, scale, bias, axis=axis, eps=epsilon)
    else:
        y = nd.layer_norm(x, axis=axis, eps=epsilon) * scale
        y = y if bias is None else y + bias
    if outputs == 1:
        return [y]
    return [y, nd.mean(x, axes, keepdims=True), nd.rsqrt(nd.var(x, axes, keepdims=True) + epsilon)]


@operator
def RMSNormalization(
    x: NDArray, scale: NDArray, *, axis: int = -1, epsilon: float = _EPSILON, stash_type: int = 1
) -> NDArray:
    y = x * nd.rsqrt(nd.mean(x * x, _last_axes(x, axis), keepdims=True) + epsilon)
    return nd.asarray(y, dtype=scale.dtype) * scale


@operator
def GroupNormalization(
    x: NDArray,
    scale: NDArray,
    bias: NDArray,
    *,
    num_groups: int,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> NDArray:
    """Before opset 21 there was a scale and a bias for each group, rather than each channel."""
    samples, channels, *space = x.shape
    groups = x.reshape(samples, num_groups, channels // num_groups, *space)
    gain, shift = (each.reshape(num_groups, -1, *[1] * len(space)) for each in (scale, bias))
    return (nd.layer_norm(groups, axis=2, eps=epsilon) * gain + shift).reshape(x.shape)


@operator
def InstanceNormalization(
    x: NDArray, scale: NDArray, bias: NDArray, *, epsilon: float = _EPSILON
) -> NDArray:
    return instance_norm(x, scale, bias, epsilon)


@operator
def LpNormalization(x: NDArray, *, axis: int = -1, p: int = 2) -> NDArray:
    norm = nd.linalg.vector_norm(x, axis=axis, keepdims=True, ord=p)
    return nd.where(norm == 0, 0, x / norm)


@operator
def LRN(
    x: NDArray, *, size: int, alpha: float = as_float32(1e-4), beta: float = 0.75, bias: float = 1.0
) -> NDArray:
    check_node_count(size)
    squares = bordered(x * x, [(0, 0), ((size - 1) // 2, size // 2)])
    neighbours = (along(squares, 1, slice(at, at + x.shape[1])) for at in range(size))
    return x / (functools.reduce(nd.add, neighbours) * (alpha / size) + bias) ** beta
