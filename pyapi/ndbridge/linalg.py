"""Linear algebra on matrices and stacks of them, as the array API standard and NumPy have it."""

from typing import Any

from numpy.linalg import LinAlgError

from ndbridge._core import NDArray, Operand
from ndbridge._core.table import linalg as _table
from ndbridge._core.table import matmul, matrix_transpose, tensordot, vecdot
from ndbridge._core.table.linalg import *

__all__ = ["LinAlgError", "matmul", "matrix_transpose", "tensordot", "vecdot"]
__all__ += _table.__all__


def qr(x: Operand, /, mode: str = "reduced") -> Any:  # type: ignore[no-redef]
    """`Q` with orthonormal columns and an upper triangular `R`, whose product is `x`.

    With the mode "complete", `Q` is square, and "r" gives `R` alone. The signs are LAPACK's.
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


def cho_solve(c: Any, lower: Any = None, b: Any = None) -> NDArray:  # type: ignore[no-redef]
    """`solve` for the matrix whose Cholesky factor is the lower or the upper triangle of `c`.

    It also takes SciPy's form, `cho_solve((c, lower), b)`.
    """
    return _table.cho_solve(*_unpacked(c, lower, b))


def lu_solve(  # type: ignore[no-redef]
    lu: Any, rows: Any = None, b: Any = None, trans: int | str = 0
) -> NDArray:
    """`solve` with the results of `lu_factor`. `trans` is as in `solve_triangular`.

    It also takes SciPy's form, `lu_solve(lu_factor(a), b, trans)`.
    """
    if _is_pair(lu) and rows is not None and isinstance(b, int | str):
        b, trans = None, b
    return _table.lu_solve(*_unpacked(lu, rows, b), trans)


def _is_pair(factors: Any) -> bool:
    return isinstance(factors, tuple | list) and len(factors) == 2


def _unpacked(first: Any, second: Any, b: Any) -> tuple[Any, Any, Any]:
    if second is not None and b is not None:
        return first, second, b
    if not _is_pair(first) or (second is None and b is None):
        raise TypeError("needs the two parts of a factorisation, as a pair or apart, and then `b`")
    return first[0], first[1], second if b is None else b
