"""Edges, dtypes and signatures, beside SciPy's."""

import math

import numpy as np
import pytest
import scipy.special

import ndbridge as nd
from ndbridge import special
from ndbridge._core import table
from special.cases import RANGES, smooth
from support import FLOATS, LAYOUTS, assert_close, assert_same, laid_out, on_host, placed

each_function = pytest.mark.parametrize("name", RANGES)
# None is near a negative zero of gammaln or digamma, where their errors are absolute.
EDGES = [0.0, 0.25, 0.5, 1, 2, 3, 5.5, 40, np.inf]


def test_every_function_is_tested():
    assert set(special.__all__) == {*RANGES, "softmax", "log_softmax", "logsumexp"}


@pytest.mark.every_device
@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@each_function
def test_poles_edges_infinities_and_nan(name, dtype):
    values = np.array([*EDGES, *np.negative(EDGES), np.nan], dtype)
    arrays = [grid.ravel() for grid in np.meshgrid(*[values] * len(RANGES[name]))]
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*(x.astype(float) for x in arrays)).astype(dtype)
    # SciPy's own errors are the larger, and test_special_accuracy.py has the bounds.
    ulps = 8 if dtype == "float32" else 500
    assert_close(getattr(special, name)(*map(placed, arrays)), expected, ulps=ulps)


@pytest.mark.parametrize("dtype", FLOATS)
def test_what_can_be_exact_is(dtype):
    whole = np.arange(1, 15 if dtype == "float32" else 24)
    factorials = [math.factorial(n - 1) for n in whole]
    assert list(map(int, special.gamma(whole.astype(dtype)).tolist())) == factorials
    one, two, half = (np.array(x, dtype) for x in (1, 2, 0.5))
    zeros = [special.gammaln(one), special.gammaln(two), special.betaln(one, one)]
    assert_same(nd.stack([*zeros, special.ndtri(half), special.logit(half)]), np.zeros(5, dtype))
    assert_same(special.beta(one, two), half)
    assert_same(special.stdtr(two, 0), half)


@pytest.mark.parametrize("name", ["erfinv", "i1", "i1e"])
def test_odd_functions_keep_the_sign_of_zero(name):
    assert_same(getattr(special, name)(np.array([0.0, -0.0])), np.array([0.0, -0.0]))


def test_some_are_the_functions_of_the_top_level(rng):
    x = rng.normal(size=100)
    for name, other in {"erf": "erf", "erfc": "erfc", "ndtr": "ndtr", "expit": "sigmoid"}.items():
        assert_same(getattr(special, name)(x), getattr(table, other)(x))


@each_function
def test_dtypes(name):
    function, count = getattr(special, name), len(RANGES[name])
    for dtype in ["bool", "int8", "uint16", "int64"]:
        assert_same(function(*np.ones((count, 2), dtype)), function(*np.ones((count, 2))))
    single = np.ones(2, "float32")
    for number in [1, 1.0]:
        assert function(*[number] * count).dtype == "float64"
        assert function(single, *[number] * (count - 1)).dtype == "float32"
        assert function(*[number] * (count - 1), single).dtype == "float32"
    assert function(np.ones(2), *[single] * (count - 1)).dtype == "float64"


def test_complex_numbers_are_refused():
    with pytest.raises(TypeError, match=r"gammaln.*complex"):
        special.gammaln(np.array([1j]))


@each_function
def test_layouts_broadcasting_and_out(rng, name):
    function, arrays = getattr(special, name), smooth(rng, name, (3, 2, 23))
    expected = on_host(function(*arrays))
    for layout in LAYOUTS:
        moved = [laid_out(x, layout) for x in arrays]
        assert_same(function(*moved), function(*(on_host(x).copy() for x in moved)))
    mixed = [arrays[0], *(x[0, 0, 0] for x in arrays[1:])]
    assert_same(function(*mixed), function(*(x.copy() for x in np.broadcast_arrays(*mixed))))
    assert function(*(x[:, :0] for x in arrays)).shape == (3, 0, 23)
    out = nd.asarray(arrays[-1])
    assert function(*arrays, out=out) is out
    assert_same(out, expected)


AXES = [None, 0, -1, (0, 2), (2, 1), ()]


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(rng, name, axis):
    x = rng.normal(900, 3, (3, 4, 5))
    for given in [x, x.astype("float32"), x.astype(int)]:
        expected = getattr(scipy.special, name)(given, axis)
        assert_close(getattr(special, name)(given, axis), expected, ulps=64, scale=1)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", AXES[:-1])
@pytest.mark.parametrize("return_sign", [False, True])
def test_logsumexp(rng, axis, keepdims, return_sign):
    a = rng.normal(900, 3, (3, 4, 5))
    for b in [None, 2.5, rng.uniform(0, 1, 5), rng.normal(size=(4, 1))]:
        actual = special.logsumexp(a, axis, b, keepdims, return_sign)
        expected = scipy.special.logsumexp(a, axis, b, keepdims, return_sign)
        assert isinstance(actual, tuple) == return_sign
        assert_close(nd.asarray(np.asarray(actual)), np.asarray(expected), ulps=4)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([], None),
        ([], []),
        ([-np.inf, -np.inf], None),
        ([-np.inf, -np.inf], [1, 2]),
        ([np.inf, 1], [2, 2]),
        ([np.nan, 1], None),
        ([np.nan, 1], [1, 1]),
        ([1e5, 1], [0, 1]),
        ([1, 1], [1, -1]),
        ([1, 2], [0, 0]),
    ],
)
def test_logsumexp_at_its_edges(a, b):
    a, b = np.array(a, float), None if b is None else np.array(b, float)
    actual = special.logsumexp(a, b=b, return_sign=True)
    expected = scipy.special.logsumexp(a, b=b, return_sign=True)
    np.testing.assert_array_equal(actual[0], expected[0])
    if a.size:  # SciPy gives an empty sum the sign -1
        np.testing.assert_array_equal(actual[1], expected[1])
