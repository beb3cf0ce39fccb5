"""The ops on real matrices of up to 8 by 8, which go one to each lane of a vector."""

import hashlib
import itertools

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import ndbridge as nd
from ndbridge._core import apply_all
from support import hard_matrices as hard
from support import run_python
from support.hard_matrices import KINDS, THRESHOLD, factorisation_ratio, orthogonality_ratio

DTYPES = [np.float32, np.float64]
ORDERS = range(1, 9)
SHAPES = [(n, n) for n in ORDERS] + [(1, 5), (5, 1), (2, 3), (3, 2), (8, 3), (4, 7), (7, 8)]
SOLVABLE = [kind for kind in hard.FULL_RANK if kind != "subnormal"]

pytestmark = pytest.mark.parametrize("dtype", DTYPES)


def run(op, *operands, **attributes):
    results = apply_all(op, *map(nd.asarray, operands), **attributes)
    return [np.asarray(each) for each in results]


def assert_same_bits(first, second):
    assert (first.shape, first.tobytes()) == (second.shape, second.tobytes())


def awkward(rows, columns, dtype):
    """Exact ties, zeros and dependent columns."""
    counting = np.arange(rows * columns).reshape(rows, columns)
    eye = np.eye(rows, columns)
    matrices = [counting, counting % 3 - 1, np.ones_like(eye), eye, -eye[::-1], np.triu(counting)]
    return [each.astype(dtype) for each in [*matrices, np.eye(rows, columns, 1), -(0 * eye)]]


def general(rows, columns, dtype):
    kinds = [hard.general(kind, rows, columns, dtype, seed) for kind in KINDS for seed in (0, 1)]
    return np.stack(kinds + awkward(rows, columns, dtype))


def symmetric(n, dtype):
    kinds = [hard.hermitian(kind, n, dtype, seed) for kind in KINDS for seed in (0, 1)]
    return np.stack(kinds + [each + each.T for each in awkward(n, n, dtype)])


def definite(n, dtype):
    return np.stack([hard.hermitian(kind, n, dtype, definite=True) for kind in SOLVABLE * 3])


def solvable(n, dtype):
    return np.stack(
        [hard.general(kind, n, n, dtype, seed) for kind in SOLVABLE for seed in (0, 1, 2)]
    )


def with_junk_above(a):
    return np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)


def solution_ratio(a, x, b):
    residual = hard.widened(a) @ hard.widened(x) - b
    return hard.ratio(residual, len(a) * hard.norm(a) * hard.norm(x), a.dtype)


def assert_leaders_are_positive(rows):
    assert (np.take_along_axis(rows, np.abs(rows).argmax(-1)[..., None], -1) > 0).all()


def test_cholesky(dtype):
    for n in ORDERS:
        stack = definite(n, dtype)
        for a, lower in zip(stack, *run("cholesky", with_junk_above(stack)), strict=True):
            assert not np.triu(lower, 1).any()
            assert (lower.diagonal() > 0).all()
            assert factorisation_ratio(a, lower, lower.T) < THRESHOLD


def test_lu(dtype):
    for rows, columns in SHAPES:
        stack, count = general(rows, columns, dtype), min(rows, columns)
        for a, packed, order in zip(stack, *run("lu", stack), strict=True):
            lower = np.tril(packed, -1)[:, :count] + np.eye(rows, count)
            assert sorted(order) == list(range(rows))
            assert np.abs(lower).max() <= 1
            assert factorisation_ratio(a[order], lower, np.triu(packed)[:count]) < THRESHOLD


def test_pivots_are_the_first_of_the_largest(dtype, rng):
    stack = rng.choice([-1, 1], (50, 4, 4)).astype(dtype)
    expected = [np.argsort(scipy.linalg.lu(a, p_indices=True)[0]) for a in stack]
    assert_array_equal(run("lu", stack)[1], expected)


def test_solutions_and_inverses(dtype, rng):
    for n in ORDERS:
        stack = solvable(n, dtype)
        for a, inverse in zip(stack, *run("inv", stack), strict=True):
            assert solution_ratio(a, inverse, np.eye(n)) < THRESHOLD
        for columns in (1, 3, 8):
            sides = stack @ hard.normal(rng, (n, columns), dtype)
            for a, b, x in zip(stack, sides, *run("solve", stack, sides), strict=True):
                assert solution_ratio(a, x, b) < THRESHOLD


@pytest.mark.parametrize(("lower", "unit"), list(itertools.product([0, 1], repeat=2)))
def test_triangular_solutions(dtype, rng, lower, unit):
    for n in ORDERS:
        stack, sides = hard.normal(rng, (19, n, n), dtype), hard.normal(rng, (19, n, 9 - n), dtype)
        read = np.tri(n, k=-unit, dtype=bool)
        read = read if lower else read.T
        given = np.where(read, stack, np.nan)
        (solutions,) = run("solve_triangular", given, sides, lower=lower, unit=unit)
        for a, b, x in zip(
            stack * read + unit * np.eye(n, dtype=dtype), sides, solutions, strict=True
        ):
            assert solution_ratio(a, x, b) < THRESHOLD


def test_determinants(dtype, rng):
    eps = np.finfo(dtype).eps
    for n in ORDERS:
        stack = np.stack([hard.general("plain", n, n, dtype, seed) for seed in range(19)])
        assert_allclose(*run("det", stack), np.linalg.det(stack.astype(float)), rtol=30 * n * eps)
        sizes = np.geomspace(np.finfo(dtype).tiny * 1e4, np.finfo(dtype).max / 1e4, 19)
        stack = (stack * sizes[:, None, None]).astype(dtype)
        sign, logarithm = run("slogdet", stack)
        expected = np.linalg.slogdet(stack.astype(float))
        assert_array_equal(sign, expected.sign)
        assert_allclose(logarithm, expected.logabsdet, rtol=4 * eps, atol=30 * n * eps)


def test_determinants_at_the_edges(dtype):
    big, least = 2.0 ** (np.finfo(dtype).maxexp - 2), float(np.finfo(dtype).smallest_subnormal)
    cases = [
        ([big, -big, 1 / big, 1 / big], -1, -1, 0),
        ([big, big, big, -big], -np.inf, -1, 4 * np.log(big)),
        ([least, least, least, 1], 0, 1, 3 * np.log(least)),
        ([least, 1, 1, 1], least, 1, np.log(least)),
        ([big, -big, big, 0], 0, 0, -np.inf),
        ([1, 1, -1, np.inf], -np.inf, -1, np.inf),
        ([1, np.nan, 1, 1], np.nan, np.nan, np.nan),
    ]
    diagonals, *expected = zip(*cases, strict=True)
    stack = np.array([np.diag(each) for each in diagonals], dtype)
    assert_allclose(run("det", stack) + run("slogdet", stack), expected, 2 * np.finfo(dtype).eps)


@pytest.mark.parametrize("full", [0, 1])
def test_qr(dtype, full):
    for rows, columns in SHAPES:
        stack = general(rows, columns, dtype)
        qs, rs = run("qr", stack, full=full)
        assert_same_bits(*run("qr_r", stack), rs[:, : min(rows, columns)])
        for a, q, r in zip(stack, qs, rs, strict=True):
            assert not np.tril(r, -1).any()
            assert max(factorisation_ratio(a, q, r), orthogonality_ratio(q)) < THRESHOLD
        # A random matrix, and a triangular one.
        expected = np.linalg.qr(stack[[0, -3]], "complete" if full else "reduced")
        assert_allclose(qs[[0, -3]], expected.Q, atol=1e-4)


def test_eigh(dtype):
    for n in ORDERS:
        stack = symmetric(n, dtype)
        values, vectors = run("eigh", with_junk_above(stack))
        assert_same_bits(*run("eigvalsh", stack), values)
        assert (np.diff(values) >= 0).all()
        assert_leaders_are_positive(vectors.mT)
        for a, w, v in zip(stack, values, vectors, strict=True):
            assert factorisation_ratio(a, v, np.diag(w), v.T) < THRESHOLD
            assert orthogonality_ratio(v) < THRESHOLD


@pytest.mark.parametrize("full", [0, 1])
def test_svd(dtype, full):
    for rows, columns in SHAPES:
        stack, count = general(rows, columns, dtype), min(rows, columns)
        left, values, right = run("svd", stack, full=full)
        assert_same_bits(*run("svdvals", stack), values)
        assert (np.diff(values) <= 0).all()
        assert not np.signbit(values).any()
        assert_leaders_are_positive(right[:, :count])
        for a, u, s, vh in zip(stack, left, values, right, strict=True):
            assert factorisation_ratio(a, u[:, :count], np.diag(s), vh[:count]) < THRESHOLD
            assert max(orthogonality_ratio(u), orthogonality_ratio(vh.T)) < THRESHOLD


@pytest.mark.parametrize(
    ("op", "element", "fault"),
    [
        ("cholesky", 0, "is not positive definite"),
        ("cholesky", np.nan, "is not positive definite"),
        *[(op, 0, "is singular") for op in ("inv", "solve", "solve_triangular")],
        *[
            (op, element, "has a NaN or an infinity")
            for op in ("eigh", "eigvalsh", "svd", "svdvals")
            for element in (np.nan, -np.inf)
        ],
    ],
)
def test_a_refusal_names_the_first_matrix(dtype, op, element, fault):
    stack = np.tile(np.eye(3, dtype=dtype), (3, 5000, 1, 1))
    stack[1, [4093, 4094], 1, 1] = stack[2, :, 2, 2] = element
    count = 2 if "solve" in op else 1
    with pytest.raises(nd.linalg.LinAlgError, match=rf"{op}: matrix \(1, 4093\) {fault}"):
        run(op, *[stack] * count)
    with pytest.raises(nd.linalg.LinAlgError, match=f"the matrix {fault}"):
        run(op, *[stack[2, 0]] * count)


def test_nan_passes_through_its_own_matrix(dtype):
    stack = np.array([[[0, 1], [np.nan, 1]], [[2, 0], [0, 4]]], dtype)
    for op in ("inv", "det", "lu", "qr_r"):
        result = run(op, stack)[0]
        assert np.isnan(result[0]).any()
        assert np.isfinite(result[1]).all()


def calls(n, dtype):
    """Each op, with its operands."""
    square = solvable(n, dtype)
    sides = np.ascontiguousarray(square[:, :, :2])
    yield from [("cholesky", [definite(n, dtype)]), ("inv", [square]), ("solve", [square, sides])]
    yield "solve_triangular", [square, sides]
    yield from itertools.product(["eigh", "eigvalsh"], [[symmetric(n, dtype)]])
    yield from itertools.product(["det", "slogdet"], [[general(n, n, dtype)]])
    shapes = [[general(n, n, dtype)], [general(n, 9 - n, dtype)]]
    yield from itertools.product(["lu", "qr", "qr_r", "svd", "svdvals"], shapes)


LAYOUTS = [
    lambda x: np.ascontiguousarray(x.mT).mT,
    np.asfortranarray,
    lambda x: x[::-1].copy()[::-1],
    lambda x: np.repeat(x, 2, axis=0)[::2],
    lambda x: np.repeat(x, 2, axis=2)[:, :, ::2],
]


@pytest.mark.parametrize("n", [1, 2, 3, 5, 8])
def test_a_matrix_has_the_same_bits_alone_and_in_any_stack(dtype, n):
    for op, operands in calls(n, dtype):
        alone = [run(op, *each) for each in zip(*operands, strict=True)]
        expected = [np.stack(each) for each in zip(*alone, strict=True)]
        for layout in [np.asarray, *LAYOUTS]:
            for got, wanted in zip(run(op, *map(layout, operands)), expected, strict=True):
                assert_same_bits(got, wanted)
        repeated = [np.broadcast_to(each, (3, *each.shape)) for each in operands]
        for got, wanted in zip(run(op, *repeated), expected, strict=True):
            assert_same_bits(got, np.stack([wanted] * 3))


def digest(dtype):
    rng, total = np.random.default_rng(0), hashlib.sha256()
    for n in (2, 3, 7):
        a = rng.integers(-2, 3, (1001, n, n)).astype(dtype)
        dominant = a + a.mT + 40 * np.eye(n, dtype=dtype)
        results = run("solve", dominant, a) + run("solve_triangular", dominant, a)
        results += run("cholesky", dominant) + run("inv", dominant)
        for op in ("det", "slogdet", "lu", "qr", "eigh", "svd"):
            results += run(op, a)
        total.update(b"".join(each.tobytes() for each in results))
    return total.hexdigest()


def test_bits_do_not_depend_on_threads_or_vector_width(dtype):
    code = f"""
        import runpy
        print(runpy.run_path({__file__!r})["digest"]({dtype.__name__!r}))
    """
    isas = [name for name in ("avx2", "avx512") if name in nd.available_isas()]
    digests = {
        run_python(code, NDBRIDGE_ISA=isa, NDBRIDGE_NUM_THREADS=str(threads)).stdout
        for threads, isa in enumerate(isas, 1)
    }
    assert len(digests) <= 1
