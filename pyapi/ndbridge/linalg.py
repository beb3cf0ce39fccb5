"""Products, diagonals and norms.

Decompositions are LAPACK's job: call `numpy.linalg` on an NDArray, which it reads without a copy.
"""

import math
from typing import Literal

import numpy as np

from ndbridge import _reductions
from ndbridge._array import Axes, NDArray, Operand
from ndbridge._creation import arange, asarray
from ndbridge._dispatch import apply
from ndbridge._dtypes import DTypeLike, is_float
from ndbridge._elementwise import where
from ndbridge._linear import matmul, tensordot, vecdot
from ndbridge._manipulation import matrix_transpose
from ndbridge._op_table import integers

__all__ = [
    "diagonal",
    "matmul",
    "matrix_norm",
    "matrix_transpose",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def _matrices(x: Operand) -> NDArray:
    array = asarray(x)
    if array.ndim < 2:
        raise ValueError(f"a matrix has two axes, but this array has shape {array.shape}")
    return array


def _as_floats(array: NDArray) -> NDArray:
    return array if is_float(array.dtype) else array.astype(np.float64)


def outer(x1: Operand, x2: Operand, /) -> NDArray:
    """The matrix of every product of an element of one vector with one of the other."""
    left, right = asarray(x1), asarray(x2)
    if left.ndim != 1 or right.ndim != 1:
        raise ValueError(f"outer needs two vectors, got shapes {left.shape} and {right.shape}")
    return left[:, None] * right


def diagonal(x: Operand, /, *, offset: int = 0) -> NDArray:
    """A copy of a diagonal of each matrix; one above the main diagonal if `offset` is positive."""
    corner = _matrices(x)[..., max(-offset, 0) :, max(offset, 0) :]
    positions = arange(min(corner.shape[-2:]))
    return corner[..., positions, positions]


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> NDArray:
    """The sum of a diagonal of each matrix."""
    return _reductions.sum(diagonal(x, offset=offset), -1, dtype=dtype)


def _largest(sizes: NDArray, axis: Axes, keepdims: bool) -> NDArray:
    """Of values that are not negative, so the largest of none is zero."""
    return (_reductions.max if sizes.size else _reductions.sum)(sizes, axis, keepdims=keepdims)


def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> NDArray:
    """`sum(abs(x) ** ord) ** (1 / ord)`, which overflows only if the result does."""
    array = _as_floats(asarray(x))
    axes = tuple(range(array.ndim)) if axis is None else integers(axis)
    order = float(ord)
    if order == 2:
        return apply("norm", array, axes=axes, keepdims=bool(keepdims))
    if order == 0:
        return _reductions.sum(array != 0, axes, keepdims=keepdims).astype(array.dtype)
    sizes = abs(array)
    if order == 1:
        return _reductions.sum(sizes, axes, keepdims=keepdims)
    extreme = (
        _largest(sizes, axes, True) if order > 0 else _reductions.min(sizes, axes, keepdims=True)
    )
    if math.isfinite(order):
        scale = where((extreme > 0) & (extreme < math.inf), extreme, 1)
        extreme = (
            _reductions.sum((sizes / scale) ** order, axes, keepdims=True) ** (1 / order) * scale
        )
    return extreme if keepdims else extreme.squeeze(axes)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro"
) -> NDArray:
    """The Frobenius norm, or the extreme sum of a column (`ord` ±1) or a row (±inf)."""
    array = _as_floats(_matrices(x))
    if ord == "fro":
        return vector_norm(array, axis=(-2, -1), keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        raise ValueError(
            f"matrix_norm with ord={ord!r} needs singular values; use numpy.linalg.matrix_norm on "
            "the array"
        )
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise ValueError(f"matrix_norm: ord must be 'fro', ±1 or ±inf, got {ord!r}")
    sums = _reductions.sum(abs(array), -2 if abs(ord) == 1 else -1, keepdims=True)
    return (
        _largest(sums, (-2, -1), keepdims)
        if ord > 0
        else _reductions.min(sums, (-2, -1), keepdims=keepdims)
    )
