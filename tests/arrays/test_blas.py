"""BLAS levels 1 to 3. The values are such that every order of a sum gives the same result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import arrays, check
from support import FLOATS, assert_close, assert_same

DTYPE = st.sampled_from(FLOATS)
FACTOR = st.sampled_from([0.5, 1.0, 0.0, -2.0])
LENGTH = st.sampled_from([3, 0, 1, 17, 40])


def draw_arrays(data, dtype, *shapes):
    return [data.draw(arrays(shape, [dtype], "finite")) for shape in shapes]


def check_update(routine, expected, *operands):
    """`routine` writes `expected` over its last operand, eagerly and in a program."""
    check(
        lambda _, *a: routine(*a[:-1], a[-1].copy()), *operands, oracle=lambda *_: expected, ulps=0
    )
    *others, target = map(nd.asarray, operands)
    assert routine(*others, target) is target
    np.testing.assert_array_equal(operands[-1], expected)


@given(DTYPE, LENGTH, FACTOR, st.data())
def test_level_1(dtype, length, alpha, data):
    x, y = draw_arrays(data, dtype, (length,), (length,))
    check(
        lambda _, a, b: (nd.blas.asum(a), nd.blas.nrm2(a), nd.blas.dot(a, b)),
        x,
        y,
        oracle=lambda a, b: (abs(a).sum(), np.sqrt(a @ a), a @ b),
        ulps=0,
    )
    check_update(lambda a, b: nd.blas.axpy(alpha, a, b), alpha * x + y, x, y)
    check_update(lambda a: nd.blas.scal(alpha, a), alpha * x, x)


@given(DTYPE, LENGTH, LENGTH, FACTOR, FACTOR, st.booleans(), st.data())
def test_level_2(dtype, rows, columns, alpha, beta, trans, data):
    a, x, y = draw_arrays(data, dtype, (rows, columns), (columns,), (rows,))
    stored = a.T if trans else a
    assert_close(nd.blas.gemv(alpha, stored, x, trans=trans), alpha * a @ x, ulps=0)
    expected = alpha * a @ x + beta * y
    check_update(
        lambda m, u, v: nd.blas.gemv(alpha, m, u, beta, v, trans=trans), expected, stored, x, y
    )
    check_update(lambda u, v, m: nd.blas.ger(alpha, u, v, m), alpha * np.outer(y, x) + a, y, x, a)


@given(DTYPE, st.tuples(*[LENGTH] * 3), FACTOR, FACTOR, st.booleans(), st.booleans(), st.data())
def test_level_3(dtype, lengths, alpha, beta, trans_a, trans_b, data):
    rows, terms, columns = lengths
    a, b, c = draw_arrays(data, dtype, (rows, terms), (terms, columns), (rows, columns))
    stored = a.T if trans_a else a, b.T if trans_b else b
    options = {"trans_a": trans_a, "trans_b": trans_b}
    assert_close(nd.blas.gemm(alpha, *stored, **options), alpha * a @ b, ulps=0)
    expected = alpha * a @ b + beta * c
    check_update(
        lambda p, q, r: nd.blas.gemm(alpha, p, q, beta, r, **options), expected, *stored, c
    )


def test_a_term_whose_factor_is_zero_is_not_read():
    ones, nans = np.ones((2, 2)), np.full((2, 2), np.nan)
    assert_same(nd.blas.gemm(1, ones, ones, 0, nd.array(nans)), 2 * ones)
    assert_same(nd.blas.gemm(0, nans, ones, 3, nd.array(ones)), 3 * ones)


def test_factors_keep_double_precision_and_may_be_inputs():
    def scaled(alpha, x):
        return nd.blas.gemm(alpha, x, x), nd.blas.scal(alpha, x.copy())

    for run in (scaled, nd.compile(scaled)):
        for alpha in (0.1, 1e-300):
            assert [result.item() for result in run(alpha, nd.ones((1, 1)))] == [alpha, alpha]
    assert_same(nd.blas.scal(nd.Float64(0.1), nd.ones(1, "float32")), np.float32([0.1]))


def test_axpy_rounds_once():
    x = 1 + 2.0**-30
    assert nd.blas.axpy(x, [x], nd.asarray([-(x * x)])).item() == 2.0**-60


def test_the_target_may_be_an_operand():
    a = np.arange(9.0).reshape(3, 3)
    ours = nd.array(a)
    assert_same(nd.blas.gemm(1, ours, ours, 2, ours, trans_b=True), a @ a.T + 2 * a)
    ours = nd.array(a)
    assert_same(nd.blas.ger(1, ours[0], ours[:, 1], ours), np.outer(a[0], a[:, 1]) + a)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.blas.asum([1, 2]), TypeError, "float32 or float64"),
        (lambda: nd.blas.scal(2, [1.0]), TypeError, "must be an NDArray"),
        (lambda: nd.blas.axpy(2, [1.0], nd.ones(2)), ValueError, r"shape \(1,\)"),
        (lambda: nd.blas.axpy(2, [1.0], nd.ones(1, "float32")), TypeError, "float32"),
        (lambda: nd.blas.dot([1.0], [1.0, 2.0]), ValueError, "lengths 1 and 2"),
        (lambda: nd.blas.gemv(1, [1.0], [1.0]), ValueError, "must be a matrix"),
        (lambda: nd.blas.gemm(1, nd.ones((2, 3)), nd.ones((2, 3))), ValueError, "inner lengths"),
        (lambda: nd.blas.gemm(1, nd.eye(2), nd.eye(2), 0, nd.eye(3)), ValueError, "c must have"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
