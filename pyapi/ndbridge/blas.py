"""BLAS levels 1 to 3, on float arrays with any strides.

As in BLAS, a routine updates its last array in place, and also returns it. `alpha` and `beta` are
rounded to the arrays' dtype.
"""

from ndbridge._core.table.blas import asum, axpy, dot, gemm, gemv, ger, nrm2, scal

__all__ = ["asum", "axpy", "dot", "gemm", "gemv", "ger", "nrm2", "scal"]
