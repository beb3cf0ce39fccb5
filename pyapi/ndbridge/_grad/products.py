"""The rules for matrix products."""

from ndbridge._core import NDArray
from ndbridge._functions import namespace as nd
from ndbridge._grad.rules import define


def as_matrices(g: NDArray, a: NDArray, b: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """A vector is a row on the left and a column on the right."""
    if b.ndim == 1:
        g, b = g[..., None], b[:, None]
    if a.ndim == 1:
        g, a = g[..., None, :], a[None]
    return g, a, b


def _of_left(g: NDArray, a: NDArray, b: NDArray) -> NDArray:
    g, _, right = as_matrices(g, a, b)
    return g @ right.mT


def _of_right(g: NDArray, a: NDArray, b: NDArray) -> NDArray:
    g, left, right = as_matrices(g, a, b)
    if right.ndim == 2:  # the whole stack is so many more rows, and the product sums over them
        g, left = g.reshape(-1, g.shape[-1]), left.reshape(-1, left.shape[-1])
    product = left.mT @ g
    return product[..., 0] if b.ndim == 1 else product


# For a right operand that is a transposed matrix, as in `x @ weight.T`. The same sums then lie in
# memory as the matrix itself does, so an update reads both in one order.
def of_transposed_right(g: NDArray, _y: NDArray, a: NDArray, b: NDArray) -> NDArray:
    return (g.reshape(-1, b.shape[1]).T @ a.reshape(-1, b.shape[0])).T


def _unless_unused(factor: NDArray, share: NDArray) -> NDArray:
    """`gemm` leaves out a term whose factor is zero, even if it holds NaN."""
    return factor * nd.where((factor == 0) & ~nd.isfinite(share), 0, share)


define("matmul", lambda g, y, a, b: _of_left(g, a, b), lambda g, y, a, b: _of_right(g, a, b))
define(
    "gemm",
    lambda g, y, a, b, c, alpha, beta: _unless_unused(alpha, _of_left(g, a, b)),
    lambda g, y, a, b, c, alpha, beta: _unless_unused(alpha, _of_right(g, a, b)),
    lambda g, y, a, b, c, alpha, beta: _unless_unused(beta, g),
    lambda g, y, a, b, c, alpha, beta: g * (a @ b),
    lambda g, y, a, b, c, alpha, beta: g * c,
)
