"""Functions that combine the elements along some axes, or all of them if `axis` is None."""

import math

import numpy as np

from ndbridge import _creation, _dispatch
from ndbridge._array import Axes, NDArray, Operand
from ndbridge._dtypes import DTypeLike, is_float
from ndbridge._op_table import integers

__all__ = ["max", "mean", "min", "prod", "softmax", "sum"]


def _axes(array: NDArray, axis: Axes) -> tuple[int, ...]:
    return tuple(range(array.ndim)) if axis is None else integers(axis)


def _reduce(
    op: str, x: Operand, axis: Axes, keepdims: bool, dtype: DTypeLike | None = None
) -> NDArray:
    array = _creation.asarray(x, dtype=dtype)
    result = _dispatch.apply(op, array, axes=_axes(array, axis), keepdims=bool(keepdims))
    return _creation.asarray(result, dtype=dtype)


def sum(
    x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> NDArray:
    """The sum, taken pairwise. Integers add up in 64 bits unless `dtype` is given."""
    return _reduce("sum", x, axis, keepdims, dtype)


def prod(
    x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> NDArray:
    """The product. Integers multiply in 64 bits unless `dtype` is given."""
    return _reduce("prod", x, axis, keepdims, dtype)


def max(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The largest element, or NaN if there is one."""
    return _reduce("max", x, axis, keepdims)


def min(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The smallest element, or NaN if there is one."""
    return _reduce("min", x, axis, keepdims)


def mean(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """The arithmetic mean; float64 for integers."""
    array = _creation.asarray(x)
    total = sum(array, axis, dtype=None if is_float(array.dtype) else np.float64, keepdims=keepdims)
    return total / math.prod(array.shape[each] for each in _axes(array, axis))


def softmax(x: Operand, /, axis: int = -1) -> NDArray:
    """`exp(x)` divided by its sum along an axis, without overflow."""
    return _dispatch.apply("softmax", _creation.asarray(x), axis=axis)
