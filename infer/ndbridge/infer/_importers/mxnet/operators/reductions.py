"""Reductions and sorting. Positions come as floats, and a result has at least one axis."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.mxnet.operators.table import Ints, define, in_precision
from ndbridge.typing import DType

Reduction: TypeAlias = Callable[..., NDArray]


def _at_least_1d(x: NDArray) -> NDArray:
    return x if x.ndim else x.reshape(1)


def _axes(x: NDArray, axis: Ints | None, exclude: bool = False) -> tuple[int, ...]:
    named = normalize_axis_tuple(tuple(axis or ()), x.ndim)
    return tuple(at for at in range(x.ndim) if not named or (at in named) != exclude)


def _without_nan(reduce: Reduction, neutral: int) -> Reduction:
    return lambda x, **where: reduce(nd.where(nd.isnan(x), neutral, x), **where)


def _define_reduction(reduce: Reduction, names: str, numpy_names: str = "") -> None:
    @define(*names.split())
    def reduction(
        data: NDArray, *, axis: Ints | None = None, keepdims: bool = False, exclude: bool = False
    ) -> NDArray:
        result = reduce(data, axis=_axes(data, axis, exclude), keepdims=keepdims)
        return _at_least_1d(nd.asarray(result, dtype=data.dtype))

    @define(*numpy_names.split())
    def numpy_reduction(
        a: NDArray,
        *,
        axis: Ints | None = None,
        keepdims: bool = False,
        dtype: Literal["None"] = "None",
        initial: Literal["None"] = "None",
    ) -> NDArray:
        return reduce(a, axis=None if axis is None else tuple(axis), keepdims=keepdims)


_define_reduction(nd.sum, "sum sum_axis", "_np_sum _npi_sum")
_define_reduction(nd.mean, "mean", "_npi_mean")
_define_reduction(nd.prod, "prod")
_define_reduction(nd.max, "max max_axis", "_np_max _npi_max")
_define_reduction(nd.min, "min min_axis", "_np_min _npi_min")
_define_reduction(_without_nan(nd.sum, 0), "nansum")
_define_reduction(_without_nan(nd.prod, 1), "nanprod")


@define("norm")
def norm(
    data: NDArray,
    *,
    ord: Literal[1, 2] = 2,
    axis: Ints | None = None,
    keepdims: bool = False,
    out_dtype: DType | None = None,
    precision: DType,
) -> NDArray:
    axes = _axes(data, axis)
    length = nd.linalg.vector_norm(data, axis=axes, keepdims=keepdims, ord=ord)
    return _at_least_1d(nd.asarray(length, dtype=in_precision(out_dtype or data.dtype, precision)))


@define("moments")
def moments(data: NDArray, *, axes: Ints | None = None, keepdims: bool = False) -> list[NDArray]:
    over = _axes(data, axes)
    mean, variance = nd.mean(data, over, keepdims=keepdims), nd.var(data, over, keepdims=keepdims)
    return [_at_least_1d(mean), _at_least_1d(variance)]


@define("argmax")
def argmax(data: NDArray, *, axis: int | None = None, keepdims: bool = False) -> NDArray:
    return _at_least_1d(nd.argmax(data, axis, keepdims=keepdims)).astype(data.dtype)


@define("argmin")
def argmin(data: NDArray, *, axis: int | None = None, keepdims: bool = False) -> NDArray:
    return _at_least_1d(nd.argmin(data, axis, keepdims=keepdims)).astype(data.dtype)


@define("argmax_channel")
def argmax_channel(data: NDArray) -> NDArray:
    return argmax(data, axis=1)


@define("sort")
def sort(data: NDArray, *, axis: int | None = -1, is_ascend: bool = True) -> NDArray:
    return nd.sort(data, axis, descending=not is_ascend)


@define("argsort")
def argsort(
    data: NDArray,
    *,
    axis: int | None = -1,
    is_ascend: bool = True,
    dtype: DType | None = None,
    precision: DType,
) -> NDArray:
    return nd.argsort(data, axis, descending=not is_ascend).astype(in_precision(dtype, precision))


@define("topk")
def topk(
    data: NDArray,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: Literal["indices", "value", "both", "mask"] = "indices",
    is_ascend: bool = False,
    dtype: DType | None = None,
    precision: DType,
) -> list[NDArray]:
    x, axis = (data.reshape(-1), 0) if axis is None else (data, axis)
    k = k if k > 0 else x.shape[axis]
    if ret_typ == "mask":
        ranks = nd.argsort(nd.argsort(x, axis, descending=not is_ascend), axis)
        return [(ranks < k).astype(data.dtype).reshape(data.shape)]
    values, positions = nd.top_k(x, k, axis=axis, largest=not is_ascend)
    indices = positions.astype(in_precision(dtype, precision))
    return {"indices": [indices], "value": [values], "both": [values, indices]}[ret_typ]
