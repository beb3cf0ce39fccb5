"""The solvers differentiated, mapped, compiled and saved, and on other threads and processors."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import linalg
from ndbridge.infer import DataDesc, Predictor
from support import run_python
from support.central_differences import assert_matches_differences, weighted_sum
from support.hard_matrices import normal


def positive(a):
    return a @ nd.conj(a.mT)


FUNCTIONS = {
    "solve": linalg.solve,
    "shared": lambda a, b: linalg.solve(a, nd.stack([b, b * b])),
    "vector": lambda a, b: linalg.solve(a, b.reshape(-1)[: a.shape[-1]]),
    "upper": linalg.solve_triangular,
    "unit": lambda a, b: linalg.solve_triangular(a, b, "C", lower=True, unit_diagonal=True),
    "inv": lambda a, b: linalg.inv(a) @ b,
    "det": lambda a, b: linalg.det(a / 4) * b.sum(),
    "slogdet": lambda a, b: linalg.slogdet(a).logabsdet * linalg.slogdet(a).sign * b.sum(),
    "cholesky": lambda a, b: linalg.cholesky(positive(a)) @ b,
    "cho_solve": lambda a, b: linalg.cho_solve(linalg.cholesky(positive(a), upper=True), False, b),
    "lu_solve": lambda a, b: linalg.lu_solve(*linalg.lu_factor(a[..., ::-1]), b, 1),
    "wide_lu": lambda a, b: linalg.lu_factor(nd.concat([a[..., ::-1], b], axis=-1)).lu,
    "tall_lu": lambda a, b: linalg.lu_factor(nd.concat([b.mT, a], axis=-2)).lu,
    "lu": lambda a, b: sum(linalg.lu(a[..., ::-1])) @ b,
    "power": lambda a, b: linalg.matrix_power(a, -3) @ b,
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def operands(rng, order, stack=(), dtype="float64"):
    a = normal(rng, (*stack, order, order), dtype) / order**0.5 + 4 * np.eye(order, dtype=dtype)
    return nd.asarray(a), nd.asarray(normal(rng, (*stack, order, 2), dtype))


def loss_of(function):
    return lambda a, b: weighted_sum(function(a, b))


def assert_same_bytes(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.asarray(actual).tobytes() == np.asarray(expected).tobytes()


@every_function
def test_gradients(function, rng):
    assert_matches_differences(loss_of(function), operands(rng, 3, (2,)))
    assert_matches_differences(loss_of(function), operands(rng, 9))


@every_function
def test_complex_gradients(function, rng):
    def loss(a, b, c, d):
        result = function(a + 0.2j * c, b + 1j * d)
        return weighted_sum(nd.real(result * (1 + 2j)))

    assert_matches_differences(loss, operands(rng, 3) + operands(rng, 3))


@every_function
def test_second_derivatives(function, rng):
    gradient = nd.grad(loss_of(function))
    assert_matches_differences(lambda a, b: weighted_sum(gradient(a, b)), operands(rng, 3))


def test_choleskys_gradient_is_symmetric(rng):
    a = positive(operands(rng, 4)[0])
    gradient = nd.grad(lambda x: weighted_sum(linalg.cholesky(x)))(a)
    np.testing.assert_array_equal(gradient, gradient.T)


SINGULAR = [
    [[0]],
    [[0, 0], [0, 0]],
    [[1, 2], [2, 4]],
    np.ones((3, 3)),
    np.arange(1, 10).reshape(3, 3),
    np.zeros((4, 4)),
    np.eye(5, k=1),
    [np.eye(3), np.diag([2, 0, 3])],
]


@pytest.mark.parametrize("matrix", SINGULAR)
def test_the_determinants_derivatives_at_singular_matrices(matrix):
    a = nd.asarray(matrix, dtype=nd.float64)
    gradient = nd.grad(lambda x: weighted_sum(linalg.det(x)))
    assert_matches_differences(lambda x: weighted_sum(linalg.det(x)), [a])
    assert_matches_differences(lambda x: weighted_sum(gradient(x)), [a])
    assert_same_bytes(nd.compile(gradient)(a), gradient(a))
    np.testing.assert_allclose(gradient(a.astype(nd.float32)), gradient(a), atol=2e-4)


def test_the_determinants_second_derivative_through_programs_loops_and_files(tmp_path):
    a, gradient = nd.arange(1.0, 10).reshape(3, 3) / 7, nd.grad(linalg.det)
    Predictor(gradient, inputs=[DataDesc("a", (3, 3), "float64")]).save(tmp_path / "slope.ndb")
    saved = Predictor(tmp_path / "slope.ndb")
    assert_same_bytes(saved(a)[0], gradient(a))

    def looped(x):
        return nd.scan(lambda total, r: (total + linalg.det(x * r), r), nd.zeros(()), nd.ones(1))[0]

    for slope in (nd.compile(gradient), nd.compile(nd.grad(looped)), lambda x: saved(x)[0]):
        assert_matches_differences(lambda x, slope=slope: weighted_sum(slope(x)), [a])


@pytest.mark.parametrize("name", ["solve", "upper", "inv"])
def test_nan_in_an_unused_system_stays_out_of_the_gradient(name, rng):
    a, b = operands(rng, 3, (2,))
    a[1] = nd.nan
    gradient = nd.grad(lambda x: weighted_sum(FUNCTIONS[name](x, b)[0]))(a)
    assert gradient[0].any()
    assert not gradient[1].any()


def test_a_singular_matrix_spoils_only_its_own_gradient_of_slogdet():
    a = nd.asarray([np.eye(2) * 2, np.ones((2, 2))])
    both = nd.grad(lambda x: linalg.slogdet(x).logabsdet.sum())(a)
    first = nd.grad(lambda x: linalg.slogdet(x).logabsdet[0])(a)
    np.testing.assert_array_equal(both, [np.eye(2) / 2, np.full((2, 2), np.nan)])
    np.testing.assert_array_equal(first, [np.eye(2) / 2, np.zeros((2, 2))])


@every_function
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_compiled_and_mapped(function, dtype, rng):
    a, b = operands(rng, 12, (3,), dtype)
    assert_same_bytes(nd.compile(function)(a, b), function(a, b))
    assert_same_bytes(nd.vmap(function)(a, b), nd.stack(list(map(function, a, b))))
    shared = nd.vmap(function, in_axes=(None, 0))(a[0], b)
    assert_same_bytes(shared, nd.stack([function(a[0], each) for each in b]))


@every_function
def test_saved_with_its_gradient_for_any_size(function, rng, tmp_path):
    def both(a, b):
        return function(a, b), nd.grad(lambda x: nd.sin(function(x, b)).sum())(a)

    inputs = [DataDesc(name, (None, None), "float64") for name in "ab"]
    Predictor(both, inputs=inputs).save(tmp_path / "both.ndb")
    saved = Predictor(tmp_path / "both.ndb")
    for order in (2, 10, 35):
        a, b = operands(rng, order)
        for found, expected in zip(saved(a, b), both(a, b), strict=True):
            assert_same_bytes(found, expected)


def digest():
    rng, total = np.random.default_rng(0), hashlib.sha256()
    for dtype in ("float32", "float64", "complex64", "complex128"):
        for order in (9, 45, 410):
            a, b = normal(rng, (order, order), dtype), normal(rng, (order, 77), dtype)
            heavy = a + order * np.eye(order, dtype=dtype)
            results = [linalg.cholesky(heavy), linalg.solve_triangular(heavy, b), linalg.inv(a)]
            results += [linalg.solve(a, b), linalg.solve(a, b[:, 0]), *linalg.slogdet(a)]
            for result in [*results, *linalg.lu_factor(b)]:
                total.update(np.asarray(result).tobytes())
    return total.hexdigest()


def test_threads_change_no_bit(set_threads):
    found = set()
    for count in (1, 2, 5):
        set_threads(count)
        found.add(digest())
    assert len(found) == 1


def test_instruction_sets():
    def digest_on(isa):
        code = f"import runpy; print(runpy.run_path({str(Path(__file__))!r})['digest']())"
        return run_python(code, NDBRIDGE_ISA=isa).stdout

    # Without FMA, results agree only up to rounding.
    assert len({digest_on(isa) for isa in nd.available_isas() if isa != "baseline"}) <= 1
