"""Solves one ill-conditioned system with BLAS routines, in float32 and in float64.

python examples/conjugate_gradients.py
"""

import ndbridge as nd
from ndbridge import blas


def solve(a: nd.NDArray, b: nd.NDArray) -> nd.NDArray:
    """The x for which `a @ x == b`, where `a` is symmetric and positive definite."""
    x, residual, direction = nd.zeros_like(b), b.copy(), b.copy()
    error = float(blas.dot(residual, residual))
    enough = error * nd.finfo(b).eps ** 2
    for _ in range(10 * len(b)):
        if error <= enough:
            break
        change = blas.gemv(1, a, direction)
        step = error / float(blas.dot(direction, change))
        blas.axpy(step, direction, x)
        blas.axpy(-step, change, residual)
        error, before = float(blas.dot(residual, residual)), error
        blas.axpy(1, residual, blas.scal(error / before, direction))
    return x


def main() -> None:
    # The shape of a string under an even load: -u'' = 2, with u(0) = u(1) = 0.
    points = 500
    second_difference = 2 * nd.eye(points) - nd.eye(points, k=1) - nd.eye(points, k=-1)
    load = nd.full(points, 2 / (points + 1) ** 2)
    position = nd.linspace(0, 1, points + 2)[1:-1]
    exact = position * (1 - position)
    for dtype in ("float32", "float64"):
        shape = solve(second_difference.astype(dtype), load.astype(dtype))
        print(f"{dtype}: largest error {abs(shape - exact).max():.1e}")


if __name__ == "__main__":
    main()
