"""Values and slopes beside mpmath's, in the tails too."""

import runpy
import sys
from unittest import mock

import numpy as np
import pytest
from mpmath import mp

import ndbridge as nd
from ndbridge import special
from special.cases import RANGES
from support import FLOATS, ROOT

with mock.patch.object(sys, "path", [str(ROOT / "tools"), *sys.path]):
    TOOL = runpy.run_path(str(ROOT / "tools/measure_special.py"))


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("row", TOOL["ROWS"], ids=lambda row: f"{row.name} {row.where}")
def test_error_over_the_whole_range(row, dtype):
    error, operands = TOOL["trial"](row, dtype, 500).worst_error(getattr(special, row.name))
    assert error <= row.bound_in(dtype), operands


def test_every_function_is_measured():
    others = {"erf", "erfc", "ndtr", "expit", "psi", "chdtr", "chdtrc"}  # the same ops by new names
    assert set(RANGES) - others == {row.name for row in TOOL["ROWS"]}


def lower_gamma(a, x):
    return TOOL["gamma_tails"](a, x)[0]


def upper_gamma(a, x):
    return TOOL["gamma_tails"](a, x)[1]


def lower_beta(a, b, x):
    return TOOL["beta_tails"](a, b, x)[0]


def upper_beta(a, b, x):
    return TOOL["beta_tails"](a, b, x)[1]


def log_beta(a, b):
    return mp.log(TOOL["beta"](a, b))


def true_slope(function, point, position):
    with mp.workprec(200):
        step = abs(mp.mpf(point[position])) * 2**-60
        above, below = (
            function(*(mp.mpf(x) + by * (at == position) for at, x in enumerate(point)))
            for by in (step, -step)
        )
        return float((above - below) / (2 * step))


SLOPES = [
    ("erfcx", TOOL["erfcx"], [(-20,), (3,), (9.9,), (10.1,), (1e8,)]),
    ("log_ndtr", TOOL["log_ndtr"], [(-1e6,), (-40,), (0.5,), (30,)]),
    ("ndtri", lambda p: -mp.sqrt(2) * TOOL["erfcinv"](2 * p), [(1e-200,), (0.999,)]),
    ("digamma", mp.digamma, [(1e-9,), (0.7,), (1,), (7.3,), (1e12,), (-0.4,), (-30.25,)]),
    ("betaln", log_beta, [(1e12, 0.5), (513, 1), (511, 1), (1e-9, 2), (400, 1e6)]),
    ("i1", lambda x: mp.besseli(1, x), [(1e-30,), (0.009,), (-0.011,), (600,)]),
    ("gammainc", lower_gamma, [(1e-9, 0.3), (0.4, 1e-40), (3, 2), (50, 5), (4000, 4010)]),
    ("gammaincc", upper_gamma, [(1e-9, 9), (1, 600), (12, 12), (300, 700)]),
    ("betainc", lower_beta, [(1e-6, 1e-5, 0.3), (2, 3, 1e-50), (900, 700, 0.55), (3, 1e9, 2e-9)]),
    ("betaincc", upper_beta, [(0.01, 40, 0.2), (1e10, 0.5, 1 - 2**-33), (70, 70, 0.9)]),
    ("stdtr", TOOL["stdtr"], [(0.3, -2), (4, 1.5), (30, -50), (5, -1e9), (0.1, -1e200)]),
]


@pytest.mark.parametrize(("name", "function", "points"), SLOPES, ids=[each[0] for each in SLOPES])
def test_slopes_are_accurate_in_the_tails(name, function, points):
    arrays = np.array(points, float).T
    slopes = nd.grad(lambda *x: getattr(special, name)(*x).sum(), range(len(arrays)))(*arrays)
    for position, actual in enumerate(slopes):
        expected = [true_slope(function, point, position) for point in points]
        np.testing.assert_allclose(actual, expected, rtol=1e-11)


def test_students_tail_where_the_square_overflows():
    df = np.array([1, 1, 1e-3, 1.5, 1e-300, 0.4, 9, 3])
    t = np.array([-1e200, -1e308, -1e300, -1e160, -1e20, 1e250, -1e32, -1e200])
    with mp.workprec(128):
        pairs = zip(df, map(mp.mpf, t), strict=True)
        tails = [float(mp.betainc(a / 2, 0.5, 0, a / (a + b * b), True)) / 2 for a, b in pairs]
    expected = np.where(t > 0, np.subtract(1, tails), tails)
    np.testing.assert_allclose(special.stdtr(df, t), expected, rtol=2e-15)
    assert special.stdtr(1, [-np.inf, np.inf]).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", FLOATS)
def test_errors_beside_negative_zeros(dtype):
    """Those of `gammaln` are absolute, and those at the first zero of `digamma` relative."""
    steps, eps = np.geomspace(1e-7, 0.03, 20) * (-1) ** np.arange(20), np.finfo(dtype).eps
    x = (steps - 0.504083008264455).astype(dtype)
    with mp.workprec(128):
        expected = [float(mp.digamma(each)) for each in x.tolist()]
        np.testing.assert_allclose(special.digamma(x), expected, rtol=4 * eps)
        x = np.add.outer([-3.9552942848585, -5.0082181683, -6.00138529], steps / 300).ravel()
        expected = [float(TOOL["gammaln"](mp.mpf(each))) for each in x.astype(dtype).tolist()]
    np.testing.assert_allclose(special.gammaln(x.astype(dtype)), expected, rtol=0, atol=3 * eps)


def test_the_density_of_a_huge_shape():
    a, x = 1e12, 1e12 + 3e6
    with mp.workprec(128):
        expected = mp.exp((a - 1) * mp.log(x) - x - mp.loggamma(a))
    assert nd.grad(special.gammainc, 1)(a, x).item() == pytest.approx(float(expected), rel=1e-14)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_polygamma_functions_are_derivatives_of_digamma(order):
    x, function = np.array([1e-3, 0.5, 1, 2.5, 17, 1e5, -0.3, -6.75]), special.digamma
    for _ in range(order):
        function = nd.grad(lambda x, inner=function: inner(x).sum())
    np.testing.assert_allclose(function(x), [float(mp.psi(order, each)) for each in x], rtol=1e-14)
