"""What is computed from the orthogonal decompositions, beside NumPy."""

import numpy as np
import pytest

import ndbridge as nd
from support import hard_matrices as hard

every_dtype = pytest.mark.parametrize(
    "dtype", [np.float32, np.float64, np.complex64, np.complex128]
)
ORDERS = ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)


def assert_like(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    eps = np.finfo(found.dtype).eps if found.dtype.kind in "fc" else 0
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=300 * eps * largest)


def stack_of(shape, dtype):
    return np.stack(
        [hard.general(kind, *shape, dtype) for kind in ("random", "rank_deficient", "zero")]
    )


@every_dtype
@pytest.mark.parametrize("shape", [(4, 4), (30, 11), (11, 30), (0, 3), (3, 0)])
def test_pinv_and_matrix_rank(shape, dtype):
    a = stack_of(shape, dtype)
    assert_like(nd.linalg.pinv(a), np.linalg.pinv(a, rtol=None))
    if a.size == 0:
        assert nd.linalg.matrix_rank(a).tolist() == [0, 0, 0]
        return
    assert_like(nd.linalg.matrix_rank(a), np.linalg.matrix_rank(a))
    for tolerance in (0.77, np.array([0.5, 0.77, 0])):
        assert_like(nd.linalg.pinv(a, tolerance), np.linalg.pinv(a, tolerance))
        for name in ("tol", "rtol"):
            options = {name: tolerance}
            assert_like(nd.linalg.matrix_rank(a, **options), np.linalg.matrix_rank(a, **options))


@every_dtype
def test_hermitian_matrices_are_read_from_below(dtype):
    a = hard.hermitian("rank_deficient", 12, dtype)
    assert_like(nd.linalg.pinv(np.tril(a), hermitian=True), np.linalg.pinv(a, rtol=None))
    assert nd.linalg.matrix_rank(np.tril(a), hermitian=True) == 6


def test_the_rank_of_a_vector():
    assert [nd.linalg.matrix_rank(x).item() for x in ([0, 0], [0, 2], 3.0)] == [0, 1, 1]


@every_dtype
@pytest.mark.parametrize("kind", ["random", "rank_deficient", "zero"])
@pytest.mark.parametrize("shape", [(5, 5), (40, 10), (10, 40), (5000, 4), (0, 2), (2, 0)])
def test_lstsq(shape, kind, dtype):
    a = hard.general(kind, *shape, dtype)
    # NumPy computes in double, where the rounding of float32 would count towards the rank.
    rcond = max(shape) * float(np.finfo(dtype).eps)
    for columns in ((), (3,), (12,), (0,)):
        b = hard.normal(np.random.default_rng(1), (shape[0], *columns), dtype)
        parts = list(np.linalg.lstsq(a, b, rcond))
        if shape[0] > shape[1] > parts[2]:  # NumPy then leaves the residuals out
            parts[1] = np.atleast_1d((abs(a @ parts[0] - b) ** 2).sum(axis=0))
        for found, expected in zip(nd.linalg.lstsq(a, b), parts, strict=True):
            assert_like(found, np.asarray(expected, np.int32 if np.ndim(expected) == 0 else None))


def test_lstsq_of_stacks_and_with_a_cutoff():
    a, b = stack_of((12, 4), np.float64), hard.general("random", 12, 2, np.float64)
    for right in (b, np.stack([b] * 3)):
        x, residuals, rank, _ = nd.linalg.lstsq(a, right, rcond=0.8)
        for at in range(3):
            expected = np.linalg.lstsq(a[at], b, rcond=0.8)
            assert_like(x[at], expected[0])
            assert_like(residuals[at], ((a[at] @ expected[0] - b) ** 2).sum(axis=0))
            assert rank[at] == expected[2]
    with pytest.raises(nd.linalg.LinAlgError, match="12 rows, but `b` has 5"):
        nd.linalg.lstsq(a, nd.ones(5))


@every_dtype
@pytest.mark.parametrize("order", ORDERS)
def test_matrix_norms_and_cond(order, dtype):
    a = hard.normal(np.random.default_rng(0), (3, 4, 10), dtype)
    for keepdims in (False, True):
        options = {"ord": order, "keepdims": keepdims}
        assert_like(nd.linalg.matrix_norm(a, **options), np.linalg.matrix_norm(a, **options))
        assert_like(
            nd.linalg.norm(a, axis=(2, 0), **options), np.linalg.norm(a, axis=(2, 0), **options)
        )
    square = np.stack([hard.general(kind, 10, 10, dtype) for kind in ("huge", "zero")])
    square[0] /= np.abs(square[0]).max()
    found = nd.linalg.cond(square, order)
    assert_like(found[0], np.linalg.cond(square[0], order))
    assert found[1] == np.inf


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_vectors(dtype):
    a, b = hard.normal(np.random.default_rng(0), (2, 5, 3), dtype)
    for order in (0, 1, 2, 3, -1.5, np.inf, -np.inf):
        assert_like(nd.linalg.norm(a, order, axis=0), np.linalg.norm(a, order, axis=0))
    assert_like(nd.linalg.outer(a[0], b[0]), np.outer(a[0], b[0]))
    assert_like(nd.linalg.trace(a), np.linalg.trace(a))
    assert_like(nd.linalg.diagonal(a), np.linalg.diagonal(a))
    for left, right in ((a, b), (a.real, b), (a, b.real)):
        assert_like(nd.linalg.cross(left, right), np.cross(left, right))


def test_residuals_do_not_depend_on_the_rank_or_on_compiling():
    x, y = nd.ones(4), nd.arange(4.0)
    for function in (
        lambda x, y: nd.linalg.lstsq(nd.stack([x, x], axis=1), y)[1],
        lambda x, y: nd.polyfit(x, y, 1, full=True)[1],
    ):
        np.testing.assert_allclose(function(x, y), [5])
        assert nd.compile(function)(x, y).tolist() == function(x, y).tolist()
    with pytest.raises(ValueError, match=r"distinct points|singular"):
        nd.compile(lambda x, y: nd.polyfit(x, y, 1, cov=True))(x, y)
