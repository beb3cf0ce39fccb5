"""Matrix products."""

from ndbridge import _creation, _dispatch
from ndbridge._array import NDArray, Operand

__all__ = ["matmul"]


def matmul(x1: Operand, x2: Operand, /) -> NDArray:
    """`x1 @ x2`: a product of matrices, of stacks of them, or of vectors."""
    left, right = _creation.asarray(x1), _creation.asarray(x2)
    if left.ndim > 1 and right.ndim > 1:
        return _dispatch.apply("matmul", left, right)
    if not left.shape or not right.shape or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise ValueError(
            f"matmul: the inner lengths of shapes {left.shape} and {right.shape} differ"
        )
    rows = left if left.ndim > 1 else left.reshape(1, left.size)
    columns = right if right.ndim > 1 else right.reshape(right.size, 1)
    product = _dispatch.apply("matmul", rows, columns)
    last = right.shape[-1:] if right.ndim > 1 else ()
    return product.reshape(product.shape[:-2] + left.shape[-2:-1] + last)
