"""Products, diagonals and norms.

Decompositions are LAPACK's job: call `numpy.linalg` on an NDArray, which it reads without a copy.
"""

import math
from typing import Literal

from ndbridge._core import Axes, DTypeLike, NDArray, Operand, apply
from ndbridge._functions import diagonals, products, reductions
from ndbridge._functions.creation import as_floats, as_matrices, asarray
from ndbridge._functions.elementwise import where
from ndbridge._functions.manipulation import axes_or_all, matrix_transpose, moveaxis
from ndbridge._functions.products import matmul, tensordot, vecdot
from ndbridge._functions.surrogates import flat_where, is_differentiated

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_norm",
    "matrix_transpose",
    "norm",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


def outer(x1: Operand, x2: Operand, /) -> NDArray:
    """The matrix of every product of an element of one vector with one of the other."""
    left, right = asarray(x1), asarray(x2)
    if left.ndim != 1 or right.ndim != 1:
        raise ValueError(f"outer needs two vectors, got shapes {left.shape} and {right.shape}")
    return products.outer(left, right)


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> NDArray:
    """The cross products of the vectors of three elements along an axis."""
    left, right = (moveaxis(x, axis, -1) for x in (x1, x2))
    if left.shape[-1] != 3 or right.shape[-1] != 3:
        raise ValueError(f"cross needs vectors of 3, got {left.shape[-1]} and {right.shape[-1]}")
    ahead, behind = (..., [1, 2, 0]), (..., [2, 0, 1])
    return moveaxis(left[ahead] * right[behind] - left[behind] * right[ahead], -1, axis)


def diagonal(x: Operand, /, *, offset: int = 0) -> NDArray:
    """A copy of a diagonal of each matrix; one above the main diagonal if `offset` is positive."""
    return diagonals.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> NDArray:
    """The sum of a diagonal of each matrix."""
    return diagonals.trace(x, offset, -2, -1, dtype)


def _largest(sizes: NDArray, axis: Axes, keepdims: bool) -> NDArray:
    """Of values that are not negative, so the largest of none is zero."""
    return (reductions.max if sizes.size else reductions.sum)(sizes, axis, keepdims=keepdims)


def vector_norm(
    x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> NDArray:
    """`sum(abs(x) ** ord) ** (1 / ord)`, which overflows only if the result does."""
    array = as_floats(x)
    axes = axes_or_all(array, axis)
    order = float(ord)
    if order == 2:
        return apply("norm", array, axes=axes, keepdims=bool(keepdims))
    if order == 0:
        return reductions.sum(array != 0, axes, keepdims=keepdims).astype(array.dtype)
    sizes = abs(array)
    if order == 1:
        return reductions.sum(sizes, axes, keepdims=keepdims)
    extreme = (
        _largest(sizes, axes, True) if order > 0 else reductions.min(sizes, axes, keepdims=True)
    )
    if math.isfinite(order):
        scale = where((extreme > 0) & (extreme < math.inf), extreme, 1)
        extreme = (
            reductions.sum((sizes / scale) ** order, axes, keepdims=True) ** (1 / order) * scale
        )
        if is_differentiated(extreme):
            extreme = flat_where(extreme == 0, extreme)
    return extreme if keepdims else extreme.squeeze(axes)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro"
) -> NDArray:
    """The Frobenius norm, or the extreme sum of a column (`ord` ±1) or a row (±inf)."""
    array = as_floats(as_matrices(x))
    if ord == "fro":
        return vector_norm(array, axis=(-2, -1), keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        raise ValueError(
            f"matrix_norm with ord={ord!r} needs singular values; use numpy.linalg.matrix_norm on "
            "the array"
        )
    if isinstance(ord, str) or abs(ord) not in (1, math.inf):
        raise ValueError(f"matrix_norm: ord must be 'fro', ±1 or ±inf, got {ord!r}")
    sums = reductions.sum(abs(array), -2 if abs(ord) == 1 else -1, keepdims=True)
    return (
        _largest(sums, (-2, -1), keepdims)
        if ord > 0
        else reductions.min(sums, (-2, -1), keepdims=keepdims)
    )


def norm(
    x: Operand,
    /,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: Axes = None,
    keepdims: bool = False,
) -> NDArray:
    """`vector_norm` over one axis, or `matrix_norm` over two. Without `ord`, any axes will do."""
    array = asarray(x)
    axes = axes_or_all(array, axis)
    if ord is None:
        return vector_norm(array, axis=axes, keepdims=keepdims)
    if len(axes) == 2:
        norms = matrix_norm(moveaxis(array, axes, (-2, -1)), keepdims=keepdims, ord=ord)
        return moveaxis(norms, (-2, -1), axes) if keepdims else norms
    if len(axes) != 1 or isinstance(ord, str):
        raise ValueError(f"norm: ord={ord!r} is not defined over {len(axes)} axes")
    return vector_norm(array, axis=axes, keepdims=keepdims, ord=ord)
