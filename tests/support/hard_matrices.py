"""Matrices that are hard to factor, and the ratios by which LAPACK's own tests judge a result."""

import numpy as np

# LAPACK's tests pass a ratio below this.
THRESHOLD = 30

FULL_RANK = ("random", "graded", "nearly_singular", "clustered", "tiny", "subnormal", "huge")
KINDS = (*FULL_RANK, "rank_deficient", "zero")


def widened(x):
    """In extended precision, whose range also keeps tiny and huge products from being lost."""
    x = np.asarray(x)
    return x.astype(np.clongdouble if x.dtype.kind == "c" else np.longdouble)


def adjoint(x):
    return np.conj(np.swapaxes(x, -1, -2))


def normal(rng, shape, dtype):
    x = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        x = x + 1j * rng.standard_normal(shape)
    return x.astype(dtype)


def _orthonormal(rng, rows, columns, dtype):
    return np.linalg.qr(normal(rng, (rows, columns), np.result_type(dtype, np.float64)))[0]


def _spectrum(kind, count, dtype):
    eps = float(np.finfo(dtype).eps)
    if kind == "nearly_singular":
        return np.geomspace(1, 100 * eps, count)
    if kind == "clustered":
        return np.where(np.arange(count) % 2, 1e-3, 1) * (1 + eps * np.arange(count))
    if kind == "rank_deficient":
        return np.linspace(1, 0.1, count) * (np.arange(count) < count // 2)
    return np.linspace(1, 0.1, count) * (kind != "zero")


def _scaled(kind, a, dtype):
    info = np.finfo(dtype)
    sizes = {"tiny": 1e7 * info.tiny, "subnormal": info.tiny / 4096, "huge": info.max / 1024}
    return (a * float(sizes.get(kind, 1))).astype(dtype)


def _grades(count, dtype):
    return np.geomspace(1, float(np.finfo(dtype).eps), count)


def general(kind, rows, columns, dtype, seed=0):
    """A matrix of one of the KINDS. A graded one's elements shrink along both axes."""
    rng = np.random.default_rng(seed)
    if kind == "random":
        return normal(rng, (rows, columns), dtype)
    count = min(rows, columns)
    u, v = _orthonormal(rng, rows, count, dtype), _orthonormal(rng, columns, count, dtype)
    a = (u * _spectrum(kind, count, dtype)) @ adjoint(v)
    if kind == "graded":
        a = a * _grades(rows, dtype)[:, None] * _grades(columns, dtype)
    return _scaled(kind, a, dtype)


def hermitian(kind, order, dtype, seed=0, *, definite=False):
    """Likewise. If `definite`, no eigenvalue is negative."""
    rng = np.random.default_rng(seed)
    q = _orthonormal(rng, order, order, dtype)
    signs = 1 if definite else rng.choice([-1, 1], order)
    a = (q * _spectrum(kind, order, dtype) * signs) @ adjoint(q)
    if kind == "graded":
        a = a * _grades(order, dtype)[:, None] * _grades(order, dtype)
    return _scaled(kind, (a + adjoint(a)) / 2, dtype)


def norm(x):
    """The largest sum of a column's sizes."""
    return np.abs(widened(x)).sum(axis=-2).max(initial=0)


def ratio(residual, scale, dtype):
    """The residual's norm in units of `scale` times the dtype's rounding error."""
    size = norm(residual)
    return 0.0 if size == 0 else float(size / (scale * (np.finfo(dtype).eps / np.longdouble(2))))


def factorisation_ratio(a, *factors):
    """How far the factors' product is from `a`, whose norm counts as at least a normal number."""
    product = widened(factors[0])
    for factor in factors[1:]:
        product = product @ widened(factor)
    scale = max(a.shape) * max(norm(a), np.finfo(a.dtype).tiny)
    return ratio(product - widened(a), scale, a.dtype)


def orthogonality_ratio(q):
    """How far the columns are from orthonormal."""
    q = np.asarray(q)
    wide = widened(q)
    return ratio(adjoint(wide) @ wide - np.eye(q.shape[1]), q.shape[0], q.dtype)
