"""Activations and softmax."""
# ruff: noqa: N802

import math
from collections.abc import Callable
from typing import Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import on_axis
from ndbridge.infer._importers.mxnet.operators.table import define
from ndbridge.typing import DType

_SELU_ALPHA = 1.6732632423543772848170429916717
_SELU_SCALE = 1.0507009873554804934193349852946


@define("softsign", keeps_axes=True)
def softsign(data: NDArray) -> NDArray:
    return nd.asarray(data / (1 + nd.abs(data)), dtype=data.dtype)


def _softplus(x: NDArray) -> NDArray:
    return nd.logaddexp(x, 0)


def _elu(x: NDArray, slope: float) -> NDArray:
    return nd.where(x > 0, x, nd.expm1(x) * slope)


_ACTIVATIONS: dict[str, Callable[[NDArray], NDArray]] = {
    "relu": nd.relu,
    "sigmoid": nd.sigmoid,
    "tanh": nd.tanh,
    "softrelu": _softplus,
    "softsign": softsign,
    "log_sigmoid": lambda x: -_softplus(-x),
    "mish": lambda x: x * nd.tanh(_softplus(x)),
}


@define("Activation", keeps_axes=True)
def Activation(
    data: NDArray,
    *,
    act_type: Literal["relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid", "mish"],
) -> NDArray:
    return _ACTIVATIONS[act_type](data)


@define("LeakyReLU", keeps_axes=True)
def LeakyReLU(
    data: NDArray,
    gamma: NDArray | None = None,
    *,
    act_type: Literal["leaky", "prelu", "rrelu", "elu", "selu", "gelu"] = "leaky",
    slope: float = 0.25,
    lower_bound: float = 0.125,
    upper_bound: float = 0.334,
) -> NDArray:
    factor: NDArray | float = slope
    match act_type:
        case "elu":
            return _elu(data, slope)
        case "selu":
            return _elu(data, _SELU_ALPHA) * _SELU_SCALE
        case "gelu":
            return nd.gelu(data)
        case "rrelu":
            factor = (lower_bound + upper_bound) / 2
        case "prelu":
            if gamma is None:
                raise ValueError("prelu lacks its slopes")
            factor = gamma.reshape(*gamma.shape, *[1] * (data.ndim - 2))
    return nd.where(data > 0, data, data * factor)


@define("hard_sigmoid", keeps_axes=True)
def hard_sigmoid(data: NDArray, *, alpha: float = 0.2, beta: float = 0.5) -> NDArray:
    return nd.clip(data * alpha + beta, 0, 1)


def _with_temperature(x: NDArray, temperature: float | None) -> NDArray:
    return x if temperature in (None, 1) else x / temperature


@define("softmax", keeps_axes=True)
def softmax(
    data: NDArray,
    length: NDArray | None = None,
    *,
    axis: int = -1,
    temperature: float | None = None,
    use_length: bool | None = False,
    dtype: DType | None = None,
) -> NDArray:
    scores = _with_temperature(data, temperature)
    if length is None:
        return nd.softmax(scores, axis)
    positions = on_axis(nd.arange(data.shape[axis]), axis, data.ndim)
    inside = positions < nd.expand_dims(length.astype(nd.int64), axis)
    return nd.where(inside, nd.softmax(nd.where(inside, scores, -math.inf), axis), 0)


@define("softmin", keeps_axes=True)
def softmin(
    data: NDArray, *, axis: int = -1, temperature: float | None = None, dtype: DType | None = None
) -> NDArray:
    return nd.softmax(_with_temperature(-data, temperature), axis)


@define("log_softmax", keeps_axes=True)
def log_softmax(
    data: NDArray,
    *,
    axis: int = -1,
    temperature: float | None = None,
    use_length: bool | None = False,
    dtype: DType | None = None,
) -> NDArray:
    return nd.log_softmax(_with_temperature(data, temperature), axis)


@define("SoftmaxActivation", keeps_axes=True)
def SoftmaxActivation(
    data: NDArray, *, mode: Literal["instance", "channel"] = "instance"
) -> NDArray:
    return nd.softmax(data, 1 if mode == "channel" else -1)
