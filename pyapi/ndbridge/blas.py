"""BLAS levels 1 to 3, on float arrays with any strides.

As in BLAS, a routine updates its last array in place, and also returns it. `alpha` and `beta` are
rounded to the arrays' dtype.
"""

from ndbridge._core import NDArray, Operand, apply, is_float
from ndbridge._functions import reductions
from ndbridge._functions.creation import asarray
from ndbridge._functions.products import vecdot

__all__ = ["asum", "axpy", "dot", "gemm", "gemv", "ger", "nrm2", "scal"]


def _floats(routine: str, name: str, given: Operand, rank: int | None = None) -> NDArray:
    array = asarray(given)
    if not is_float(array.dtype):
        raise TypeError(f"{routine}: {name} must be float32 or float64, got {array.dtype}")
    if rank is not None and array.ndim != rank:
        raise ValueError(
            f"{routine}: {name} must be a {('vector', 'matrix')[rank - 1]}, got shape {array.shape}"
        )
    return array


def _updated(
    routine: str, name: str, given: NDArray, shape: tuple[int, ...] | None = None
) -> NDArray:
    if not isinstance(given, NDArray):
        raise TypeError(f"{routine}: {name} is updated in place, so it must be an NDArray")
    if shape is not None and given.shape != shape:
        raise ValueError(f"{routine}: {name} must have shape {shape}, got {given.shape}")
    _floats(routine, name, given)
    return given


def _factor(value: float, like: NDArray) -> NDArray:
    return asarray(value, dtype=like.dtype).reshape(())


def scal(alpha: float, x: NDArray) -> NDArray:
    """`x = alpha * x`."""
    return apply("multiply", x, _factor(alpha, _updated("scal", "x", x)), out=x)


def axpy(alpha: float, x: Operand, y: NDArray) -> NDArray:
    """`y = alpha * x + y`, rounded once."""
    addend = _floats("axpy", "x", x)
    return apply("fma", _factor(alpha, _updated("axpy", "y", y, addend.shape)), addend, y, out=y)


def asum(x: Operand) -> NDArray:
    """The sum of the absolute values."""
    return reductions.sum(abs(_floats("asum", "x", x)))


def nrm2(x: Operand) -> NDArray:
    """The Euclidean norm, which overflows or underflows only if the result does."""
    array = _floats("nrm2", "x", x)
    return apply("norm", array, axes=range(array.ndim))


def dot(x: Operand, y: Operand) -> NDArray:
    """The dot product of two vectors, summed pairwise."""
    return vecdot(_floats("dot", "x", x, 1), _floats("dot", "y", y, 1))


def _product(
    routine: str, alpha: float, a: NDArray, b: NDArray, beta: float, name: str, c: NDArray | None
) -> NDArray:
    """`b` is a matrix or a vector, and `c` is then the same."""
    shape = a.shape[:1] + b.shape[1:]
    matrix = b if b.ndim == 2 else b[:, None]
    if c is None:
        return apply("gemm", a, matrix, 0, alpha, 0).reshape(shape)
    addend = _updated(routine, name, c, shape).reshape(len(a), matrix.shape[1])
    result = apply("gemm", a, matrix, addend, alpha, beta).reshape(shape)
    del addend  # in a trace, a live view would forbid the write
    return apply("positive", result, out=c)


def ger(alpha: float, x: Operand, y: Operand, a: NDArray) -> NDArray:
    """`a = alpha * outer(x, y) + a`."""
    return _product(
        "ger", alpha, _floats("ger", "x", x, 1)[:, None], _floats("ger", "y", y, 1)[None], 1, "a", a
    )


def gemv(
    alpha: float,
    a: Operand,
    x: Operand,
    beta: float = 0,
    y: NDArray | None = None,
    *,
    trans: bool = False,
) -> NDArray:
    """`y = alpha * a @ x + beta * y`, with `a` transposed if `trans`; without `y`, a new vector."""
    matrix = _floats("gemv", "a", a, 2)
    return _product(
        "gemv", alpha, matrix.T if trans else matrix, _floats("gemv", "x", x, 1), beta, "y", y
    )


def gemm(
    alpha: float,
    a: Operand,
    b: Operand,
    beta: float = 0,
    c: NDArray | None = None,
    *,
    trans_a: bool = False,
    trans_b: bool = False,
) -> NDArray:
    """`c = alpha * a @ b + beta * c`, or a new matrix. With `beta` 0, `c` may hold anything."""
    left, right = _floats("gemm", "a", a, 2), _floats("gemm", "b", b, 2)
    return _product(
        "gemm", alpha, left.T if trans_a else left, right.T if trans_b else right, beta, "c", c
    )
