"""Cholesky, LU, solutions, inverses and determinants, by LAPACK's ratios and beside its results."""

import numpy as np
import pytest
import scipy.linalg

import ndbridge as nd
from ndbridge import linalg
from support import LAYOUTS, as_numpy_like, laid_out
from support.hard_matrices import (
    FULL_RANK,
    KINDS,
    THRESHOLD,
    adjoint,
    factorisation_ratio,
    general,
    hermitian,
    norm,
    normal,
    ratio,
    widened,
)

every_dtype = pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
# Around the widths of leaves and panels.
ORDERS = [1, 2, 7, 9, 16, 17, 33, 70]


def definite(order, dtype, kind="random"):
    return hermitian(kind, order, dtype, definite=True)


def well_conditioned(order, dtype, seed=0):
    return np.linalg.qr(general("random", order, order, dtype, seed))[0] @ definite(order, dtype)


def assert_near(actual, expected):
    actual, expected = as_numpy_like(actual, expected)
    error = 1000 * np.finfo(expected.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=error)


def solution_ratio(a, x, b):
    return ratio(widened(a) @ widened(x) - b, norm(a) * norm(x), a.dtype)


@every_dtype
@pytest.mark.parametrize("kind", FULL_RANK)
def test_cholesky_ratios(kind, dtype):
    for order in ORDERS:
        a = definite(order, dtype, kind)
        factor = np.asarray(linalg.cholesky(a))
        assert factor.dtype == dtype
        assert not np.triu(factor, 1).any()
        assert (factor.diagonal() == abs(factor.diagonal())).all()
        assert ratio(widened(factor) @ adjoint(factor) - a, order * norm(a), dtype) < THRESHOLD


@every_dtype
@pytest.mark.parametrize("kind", KINDS)
def test_lu_ratios(kind, dtype):
    for shape in [
        (1, 1),
        (7, 5),
        (9, 9),
        (70, 70),
        (90, 1),
        (1, 90),
        (100, 37),
        (37, 140),
        (65, 64),
        (3, 9),
    ]:
        a = general(kind, *shape, dtype)
        p, lower, upper = map(np.asarray, linalg.lu(a))
        assert np.array_equal(upper, np.triu(upper))
        assert np.array_equal(np.triu(lower), np.eye(*lower.shape))
        assert abs(lower).max() <= (1.415 if a.dtype.kind == "c" else 1)
        assert factorisation_ratio(a, p @ lower, upper) < THRESHOLD


@every_dtype
@pytest.mark.parametrize("kind", FULL_RANK)
def test_solution_ratios(kind, dtype, rng):
    for order in ORDERS:
        a = general(kind, order, order, dtype)
        triangle = np.linalg.qr(widened(a).astype(np.result_type(dtype, float)), "r").astype(dtype)
        for sides in (1, 5, 67):
            b = (widened(a) @ normal(rng, (order, sides), dtype)).astype(dtype)
            assert solution_ratio(a, linalg.solve(a, b), b) < THRESHOLD
            assert solution_ratio(triangle, linalg.solve_triangular(triangle, b), b) < THRESHOLD


@every_dtype
@pytest.mark.parametrize("kind", [kind for kind in FULL_RANK if kind != "subnormal"])
def test_inverse_ratios(kind, dtype):
    for order in ORDERS:
        a = general(kind, order, order, dtype)
        assert solution_ratio(a, linalg.inv(a), np.eye(order)) / order < THRESHOLD


@pytest.mark.every_isa
@every_dtype
def test_many_panels_on_threads(dtype, rng, set_threads):
    set_threads(3)
    order = {"float32": 420, "float64": 330}.get(dtype, 260)
    a, positive = well_conditioned(order, dtype), definite(order, dtype)
    b = normal(rng, (order, 150), dtype)
    assert_near(linalg.cholesky(positive), np.linalg.cholesky(positive))
    assert_near(linalg.solve(a, b), np.linalg.solve(a, b))
    assert_near(linalg.inv(a), np.linalg.inv(a))
    for lower in (False, True):
        expected = scipy.linalg.solve_triangular(positive, b, lower=lower)
        assert_near(linalg.solve_triangular(positive, b, lower=lower), expected)
    positive[order // 2, order // 2] = -1
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(positive)


@pytest.mark.parametrize(("order", "dtype"), [(790, "float64"), (2570, "float32")])
def test_wider_panels(order, dtype, rng):
    a = rng.standard_normal((order, order), dtype) + 3 * order**0.5 * np.eye(order, dtype=dtype)
    x = rng.standard_normal(order, dtype)
    assert_near(linalg.solve(a[::-1], (a @ x)[::-1]), x)
    factor, below = np.asarray(linalg.cholesky(a)), np.tril(a, -1)
    assert_near(nd.asarray(factor @ (x @ factor)), below @ x + x @ below + a.diagonal() * x)


@every_dtype
def test_determinants(dtype):
    for order in ORDERS:
        a = np.stack([well_conditioned(order, dtype, seed) * 2 for seed in range(4)])
        assert_near(linalg.det(a), np.linalg.det(a))
        found, expected = linalg.slogdet(a), np.linalg.slogdet(a)
        assert_near(found.sign, expected.sign)
        assert_near(found.logabsdet, expected.logabsdet)


@every_dtype
@pytest.mark.parametrize("order", [4, 12])
def test_determinants_do_not_overflow_on_the_way(order, dtype):
    limits = np.finfo(dtype)
    big = 2.0 ** (limits.maxexp - 4)
    assert linalg.det(np.diag(np.repeat([big, 1 / big], order // 2)).astype(dtype)) == 1
    assert linalg.det(np.diag(np.repeat([1 / big, big], order // 2)).astype(dtype)) == 1


@every_dtype
def test_slogdet_at_the_ends_of_the_range(dtype):
    limits, order = np.finfo(dtype), 12
    signs = scipy.linalg.block_diag(*[[[1, 1], [-1, 1]]] * (order // 2))
    for size in (float(limits.max), float(limits.smallest_subnormal)):
        sign, logarithm = linalg.slogdet((signs * size).astype(dtype))
        assert sign == 1
        assert float(logarithm) == pytest.approx(order * (np.log(size) + np.log(2) / 2), rel=1e-6)


@pytest.mark.every_isa
@every_dtype
def test_only_one_triangle_is_read(dtype, rng):
    a, b = definite(40, dtype), normal(rng, (40, 3), dtype)
    below = np.tri(40, dtype=bool)
    for lower in (False, True):
        half = np.where(below if lower else below.T, a, np.nan)
        factor = linalg.cholesky(half, upper=not lower)
        assert_near(factor, np.linalg.cholesky(a, upper=not lower))
        assert_near(linalg.cho_solve(factor, lower, b), np.linalg.solve(a, b))
        for trans in (0, 1, 2, "N", "T", "C"):
            for unit in (False, True):
                given = np.where(np.eye(40) * unit, np.nan, half)
                expected = scipy.linalg.solve_triangular(a, b, trans, lower, unit)
                assert_near(linalg.solve_triangular(given, b, trans, lower, unit), expected)


@pytest.mark.every_isa
@every_dtype
def test_lu_is_scipys(dtype, rng):
    for shape in [(2, 12, 12), (5, 40), (40, 5)]:
        a = normal(rng, shape, dtype)
        for options in ({}, {"permute_l": True}, {"p_indices": True}):
            pairs = zip(linalg.lu(a, **options), scipy.linalg.lu(a, **options), strict=True)
            for found, expected in pairs:
                np.testing.assert_allclose(found, expected, atol=1e-4)
    a, b = well_conditioned(20, dtype), normal(rng, (3, 20, 2), dtype)
    for trans, turned in enumerate([a, a.T, adjoint(a)]):
        assert_near(linalg.lu_solve(*linalg.lu_factor(a), b, trans), np.linalg.solve(turned, b))


@pytest.mark.every_isa
@every_dtype
def test_the_first_of_the_largest_is_the_pivot(dtype):
    for first in range(39):
        column = np.where(np.arange(40) < first, 1, (-1) ** np.arange(40) * 2)
        assert linalg.lu_factor(column[:, None].astype(dtype)).rows[0] == first


@every_dtype
def test_layouts_change_no_bit(dtype, rng):
    a = np.stack([definite(70, dtype), definite(70, dtype, "clustered")])
    for sides in (1, 3, 130):
        b = normal(rng, (2, 70, sides), dtype)

        def results(layout, b=b):
            x, y = laid_out(a, layout), laid_out(b, layout)
            triangular = [linalg.solve_triangular(x, y, lower=lower) for lower in (False, True)]
            every = [linalg.cholesky(x), linalg.inv(x), linalg.solve(x, y), *triangular]
            return [np.asarray(each).tobytes() for each in every]

        expected = results("contiguous")
        assert all(results(layout) == expected for layout in LAYOUTS)


@pytest.mark.every_isa
@every_dtype
@pytest.mark.parametrize("solve", [linalg.solve, linalg.solve_triangular])
def test_a_side_does_not_depend_on_the_others(solve, dtype, rng):
    a, b = definite(75, dtype), normal(rng, (75, 129), dtype)
    together = np.asarray(solve(a, b))
    for column in (0, 40, 128):
        np.testing.assert_array_equal(solve(a, b[:, column]), together[:, column])
    stacked = solve(a, b.reshape(75, 43, 3).transpose(1, 0, 2))
    np.testing.assert_array_equal(np.asarray(stacked).transpose(1, 0, 2).reshape(75, -1), together)


@pytest.mark.parametrize("order", [3, 11])
def test_stacks_broadcast(order, rng):
    shapes = [((), ()), ((4,), ()), ((), (5,)), ((2, 1, 3), (4, 1)), ((0,), ()), ((), (0,))]
    for of_a, of_b in shapes:
        a = rng.standard_normal((*of_a, order, order)) + 8 * np.eye(order)
        for shape in [(order,), (*of_b, order, 7), (*of_b, order, 0)]:
            b = rng.standard_normal(shape)
            assert_near(linalg.solve(a, b), np.linalg.solve(a, b))


def test_dtypes_are_numpys():
    dtypes = ["bool", "int8", "uint64", "float32", "float64", "complex64"]
    for first in dtypes:
        a = np.eye(2, dtype=first)
        for name in ("cholesky", "inv", "det"):
            assert_near(getattr(linalg, name)(a), getattr(np.linalg, name)(a))
        for second in dtypes:
            b = np.ones(2, second)
            assert_near(linalg.solve(a, b), np.linalg.solve(a, b))


@pytest.mark.parametrize("shape", [(0, 0), (3, 0, 0), (0, 4, 4)])
def test_empty_matrices(shape):
    a = np.zeros(shape)
    for name in ("cholesky", "inv", "det"):
        assert_near(getattr(linalg, name)(a), getattr(np.linalg, name)(a))
    for found, expected in zip(linalg.slogdet(a), np.linalg.slogdet(a), strict=True):
        assert_near(found, expected)
    assert [each.shape for each in linalg.lu(a)] == [shape] * 3
    assert linalg.lu_factor(np.zeros((3, 0))).rows.tolist() == [0, 1, 2]


def test_matrix_power(rng):
    integers = rng.integers(-2, 3, (2, 3, 3)) + 7 * np.eye(3, dtype=int)
    for n in (0, 1, 2, 3, 6, 11):
        expected = np.linalg.matrix_power(integers, n)
        np.testing.assert_array_equal(linalg.matrix_power(integers, n), expected, strict=True)
    for n in (-1, -5):
        assert_near(linalg.matrix_power(integers, n), np.linalg.matrix_power(integers, n))
    assert linalg.matrix_power(np.eye(2), 2**60).tolist() == [[1, 0], [0, 1]]


@every_dtype
@pytest.mark.parametrize("order", [3, 40])
def test_a_refusal_names_the_first_matrix(order, dtype):
    a = np.tile(np.eye(order, dtype=dtype), (30, 4, 1, 1))
    a[2, 1, -1, -1] = a[16:, :, 0, 0] = 0
    b = np.ones(order, dtype)
    calls = {
        "inv": lambda x: linalg.inv(x),
        "solve": lambda x: linalg.solve(x, b),
        "solve_triangular": lambda x: linalg.solve_triangular(x, b),
        "cholesky": lambda x: linalg.cholesky(x),
    }
    for name, call in calls.items():
        fault = "is not positive definite" if name == "cholesky" else "is singular"
        with pytest.raises(np.linalg.LinAlgError, match=rf"^{name}: matrix \(2, 1\) {fault}$"):
            call(a)
        with pytest.raises(np.linalg.LinAlgError, match=f"{name}: the matrix {fault}$"):
            nd.compile(call)(a[2, 1])
    assert linalg.det(a[2, 1]) == 0
    assert [each.item() for each in linalg.slogdet(a[2, 1])] == [0, -np.inf]


@every_dtype
@pytest.mark.parametrize("order", [3, 37])
def test_nan_and_infinity(order, dtype):
    for value in (np.nan, np.inf):
        for place in [(0, 0), (order - 1, 0), (order - 1, order - 1), np.s_[:]]:
            a = definite(order, dtype)
            a[place] = value
            assert sorted(linalg.lu_factor(a).rows.tolist()) == list(range(order))
            assert not np.isfinite(linalg.slogdet(a).logabsdet)
            if np.isnan(value):
                for result in (linalg.inv(a), linalg.det(a), linalg.solve(a, a[1])):
                    assert np.isnan(result).any()
                with pytest.raises(linalg.LinAlgError, match="not positive definite"):
                    linalg.cholesky(a)


def test_wrong_shapes():
    calls = [linalg.cholesky, linalg.inv, linalg.det, linalg.slogdet]
    calls += [lambda a: linalg.solve(a, nd.ones(2)), lambda a: linalg.matrix_power(a, 2)]
    for call in calls:
        for shape in [(), (2,), (2, 3)]:
            with pytest.raises(linalg.LinAlgError, match=r"needs .*matri"):
                call(nd.ones(shape))
    for shape in [(), (3,), (3, 2)]:
        with pytest.raises(ValueError, match="b must be a vector of that length"):
            linalg.solve(nd.eye(2), nd.ones(shape))
    with pytest.raises(ValueError, match="trans must be"):
        linalg.solve_triangular(nd.eye(2), nd.ones(2), trans=3)
    with pytest.raises(IndexError):
        linalg.lu_solve(nd.eye(2), [0, 5], nd.ones(2))


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_matrices_at_the_ends_of_the_range(dtype):
    limits, plain = np.finfo(dtype), np.array([[3, 1, 1], [-3, 3, 1], [1, -3, 3]], dtype)
    exponents = np.array([0, limits.maxexp - 2, limits.minexp - 15] * 7)
    a = np.ldexp(plain, exponents[:, None, None])
    sign, logarithm = linalg.slogdet(a)
    assert sign.tolist() == [1] * len(a)
    expected = np.log(np.linalg.det(plain.astype(float))) + 3 * np.log(2) * exponents
    np.testing.assert_allclose(logarithm, expected, 8 * limits.eps)
    x = linalg.solve(a, a[..., :1])
    np.testing.assert_allclose(x[..., 0], [[1, 0, 0]] * len(a), atol=8 * limits.eps)
    np.testing.assert_array_equal(x, [linalg.solve(each, each[:, :1]) for each in a])
    huge = np.ldexp(widened(np.asarray(linalg.inv(a[1]))).real, exponents[1])
    np.testing.assert_allclose(huge, np.linalg.inv(plain), atol=32 * limits.eps)
    assert linalg.det(np.diag([limits.max, limits.tiny])) == limits.max * limits.tiny


def test_factors_as_a_pair(rng):
    a, b = definite(5, "float64"), rng.normal(size=5)
    assert_near(linalg.cho_solve((linalg.cholesky(a), True), b), np.linalg.solve(a, b))
    a = a[::-1]
    assert_near(linalg.lu_solve(linalg.lu_factor(a), b=b), np.linalg.solve(a, b))
    assert_near(linalg.lu_solve(linalg.lu_factor(a), b, 1), np.linalg.solve(a.T, b))
    with pytest.raises(ValueError, match="list of swaps"):
        linalg.lu_solve((nd.eye(2), [1, 1]), nd.ones(2))
    with pytest.raises(TypeError, match="two parts"):
        linalg.cho_solve(a, b)
