"""Summaries of data: quantiles, weighted means and covariance."""

import math
from typing import Literal, get_args

import numpy as np

from ndbridge._core import Axes, NDArray, Operand, is_float
from ndbridge._functions import formulas, reductions, surrogates
from ndbridge._functions.checks import checked
from ndbridge._functions.creation import as_floats, asarray, full
from ndbridge._functions.diagonals import diagonal
from ndbridge._functions.elementwise import (
    ceil,
    clip,
    exp,
    floor,
    isfinite,
    isinf,
    isnan,
    log,
    log1p,
    sqrt,
    where,
)
from ndbridge._functions.indexing import take
from ndbridge._functions.joining import vstack
from ndbridge._functions.manipulation import axes_or_all, moveaxis
from ndbridge._functions.sorting import sort

__all__ = ["average", "corrcoef", "cov", "logsumexp", "median", "percentile", "ptp", "quantile"]

Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]


def _sorted_last(array: NDArray, axis: Axes, keepdims: bool) -> NDArray:
    """The result's axes, and then the reduced ones as one sorted axis."""
    axes = axes_or_all(array, axis)
    kept = [
        1 if each in axes else length
        for each, length in enumerate(array.shape)
        if keepdims or each not in axes
    ]
    count = math.prod(array.shape[each] for each in axes)
    lines = moveaxis(array, axes, range(-len(axes), 0)).reshape([*kept, count])
    return surrogates.with_rule(sort(lines), "order_statistics")


def _nan_if_any(ordered: NDArray, result: NDArray) -> NDArray:
    if not is_float(ordered.dtype) or not ordered.shape[-1]:
        return result
    return where(isnan(ordered[..., -1]), math.nan, result)


def median(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The middle value, or the mean of the middle two. It is NaN if any value is."""
    ordered = _sorted_last(asarray(x), axis, keepdims)
    count = ordered.shape[-1]
    middle = ordered[..., (count - 1) // 2 : count // 2 + 1]
    return _nan_if_any(ordered, reductions.mean(middle, -1))


def _between(low: NDArray, high: NDArray, share: NDArray) -> NDArray:
    """Exact at both ends, and right beside an infinity."""
    span = high - low
    from_nearer_end = where(share < 0.5, low + span * share, high - span * (1 - share))
    weighted = low * (1 - share) + high * share
    return where((share == 0) | (low == high), low, where(isinf(span), weighted, from_nearer_end))


def quantile(
    x: Operand, q: Operand, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> NDArray:
    """The values below which the shares `q` of the data lie. The axes of `q` come first.

    `method` says what to give between two values. Float data keeps its dtype.
    """
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {get_args(Method)}, got {method!r}")
    shares = asarray(q, dtype=np.float64)
    shares = checked(
        shares,
        (shares >= 0) & (shares <= 1),
        ValueError("a quantile must lie between 0 and 1, and a percentile between 0 and 100"),
    )
    blends = method in ("linear", "midpoint")
    ordered = _sorted_last(as_floats(x) if blends else asarray(x), axis, keepdims)
    if not ordered.shape[-1]:
        raise ValueError("there is no quantile of no values")
    positions = shares * (ordered.shape[-1] - 1)

    def at(whole: NDArray, lines: NDArray = ordered) -> NDArray:
        return take(moveaxis(lines, -1, 0), whole.astype(np.int64), 0)

    if not blends:
        rounding = {"lower": floor, "higher": ceil, "nearest": formulas.round}[method]
        return _nan_if_any(ordered, at(rounding(positions)))
    share = positions % 1 if method == "linear" else full(shares.shape, 0.5)
    share = asarray(share, ordered.dtype, device=ordered.device).reshape(
        shares.shape + (1,) * (ordered.ndim - 1)
    )
    below, above = floor(positions), ceil(positions)
    result = _between(at(below), at(above), share)
    if surrogates.is_differentiated(share):
        gaps = reductions.diff(ordered, prepend=math.nan, append=math.nan)
        slope = surrogates.slope_between(at(above, gaps), at(below + 1, gaps))
        result = surrogates.with_gradient_of(result, at(below) + slope * share)
    return _nan_if_any(ordered, result)


def percentile(
    x: Operand, q: Operand, axis: Axes = None, *, method: Method = "linear", keepdims: bool = False
) -> NDArray:
    """`quantile`, with `q` from 0 to 100."""
    return quantile(x, asarray(q, dtype=np.float64) / 100, axis, method=method, keepdims=keepdims)


def ptp(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The largest element less the smallest."""
    array = asarray(x)
    return array.max(axis, keepdims=keepdims) - array.min(axis, keepdims=keepdims)


def _aligned(weights: NDArray, array: NDArray, axes: tuple[int, ...]) -> NDArray:
    if weights.shape == array.shape:
        return weights
    if weights.shape != tuple(array.shape[each] for each in axes):
        raise ValueError(
            f"average: weights of shape {weights.shape} match neither the shape {array.shape} "
            f"nor its axes {axes}"
        )
    padded = weights.reshape(weights.shape + (1,) * (array.ndim - weights.ndim))
    return moveaxis(padded, range(len(axes)), axes)


def average(
    x: Operand, /, axis: Axes = None, weights: "Operand | None" = None, *, keepdims: bool = False
) -> NDArray:
    """The weighted mean. `weights` has the shape of `x`, or of the axes that are averaged."""
    array = as_floats(x)
    if weights is None:
        return reductions.mean(array, axis, keepdims=keepdims)
    axes, given = axes_or_all(array, axis), asarray(weights)
    factors = _aligned(asarray(given, np.promote_types(array.dtype, given.dtype)), array, axes)
    total = reductions.sum(factors, axes, keepdims=keepdims)
    total = checked(total, total != 0, ZeroDivisionError("average: the weights add up to zero"))
    return reductions.sum(array * factors, axes, keepdims=keepdims) / total


def logsumexp(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """`log(sum(exp(x)))`, with no overflow or underflow on the way."""
    array = as_floats(x)
    axes = axes_or_all(array, axis)
    if not array.size:
        return log(reductions.sum(array, axes, keepdims=keepdims))
    largest = reductions.max(array, axes, keepdims=True)
    # The terms that are 1 are counted apart, since the others could round away beside them.
    is_largest = array == largest
    ones = reductions.sum(is_largest, axes, keepdims=True)
    rest = reductions.sum(where(is_largest, 0, exp(array - largest)), axes, keepdims=True)
    result = log1p((ones - 1).astype(array.dtype) + rest) + largest
    if surrogates.is_differentiated(result):  # counted, those terms would have no second derivative
        shift, finite = surrogates.stopped(largest), isfinite(largest)
        total = reductions.sum(exp(where(finite, array - shift, 0)), axes, keepdims=True)
        result = surrogates.with_gradient_of(result, where(finite, log(total), largest))
    return result if keepdims else result.squeeze(axes)


def _variables(x: Operand, rowvar: bool) -> NDArray:
    array = asarray(x, dtype=np.float64)
    if array.ndim > 2:
        raise ValueError(f"the observations must be a vector or a matrix, got shape {array.shape}")
    return array if rowvar else array.T


def cov(
    x: Operand,
    y: "Operand | None" = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> NDArray:
    """The float64 covariances of the rows of `x` and `y`, or with `rowvar=False` their columns.

    The divisor is the number of observations less `ddof`, which is 1, or 0 with `bias`.
    """
    variables = vstack([_variables(each, rowvar) for each in (x, y) if each is not None])
    deviations = variables - reductions.mean(variables, 1, keepdims=True)
    freedom = variables.shape[1] - (int(not bias) if ddof is None else ddof)
    return (deviations @ deviations.T / (freedom if freedom > 0 else math.nan)).squeeze()


def corrcoef(x: Operand, y: "Operand | None" = None, rowvar: bool = True) -> NDArray:
    """Pearson's correlations of the variables that `cov` takes."""
    covariance = cov(x, y, rowvar)
    if not covariance.shape:
        return covariance / covariance
    spread = sqrt(diagonal(covariance))
    return clip(covariance / spread[:, None] / spread, -1, 1)
