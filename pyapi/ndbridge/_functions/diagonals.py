"""The diagonals of matrices."""

from ndbridge._core import DTypeLike, NDArray, Operand
from ndbridge._functions.creation import arange, as_matrices, asarray, zeros
from ndbridge._functions.manipulation import moveaxis
from ndbridge._functions.reductions import sum

__all__ = ["diag", "diagonal", "trace"]


def diagonal(x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> NDArray:
    """A copy of a diagonal, as a new last axis; above the main one if `offset` is positive."""
    matrices = moveaxis(as_matrices(x), (axis1, axis2), (-2, -1))
    corner = matrices[..., max(-offset, 0) :, max(offset, 0) :]
    positions = arange(min(corner.shape[-2:]))
    return corner[..., positions, positions]


def trace(
    x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> NDArray:
    """The sum of `diagonal`."""
    return sum(diagonal(x, offset, axis1, axis2), -1, dtype=dtype)


def diag(x: Operand, /, k: int = 0) -> NDArray:
    """Diagonal `k` of a matrix, or the square matrix that has a vector as that diagonal."""
    array = asarray(x)
    if array.ndim == 2:
        return diagonal(array, k)
    if array.ndim != 1:
        raise ValueError(f"diag needs a vector or a matrix, got shape {array.shape}")
    matrix = zeros((array.size + abs(k),) * 2, dtype=array.dtype, device=array.device)
    positions = arange(array.size)
    matrix[positions + max(-k, 0), positions + max(k, 0)] = array
    return matrix
