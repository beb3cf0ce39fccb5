"""Activations that are more than one function of the array API."""
# ruff: noqa: N802

from typing import Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.onnx.operators.table import as_float32, operator


@operator
def LeakyRelu(x: NDArray, *, alpha: float = as_float32(0.01)) -> NDArray:
    return nd.where(x < 0, x * alpha, x)


@operator
def PRelu(x: NDArray, slope: NDArray) -> NDArray:
    return nd.where(x < 0, x * slope, x)


@operator
def ThresholdedRelu(x: NDArray, *, alpha: float = 1.0) -> NDArray:
    return nd.where(x > alpha, x, 0)


@operator
def Shrink(x: NDArray, *, bias: float = 0.0, lambd: float = 0.5) -> NDArray:
    """The standard's function would round the two attributes for integers."""
    shrunk = nd.where(x < -lambd, x + bias, nd.where(x > lambd, x - bias, 0))
    return nd.asarray(shrunk, dtype=x.dtype)


@operator
def Elu(x: NDArray, *, alpha: float = 1.0) -> NDArray:
    return nd.where(x < 0, nd.expm1(x) * alpha, x)


@operator
def Celu(x: NDArray, *, alpha: float = 1.0) -> NDArray:
    return nd.where(x < 0, nd.expm1(x / alpha) * alpha, x)


@operator
def Selu(
    x: NDArray, *, alpha: float = as_float32(1.67326324), gamma: float = as_float32(1.05070099)
) -> NDArray:
    return Elu(x, alpha=alpha) * gamma


@operator
def Gelu(x: NDArray, *, approximate: Literal["none", "tanh"] = "none") -> NDArray:
    return nd.gelu(x, approximate=approximate)


@operator
def HardSigmoid(x: NDArray, *, alpha: float = as_float32(0.2), beta: float = 0.5) -> NDArray:
    return nd.clip(x * alpha + beta, 0, 1)


@operator
def HardSwish(x: NDArray) -> NDArray:
    return x * HardSigmoid(x, alpha=1 / 6)


@operator
def Softplus(x: NDArray) -> NDArray:
    return nd.logaddexp(x, 0)


@operator
def Softsign(x: NDArray) -> NDArray:
    return x / (nd.abs(x) + 1)


@operator
def Mish(x: NDArray) -> NDArray:
    return x * nd.tanh(Softplus(x))
