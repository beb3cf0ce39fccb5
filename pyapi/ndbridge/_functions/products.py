"""Matrix products."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndbridge._core import NDArray, Operand, dispatch
from ndbridge._functions import creation, manipulation, reductions

__all__ = ["dot", "matmul", "outer", "tensordot", "vecdot"]


def matmul(x1: Operand, x2: Operand, /) -> NDArray:
    """`x1 @ x2`: a product of matrices, of stacks of them, or of vectors."""
    return dispatch.binary("matmul", creation.asarray(x1), creation.asarray(x2), None)


def dot(x1: Operand, x2: Operand, /) -> NDArray:
    """`x1 @ x2` up to two axes. With more, every row of `x1` meets every matrix of `x2`."""
    left, right = creation.asarray(x1), creation.asarray(x2)
    if not left.shape or not right.shape:
        return dispatch.apply("multiply", x1, x2)
    return matmul(left, right) if right.ndim <= 2 else tensordot(left, right, (-1, -2))


def outer(x1: Operand, x2: Operand, /) -> NDArray:
    """The matrix of every product of an element of `x1` with one of `x2`."""
    return manipulation.ravel(x1)[:, None] * manipulation.ravel(x2)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> NDArray:
    """The dot products along an axis, summed pairwise. The other axes broadcast."""
    left, right = (manipulation.moveaxis(x, axis, -1) for x in (x1, x2))
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"vecdot: the vectors have lengths {left.shape[-1]} and {right.shape[-1]}")
    if left.ndim == right.ndim == 1:
        return matmul(left, right)
    products = left * right
    return reductions.sum(products, -1, dtype=products.dtype)


def tensordot(
    x1: Operand, x2: Operand, /, axes: int | Sequence[int | Sequence[int]] = 2
) -> NDArray:
    """Sums products over pairs of axes: those listed, or `x1`'s last with `x2`'s first."""
    left, right = creation.asarray(x1), creation.asarray(x2)
    if isinstance(axes, int | np.integer):
        if axes < 0:
            raise ValueError(f"tensordot: the number of axes cannot be negative, got {axes}")
        axes = range(-axes, 0), range(axes)
    left_axes, right_axes = (
        normalize_axis_tuple(each, x.ndim) for each, x in zip(axes, (left, right), strict=True)
    )
    count = len(left_axes)
    if [left.shape[axis] for axis in left_axes] != [right.shape[axis] for axis in right_axes]:
        raise ValueError(
            f"tensordot: axes {left_axes} of {left.shape} do not match axes {right_axes} of "
            f"{right.shape}"
        )
    left = manipulation.moveaxis(left, left_axes, range(-count, 0))
    right = manipulation.moveaxis(right, right_axes, range(count))
    rows, columns = left.shape[: left.ndim - count], right.shape[count:]
    terms = math.prod(right.shape[:count])
    product = matmul(left.reshape(math.prod(rows), terms), right.reshape(terms, math.prod(columns)))
    return product.reshape(rows + columns)
