"""Reductions that treat NaN as a missing value. Where no value is left, all but sums give NaN."""

import math
from collections.abc import Callable

from ndbridge._core import Axes, DTypeLike, NDArray, Operand, is_float
from ndbridge._functions import reductions
from ndbridge._functions.creation import as_floats, asarray
from ndbridge._functions.elementwise import isnan, sqrt, square, where
from ndbridge._functions.surrogates import flat_where, is_differentiated

__all__ = ["nanmax", "nanmean", "nanmin", "nanstd", "nansum", "nanvar"]


def nansum(
    x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> NDArray:
    """The sum of the elements that are not NaN."""
    array = asarray(x)
    return reductions.sum(where(isnan(array), False, array), axis, dtype=dtype, keepdims=keepdims)


def _present(array: NDArray, axis: Axes, keepdims: bool) -> NDArray:
    return reductions.sum(~isnan(array), axis, keepdims=keepdims).astype(array.dtype)


def nanmean(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The mean of the elements that are not NaN."""
    array = as_floats(x)
    return nansum(array, axis, keepdims=keepdims) / _present(array, axis, keepdims)


def nanvar(x: Operand, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> NDArray:
    """The variance of the elements that are not NaN, over their count less `ddof`."""
    array = as_floats(x)
    deviations = where(isnan(array), 0, array - nanmean(array, axis, keepdims=True))
    freedom = _present(array, axis, keepdims) - asarray(ddof, dtype=array.dtype)
    total = reductions.sum(square(deviations), axis, keepdims=keepdims)
    return total / where(freedom > 0, freedom, math.nan)


def nanstd(x: Operand, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> NDArray:
    """The square root of `nanvar`."""
    array = asarray(x)
    spread = sqrt(nanvar(array, axis, ddof=ddof, keepdims=keepdims))
    if not is_differentiated(spread) or not array.size:
        return spread
    equal = nanmax(array, axis, keepdims=keepdims) == nanmin(array, axis, keepdims=keepdims)
    return flat_where(equal | (spread == 0), spread)


def _extreme(
    reduce: Callable[..., NDArray], neutral: float, x: Operand, axis: Axes, keepdims: bool
) -> NDArray:
    array = asarray(x)
    if not is_float(array.dtype):
        return reduce(array, axis, keepdims=keepdims)
    missing = isnan(array)
    found = reduce(where(missing, neutral, array), axis, keepdims=keepdims)
    return where(reductions.all(missing, axis, keepdims=keepdims), math.nan, found)


def nanmax(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The largest element that is not NaN."""
    return _extreme(reductions.max, -math.inf, x, axis, keepdims)


def nanmin(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The smallest element that is not NaN."""
    return _extreme(reductions.min, math.inf, x, axis, keepdims)
