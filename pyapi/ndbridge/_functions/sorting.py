"""Sorting and searching. NaN sorts after every number."""

from typing import Literal, NamedTuple

import numpy as np

from ndbridge._core import NDArray, Operand, dispatch
from ndbridge._functions import creation, indexing, manipulation

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "searchsorted",
    "sort",
    "top_k",
]


class TopK(NamedTuple):
    values: NDArray
    indices: NDArray


def _sorted(op: str, x: Operand, axis: int | None, descending: bool) -> NDArray:
    array = manipulation.reshape(x, -1) if axis is None else creation.asarray(x)
    return dispatch.apply(op, array, axis=axis or 0, descending=bool(descending))


def sort(
    x: Operand, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> NDArray:
    """The values in order along an axis, or flattened. The sort is always stable."""
    return _sorted("sort", x, axis, descending)


def argsort(
    x: Operand, /, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> NDArray:
    """The positions that would sort `x`. Equal values keep their order."""
    return _sorted("argsort", x, axis, descending)


def top_k(x: Operand, /, k: int, *, axis: int = -1, largest: bool = True) -> TopK:
    """The `k` largest or smallest values along an axis, best first. Ties go to the lower index."""
    array = creation.asarray(x)
    indices = dispatch.apply("argsort", array, axis=axis, descending=bool(largest), count=k)
    return TopK(indexing.take_along_axis(array, indices, axis=axis), indices)


def _position(op: str, x: Operand, axis: int | None, keepdims: bool) -> NDArray:
    array = creation.asarray(x)
    if axis is not None:
        return dispatch.apply(op, array, axis=axis, keepdims=bool(keepdims))
    return dispatch.apply(op, array.reshape(-1), axis=0).reshape((1,) * array.ndim * bool(keepdims))


def argmax(x: Operand, /, axis: int | None = None, *, keepdims: bool = False) -> NDArray:
    """The position of the first largest element, or first NaN; by default in the flat array."""
    return _position("argmax", x, axis, keepdims)


def argmin(x: Operand, /, axis: int | None = None, *, keepdims: bool = False) -> NDArray:
    """As `argmax`, for the smallest."""
    return _position("argmin", x, axis, keepdims)


def searchsorted(
    x1: Operand,
    x2: Operand,
    /,
    side: Literal["left", "right"] = "left",
    *,
    sorter: "Operand | None" = None,
) -> NDArray:
    """Where each of `x2` would go in the sorted vector `x1`: before equal values, or after them."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    ordered = creation.asarray(x1) if sorter is None else indexing.take(x1, sorter)
    if type(x2) is int and (ordered.dtype != np.uint64 or x2 < 0):
        x2 = creation.asarray(x2)  # it may lie outside a narrow dtype's range
    return dispatch.apply("searchsorted", ordered, x2, right=side == "right")
