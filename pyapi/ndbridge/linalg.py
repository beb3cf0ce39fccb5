"""Linear algebra on matrices and stacks of them, as the array API standard and NumPy have it."""

from numpy.linalg import LinAlgError

from ndbridge._core.table import linalg as _table
from ndbridge._core.table import matmul, matrix_transpose, tensordot, vecdot
from ndbridge._core.table.linalg import *

__all__ = ["LinAlgError", "matmul", "matrix_transpose", "tensordot", "vecdot"]
__all__ += _table.__all__
