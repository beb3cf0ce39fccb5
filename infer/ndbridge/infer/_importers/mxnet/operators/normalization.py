"""Normalisation."""
# ruff: noqa: N802

import functools
import math
from typing import Any, Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import foldable
from ndbridge._functions.axes import on_axis
from ndbridge.infer._importers.mxnet.operators.axes import moved
from ndbridge.infer._importers.mxnet.operators.table import define
from ndbridge.infer._importers.shared_operators import instance_norm

BATCH_NORMS = ("BatchNorm", "BatchNorm_v1", "CuDNNBatchNorm", "_contrib_SyncBatchNorm")


@define(*BATCH_NORMS, keeps_axes=True)
def BatchNorm(
    data: NDArray,
    gamma: NDArray,
    beta: NDArray,
    moving_mean: NDArray,
    moving_var: NDArray,
    *,
    eps: float = 1e-3,
    fix_gamma: bool = True,
    axis: int = 1,
) -> NDArray:
    gain = None if fix_gamma else gamma
    y = foldable(nd.batch_norm(moved(data, axis, 1), moving_mean, moving_var, gain, beta, eps=eps))
    return moved(y, 1, axis)


@define("_contrib_BatchNormWithReLU", keeps_axes=True)
@functools.wraps(BatchNorm, assigned=())  # for its signature
def BatchNormWithReLU(*inputs: NDArray, **attributes: Any) -> NDArray:
    return nd.relu(BatchNorm(*inputs, **attributes))


@define("LayerNorm", keeps_axes=True)
def LayerNorm(
    data: NDArray, gamma: NDArray, beta: NDArray, *, axis: int = -1, eps: float = 1e-5
) -> NDArray:
    return moved(nd.layer_norm(moved(data, axis, -1), gamma, beta, eps=eps), -1, axis)


@define("InstanceNorm", keeps_axes=True)
def InstanceNorm(data: NDArray, gamma: NDArray, beta: NDArray, *, eps: float = 1e-3) -> NDArray:
    return instance_norm(data, gamma, beta, eps)


@define("GroupNorm", keeps_axes=True)
def GroupNorm(
    data: NDArray, gamma: NDArray, beta: NDArray, *, num_groups: int = 1, eps: float = 1e-5
) -> NDArray:
    """MXNet 1 has a gain for each group, and MXNet 2 for each channel."""
    samples, length = len(data), math.prod(data.shape[1:])
    y = nd.layer_norm(data.reshape(samples, num_groups, length // num_groups), eps=eps)
    y = y.reshape(samples, gamma.size, length // gamma.size)
    return (y * on_axis(gamma, 1, 3) + on_axis(beta, 1, 3)).reshape(data.shape)


@define("L2Normalization", keeps_axes=True)
def L2Normalization(
    data: NDArray,
    *,
    eps: float = 1e-10,
    mode: Literal["instance", "channel", "spatial"] = "instance",
) -> NDArray:
    axes = {"instance": range(1, data.ndim), "channel": [1], "spatial": range(2, data.ndim)}[mode]
    return data / nd.sqrt(nd.sum(data * data, axis=tuple(axes), keepdims=True) + eps)


@define("LRN", keeps_axes=True)
def LRN(
    data: NDArray, *, nsize: int, alpha: float = 1e-4, beta: float = 0.75, knorm: float = 2.0
) -> NDArray:
    squares = (data * data).reshape(len(data), 1, data.shape[1], math.prod(data.shape[2:]))
    means = nd.avg_pool(squares, (nsize, 1), stride=1, padding=(nsize // 2, 0))
    return data * (means.reshape(data.shape) * alpha + knorm) ** -beta
