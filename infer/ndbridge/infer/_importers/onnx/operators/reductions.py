"""Operators that combine the elements along axes."""
# ruff: noqa: N802

import math
from collections.abc import Callable
from typing import TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import along, bordered
from ndbridge.infer._importers.onnx.operators.shapes import distinct_axes
from ndbridge.infer._importers.onnx.operators.table import Ints, define, operator

Reduce: TypeAlias = Callable[[NDArray, Ints, bool], NDArray]


def _reduction(reduce: Reduce) -> Reduce:
    """Defines the operator of this name. All take the same attributes, and keep their dtype."""

    @define(reduce.__name__)
    def apply(
        x: NDArray, axes: Ints | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
    ) -> NDArray:
        chosen = distinct_axes(x, axes) or range(0 if noop_with_empty_axes else x.ndim)
        return nd.asarray(reduce(x, chosen, bool(keepdims)), dtype=x.dtype)

    return reduce


def _range_of(x: NDArray) -> tuple[float, float]:
    if x.dtype == nd.bool:
        return False, True
    return (-math.inf, math.inf) if x.dtype.kind == "f" else (nd.iinfo(x).min, nd.iinfo(x).max)


def _never_empty(x: NDArray, axes: Ints, fill: float) -> NDArray:
    """Each of the axes that has no element gets one."""
    widths = [(0, +(length == 0) if axis in axes else 0) for axis, length in enumerate(x.shape)]
    return bordered(x, widths, fill)


@_reduction
def ReduceSum(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.sum(x, axes, keepdims=keepdims)


@_reduction
def ReduceProd(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.prod(x, axes, keepdims=keepdims)


@_reduction
def ReduceMean(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.mean(x, axes, keepdims=keepdims)


@_reduction
def ReduceMax(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.max(_never_empty(x, axes, _range_of(x)[0]), axes, keepdims=keepdims)


@_reduction
def ReduceMin(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.min(_never_empty(x, axes, _range_of(x)[1]), axes, keepdims=keepdims)


@_reduction
def ReduceSumSquare(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return ReduceSum(x * x, axes, keepdims)


@_reduction
def ReduceL1(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return ReduceSum(nd.abs(x), axes, keepdims)


@_reduction
def ReduceL2(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.linalg.vector_norm(x, axis=tuple(axes), keepdims=keepdims)


@_reduction
def ReduceLogSum(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    return nd.log(ReduceSum(x, axes, keepdims))


@_reduction
def ReduceLogSumExp(x: NDArray, axes: Ints, keepdims: bool) -> NDArray:
    values = x if x.dtype.kind == "f" else x.astype(nd.float64)
    largest = ReduceMax(values, axes, True)
    shift = nd.where(nd.isfinite(largest), largest, 0)
    total = ReduceLogSum(nd.exp(values - shift), axes, keepdims)
    return total + shift.reshape(total.shape)


def _position(
    find: Callable[..., NDArray], x: NDArray, axis: int, keepdims: int, last: int
) -> NDArray:
    if last:
        return x.shape[axis] - 1 - find(nd.flip(x, axis), axis, keepdims=bool(keepdims))
    return find(x, axis, keepdims=bool(keepdims))


@operator
def ArgMax(x: NDArray, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> NDArray:
    return _position(nd.argmax, x, axis, keepdims, select_last_index)


@operator
def ArgMin(x: NDArray, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> NDArray:
    return _position(nd.argmin, x, axis, keepdims, select_last_index)


def _scan(
    scan: Callable[..., NDArray], x: NDArray, axis: int, exclusive: int, reverse: int
) -> NDArray:
    ordered = nd.flip(x, axis) if reverse else x
    totals = scan(ordered, axis, dtype=x.dtype, include_initial=bool(exclusive))
    totals = along(totals, axis, slice(x.shape[axis]))
    return nd.flip(totals, axis) if reverse else totals


@operator
def CumSum(x: NDArray, axis: int, *, exclusive: int = 0, reverse: int = 0) -> NDArray:
    return _scan(nd.cumulative_sum, x, axis, exclusive, reverse)


@operator
def CumProd(x: NDArray, axis: int, *, exclusive: int = 0, reverse: int = 0) -> NDArray:
    return _scan(nd.cumulative_prod, x, axis, exclusive, reverse)
