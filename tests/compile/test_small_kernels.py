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


def awkward_values(rng, shape, dtype):
    special = rng.choice([0.0, -0.0, np.inf, np.nan, np.finfo(dtype).tiny], shape)
    return np.where(rng.random(shape) < 0.1, special, rng.normal(size=shape)).astype(dtype)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("terms", range(1, 10))
def test_tiny_products(dtype, terms):
    def products(a, b, c):
        return [
            a @ b + c[0] + c,
            (a * 2) @ (b - 1) + c[:, :1],
            b.T[::-1] @ a.T + 0.5,
            a[0] @ b[:, ::-1],
            a @ b[:, 0] + c[:, -1],
            b.T @ a[0],
            (a * 0) @ -abs(b[:, 0]),
            nd.vmap(nd.matmul, (None, 1))(a, b),
        ]

    rng = np.random.default_rng(terms)
    for rows, columns in (1, 1), (2, 7), (3, 2), (8, 8):
        shapes = (rows, terms), (terms, columns), (rows, columns)
        assert_compiles(products, *(awkward_values(rng, shape, dtype) for shape in shapes))


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "shape", [(1, 1, 2), (1, 3, 3), (2, 2, 2), (1, 1, 31), (2, 3, 5), (4, 8, 1)]
)
def test_tiny_chains(dtype, shape):
    def chains(a, b):
        turned = -(a.mT * 3 - b.mT) / a[0, 0, 0]
        return [turned, nd.square(a[:, ::-1, ::-1] - b[0]) + a[..., :1], turned.mT / b, a.max(1)]

    rng = np.random.default_rng(0)
    assert_compiles(chains, *awkward_values(rng, (2, *shape), dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.bool_])
def test_every_short_formula_on_single_elements(dtype):
    names = ["equal", "less", "greater_equal", "maximum", "minimum", "multiply", "logical_xor"]
    if np.dtype(dtype).kind != "f":
        names += ["bitwise_and", "bitwise_or"]

    def formulas(a, b):
        found = [getattr(nd, name)(a, b) for name in names]
        found += [nd.where(a, b, a), nd.clip(a, b, b), a.astype(nd.uint64) < b.astype(nd.int64)]
        if dtype != np.bool_:
            unary = nd.sign, nd.abs, nd.negative, nd.round, nd.floor, nd.sqrt, nd.signbit, nd.isinf
            found += [each(a - b) for each in unary]
        return found

    numbers = nd.asarray([0.0, -0.0, 2.5, -7.0, np.inf, np.nan]).astype(dtype)
    compiled = nd.compile(formulas)
    for a, b in itertools.product(numbers, repeat=2):
        for ours, eager in zip(compiled(a, b), formulas(a, b), strict=True):
            assert_same(ours, np.asarray(eager))


def test_one_row_by_its_index():
    rows = np.arange(24).reshape(3, 4, 2)
    for index in 0, 2, -3:
        assert_compiles(lambda x, i: [x[i], x[::-1][i], x[:, i], x[1, :, 1][i]], rows, index)
    for index in 3, -4, np.uint64(2**64 - 1):
        with pytest.raises(IndexError, match=f"index {index} is out of range for axis 0"):
            nd.compile(lambda x, i: x[i])(nd.asarray(rows), nd.asarray(index))
