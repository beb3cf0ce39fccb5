"""A program prepares its small kernels ahead, and they keep the bits of the eager ones."""

import itertools

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same

FLOATS = [np.float32, np.float64]


def assert_compiles(function, *arrays):
    given = [nd.asarray(array) for array in arrays]
    for ours, eager in zip(nd.compile(function)(*given), function(*given), strict=True):
        assert_same(ours, np.asarray(eager))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rows", [1, 3, 6, 7])
def test_small_products(dtype, rows):
    rng = np.random.default_rng(rows)
    for terms, columns in [(1, 1), (2, 4), (5, 17), (40, 1), (64, 200), (256, 1000), (257, 70)]:
        shapes = (rows, terms), (terms, columns), (rows, columns)
        left, right, whole = (rng.normal(size=shape).astype(dtype) for shape in shapes)
        weights = nd.asarray(right)

        def products(a, b, c, weights=weights):
            return [
                *(a @ w + c[0] for w in (b, weights)),
                *(nd.maximum(a[::-1] @ w + c + c[-1], 0) for w in (b, weights)),
                a[0] @ weights + 1.5,
                (a * 2) @ weights + c[:, :1],
                b.T @ a.T + c.T,
                nd.stack([a, -a]) @ weights + c,
                a @ b[:, 0] + c[:, 0],
                a @ a[0] + 2,
                b.T @ a[0],
                a[0] @ a[-1],
                a[0] @ b[:, 0],
            ]

        assert_compiles(products, left, right, whole)
        np.testing.assert_allclose(left @ weights, left @ right, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.bool_, np.int16, np.float32, np.float64])
def test_small_copies(dtype):
    def copies(x):
        edited = x.copy()
        edited[..., ::-2] = x[..., :1]
        joined = [nd.concat([x, x[::-1, :, ::-1], x], axis=axis) for axis in range(3)]
        return [*joined, edited, nd.stack([x[0, 0, -1], x[-1, 0, 0]]), x.mT, x[:, ::2], x[0].T]

    rng = np.random.default_rng(0)
    for shape in [(1, 1, 1), (1, 2, 2), (2, 1, 3), (3, 4, 5), (1, 20, 33)]:
        values = rng.integers(0, 2 if dtype == np.bool_ else 999, shape).astype(dtype)
        assert_compiles(copies, values)


@pytest.mark.parametrize("dtype", FLOATS)
def test_single_elements_have_the_bits_that_they_have_among_others(dtype):
    def formulas(a, b):
        total = series = a + b
        for term in range(45):
            series = series * 0.5 + (nd.cos(series) if term % 7 == 0 else a / (term + 1))
        return [
            series,
            total.astype(nd.float32) * 0.3 + total,
            (total * total - a) / (b - total) + 0.1,
            1 - a / 3 * b,
            nd.where(a < b, nd.exp(a) - b, nd.abs(a) ** b),
            nd.isnan(a * b) | (a == b),
        ]

    numbers = [0.0, -0.0, 0.3, -7.0, np.inf, np.nan]
    pairs = nd.asarray(list(itertools.product(numbers, repeat=2)), dtype)
    together, compiled = formulas(pairs[:, 0], pairs[:, 1]), nd.compile(formulas)
    for at, (a, b) in enumerate(pairs):
        for ours, column in zip(compiled(a, b), together, strict=True):
            assert_same(ours, np.asarray(column[at]))
