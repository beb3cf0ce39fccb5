"""eig, eigvals and expm."""

import hashlib

import mpmath
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import assert_same_bits, run_python
from support import hard_matrices as hard
from support.central_differences import assert_matches_differences, weighted_sum

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
each_dtype = pytest.mark.parametrize("dtype", DTYPES)


def eig(a):
    return [np.asarray(each) for each in nd.linalg.eig(nd.asarray(a))]


def expm(a):
    return np.asarray(nd.linalg.expm(nd.asarray(a)))


def same_bits(first, second):
    first, second = np.asarray(first), np.asarray(second)
    return (first.dtype, first.shape, first.tobytes()) == (
        second.dtype,
        second.shape,
        second.tobytes(),
    )


def structured(n, dtype):
    """Defective and reducible matrices, and those on which the usual shifts stall."""
    rng = np.random.default_rng(n)
    a, eye, shift = hard.normal(rng, (n, n), dtype), np.eye(n), np.eye(n, k=1)
    q = np.linalg.qr(a).Q
    order = rng.permutation(n)
    grades = np.geomspace(1, np.finfo(dtype).eps, n)
    turns = np.kron(np.eye(n), [[0, 1], [-1, 0]])[:n, :n]
    matrices = {
        "jordan": eye + shift,
        "nilpotent": shift.T,
        "hidden jordan": q @ (eye + shift) @ hard.adjoint(q),
        "defective pairs": turns + np.eye(n, k=2),
        "repeated pairs": q @ turns @ hard.adjoint(q),
        "cycle": np.roll(eye, 1, axis=0),
        "unitary": q,
        "skew": a - a.T,
        "ones": np.ones((n, n)),
        "reducible": np.triu(a, -1)[order][:, order] * (rng.random((n, n)) < 0.7),
        "growing vectors": np.triu(a, 1) + np.diag(1e-9 * np.arange(n)),
        "unbalanced": a * grades[:, None] / grades,
        "companion": np.vstack([a[:1], eye[:-1]]),
        "largest": a / np.abs(a).max() * (np.finfo(dtype).max / (2 * n)),
    }
    return {name: each.astype(dtype) for name, each in matrices.items()}


def check_eig(name, a):
    """Gives the eigenvalues."""
    values, vectors = eig(a)
    n, eps = len(a), np.finfo(a.dtype).eps
    assert values.dtype == vectors.dtype == np.result_type(a, np.complex64)
    wide = hard.widened(vectors)
    scale = max(hard.norm(a), np.finfo(a.dtype).tiny)
    residual = hard.widened(a) @ wide - wide * values
    assert hard.ratio(residual, 2 * scale * hard.norm(wide), a.dtype) < hard.THRESHOLD, name
    assert abs(hard.widened(values).sum() - hard.widened(a).trace()) <= 30 * n * eps * scale, name
    assert np.abs((np.abs(wide) ** 2).sum(axis=0) - 1).max() < 8 * eps, name
    is_largest = np.abs(vectors) >= np.abs(vectors).max(axis=0) * (1 - 4 * eps)
    assert (is_largest & (vectors.imag == 0) & (vectors.real > 0)).any(axis=0).all(), name
    if a.dtype.kind == "f":
        above = np.flatnonzero(values.imag > 0)
        assert_array_equal(np.flatnonzero(values.imag < 0), above + 1)
        assert_array_equal(values[above + 1], values[above].conj())
        assert_array_equal(vectors[:, above + 1], vectors[:, above].conj())
        assert "subnormal" in name or not vectors[:, values.imag == 0].imag.any(), name
    return values


@each_dtype
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 15, 40])
def test_eig_of_hard_matrices(n, dtype):
    kinds = {kind: hard.general(kind, n, n, dtype) for kind in hard.KINDS}
    for name, a in (kinds | structured(n, dtype)).items():
        values = check_eig(name, a)
        if name in ("random", "rank_deficient", "clustered", "cycle"):
            assert same_bits(nd.linalg.eigvals(nd.asarray(a)), values)


@each_dtype
def test_eig_of_small_integer_matrices(dtype, rng):
    for n in (2, 3, 4, 6):
        for a in rng.integers(-1, 2, (40, n, n)):
            check_eig(a.tolist(), a.astype(dtype))


@each_dtype
def test_eig_where_balancing_harms_or_steps_underflow(dtype, rng):
    for reach in (30, np.finfo(dtype).maxexp - 5):
        for n in (3, 4, 8):
            shape = (30, n, n)
            signs = rng.integers(-1, 2, shape) * (rng.random(shape) < 0.6)
            for a in signs * 2.0 ** rng.integers(-reach, reach, shape):
                check_eig(a.tolist(), a.astype(dtype))


@each_dtype
def test_eigenvalues_match_lapack(dtype, rng):
    a = hard.normal(rng, (130, 130), dtype)
    distances = np.abs(check_eig("large", a)[:, None] - np.linalg.eigvals(a))
    assert sorted(distances.argmin(axis=1)) == list(range(130))
    assert distances.min(axis=1).max() < 1e4 * np.finfo(dtype).eps


def test_balancing_keeps_eigenvalues_accurate(rng):
    a, grades = rng.standard_normal((6, 6)), 2.0 ** (40 * np.arange(6))
    values = eig(a * grades[:, None] / grades)[0]
    assert_allclose(np.sort_complex(values), np.sort_complex(np.linalg.eigvals(a)), rtol=1e-12)


def test_simple_eigenproblems_are_exact():
    result = nd.linalg.eig(nd.asarray([[2, 1], [1, 2]]))
    assert result.eigenvalues.tolist() == [3, 1]
    assert result.eigenvectors.dtype == nd.complex128
    assert eig([[0, -1], [1, 0]])[0].tolist() == [1j, -1j]
    assert eig(np.triu(np.arange(1, 10).reshape(3, 3)))[0].tolist() == [1, 5, 9]
    assert_array_equal(eig(np.eye(3))[1], np.eye(3))


@pytest.mark.parametrize("element", [np.nan, np.inf, complex(0, np.nan)])
@pytest.mark.parametrize("function", [nd.linalg.eig, nd.linalg.eigvals])
def test_eig_refuses_what_is_not_finite(function, element):
    stack = np.ones((4, 3, 3), type(element))
    stack[2:, 0, 1] = element
    with pytest.raises(nd.linalg.LinAlgError, match="matrix 2 has a NaN or an infinity"):
        function(nd.asarray(stack))


def test_eig_has_no_gradient():
    for values in (nd.linalg.eigvals, lambda a: nd.linalg.eig(a).eigenvectors):
        with pytest.raises(NotImplementedError, match=r"`eig\w*` has no gradient"):
            nd.grad(lambda a, values=values: abs(values(a)).sum())(nd.eye(2))


def exact_expm(a):
    with mpmath.workdps(60):
        return np.array(mpmath.expm(mpmath.matrix(a.tolist())).tolist(), complex)


@each_dtype
@pytest.mark.parametrize("norm", [1e-9, 0.01, 0.2, 0.9, 2, 4, 9, 60])
def test_expm_at_each_degree(norm, dtype, rng):
    a = hard.normal(rng, (4, 4), dtype)
    a *= dtype(norm / hard.norm(a))
    exact, result = exact_expm(a), expm(a)
    assert result.dtype == dtype
    assert hard.ratio(result - exact, max(norm, 1) * hard.norm(exact), dtype) < hard.THRESHOLD


@each_dtype
@pytest.mark.parametrize(
    "a",
    [
        [[1, 1e8], [0, -1]],
        [[1, 0], [1e30, 1]],
        [[-1, 1e4], [0, -1.00001]],
        [[-1e7, 1e7], [0, -1]],
        [[-1e30, 0], [1, -2]],
        [[0, 1e6, 0], [0, 0, 1e6], [0, 0, 0]],
        [[1, 1e8], [1e-8, -1]],
        [[0.5, 0.25, 1e6, 1e6], [0.25, -1, 1e6, 1e6], [0, 0, -0.5, 1], [0, 0, -1, 0.25]],
    ],
)
def test_expm_does_not_overscale(a, dtype):
    a = np.array(a, dtype)
    exact = exact_expm(a)
    assert hard.ratio(expm(a) - exact, hard.norm(exact), dtype) < hard.THRESHOLD


def test_expm_of_a_complex_triangle():
    a = np.array([[1j, 1e5, 3], [0, 1e-9 + 1.000001j, 2j], [0, 0, -3 + 40j]])
    assert_allclose(expm(a), exact_expm(a), rtol=1e-13)


@each_dtype
@pytest.mark.parametrize("n", [9, 70])
def test_expm_of_larger_matrices(n, dtype, rng):
    a = hard.normal(rng, (n, n), dtype)
    expected = scipy.linalg.expm(a.astype(complex))
    assert (
        hard.ratio(expm(a) - expected, hard.norm(a) * hard.norm(expected), dtype) < hard.THRESHOLD
    )


@each_dtype
def test_expm_at_the_edges(dtype):
    largest = np.finfo(dtype).max
    assert_array_equal(expm(np.zeros((3, 3), dtype)), np.eye(3))
    assert_array_equal(expm(np.diag([-np.inf, 0, largest]).astype(dtype)), np.diag([0, 1, np.inf]))
    assert not expm(np.array([[-1, 0.5], [0.5, -1]], dtype) * largest).any()
    assert not np.isfinite(expm(np.full((3, 3), largest, dtype))).any()
    tiny = np.array([[0, 1], [1, 0]], dtype) * np.finfo(dtype).tiny
    assert_array_equal(expm(tiny), np.eye(2) + tiny)
    for element in (np.nan, np.inf):
        spoilt, fine = expm(np.array([[[1, element], [1, 1]], [[1, 2], [1, 1]]], dtype))
        assert np.isnan(spoilt).all()
        assert np.isfinite(fine).all()


@pytest.mark.parametrize("size", [1e-3, 1, 3])
def test_gradients_of_expm(size, rng):
    def loss(a):
        return weighted_sum(nd.linalg.expm(a))

    a = nd.asarray(rng.standard_normal((2, 3, 3)) * size)
    assert_matches_differences(loss, [a])
    assert_matches_differences(lambda a: weighted_sum(nd.grad(loss)(a)), [a])
    assert_matches_differences(lambda a, b: weighted_sum(nd.linalg.expm(a + 1j * b).imag), [*a])


@pytest.mark.parametrize("weight", [0, 1e-200, 1e200])
def test_the_gradient_of_expm_is_linear(weight, rng):
    a, g = rng.standard_normal((2, 4, 4))
    slope = nd.grad(lambda a: (nd.linalg.expm(a) * (g * weight)).sum())(nd.asarray(a))
    assert_allclose(slope, scipy.linalg.expm_frechet(a.T, g)[1] * weight, rtol=1e-12)


def everything(a):
    return (*nd.linalg.eig(a), nd.linalg.eigvals(a), nd.linalg.expm(a))


def test_shapes():
    for shape in [(0, 0), (2, 0, 0), (0, 3, 3), (2, 1, 1, 1)]:
        results = everything(nd.ones(shape, dtype=nd.int8))
        assert [each.shape for each in results] == [shape[:-1], shape] * 2
        assert [each.dtype for each in results] == [nd.complex128] * 3 + [nd.float64]
    for function in (nd.linalg.eig, nd.linalg.eigvals, nd.linalg.expm):
        for shape in [(3,), (2, 3)]:
            with pytest.raises(nd.linalg.LinAlgError, match="needs"):
                function(nd.ones(shape))


@each_dtype
def test_bits_are_the_same_however_it_is_called(dtype, rng, tmp_path):
    Predictor(everything, inputs=[DataDesc("a", (None, None, None), dtype)]).save(
        tmp_path / "f.ndb"
    )
    callers = [nd.compile(everything), nd.vmap(everything), Predictor(tmp_path / "f.ndb")]
    for n in (3, 20):
        stack = hard.normal(rng, (3, n, n), dtype)
        alone = [everything(nd.asarray(np.asfortranarray(a))) for a in stack]
        expected = [np.stack(each) for each in zip(*alone, strict=True)]
        for caller in (everything, *callers):
            assert all(map(same_bits, caller(nd.asarray(stack)), expected))


def test_a_saved_gradient_of_expm(rng, tmp_path):
    gradient = nd.grad(lambda a: (nd.linalg.expm(a) ** 2).sum())
    Predictor(gradient, inputs=[DataDesc("a", (None, None), "float64")]).save(tmp_path / "f.ndb")
    for n in (2, 11):
        a = nd.asarray(rng.standard_normal((n, n)))
        assert_same_bits(Predictor(tmp_path / "f.ndb")(a)[0], np.asarray(gradient(a)))


def digest():
    rng = np.random.default_rng(0)
    arrays = [
        hard.normal(rng, shape, each) for shape in [(140, 140), (200, 5, 5)] for each in DTYPES
    ]
    results = [np.asarray(each).tobytes() for a in arrays for each in everything(nd.asarray(a))]
    return hashlib.sha256(b"".join(results)).hexdigest()


def test_bits_do_not_depend_on_threads_or_vector_width():
    code = f"import runpy; print(runpy.run_path({__file__!r})['digest']())"
    isas = [name for name in ("avx2", "avx512") if name in nd.available_isas()]
    digests = {
        run_python(code, NDBRIDGE_ISA=isa, NDBRIDGE_NUM_THREADS=str(threads)).stdout
        for threads, isa in enumerate(isas, 1)
    }
    assert len(digests) <= 1
