"""Products, diagonals and norms.

Decompositions are LAPACK's job: call `numpy.linalg` on an NDArray, which it reads without a copy.
"""

from ndbridge._core.table import matmul, matrix_transpose, tensordot, vecdot
from ndbridge._core.table.linalg import (
    cross,
    diagonal,
    matrix_norm,
    norm,
    outer,
    trace,
    vector_norm,
)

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
