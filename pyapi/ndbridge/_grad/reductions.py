"""The rules for ops that combine the elements along some axes."""

import math

from ndbridge._core import NDArray, Shape
from ndbridge._functions import namespace as nd
from ndbridge._functions.axes import bordered
from ndbridge._grad.rules import define


def _kept(reduced: NDArray, x: NDArray, axes: Shape) -> NDArray:
    """With the reduced axes back, at length 1."""
    gone = {axis % x.ndim for axis in axes}
    return reduced.reshape([1 if axis in gone else n for axis, n in enumerate(x.shape)])


def _spread(g: NDArray, x: NDArray, axes: Shape) -> NDArray:
    return nd.broadcast_to(_kept(g, x, axes), x.shape)


def _of_extreme(g: NDArray, y: NDArray, x: NDArray, axes: Shape, **_: Shape) -> NDArray:
    chosen = (x == _kept(y, x, axes)) | nd.isnan(x)
    ties = chosen.sum(axes, keepdims=True).astype(g.dtype)
    return nd.where(chosen, _kept(g, x, axes) / ties, 0)


def _shifted(x: NDArray, axis: int, distance: int, fill: float) -> NDArray:
    """Moved towards the end of an axis."""
    return bordered(x, [(0, 0)] * (axis % x.ndim) + [(distance, -distance)], fill)


def _products_before(x: NDArray, axis: int) -> NDArray:
    return nd.cumulative_prod(_shifted(x, axis, 1, 1), axis)


def _of_prod(g: NDArray, y: NDArray, x: NDArray, axes: Shape, **_: Shape) -> NDArray:
    """The product of the other elements. Dividing `y` would fail at a zero."""
    last = range(-len(axes), 0)
    moved = nd.moveaxis(x, axes, last)
    rows = moved.reshape(y.size, -1)
    others = _products_before(rows, 1) * nd.flip(_products_before(nd.flip(rows, 1), 1), 1)
    return _kept(g, x, axes) * nd.moveaxis(others.reshape(moved.shape), last, axes)


def _of_cumulative_prod(g: NDArray, y: NDArray, x: NDArray, axis: Shape) -> NDArray:
    """Solves s[i] = g[i] + x[i + 1] * s[i + 1] by doubling its reach, and so divides by nothing."""
    (along,) = axis
    sums, factors, reach = g, _shifted(x, along, -1, 0), 1
    while reach < x.shape[along]:
        sums = sums + factors * _shifted(sums, along, -reach, 0)
        factors = factors * _shifted(factors, along, -reach, 0)
        reach *= 2
    return _shifted(y, along, 1, 1) * sums


def _freedom(y: NDArray, x: NDArray, correction: NDArray) -> NDArray:
    freedom = x.size // y.size - correction
    return nd.where(freedom > 0, freedom, math.nan)


def _of_variance(
    g: NDArray, y: NDArray, x: NDArray, correction: NDArray, axes: Shape, **_: Shape
) -> NDArray:
    g = nd.where((y == 0) & nd.isinf(g), 0, g)  # from a root, which has its minimum there
    scale = _kept(g * 2 / _freedom(y, x, correction), x, axes)
    return (x - _kept(x.mean(axes), x, axes)) * scale


def _of_norm(g: NDArray, y: NDArray, x: NDArray, axes: Shape, **_: Shape) -> NDArray:
    return x / _kept(nd.where(y == 0, 1, y), x, axes) * _kept(g, x, axes)


define("sum", lambda g, y, x, axes, **_: _spread(g, x, axes))
define("mean", lambda g, y, x, axes, **_: _spread(g / (x.size // y.size), x, axes))
define("max", _of_extreme)
define("min", _of_extreme)
define("prod", _of_prod)
define("norm", _of_norm)
define(
    "variance", _of_variance, lambda g, y, x, correction, **_: g * y / _freedom(y, x, correction)
)
define("cumulative_prod", _of_cumulative_prod)
define(
    "cumulative_sum",
    lambda g, y, x, axis: nd.flip(nd.cumulative_sum(nd.flip(g, axis), axis[0]), axis),
)
define("softmax", lambda g, y, x, axis: y * (g - (g * y).sum(axis, keepdims=True)))
define("log_softmax", lambda g, y, x, axis: g - nd.exp(y) * g.sum(axis, keepdims=True))


def _standardized(x: NDArray, eps: NDArray) -> tuple[NDArray, NDArray]:
    """The rows with mean 0 and variance 1, and the factor that it took."""
    scale = nd.rsqrt(x.var(-1, keepdims=True) + eps)
    return (x - x.mean(-1, keepdims=True)) * scale, scale


def _of_layer_norm(
    g: NDArray, _y: NDArray, x: NDArray, weight: NDArray, _bias: NDArray, eps: NDArray
) -> NDArray:
    (rows, scale), g = _standardized(x, eps), g * weight
    return (g - g.mean(-1, keepdims=True) - rows * (g * rows).mean(-1, keepdims=True)) * scale


def _of_epsilon(
    g: NDArray, _y: NDArray, x: NDArray, weight: NDArray, _bias: NDArray, eps: NDArray
) -> NDArray:
    rows, scale = _standardized(x, eps)
    return g * weight * rows * (scale * scale * -0.5)


define(
    "layer_norm",
    _of_layer_norm,
    lambda g, y, x, weight, bias, eps: g * _standardized(x, eps)[0],
    lambda g, y, x, weight, bias, eps: g,
    _of_epsilon,
)
