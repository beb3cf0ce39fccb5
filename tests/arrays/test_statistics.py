"""Quantiles, weighted means, covariance and histograms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import NUMERIC, arrays, check, check_named, some_axes
from support import FLOATS, assert_close, assert_same

pytestmark = pytest.mark.every_device

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]


@given(arrays().filter(np.size), st.booleans(), st.data())
def test_median(x, keepdims, data):
    options = {"axis": data.draw(some_axes(x)), "keepdims": keepdims}
    check_named("median", x, options=options, ulps=1)


@given(arrays(dtypes=NUMERIC, kind="finite").filter(np.size), st.booleans(), st.data())
def test_quantiles(x, keepdims, data):
    if x.dtype.kind == "f" and data.draw(st.booleans()):
        x[(0,) * x.ndim] = np.nan
    share = st.integers(0, 16).map(lambda count: count / 16)
    q = np.array(data.draw(share | st.floats(0, 1) | st.lists(share, min_size=1, max_size=3)))
    axis = data.draw(some_axes(x))
    for method in METHODS if np.all(q * 16 % 1 == 0) else METHODS[:1]:
        options = {"axis": axis, "keepdims": keepdims, "method": method}
        dtype = np.float64 if x.dtype.kind != "f" and method in ("linear", "midpoint") else x.dtype
        expected = np.quantile(x.astype(float), q, **options).astype(dtype)
        check(
            lambda xp, a, o=options: (xp.quantile(a, q, **o), xp.percentile(a, q * 100, **o)),
            x,
            oracle=lambda _, wanted=expected: (wanted, wanted),
            ulps=8,
            scale=8,
        )


def test_quantiles_at_the_limits_of_floats():
    shares = [0, 0.25, 0.5, 0.75, 1]
    assert nd.quantile([-np.inf, 1, np.inf], shares).tolist() == [
        -np.inf,
        -np.inf,
        1,
        np.inf,
        np.inf,
    ]
    assert_same(nd.quantile([-1e308, 1e308], 0.5), 0.0)
    assert_same(nd.median(nd.zeros((2, 0)), 1), [np.nan, np.nan])


@given(arrays(kind="small", fewest=1).filter(np.size), st.booleans(), st.data())
def test_average(x, keepdims, data):
    options = {"axis": data.draw(some_axes(x)), "keepdims": keepdims}
    check_named("average", x, options=options, ulps=1)
    axis = tuple(data.draw(st.permutations(range(x.ndim)))[: data.draw(st.integers(1, x.ndim))])
    for shape, axes in ((x.shape, options["axis"]), ([x.shape[each] for each in axis], axis)):
        weights = data.draw(arrays(shape, kind="finite"))
        check(lambda xp, a, w, n=axes: xp.average(a, n, w, keepdims=keepdims), x, weights, ulps=1)


@given(st.integers(1, 4), st.integers(3, 7), st.booleans(), st.data())
def test_covariance(variables, count, rowvar, data):
    matrix = (variables, count) if rowvar else (count, variables)
    shape = st.sampled_from([matrix, (count,)])
    operands = [
        data.draw(arrays(data.draw(shape), kind="small"))
        for _ in range(data.draw(st.integers(1, 2)))
    ]
    options = {
        "rowvar": rowvar,
        "bias": data.draw(st.booleans()),
        "ddof": data.draw(st.sampled_from([None, 2])),
    }
    check_named("cov", *operands, options=options, ulps=8, scale=32)
    check_named("corrcoef", *operands, options={"rowvar": rowvar}, ulps=16, scale=1)


@given(
    arrays(dtypes=["bool", "int8", "uint16", "int64"], kind="finite", fewest=1, most=1), st.data()
)
def test_bincount(x, data):
    least = data.draw(st.integers(0, 7))
    check(lambda xp, a: xp.bincount(a, minlength=least), x, compiles=False)
    if x.size:
        weights = data.draw(arrays(x.shape))
        check(lambda xp, a, w: xp.bincount(abs(a), w, least), x, weights, compiles=False)


@given(arrays(dtypes=NUMERIC, kind="small"), st.booleans(), st.data())
def test_histogram(x, density, data):
    edges = st.lists(st.integers(-5, 5), min_size=2, max_size=5, unique=True).map(sorted)
    bins = data.draw(st.sampled_from([1, 2, 8]) | edges)
    span = data.draw(st.sampled_from([None, (-2, 2), (1, 1)]))
    options = {"bins": bins, "range": span, "density": density}
    check_named("histogram", x, options=options, ulps=2, compiles=False)
    weights = data.draw(arrays(x.shape, ["float64", "int64"], kind="finite"))
    check(
        lambda xp, a, w: xp.histogram(a, weights=w, **options), x, weights, ulps=2, compiles=False
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_counts_agree_with_the_edges_that_come_back(rng, dtype):
    x = rng.standard_normal(20_000).astype(dtype).round(1)
    counts, edges = nd.histogram(x, 70)
    assert_same(counts, np.histogram(x, np.asarray(edges))[0])
    assert_close(edges, np.histogram_bin_edges(x, 70), ulps=4, scale=4)
    assert counts.sum() == x.size


def test_narrow_weights_neither_wrap_nor_stall():
    assert nd.histogram([0, 0], 1, weights=np.int8([100, 100]))[0].tolist() == [200]
    weights = np.float32([2**24, 1, 1])
    assert_same(nd.histogram([0, 0, 0], 1, weights=weights)[0], np.float32([2**24 + 2]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nd.quantile([1], 1.5), ValueError, "between 0 and 1"),
        (lambda: nd.percentile([1], np.nan), ValueError, "between 0 and 100"),
        (lambda: nd.quantile([], 0.5), ValueError, "no values"),
        (lambda: nd.quantile([1], 0.5, method="hazen"), ValueError, "method must be"),
        (lambda: nd.average(nd.ones((2, 3)), 0, [1, 2, 3]), ValueError, "match neither"),
        (lambda: nd.cov(nd.ones((2, 2, 2))), ValueError, "a vector or a matrix"),
        (lambda: nd.bincount([0.5]), TypeError, "needs integers"),
        (lambda: nd.bincount([0, 1], [1.0]), ValueError, "weights have shape"),
        (lambda: nd.histogram([1], "auto"), TypeError, "histogram: bins: .* from a str"),
        (lambda: nd.histogram([1], 0), ValueError, "into 0 bins"),
        (lambda: nd.histogram([1], [2, 1]), ValueError, "never decreases"),
        (lambda: nd.histogram([1, 1 + 2e-16], 9), ValueError, "too narrow"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("function", "good", "bad", "error"),
    [
        (lambda x, given: nd.average(x, weights=given), [1.0, 3], [1.0, -1], ZeroDivisionError),
        (nd.quantile, [0.0, 0.5], [0.5, 1.25], ValueError),
        (lambda x, given: nd.histogram(x, given, weights=x)[0], [0.0, 5], [5.0, 0], ValueError),
    ],
)
def test_bad_values_are_refused_under_grad_and_compile_too(function, good, bad, error):
    x, good, bad = nd.asarray([1.0, 2]), nd.asarray(good), nd.asarray(bad)
    compiled = nd.compile(function)
    assert compiled(x, good).tolist() == function(x, good).tolist()
    with pytest.raises((error, IndexError)):
        compiled(x, bad)
    with pytest.raises(error):
        nd.grad(lambda *given: function(*given).sum(), (0, 1))(x, bad)
