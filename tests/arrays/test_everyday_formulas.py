"""Closeness, decimal rounding, interpolation and NumPy's spellings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import NUMERIC, arrays, check, check_named
from support import FLOATS, INTEGERS, assert_close, assert_same, special_values

pytestmark = pytest.mark.every_device


@given(
    arrays(),
    st.sampled_from([0, 1e-5, 0.5]),
    st.sampled_from([0, 1e-8, 1]),
    st.booleans(),
    st.data(),
)
def test_closeness(x, rtol, atol, equal_nan, data):
    for y in (data.draw(arrays(x.shape[1:])), x.copy()):
        check_named("isclose", x, y, args=(rtol, atol, equal_nan))
        with np.errstate(all="ignore"):
            assert nd.allclose(x, y, rtol, atol, equal_nan) is np.allclose(
                x, y, rtol, atol, equal_nan
            )
        assert nd.array_equal(x, y, equal_nan) is np.array_equal(x, y, equal_nan)
    for number in (0.1, 3, -1):
        check_named("isclose", x, args=(number, rtol, atol))


def test_a_plain_number_is_compared_in_the_arrays_dtype():
    for isclose in (nd.isclose, nd.compile(nd.isclose)):
        assert isclose(np.float32([0.1]), 0.1, 0, 0)
        assert not isclose(np.float32([0.1]), nd.Float64(0.1), 0, 0)


@given(arrays())
def test_nan_to_num(x):
    check_named("nan_to_num", x)
    check_named("nan_to_num", x, options={"nan": np.inf, "posinf": 7, "neginf": np.float64(0.1)})


@given(arrays(dtypes=["int16", "int64", *FLOATS]))
def test_powers_of_two_and_angles(x):
    for name in ("exp2", "deg2rad", "rad2deg", "radians", "degrees"):
        check_named(name, x, ulps=2)


@pytest.mark.parametrize("dtype", FLOATS)
def test_whole_powers_of_two_are_exact(dtype):
    limits = np.finfo(dtype)
    powers = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    assert_same(nd.exp2(powers.astype(dtype)), np.ldexp(np.ones(1, dtype), powers))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("decimals", [-2, -1, 0, 1, 3])
def test_floats_round_to_decimals(rng, dtype, decimals):
    x = np.array([*rng.standard_normal(99) * 100, 2.5, 0.25, 25, -0.01, np.nan, -np.inf], dtype)
    check(lambda xp, a: (xp.round(a, decimals), xp.around(a, decimals), a.round(decimals)), x)
    in_place = nd.asarray(x, copy=True)
    assert nd.round(in_place, decimals=decimals, out=in_place) is in_place
    assert_same(in_place, np.round(x, decimals))


@given(arrays(fewest=1))
def test_where_with_a_condition_alone(x):
    for found, expected in zip(nd.where(x), np.where(x), strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize("call", [lambda x: nd.where(x, x), lambda x: nd.where(x, out=x)])
def test_where_needs_both_values_or_neither(call):
    with pytest.raises(TypeError, match="two values"):
        call(nd.ones(2))


def test_rounding_does_not_overflow():
    assert_same(nd.around([1e308, 0.1], 400), [1e308, 0.1])
    assert_same(nd.around([1e308, -0.1, np.inf], -400), [0.0, -0.0, np.inf])


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("decimals", [1, 0, -1, -2, -3, -19, -20])
def test_integers_round_exactly(dtype, decimals):
    x = np.concatenate([special_values(dtype), np.arange(-60, 60, 5).astype(dtype)])
    wrapped = np.array([round(value, decimals) % 2**64 for value in x.tolist()], np.uint64)
    assert_same(nd.around(x, decimals), wrapped.astype(dtype))


@given(arrays(dtypes=NUMERIC, kind="small"), st.sampled_from([None, -7.5]), st.data())
def test_clip_and_interp(x, outside, data):
    check(lambda _, a: (a.clip(1, 3), a.clip(max=2)), x)
    knots = np.sort(data.draw(st.lists(st.integers(-4, 4), min_size=2, max_size=5)))
    values = data.draw(arrays(knots.shape, kind="small"))
    check_named("interp", x, knots, values, args=(outside, outside), ulps=4, scale=8)


def test_interp_needs_points():
    assert nd.interp([0, 1, 2], [1], [5], left=0).tolist() == [0, 5, 5]
    for knots, values in (([], []), ([1, 2], [1])):
        with pytest.raises(ValueError, match="one length above 0"):
            nd.interp(0, knots, values)


@pytest.mark.parametrize(
    "name",
    [
        "absolute",
        "arccos",
        "arccosh",
        "arcsin",
        "arcsinh",
        "arctan",
        "arctan2",
        "arctanh",
        "mod",
        "power",
        "true_divide",
    ],
)
def test_numpy_spellings(name):
    operands = [np.array([-0.5, 0.25, 2]), np.array([3, -0.75, 1.5])][: getattr(np, name).nin]
    with np.errstate(invalid="ignore"):
        assert_close(getattr(nd, name)(*operands), getattr(np, name)(*operands), ulps=5)


@pytest.mark.parametrize("name", ["invert", "left_shift", "right_shift"])
def test_numpy_spellings_for_bits(name):
    check_named(name, *[np.array([-9, 20]), np.array([1, 2])][: getattr(np, name).nin])
