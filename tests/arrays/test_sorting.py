"""Sorting, searching and sets."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import an_axis, an_axis_or_none, arrays, check, check_named
from support import DTYPES, assert_same, random_values, special_values

pytestmark = pytest.mark.every_device


def stable_order(x, axis, descending):
    if not descending:
        return np.argsort(x, axis, stable=True)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def check_sorts(x, axis, descending, k):
    order = stable_order(x, axis, descending)
    values = np.take_along_axis(x, order, axis)
    options = {"axis": axis, "descending": descending}
    check(
        lambda xp, a: (
            xp.sort(a, **options),
            xp.argsort(a, **options),
            *xp.top_k(a, k, axis=axis, largest=descending),
        ),
        x,
        oracle=lambda _: (values, order, values.take(range(k), axis), order.take(range(k), axis)),
    )


@given(arrays(fewest=1), st.booleans(), st.data())
def test_sorts_are_stable(x, descending, data):
    axis = data.draw(an_axis(x))
    check_sorts(x, axis, descending, data.draw(st.integers(0, x.shape[axis])))
    check(lambda xp, a: (xp.sort(a, None, stable=True), xp.argsort(a, None, stable=True)), x)
    assert_same(nd.asarray(x).argsort(axis), stable_order(x, axis, False))
    expected = np.sort(x, axis, stable=True)
    nd.asarray(x).sort(axis)
    assert_same(nd.asarray(x), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [399, 400, 5000, 70_000])
def test_long_sorts(rng, set_threads, dtype, length):
    set_threads(3)
    spread = random_values(rng, length, dtype)
    clustered = np.where(
        rng.random(length) < 0.9, rng.integers(0, 600, length).astype(dtype), spread
    )
    x = np.stack([spread, clustered, rng.choice(special_values(dtype), length)], axis=1)
    check_sorts(x, 0, descending=False, k=7)
    check_sorts(x[:, 1], 0, descending=True, k=length // 2)


@pytest.mark.parametrize("k", [-1, 4])
def test_top_k_cannot_exceed_the_axis(k):
    with pytest.raises(ValueError, match=f"cannot keep {k} values of an axis of length 3"):
        nd.top_k(nd.ones(3), k)


@given(arrays(), st.booleans(), st.data())
def test_positions_of_extremes(x, keepdims, data):
    options = {"axis": data.draw(an_axis_or_none(x)), "keepdims": keepdims}
    check(lambda xp, a: (xp.argmax(a, **options), a.argmax(**options)), x)
    check(lambda xp, a: (xp.argmin(a, **options), a.argmin(**options)), x)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", DTYPES)
def test_positions_of_extremes_in_long_rows(rng, dtype):
    x = random_values(rng, (6, 1031), dtype)
    x[3:, 500:] = rng.choice(special_values(dtype), (3, 531))
    for name in ("argmax", "argmin"):
        for axis in (0, 1, None):
            check_named(name, x, args=(axis,))


@given(arrays(fewest=1, most=2), arrays(), st.sampled_from(["left", "right"]))
def test_searchsorted(x, sought, side):
    x = x.ravel()
    for values in (sought, x):
        check_named("searchsorted", np.sort(x), values, options={"side": side})
        check(
            lambda xp, a, b, c: xp.searchsorted(a, b, side=side, sorter=c), x, values, np.argsort(x)
        )


@pytest.mark.parametrize("dtype", ["uint8", "uint64"])
def test_a_sought_integer_may_lie_outside_the_dtype(dtype):
    x = nd.asarray([1, 2], dtype)
    assert [int(nd.searchsorted(x, value)) for value in (-1, 2, 300, 2**63)] == [0, 1, 2, 2]


@given(arrays(), st.data())
def test_sets(x, data):
    def oracle(a):
        values, first, inverse, counts = np.unique(a, True, True, True, equal_nan=False)
        return values, first, inverse, counts, values, counts, values, inverse, values

    check(
        lambda xp, a: (
            *xp.unique_all(a),
            *xp.unique_counts(a),
            *xp.unique_inverse(a),
            xp.unique_values(a),
        ),
        x,
        oracle=oracle,
        compiles=False,
    )
    extras = data.draw(st.tuples(*[st.booleans()] * 3))
    check_named("unique", x, args=extras, ulps=0, compiles=False)


@given(arrays(kind="finite", dtypes=["bool", "uint8", "float32"], fewest=1), st.data())
def test_unique_slices(x, data):
    x, axis = (x > 1).astype(x.dtype), data.draw(an_axis(x))
    if x.size:
        check_named("unique", x, args=(True, True, True, axis), compiles=False)


def test_sets_name_their_parts():
    x = nd.asarray([3, 1, 3])
    assert nd.unique_all(x)._fields == np.unique_all([0])._fields
    assert nd.unique_counts(x).counts.tolist() == [1, 2]
    assert nd.unique_inverse(x).inverse_indices.tolist() == [1, 0, 1]


@given(arrays(), arrays(), st.booleans())
def test_isin(x, candidates, invert):
    for each in (candidates, x.ravel()[::2]):
        check(
            lambda xp, a, b: xp.isin(a, b, invert=invert),
            x,
            each,
            oracle=lambda a, b: (a[..., None] == b.ravel()).any(-1) != invert,
        )


def test_isin_is_exact_between_signed_and_unsigned():
    candidates = np.array([2**62, 2**62 + 2, 2**64 - 1], np.uint64)
    assert nd.isin([2**62 + 1, 2**62 + 2, -1], candidates).tolist() == [False, True, False]
