"""Elementwise functions against mpmath, and against Python's cmath at C99's special values."""

import cmath
import itertools
import math

import mpmath
import numpy as np
import pytest

import ndbridge as nd

both = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
IN_C99 = "sqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh".split()  # noqa: SIM905
EXACT = {name: getattr(mpmath, name) for name in [*IN_C99, "expm1", "log1p", "log10", "sign"]} | {
    "log2": lambda z: mpmath.log(z, 2),
    "reciprocal": lambda z: 1 / z,
    "abs": abs,
}


def points(dtype, count=30):
    """Off the axes, with parts of every size, and beside 0, ±1 and ±i."""
    rng, info = np.random.default_rng(1), np.finfo(dtype)

    def parts(low, high):
        sizes = 2.0 ** rng.uniform(low, high, (2, count))
        re, im = sizes * rng.choice([-1, 1], (2, count))
        return re + 1j * im

    beside = parts(-info.nmant + 3, -2) + rng.choice([1, -1, 1j, -1j], count)
    limit, huge, tiny = math.log(info.max) + 0.3, float(info.max), float(info.smallest_subnormal)
    edges = [limit + 0.8j, 0.8 - limit * 1j, huge - huge * 1j, tiny * (3 + 5j), 1 + 1e-30j]
    spread = parts(info.minexp, info.maxexp - 1)
    return np.concatenate([parts(-3, 3), parts(-40, 40), spread, beside, edges]).astype(dtype)


def assert_accurate(got, exact, units, where):
    """To so many units of the modulus's last place, unless the result overflows."""
    info = np.finfo(got.dtype)
    if max(abs(exact.real), abs(exact.imag)) < float(info.max):
        error = abs(mpmath.mpc(complex(got)) - exact)
        bound = units * max(abs(exact) * float(info.eps), float(info.smallest_subnormal))
        assert error <= bound, where


@both
@pytest.mark.parametrize("name", EXACT)
def test_accuracy(name, dtype):
    given = points(dtype)
    if name in ("exp", "expm1", "sinh", "cosh", "tanh", "sin", "cos", "tan"):
        given = given[abs(given.imag if name in ("sin", "cos", "tan") else given.real) < 1e4]
    got = np.asarray(getattr(nd, name)(given))
    with mpmath.workprec(2300 if dtype == np.complex128 and name[0] == "a" else 400):
        for z, each in zip(given.tolist(), got, strict=True):
            assert_accurate(each, mpmath.mpc(EXACT[name](mpmath.mpc(z))), 4, z)


@both
def test_quotients_do_not_overflow_on_the_way(dtype):
    given = points(dtype)
    with mpmath.workprec(200):
        for divisors in (given, given[::-1], given.conj()):
            usable = np.maximum(abs(divisors.real), abs(divisors.imag)) > np.finfo(dtype).tiny
            tops, divisors = given[usable], divisors[usable]
            for a, b, got in zip(
                tops, divisors, np.asarray(nd.divide(tops, divisors)), strict=True
            ):
                exact = mpmath.mpc(complex(a)) / mpmath.mpc(complex(b))
                if abs(complex(a) / 2) > np.finfo(dtype).tiny:
                    assert_accurate(got, exact, 3, (a, b))


SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, math.inf, -math.inf, math.nan]
GRID = [complex(*parts) for parts in itertools.product(SPECIAL, repeat=2)]


def by_the_standard(name, z):
    """Where C's libraries differ from the array API standard."""
    with np.errstate(all="ignore"):
        wanted = complex(getattr(np, name)(z))
    if name == "sign" and cmath.isnan(z):
        return complex(math.nan, math.nan)
    x, y = (z.real, z.imag) if name == "tanh" else (z.imag, z.real)
    if name in ("tanh", "tan") and math.isinf(x):
        parts = math.copysign(1, x), math.copysign(0, y)
        return complex(*(parts if name == "tanh" else parts[::-1]))
    return wanted


@both
@pytest.mark.parametrize("name", [*IN_C99, "sign"])
def test_special_values_and_branch_cuts(name, dtype):
    for z, got in zip(GRID, getattr(nd, name)(np.array(GRID, dtype)).tolist(), strict=True):
        wanted = by_the_standard(name, z)
        # C leaves some signs open beside a NaN, or an infinite angle.
        is_periodic = name in ("exp", "sin", "cos", "sinh", "cosh")
        has_signs = not (cmath.isnan(z) or cmath.isnan(wanted) or name == "sign")
        has_signs &= not (is_periodic and math.isinf(z.real) and math.isinf(z.imag))
        for ours, theirs in ((got.real, wanted.real), (got.imag, wanted.imag)):
            assert abs(ours) == pytest.approx(abs(theirs), rel=1e-6, abs=0, nan_ok=True), z
            assert not has_signs or math.copysign(1, ours) == math.copysign(1, theirs), z


@pytest.mark.parametrize(
    ("name", "z", "wanted"),
    [
        ("expm1", complex(-0.0, 0), 0j),
        ("expm1", complex(math.inf, 0), complex(math.inf, 0)),
        ("expm1", complex(-math.inf, math.inf), -1 + 0j),
        ("expm1", complex(math.nan, 0), complex(math.nan, 0)),
        ("log1p", -1 + 0j, complex(-math.inf, 0)),
        ("log1p", complex(-math.inf, 1), complex(math.inf, math.pi)),
        ("log1p", complex(math.nan, math.inf), complex(math.inf, math.nan)),
    ],
)
def test_special_values_beyond_c(name, z, wanted):
    assert repr(getattr(nd, name)(z).item()) == repr(wanted)


@both
def test_arithmetic_on_special_values_is_numpys(dtype):
    a, b = np.array(GRID, dtype)[:, None], np.array(GRID, dtype)
    with np.errstate(all="ignore"):
        for name in ("add", "subtract", "multiply", "equal", "not_equal", "logical_xor"):
            np.testing.assert_array_equal(getattr(nd, name)(a, b), getattr(np, name)(a, b))
        for name in ("isnan", "isinf", "isfinite", "angle", "abs"):
            np.testing.assert_allclose(getattr(nd, name)(b), getattr(np, name)(b), rtol=1e-6)
        np.testing.assert_allclose(nd.divide(a, b[b != 0]), a / b[b != 0], rtol=1e-6)
    assert repr((nd.asarray(1 - 1j) / 0).item()) == repr(complex(math.inf, -math.inf))


def test_powers():
    z = nd.asarray([1j, 2 - 1j, 0])
    assert (z**2).tolist() == [-1, 3 - 4j, 0]
    assert (z**5).tolist() == [1j, -38 - 41j, 0]
    assert (z**0).tolist() == [1, 1, 1]
    assert (z[:1] ** -3).tolist() == [1j]
    assert not np.shares_memory(z**1, z)
    np.testing.assert_allclose(z**2.5, np.asarray(z) ** 2.5, rtol=1e-14)
    np.testing.assert_allclose(2**z, 2 ** np.asarray(z), rtol=1e-14)


@both
def test_a_product_with_the_conjugate_is_real(dtype):
    z = nd.asarray(points(dtype)[:30])
    assert not (z * z.conj()).imag.any()


@both
def test_layouts_and_broadcasting_change_no_bit(dtype):
    rng = np.random.default_rng(2)
    whole = (rng.normal(size=(3, 5, 600)) + 1j * rng.normal(size=(3, 5, 600))).astype(dtype)
    views = [whole, whole[:, :, :3], whole[::-1, :, ::2], whole.T, whole[:, :1], whole[0, 0, :1]]
    for a in views:
        for b in (a, a[..., :1], a[(0,) * (a.ndim - 1)], a.real, a.imag.astype("int8"), a.flat[0]):
            dense = [np.array(each).ravel() for each in np.broadcast_arrays(a, b)]
            for function in (nd.subtract, nd.divide, nd.equal):
                assert (
                    np.asarray(function(a, b)).tobytes() == np.asarray(function(*dense)).tobytes()
                )
