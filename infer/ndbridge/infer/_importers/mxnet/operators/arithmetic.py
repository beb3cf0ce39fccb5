"""Operators on two arrays, or on an array and a number."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.mxnet.operators.table import define
from ndbridge.infer._importers.shared_operators import integer_power

Binary: TypeAlias = Callable[[Any, Any], NDArray]


def _divide(a: Any, b: Any) -> NDArray:
    """Integers stay integers, rounded towards zero."""
    return nd.divide(a, b) if nd.result_type(a, b).kind == "f" else (a - nd.fmod(a, b)) // b


def _mod(a: Any, b: Any) -> NDArray:
    """With the divisor's sign, and 0 for a divisor of 0."""
    return nd.where(nd.equal(b, 0), 0, nd.remainder(a, b))


def _power(a: Any, b: Any) -> NDArray:
    dtype = nd.result_type(a, b)
    if dtype.kind == "f":
        return nd.pow(a, b)
    return integer_power(nd.asarray(a, dtype=dtype), nd.asarray(b))


def _in_operands_dtype(function: Binary) -> Binary:
    return lambda a, b: nd.asarray(function(a, b), dtype=nd.result_type(a, b))


# The names for two arrays, for an array and a number, and for a number and an array.
_FORMS: list[tuple[Binary, str, str, str]] = [
    (
        nd.add,
        "elemwise_add broadcast_add broadcast_plus _add _plus _Plus _grad_add _npi_add",
        "_plus_scalar _PlusScalar _npi_add_scalar",
        "",
    ),
    (
        nd.subtract,
        "elemwise_sub broadcast_sub broadcast_minus _sub _minus _Minus _npi_subtract",
        "_minus_scalar _MinusScalar _npi_subtract_scalar",
        "_rminus_scalar _RMinusScalar _npi_rsubtract_scalar",
    ),
    (
        nd.multiply,
        "elemwise_mul broadcast_mul _mul _Mul _npi_multiply",
        "_mul_scalar _MulScalar _npi_multiply_scalar",
        "",
    ),
    (
        _divide,
        "elemwise_div broadcast_div _div _Div",
        "_div_scalar _DivScalar",
        "_rdiv_scalar _RDivScalar",
    ),
    (nd.divide, "_npi_true_divide", "_npi_true_divide_scalar", "_npi_rtrue_divide_scalar"),
    (_mod, "broadcast_mod _mod _Mod", "_mod_scalar _ModScalar", "_rmod_scalar _RModScalar"),
    (
        _power,
        "broadcast_power _power _Power _npi_power",
        "_power_scalar _PowerScalar _npi_power_scalar",
        "_rpower_scalar _RPowerScalar _npi_rpower_scalar",
    ),
    (nd.maximum, "broadcast_maximum _maximum _Maximum", "_maximum_scalar _MaximumScalar", ""),
    (nd.minimum, "broadcast_minimum _minimum _Minimum", "_minimum_scalar _MinimumScalar", ""),
    (
        _in_operands_dtype(nd.hypot),
        "broadcast_hypot _hypot _Hypot",
        "_hypot_scalar _HypotScalar",
        "",
    ),
]

_TESTS: dict[str, Binary] = {
    "equal": nd.equal,
    "not_equal": nd.not_equal,
    "greater": nd.greater,
    "greater_equal": nd.greater_equal,
    "lesser": nd.less,
    "lesser_equal": nd.less_equal,
    "logical_and": nd.logical_and,
    "logical_or": nd.logical_or,
    "logical_xor": nd.logical_xor,
}


def _cast_scalar(x: NDArray, number: float) -> float:
    """A number takes the array's dtype, so with integers it loses its fraction."""
    return int(number) if x.dtype.kind != "f" and math.isfinite(number) else number


def _cast_numpy_scalar(x: NDArray, number: float) -> float:
    return _cast_scalar(x, number) if number.is_integer() else number


def _define_scalar_form(function: Binary, names: str) -> None:
    def enter(cast: Callable[[NDArray, float], float], chosen: list[str]) -> None:
        @define(*chosen, keeps_axes=True)
        def on_scalar(data: NDArray, *, scalar: float = 1.0) -> NDArray:
            return function(data, cast(data, scalar))

    enter(_cast_scalar, [name for name in names.split() if not name.startswith("_npi_")])
    enter(_cast_numpy_scalar, [name for name in names.split() if name.startswith("_npi_")])


def _define_forms(function: Binary, arrays: str, scalar: str, reflected: str) -> None:
    @define(*arrays.split(), keeps_axes=True)
    def on_arrays(lhs: NDArray, rhs: NDArray) -> NDArray:
        return function(lhs, rhs)

    _define_scalar_form(function, scalar)
    _define_scalar_form(lambda array, number: function(number, array), reflected)


for _forms in _FORMS:
    _define_forms(*_forms)
for _name, _test in _TESTS.items():
    _define_forms(
        _in_operands_dtype(_test),
        f"broadcast_{_name} _{_name} _{_name.title()}",
        f"_{_name}_scalar _{_name.title().replace('_', '')}Scalar",
        "",
    )


@define("add_n", "ElementWiseSum", keeps_axes=True)
def add_n(first: NDArray, *others: NDArray) -> NDArray:
    return functools.reduce(nd.add, others, first)


@define("clip", keeps_axes=True)
def clip(data: NDArray, *, a_min: float, a_max: float) -> NDArray:
    return nd.clip(data, _cast_scalar(data, a_min), _cast_scalar(data, a_max))


@define("where")
def where(condition: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """A vector of conditions chooses whole samples."""
    return nd.where(
        (condition != 0).reshape(*condition.shape, *[1] * (x.ndim - condition.ndim)), x, y
    )
