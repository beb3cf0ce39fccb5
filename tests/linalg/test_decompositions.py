"""QR, eigh and SVD, judged by the ratios of LAPACK's own tests and beside NumPy."""

import numpy as np
import pytest

import ndbridge as nd
from support import hard_matrices as hard
from support.hard_matrices import THRESHOLD, adjoint

DTYPES = (np.float32, np.float64, np.complex64, np.complex128)
# One reflector at a time, several blocks, slabs of rows, and each way of reducing a long matrix.
SHAPES = ((1, 1), (1, 9), (9, 1), (2, 2), (10, 10), (19, 33), (70, 70), (83, 50), (20, 90))
ORDERS = (1, 2, 3, 9, 17, 34, 71)
every_dtype = pytest.mark.parametrize("dtype", DTYPES)


def arrays(results):
    return [np.asarray(each) for each in results]


def values_ratio(found, expected, a):
    scale = max(a.shape) * max(hard.norm(a), np.finfo(a.dtype).tiny)
    return hard.ratio((hard.widened(found) - expected)[None], scale, a.dtype)


def assert_fixed_phases(rows):
    sizes = np.abs(rows)
    is_largest = sizes >= sizes.max(axis=1, keepdims=True) * (1 - 8 * np.finfo(rows.dtype).eps)
    assert (is_largest & (rows.imag == 0) & (rows.real > 0)).any(axis=1).all()
    if rows.dtype.kind == "f":
        assert (rows[np.arange(len(rows)), sizes.argmax(axis=1)] > 0).all()


def qr_ratios(a, mode="reduced"):
    q, r = arrays(nd.linalg.qr(a, mode))
    assert q.dtype == r.dtype == a.dtype
    assert q.shape == (len(a), len(a) if mode == "complete" else min(a.shape))
    assert not np.tril(r, -1).any()
    assert not np.diagonal(r).imag.any()
    if mode == "reduced":
        np.testing.assert_array_equal(nd.linalg.qr_r(a), r)
    return hard.factorisation_ratio(a, q, r), hard.orthogonality_ratio(q)


def eigh_ratios(a):
    w, v = arrays(nd.linalg.eigh(a))
    assert (w.dtype, v.dtype) == (a.real.dtype, a.dtype)
    assert (w[:-1] <= w[1:]).all()
    assert_fixed_phases(v.T)
    residual = hard.factorisation_ratio(a, hard.widened(v) * w, adjoint(v))
    return residual, hard.orthogonality_ratio(v), values_ratio(nd.linalg.eigvalsh(a), w, a)


def svd_ratios(a, full=False):
    u, s, vh = arrays(nd.linalg.svd(a, full))
    count = min(a.shape)
    assert (u.dtype, s.dtype, vh.dtype) == (a.dtype, a.real.dtype, a.dtype)
    assert (u.shape[1], len(vh)) == (a.shape if full else (count, count))
    assert (s[:-1] >= s[1:]).all()
    assert not np.signbit(s).any()
    assert_fixed_phases(vh[:count])
    residual = hard.factorisation_ratio(a, hard.widened(u[:, :count]) * s, vh[:count])
    orthogonality = max(hard.orthogonality_ratio(u), hard.orthogonality_ratio(vh.T))
    return residual, orthogonality, values_ratio(nd.linalg.svdvals(a), s, a)


def tridiagonals(order=84):
    """Diagonals whose values are clustered, or whose vectors decay quickly."""
    rng = np.random.default_rng(0)
    ones, steps = np.ones(order), np.arange(order)
    yield np.abs(steps - order // 2), ones  # Wilkinson's
    for glue in (1e-3, 1e-7, 1e-14, 0):
        yield np.abs(steps % 21 - 10), np.where(steps % 21 == 20, glue, 1)
    yield 2 * ones, -ones
    yield 0 * ones, np.sqrt((steps + 1) * (order - 1 - steps))  # Clement's
    yield ones, 1e-8 * ones
    yield ones, 2 * ones
    yield 0.3**steps, 0.3**steps
    yield 0.3 ** steps[::-1], 0.3 ** steps[::-1]
    yield 10 ** rng.uniform(-30, 0, (2, order))
    yield rng.integers(-1, 2, (2, order))


@every_dtype
@pytest.mark.parametrize("kind", hard.KINDS)
def test_hard_matrices(kind, dtype):
    for shape in SHAPES:
        a = hard.general(kind, *shape, dtype)
        assert max(*qr_ratios(a), *svd_ratios(a)) < THRESHOLD, shape
    for order in ORDERS:
        assert max(eigh_ratios(hard.hermitian(kind, order, dtype))) < THRESHOLD, order


@every_dtype
@pytest.mark.parametrize("shape", [(9, 1), (12, 11), (20, 75), (60, 40)])
def test_complete_bases(shape, dtype):
    for kind in ("random", "rank_deficient", "zero"):
        a = hard.general(kind, *shape, dtype)
        assert max(*qr_ratios(a, "complete"), *svd_ratios(a, full=True)) < THRESHOLD


@pytest.mark.parametrize("dtype", DTYPES[:2])
def test_clustered_tridiagonal_and_bidiagonal_matrices(dtype):
    for number, (main, beside) in enumerate(tridiagonals()):
        upper = (np.diag(main) + np.diag(beside[:-1], 1)).astype(dtype)
        assert max(*svd_ratios(upper), *eigh_ratios(upper + np.triu(upper, 1).T)) < THRESHOLD, (
            number
        )


@every_dtype
def test_a_matrix_of_ones_whose_remainders_underflow(dtype):
    a = np.ones((60, 60), dtype)
    assert max(*qr_ratios(a), *eigh_ratios(a), *svd_ratios(a)) < THRESHOLD


def assert_close(found, expected, order):
    found = np.asarray(found)
    assert found.shape == expected.shape
    limit = THRESHOLD * order * np.finfo(found.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=limit)


@every_dtype
@pytest.mark.parametrize("shape", [(13, 13), (40, 90), (300, 270), (9000, 3), (2500, 40)])
def test_large_matrices_match_numpy(shape, dtype):
    a = hard.general("random", *shape, dtype)
    order = min(shape)
    for found, expected in zip(nd.linalg.qr(a), np.linalg.qr(a), strict=True):
        assert_close(found, expected, order)
    u, s, vh = arrays(nd.linalg.svd(a, full_matrices=False))
    assert_close(s, np.linalg.svd(a, compute_uv=False), order)
    assert_close((u * s) @ vh, a, order)
    assert_close(adjoint(u) @ u, np.eye(order), order)
    square = a[:order, :order]
    w, v = arrays(nd.linalg.eigh(square))
    assert_close(w, np.linalg.eigvalsh(square), order)
    assert_close(np.tril((v * w) @ adjoint(v), -1), np.tril(square, -1), order)


@pytest.mark.parametrize("shape", [(12, 12), (9000, 3)])
def test_qr_leaves_a_triangle_alone_as_lapack_does(shape):
    a = np.triu(hard.general("random", *shape, np.float64))
    q, r = nd.linalg.qr(a)
    np.testing.assert_array_equal(q, np.eye(*shape))
    np.testing.assert_array_equal(r, a[: shape[1]])


def test_qr_keeps_columns_of_very_different_sizes():
    a, sizes = hard.general("random", 20, 10, np.float64), np.geomspace(1e-290, 1e300, 10)
    assert_close(np.asarray(nd.linalg.qr_r(a * sizes)) / sizes, np.linalg.qr(a)[1], 20)


@every_dtype
@pytest.mark.parametrize("order", [9, 24, 80])
def test_the_small_values_of_a_graded_matrix(order, dtype):
    """The elements decide these to a few roundings each, and LAPACK's dqds finds them so."""
    eps = float(np.finfo(dtype).eps)
    sizes = np.random.default_rng(0).permutation(np.geomspace(1, eps, order))
    a = ((np.eye(order) + 0.3 * np.eye(order, k=1)) * sizes).astype(dtype)
    expected = np.linalg.svdvals(a.astype(np.complex128))
    squares = np.asarray(nd.linalg.eigvalsh(adjoint(a) @ a))[::-1]
    is_small = expected < expected[0] * eps**0.5 / 2
    for found in (np.asarray(nd.linalg.svd(a).S), np.sqrt(squares)):
        np.testing.assert_allclose(found[is_small], expected[is_small], rtol=order * eps)


def test_a_diagonal_matrix_is_exact():
    d = np.array([3, 0, -1e-200, 1, 1, 0, 7e-20, -5, 2, 1e10, 1])
    np.testing.assert_array_equal(nd.linalg.eigvalsh(np.diag(d)), np.sort(d))
    np.testing.assert_array_equal(nd.linalg.svdvals(np.diag(d)), np.sort(abs(d))[::-1])
    for vectors in (nd.linalg.eigh(np.eye(11))[1], *nd.linalg.svd(np.eye(11))[::2]):
        np.testing.assert_array_equal(vectors, np.eye(11))


@every_dtype
def test_eigh_reads_one_triangle(dtype):
    a = hard.hermitian("random", 37, dtype)
    spoiled = np.where(np.tri(37, dtype=bool), a, np.nan).astype(dtype)
    if a.dtype.kind == "c":
        spoiled += 1j * np.eye(37)
    for found in (nd.linalg.eigh(spoiled), nd.linalg.eigh(adjoint(spoiled), UPLO="U")):
        np.testing.assert_equal(arrays(found), arrays(nd.linalg.eigh(a)))


@every_dtype
@pytest.mark.parametrize("name", ["qr", "eigh", "svd"])
def test_bits_do_not_depend_on_the_stack_or_the_layout(name, dtype):
    function = getattr(nd.linalg, name)
    stack = nd.asarray(hard.normal(np.random.default_rng(0), (2, 3, 42, 42), dtype))
    for view in (stack[..., ::-2, 1::2], stack.mT[..., :21, :21], stack[:, ::-1, 1:22, :21]):
        alone = arrays(function(np.ascontiguousarray(np.asarray(view[1, 2]))))
        np.testing.assert_equal([each[1, 2] for each in arrays(function(view))], alone)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0, 4, 3), (2, 0, 3), (2, 3, 0)])
def test_empty_matrices(shape):
    a = np.zeros(shape)
    calls = [("qr", "reduced"), ("qr", "complete"), ("svd", True), ("svd", False)]
    for name, *options in calls + [("eigh",)] * (shape[-1] == shape[-2]):
        found, expected = (getattr(xp.linalg, name)(a, *options) for xp in (nd, np))
        for ours, theirs in zip(arrays(found), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


def test_records_and_integers():
    a = np.arange(100).reshape(10, 10)
    assert nd.linalg.qr(a)._fields == ("Q", "R")
    assert nd.linalg.eigh(a)._fields == ("eigenvalues", "eigenvectors")
    assert nd.linalg.svd(a)._fields == ("U", "S", "Vh")
    assert nd.linalg.svdvals(a.astype(np.int8)).dtype == nd.float64


@every_dtype
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite(bad, dtype):
    a = hard.normal(np.random.default_rng(0), (3, 12, 12), dtype)
    a[1, 7, 2] = bad
    for name in ("eigh", "eigvalsh", "svd", "svdvals", "pinv", "matrix_rank"):
        with pytest.raises(nd.linalg.LinAlgError, match=r"matrix 1 .*NaN"):
            getattr(nd.linalg, name)(a)
    r = np.asarray(nd.linalg.qr(a).R)
    assert np.isfinite(r).all(axis=(1, 2)).tolist() == [True, False, True]


def test_bad_arguments():
    with pytest.raises(nd.linalg.LinAlgError, match="square"):
        nd.linalg.eigh(nd.ones((2, 3)))
    for name in ("qr", "eigh", "svd", "pinv", "cond"):
        with pytest.raises(nd.linalg.LinAlgError, match="needs a matrix"):
            getattr(nd.linalg, name)(nd.ones(3))
    with pytest.raises(ValueError, match="UPLO must be"):
        nd.linalg.eigvalsh(nd.eye(2), "both")
    with pytest.raises(ValueError, match="mode must be"):
        nd.linalg.qr(nd.eye(2), "raw")
