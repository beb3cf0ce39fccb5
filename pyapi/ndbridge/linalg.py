"""Linear algebra on matrices and stacks of them, as the array API standard and NumPy have it."""

from typing import Any

from numpy.linalg import LinAlgError

from ndbridge._core import Operand
from ndbridge._core.table import linalg as _table
from ndbridge._core.table import matmul, matrix_transpose, tensordot, vecdot
from ndbridge._core.table.linalg import *

__all__ = ["LinAlgError", "matmul", "matrix_transpose", "tensordot", "vecdot"]
__all__ += _table.__all__


def qr(x: Operand, /, mode: str = "reduced") -> Any:  # type: ignore[no-redef]
    """`Q` with orthonormal columns and an upper triangular `R`, whose product is `x`.

    With the mode "complete", `Q` is square, and with "r" it gives `R` alone. The signs are LAPACK's.
    """
    return _table.qr_r(x) if mode == "r" else _table.qr(x, mode)


def svd(  # type: ignore[no-redef]
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True
) -> Any:
    """`U`, the descending singular values `S`, and `Vh`; or `S` alone without `compute_uv`.

    With `full_matrices`, `U` and `Vh` are square. In each row of `Vh` that has a value, the first
    element of largest size is real and positive.
    """
    return _table.svd(x, full_matrices) if compute_uv else _table.svdvals(x)
