"""Functions that combine the elements along some axes, or all of them if `axis` is None."""

import builtins

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ndbridge._core import Axes, DTypeLike, NDArray, Operand, dispatch, integers
from ndbridge._functions import creation, manipulation, surrogates
from ndbridge._functions.axes import along

__all__ = [
    "all",
    "any",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "var",
]


def _axes(array: NDArray, axis: Axes) -> tuple[int, ...]:
    return tuple(range(array.ndim)) if axis is None else integers(axis)


def _reduce(
    op: str, x: Operand, axis: Axes, keepdims: bool, dtype: DTypeLike | None = None
) -> NDArray:
    array = creation.asarray(x, dtype)
    axes = axis if type(axis) is int else _axes(array, axis)
    result = dispatch.apply_to(op, array, axes=axes, keepdims=bool(keepdims))
    return result if dtype is None else creation.asarray(result, dtype=dtype)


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


def any(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """Whether some element is not zero."""
    flags = creation.asarray(x, dtype=np.bool_)
    if not flags.size:
        return sum(flags, axis, keepdims=keepdims) > 0
    return max(flags, axis, keepdims=keepdims)


def all(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """Whether no element is zero."""
    flags = creation.asarray(x, dtype=np.bool_)
    if not flags.size:
        return prod(flags, axis, keepdims=keepdims) > 0
    return min(flags, axis, keepdims=keepdims)


def count_nonzero(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> NDArray:
    """How many elements are not zero."""
    return sum(creation.asarray(x, dtype=np.bool_), axis, keepdims=keepdims)


def mean(
    x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False
) -> NDArray:
    """The arithmetic mean; float64 for integers."""
    return _reduce("mean", x, axis, keepdims, dtype)


def var(
    x: Operand,
    /,
    axis: Axes = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
) -> NDArray:
    """The variance, over a count reduced by `correction`, which NumPy calls `ddof`."""
    if ddof is not None and correction != 0:
        raise ValueError("give correction or ddof, not both")
    array = creation.asarray(x)
    fewer = correction if ddof is None else ddof
    return dispatch.apply(
        "variance", array, fewer, axes=_axes(array, axis), keepdims=bool(keepdims)
    )


def std(
    x: Operand,
    /,
    axis: Axes = None,
    *,
    correction: float = 0,
    ddof: float | None = None,
    keepdims: bool = False,
) -> NDArray:
    """The square root of `var`."""
    array = creation.asarray(x)
    variance = var(array, axis, correction=correction, ddof=ddof, keepdims=keepdims)
    spread = dispatch.apply("sqrt", variance)
    if not surrogates.is_differentiated(spread) or not array.size:
        return spread
    # The mean of equal values may round, which leaves them a spread that is not quite 0.
    equal = max(array, axis, keepdims=keepdims) == min(array, axis, keepdims=keepdims)
    return surrogates.flat_where(equal | (spread == 0), spread)


def _scan(
    op: str, x: Operand, axis: int | None, dtype: DTypeLike | None, initial: int | None
) -> NDArray:
    array = creation.asarray(x, dtype=dtype)
    if axis is None and array.ndim > 1:
        raise ValueError(f"{op} needs an axis for an array of shape {array.shape}")
    axis = axis or 0
    totals = dispatch.apply(op, array if array.ndim else array.reshape(1), axis=axis)
    if initial is not None:
        totals = manipulation.concat([_border(totals, axis, bool(initial)), totals], axis=axis)
    return creation.asarray(totals, dtype=dtype)


def _border(array: NDArray, axis: int, value: Operand) -> NDArray:
    """One position along an axis of `array`, filled with `value`."""
    shape = list(array.shape)
    shape[normalize_axis_index(axis, array.ndim)] = 1
    return creation.full(shape, value, device=array.device)


def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> NDArray:
    """The running sums along an axis, after a zero with `include_initial`."""
    return _scan("cumulative_sum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: Operand,
    /,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> NDArray:
    """The running products along an axis, after a one with `include_initial`."""
    return _scan("cumulative_prod", x, axis, dtype, 1 if include_initial else None)


def cumsum(x: Operand, /, axis: int | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """`cumulative_sum`, by default of the flattened array."""
    return cumulative_sum(manipulation.ravel(x) if axis is None else x, axis, dtype=dtype)


def cumprod(x: Operand, /, axis: int | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """`cumulative_prod`, by default of the flattened array."""
    return cumulative_prod(manipulation.ravel(x) if axis is None else x, axis, dtype=dtype)


def _end(array: NDArray, axis: int, given: Operand) -> NDArray:
    """What `diff` puts at an end of the axis. A number promotes as it does in arithmetic."""
    end = dispatch.apply("where", True, given, array.dtype.type(0))
    return end if end.shape else _border(array, axis, end)


def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: "Operand | None" = None,
    append: "Operand | None" = None,
) -> NDArray:
    """The differences between neighbours, taken `n` times; for bool, whether they differ."""
    array = creation.asarray(x)
    if n < 0:
        raise ValueError(f"diff: n cannot be negative, got {n}")
    axis = normalize_axis_index(axis, array.ndim)
    before, after = ([] if end is None else [_end(array, axis, end)] for end in (prepend, append))
    if before or after:
        array = manipulation.concat([*before, array, *after], axis=axis)
    op = "not_equal" if array.dtype == np.bool_ else "subtract"
    rounds = builtins.min(n, array.shape[axis])
    for _ in range(rounds):
        later, earlier = along(array, axis, slice(1, None)), along(array, axis, slice(-1))
        array = dispatch.apply(op, later, earlier)
    return array if rounds else array.copy()
