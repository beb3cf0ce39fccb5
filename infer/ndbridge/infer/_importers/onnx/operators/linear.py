"""Matrix products."""
# ruff: noqa: N802, N803

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.onnx.operators.table import operator


@operator
def MatMul(a: NDArray, b: NDArray) -> NDArray:
    return a @ b


@operator
def Gemm(
    a: NDArray,
    b: NDArray,
    c: NDArray | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> NDArray:
    y = (a.mT if transA else a) @ (b.mT if transB else b)
    if alpha != 1:
        y = y * alpha
    if c is not None and beta != 0:
        y = y + (c if beta == 1 else c * beta)
    return y if a.dtype.kind == "f" else nd.asarray(y, dtype=a.dtype)


@operator
def Einsum(*operands: NDArray, equation: str) -> NDArray:
    return nd.einsum(equation.replace(" ", ""), *operands)
