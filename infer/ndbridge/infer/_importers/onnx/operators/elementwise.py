"""Arithmetic, comparisons, logic and casts."""
# ruff: noqa: N802

import functools
import math
from collections.abc import Callable

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import any_traced
from ndbridge.infer._importers.onnx.operators.table import define, operator
from ndbridge.infer._importers.shared_operators import integer_power
from ndbridge.typing import DType

_LARGEST = float(nd.finfo(nd.float32).max)

_UNARY: dict[str, Callable[[NDArray], NDArray]] = {
    "Abs": nd.abs,
    "Acos": nd.acos,
    "Acosh": nd.acosh,
    "Asin": nd.asin,
    "Asinh": nd.asinh,
    "Atan": nd.atan,
    "Atanh": nd.atanh,
    "BitwiseNot": nd.bitwise_invert,
    "Ceil": nd.ceil,
    "Cos": nd.cos,
    "Cosh": nd.cosh,
    "Exp": nd.exp,
    "Expm1": nd.expm1,
    "Floor": nd.floor,
    "IsNaN": nd.isnan,
    "Log": nd.log,
    "Log1p": nd.log1p,
    "Neg": nd.negative,
    "Not": nd.logical_not,
    "Reciprocal": nd.reciprocal,
    "Relu": nd.relu,
    "Round": nd.round,
    "Sigmoid": nd.sigmoid,
    "Sign": nd.sign,
    "Sin": nd.sin,
    "Sinh": nd.sinh,
    "Sqrt": nd.sqrt,
    "Tan": nd.tan,
    "Tanh": nd.tanh,
}
_BINARY: dict[str, Callable[[NDArray, NDArray], NDArray]] = {
    "Add": nd.add,
    "And": nd.logical_and,
    "BitwiseAnd": nd.bitwise_and,
    "BitwiseOr": nd.bitwise_or,
    "BitwiseXor": nd.bitwise_xor,
    "Equal": nd.equal,
    "Greater": nd.greater,
    "GreaterOrEqual": nd.greater_equal,
    "Less": nd.less,
    "LessOrEqual": nd.less_equal,
    "Mul": nd.multiply,
    "Or": nd.logical_or,
    "Sub": nd.subtract,
    "Xor": nd.logical_xor,
}


def _define_unary(name: str, function: Callable[[NDArray], NDArray]) -> None:
    @define(name)
    def apply(x: NDArray) -> NDArray:
        return function(x)


def _define_binary(name: str, function: Callable[[NDArray, NDArray], NDArray]) -> None:
    @define(name)
    def apply(a: NDArray, b: NDArray) -> NDArray:
        return function(a, b)


for _name, _unary in _UNARY.items():
    _define_unary(_name, _unary)
for _name, _binary in _BINARY.items():
    _define_binary(_name, _binary)


@operator
def Erf(x: NDArray) -> NDArray:
    """Opset 9 allows integers, which the standard's reference takes through float32."""
    return nd.erf(x) if x.dtype.kind == "f" else nd.erf(x.astype(nd.float32)).astype(x.dtype)


@operator
def Div(a: NDArray, b: NDArray) -> NDArray:
    """Integers round towards zero."""
    return a / b if a.dtype.kind == "f" else (a - nd.fmod(a, b)) // b


@operator
def Mod(a: NDArray, b: NDArray, *, fmod: int = 0) -> NDArray:
    return nd.fmod(a, b) if fmod else nd.remainder(a, b)


@operator
def Pow(base: NDArray, exponent: NDArray) -> NDArray:
    """The result has the dtype of the base."""
    if not any_traced(exponent) and exponent.size == 1 and exponent.ndim <= base.ndim:
        if exponent.item() == 2:
            return base * base
        if exponent.item() == 3:
            return base * base * base
    if not (base.dtype.kind == "f" or exponent.dtype.kind == "f"):
        return integer_power(base, exponent)
    return nd.asarray(nd.pow(base, exponent), dtype=base.dtype)


@operator
def Sum(first: NDArray, *others: NDArray) -> NDArray:
    return functools.reduce(nd.add, others, first)


@operator
def Mean(first: NDArray, *others: NDArray) -> NDArray:
    return Sum(first, *others) / (1 + len(others))


@operator
def Max(first: NDArray, *others: NDArray) -> NDArray:
    return functools.reduce(nd.maximum, others, first)


@operator
def Min(first: NDArray, *others: NDArray) -> NDArray:
    return functools.reduce(nd.minimum, others, first)


@operator
def Clip(
    x: NDArray, min: NDArray | float | None = None, max: NDArray | float | None = None
) -> NDArray:
    low, high = (each.reshape(()) if isinstance(each, NDArray) else each for each in (min, max))
    return x if low is None and high is None else nd.clip(x, low, high)


@define("Clip", before=11)
def clip_by_attributes(x: NDArray, *, min: float = -_LARGEST, max: float = _LARGEST) -> NDArray:
    return nd.clip(x, min, max)


@operator
def Where(condition: NDArray, x: NDArray, y: NDArray) -> NDArray:
    return nd.where(condition, x, y)


@operator
def IsInf(x: NDArray, *, detect_negative: int = 1, detect_positive: int = 1) -> NDArray:
    return ((x == -math.inf) & bool(detect_negative)) | ((x == math.inf) & bool(detect_positive))


@operator
def Cast(x: NDArray, *, to: DType, saturate: int = 1, round_mode: str = "up") -> NDArray:
    """The last two attributes concern only 8-bit floats."""
    return nd.asarray(x, dtype=to)


@operator
def CastLike(x: NDArray, like: NDArray, *, saturate: int = 1, round_mode: str = "up") -> NDArray:
    return nd.asarray(x, dtype=like.dtype)
