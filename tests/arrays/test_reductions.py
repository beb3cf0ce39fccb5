"""Reductions and running totals."""

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import NUMERIC, an_axis, an_axis_or_none, arrays, check, check_named, some_axes
from support import FLOATS, assert_close, assert_same

pytestmark = pytest.mark.every_device


def reducing(data, x):
    return {"axis": data.draw(some_axes(x)), "keepdims": data.draw(st.booleans())}


def check_function_and_method(name, x, options, **settings):
    check(
        lambda xp, a: (getattr(xp, name)(a, **options), getattr(a, name)(**options)), x, **settings
    )


@given(arrays(), st.data())
def test_exact_reductions(x, data):
    options = reducing(data, x)
    for name in ("any", "all"):
        check_function_and_method(name, x, options)
    for name in ("min", "max"):
        check_function_and_method(name, x, options, ulps=0)
    check_named("count_nonzero", x, options=options)
    for name in ("nanmin", "nanmax", "ptp")[: 2 if x.dtype == bool else 3]:
        check_named(name, x, options=options, ulps=0)


@given(arrays(kind="small"), st.sampled_from([None, "float64", "float32"]), st.data())
def test_totals(x, dtype, data):
    options = reducing(data, x) | {"dtype": dtype}
    check_function_and_method("sum", x, options, ulps=0)
    check_function_and_method("prod", x, options, ulps=x.size)
    check_function_and_method("mean", x, options, ulps=1)
    check_named("nansum", x, options=options, ulps=0)


@given(arrays(dtypes=NUMERIC[:-2]), st.sampled_from([None, "int8", "uint32", "bool"]))
def test_integer_totals_wrap(x, dtype):
    for name in ("sum", "prod", "cumsum", "cumprod"):
        check_function_and_method(name, x, {"dtype": dtype})


@given(arrays(kind="small"), st.sampled_from([0, 1, 1.5, 4]), st.data())
def test_spread(x, ddof, data):
    options = reducing(data, x)
    counts = np.sum(np.ones_like(x, int), **options)
    for name in ("var", "std"):

        def oracle(a, name=name):
            """The standard gives NaN for no degrees of freedom, where NumPy may give infinity."""
            return [np.where(counts > ddof, getattr(np, name)(a, ddof=ddof, **options), np.nan)] * 2

        check(
            lambda xp, a, name=name: (
                getattr(xp, name)(a, correction=ddof, **options),
                getattr(a, name)(ddof=ddof, **options),
            ),
            x,
            oracle=oracle,
            ulps=8,
        )
    check_named("nanmean", x, options=options, ulps=1)
    if x.dtype.kind == "f" and not np.isinf(x).any():
        for name in ("nanvar", "nanstd"):
            check_named(name, x, options=options | {"ddof": ddof}, ulps=8)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_large_mean_does_not_spoil_the_variance(rng, dtype):
    x = (rng.standard_normal(100_000) + 1000).astype(dtype)
    assert_close(nd.var(x), np.var(x.astype(np.longdouble)).astype(dtype), ulps=8)


@given(arrays(), st.booleans(), st.data())
def test_running_totals(x, initial, data):
    axis = data.draw(an_axis_or_none(x))
    for name in ("cumulative_sum", "cumulative_prod"):
        check_named(name, x, options={"axis": axis, "include_initial": initial})
    for name in ("cumsum", "cumprod"):
        check_function_and_method(name, x, {"axis": axis})


@pytest.mark.parametrize("axis", range(3))
def test_long_running_sums_on_many_threads(rng, set_threads, axis):
    set_threads(3)
    x = rng.standard_normal((40, 300, 17))
    assert_same(nd.cumsum(x, axis), np.cumsum(x, axis))


@given(arrays(fewest=1), st.integers(0, 3), st.data())
def test_diff(x, n, data):
    axis = data.draw(an_axis(x))
    check(lambda xp, a: xp.diff(a, n=n, axis=axis), x)
    ends = data.draw(arrays(x.shape)), data.draw(arrays(()))
    check(lambda xp, a, b, c: xp.diff(a, n + 1, axis, prepend=b, append=c), x, *ends)


def test_diff_of_order_zero_is_a_copy():
    x = np.ones(3)
    assert not np.shares_memory(nd.diff(x, 0), x)


def test_a_plain_number_at_an_end_takes_the_dtype():
    for diff in (nd.diff, nd.compile(nd.diff)):
        assert_same(diff(np.float32([1, 3]), prepend=0, append=3.5), np.float32([1, 2, 0.5]))


@given(arrays(dtypes=FLOATS, fewest=1), st.data())
def test_logsumexp(x, data):
    options = reducing(data, x)

    def oracle(a):
        return np.logaddexp.reduce(a.astype(np.longdouble), initial=-np.inf, **options)

    with np.errstate(all="ignore"):
        size = np.abs(oracle(x))
    check(
        lambda xp, a: xp.logsumexp(a, **options),
        x,
        oracle=lambda a: oracle(a).astype(a.dtype),
        ulps=4,
        scale=np.max(size, initial=1, where=np.isfinite(size)),
    )


@pytest.mark.parametrize("x", [[0.0, -40.0], [1000.0, 1000.0], [-1000.0, -1001.0], [1, 2]])
def test_logsumexp_keeps_its_relative_accuracy(x):
    assert_close(nd.logsumexp(x), scipy.special.logsumexp(x), ulps=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nd.var(x, correction=1, ddof=1), "not both"),
        (nd.cumulative_sum, "needs an axis"),
        (lambda x: nd.diff(x, -1), "negative"),
        (lambda x: nd.mean(x, (0, -2)), "mean"),
        (lambda x: nd.any(x, 2), "axis 2"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(nd.ones((2, 3)))
