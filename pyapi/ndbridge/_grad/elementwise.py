"""The rules for elementwise ops. At a kink all but relu's give the mean of the two slopes."""

import math
from functools import partial
from typing import Any

from ndbridge._core import NDArray, apply
from ndbridge._functions import namespace as nd
from ndbridge._grad.rules import RULES, define, flat, summed_to


def _same(g: NDArray, *_values: NDArray, **_attributes: Any) -> NDArray:
    return g


def _of_larger(g: NDArray, own: NDArray, other: NDArray) -> NDArray:
    return nd.where(own < other, 0, nd.where(own == other, g * 0.5, g))


def _of_smaller(g: NDArray, own: NDArray, other: NDArray) -> NDArray:
    return _of_larger(g, other, own)


def _of_base(g: NDArray, y: NDArray, base: NDArray, exponent: NDArray) -> NDArray:
    if exponent._handle and not exponent.shape and exponent.item() == 2:
        return g * (base * 2)
    # x ** 0 is flat even at 0, where the formula would give 0 * inf.
    safe = nd.where((exponent == 0) & ~nd.isfinite(1 / base), 1, base)
    return g * (nd.where(nd.isinf(exponent) & (y == 0), 0, exponent) * safe ** (exponent - 1))


def _of_exponent(g: NDArray, y: NDArray, base: NDArray, exponent: NDArray) -> NDArray:
    return g * y * nd.log(nd.where((base == 0) | (y == 0) | nd.isinf(exponent), 1, base))


def _of_clipped(position: int, g: NDArray, _y: NDArray, *operands: NDArray) -> NDArray:
    x, low, high = operands
    # Where all three are equal, neither `x` nor `low` can change the result.
    pinned = (x == high) & (low == high)
    if position == 2:
        return nd.where(pinned, g, _of_smaller(g, high, nd.maximum(x, low)))
    below = nd.where(pinned, 0, _of_smaller(g, nd.maximum(x, low), high))
    return _of_larger(below, low, x) if position else _of_larger(below, x, low)


def _nonzero(x: NDArray) -> NDArray:
    return nd.where(x == 0, 1, x)


def _of_logaddexp(g: NDArray, own: NDArray, other: NDArray) -> NDArray:
    return g * nd.sigmoid(nd.where(nd.isinf(own) & (own == other), 0, own - other))


def _over_squared_distance(top: NDArray, a: NDArray, b: NDArray) -> NDArray:
    distance = nd.hypot(a, b)
    return nd.where((distance == 0) | nd.isinf(distance), 0, top / distance / distance)


def _density(x: NDArray) -> NDArray:
    return nd.exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))


def _of_gelu(g: NDArray, _y: NDArray, x: NDArray) -> NDArray:
    return g * nd.fma(nd.where(nd.isinf(x), 0, x), _density(x), nd.ndtr(x))


def _erf_slope(x: NDArray) -> NDArray:
    return nd.exp(-(x * x)) * (2 / math.sqrt(math.pi))


define("cast", lambda g, y, x, dtype: g.astype(x.dtype, copy=False))
define("copy", _same)
define("positive", _same)
define("negative", lambda g, y, x: -g)
define("add", _same, _same)
define("subtract", _same, lambda g, y, a, b: -summed_to(g, b.shape))
define("multiply", lambda g, y, a, b: g * b, lambda g, y, a, b: g * a)
define("divide", lambda g, y, a, b: g / b, lambda g, y, a, b: -(g / b) * y)
define("fma", lambda g, y, a, b, c: g * b, lambda g, y, a, b, c: g * a, _same)
define("remainder", _same, lambda g, y, a, b: -g * (a // b))
define("fmod", _same, lambda g, y, a, b: -g * nd.round((a - y) / b))
define(
    "normalize",
    lambda g, y, x, mean, scale, shift: g * scale,
    lambda g, y, x, mean, scale, shift: (
        -summed_to(g, nd.broadcast_shapes(mean.shape, scale.shape)) * scale
    ),
    lambda g, y, x, mean, scale, shift: g * (x - mean),
    _same,
)

for _op in ("floor", "ceil", "trunc", "round", "sign", "floor_divide"):
    define(_op, flat, flat)

define("abs", lambda g, y, x: g * nd.sign(x))
define("relu", lambda g, y, x, zero: nd.where(y <= 0, 0, g))
define("copysign", lambda g, y, a, b: g * nd.sign(a) * nd.sign(y), flat)
define("maximum", lambda g, y, a, b: _of_larger(g, a, b), lambda g, y, a, b: _of_larger(g, b, a))
define("minimum", lambda g, y, a, b: _of_smaller(g, a, b), lambda g, y, a, b: _of_smaller(g, b, a))
define("clip", *(partial(_of_clipped, position) for position in range(3)))
define(
    "where",
    flat,
    lambda g, y, condition, a, b: nd.where(condition, g, 0),
    lambda g, y, condition, a, b: nd.where(condition, 0, g),
)
# A `where` that is not there to hide NaN, so that the sweep may spare itself the search for any.
RULES["mask"] = RULES["where"]
define("surrogate", flat, flat, _same)

define("square", lambda g, y, x: g * (x * 2))
define("reciprocal", lambda g, y, x: -g * y * y)
define("sqrt", lambda g, y, x: g / nd.fma(y, 2, 0))  # the sum turns -0.0 into 0.0
define("rsqrt", lambda g, y, x: g * (y / x * -0.5))
define("pow", _of_base, _of_exponent)
define("hypot", lambda g, y, a, b: g * (a / _nonzero(y)), lambda g, y, a, b: g * (b / _nonzero(y)))

define("exp", lambda g, y, x: g * y)
define("expm1", lambda g, y, x: g * nd.exp(x))
define("log", lambda g, y, x: g / x)
define("log2", lambda g, y, x: g / x * math.log2(math.e))
define("log10", lambda g, y, x: g / x * math.log10(math.e))
define("log1p", lambda g, y, x: g / (x + 1))
define(
    "logaddexp",
    lambda g, y, a, b: _of_logaddexp(g, a, b),
    lambda g, y, a, b: _of_logaddexp(g, b, a),
)
# 1 - y would cancel where y nears 1.
define("sigmoid", lambda g, y, x: g * (y * nd.sigmoid(-x)))

define("sin", lambda g, y, x: g * nd.cos(x))
define("cos", lambda g, y, x: -g * nd.sin(x))
define("tan", lambda g, y, x: g * nd.fma(y, y, 1))
define("asin", lambda g, y, x: g * nd.rsqrt(nd.fma(-x, x, 1)))
define("acos", lambda g, y, x: -g * nd.rsqrt(nd.fma(-x, x, 1)))
define("atan", lambda g, y, x: g / nd.fma(x, x, 1))
define(
    "atan2",
    lambda g, y, a, b: g * _over_squared_distance(b, a, b),
    lambda g, y, a, b: -g * _over_squared_distance(a, a, b),
)

define("sinh", lambda g, y, x: g * nd.cosh(x))
define("cosh", lambda g, y, x: g * nd.sinh(x))
define("tanh", lambda g, y, x: g * (nd.sigmoid(x * 2) * nd.sigmoid(x * -2) * 4))
define("asinh", lambda g, y, x: g / nd.hypot(x, 1))
define("acosh", lambda g, y, x: g * nd.rsqrt(x - 1) * nd.rsqrt(x + 1))
define("atanh", lambda g, y, x: g / nd.fma(-x, x, 1))

define("erf", lambda g, y, x: g * _erf_slope(x))
define("erfc", lambda g, y, x: -g * _erf_slope(x))
define("ndtr", lambda g, y, x: g * _density(x))
define("gelu", _of_gelu)


def _standard(op: str, y: NDArray, state: NDArray) -> NDArray:
    """A draw is a shifted and scaled standard one, which the same state gives again."""
    return apply(op, state.to_device(y.device), 0.0, 1.0, shape=y.shape, dtype=y.dtype)


define(
    "random_normal",
    flat,
    _same,
    lambda g, y, state, loc, scale, **_: g * _standard("random_normal", y, state),
)
define(
    "random_uniform",
    flat,
    lambda g, y, state, low, high, **_: g * (1 - _standard("random_uniform", y, state)),
    lambda g, y, state, low, high, **_: g * _standard("random_uniform", y, state),
)
