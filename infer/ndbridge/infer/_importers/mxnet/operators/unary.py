"""Operators on each element of one array."""
# ruff: noqa: N802

import math
from collections.abc import Callable
from typing import Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import on_axis
from ndbridge.infer._importers.mxnet.operators.table import Floats, define, in_precision
from ndbridge.typing import DType


def round_half_away(x: NDArray) -> NDArray:
    whole = nd.trunc(x)
    return nd.where(nd.abs(x - whole) >= 0.5, whole + nd.sign(x), whole)


def _round_half_down(x: NDArray) -> NDArray:
    low, high = nd.floor(x), nd.ceil(x)
    return nd.where(x - low <= high - x, low, high)


def _sqrt_in_dtype(x: NDArray, number: int) -> NDArray:
    return nd.sqrt(nd.full((), number, dtype=nd.float64)).astype(x.dtype)


_FUNCTIONS: dict[str, Callable[[NDArray], NDArray]] = {
    "abs _npi_absolute": nd.abs,
    "sign _npi_sign": nd.sign,
    "negative _npi_negative": nd.negative,
    "reciprocal _npi_reciprocal": nd.reciprocal,
    "square _npi_square": nd.square,
    "sqrt _npi_sqrt": nd.sqrt,
    "rsqrt": nd.rsqrt,
    "cbrt": nd.cbrt,
    "rcbrt": lambda x: 1 / nd.cbrt(x),
    "exp _npi_exp": nd.exp,
    "expm1": nd.expm1,
    "log _npi_log": nd.log,
    "log1p": nd.log1p,
    "log2": nd.log2,
    "log10": nd.log10,
    "sin": nd.sin,
    "cos": nd.cos,
    "tan": nd.tan,
    "arcsin": nd.asin,
    "arccos": nd.acos,
    "arctan": nd.atan,
    "sinh": nd.sinh,
    "cosh": nd.cosh,
    "tanh _npi_tanh": nd.tanh,
    "arcsinh": nd.asinh,
    "arccosh": nd.acosh,
    "arctanh": nd.atanh,
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "erf": nd.erf,
    "floor _npi_floor": nd.floor,
    "ceil _npi_ceil": nd.ceil,
    "trunc fix": nd.trunc,
    "round": round_half_away,
    "rint": _round_half_down,
    "logical_not": lambda x: (x == 0).astype(x.dtype),
    "relu _npx_relu": nd.relu,
    "sigmoid _npx_sigmoid": nd.sigmoid,
    "_contrib_div_sqrt_dim": lambda x: x / _sqrt_in_dtype(x, x.shape[-1]),
}


def _define_unary(names: str, function: Callable[[NDArray], NDArray]) -> None:
    """A result keeps the dtype of its operand, except in NumPy mode."""
    numpy_names = [name for name in names.split() if name.startswith("_npi_")]
    define(*numpy_names, keeps_axes=True)(lambda data: function(data))
    define(*(name for name in names.split() if name not in numpy_names), keeps_axes=True)(
        lambda data: nd.asarray(function(data), dtype=data.dtype)
    )


for _names, _function in _FUNCTIONS.items():
    _define_unary(_names, _function)


@define("_copy", "identity", "BlockGrad", "stop_gradient", keeps_axes=True)
@define("IdentityAttachKLSparseReg", "cast_storage", keeps_axes=True, ignores_label=True)
def identity(data: NDArray) -> NDArray:
    return data


@define("Dropout", keeps_axes=True)
def Dropout(
    data: NDArray, *, p: float = 0.5, mode: Literal["training"] = "training", axes: Floats = ()
) -> NDArray:
    return data


@define("Cast", "cast", keeps_axes=True)
def Cast(data: NDArray, *, dtype: DType, precision: DType) -> NDArray:
    return nd.asarray(data, dtype=in_precision(dtype, precision))


# Mixed precision only moves between floats, and those are all the run's own.
define("amp_cast", keeps_axes=True)(identity)


@define("amp_multicast")
def amp_multicast(*data: NDArray) -> list[NDArray]:
    return list(data)


@define("_image_to_tensor")
def image_to_tensor(data: NDArray, *, precision: DType) -> NDArray:
    return nd.moveaxis(nd.asarray(data, dtype=precision), -1, -3) / 255


@define("_image_normalize", keeps_axes=True)
def image_normalize(data: NDArray, *, mean: Floats = (0,), std: Floats = (1,)) -> NDArray:
    centre, spread = (
        on_axis(nd.asarray(each[: data.shape[-3]], dtype=data.dtype), 0, 3) for each in (mean, std)
    )
    return (data - centre) / spread
