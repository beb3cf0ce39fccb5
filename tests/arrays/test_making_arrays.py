"""Ranges, grids, triangles and arrays like another."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import LENGTHS, arrays, check, check_named, shapes
from support import DTYPES, FLOATS, INTEGERS, assert_same

OFFSETS = st.integers(-6, 6)


@given(arrays(), st.sampled_from([None, *DTYPES]))
def test_like_another(x, dtype):
    check(
        lambda xp, a: (
            xp.zeros_like(a, dtype),
            xp.ones_like(a, dtype=dtype),
            xp.full_like(a, 3, dtype),
            xp.zeros(a.shape, dtype),
            xp.ones(a.shape, dtype),
            xp.full(a.shape, 2.5, dtype),
        ),
        x,
    )
    blank = nd.empty_like(x, dtype)
    blank.fill(1)
    assert_same(blank, np.ones_like(x, dtype))


@given(arrays(kind="finite"), st.sampled_from(DTYPES))
def test_conversions(x, dtype):
    x = np.asarray(abs(x))
    check(lambda xp, a: (xp.astype(a, dtype), a.astype(dtype), xp.array(a, dtype)), x)
    check(lambda xp, a: xp.asarray(a, dtype), x, view=x.dtype == dtype)
    check(lambda xp, a: xp.asarray(a, dtype, copy=False), x, view=True)
    check(lambda xp, a: xp.astype(a, dtype, copy=False), x, view=x.dtype == dtype)


@given(st.floats(-20, 20), st.floats(-20, 20), st.integers(0, 9), st.booleans())
def test_even_spacing(start, stop, count, endpoint):
    for dtype in (None, "float32", "int32"):
        options = {"endpoint": endpoint, "dtype": dtype}
        check_named("linspace", args=(start, stop, count), options=options, ulps=0, compiles=False)
    options = {"endpoint": endpoint, "base": 3.0}
    check_named("logspace", args=(start, stop, count), options=options, ulps=2, compiles=False)


def test_linspace_over_the_whole_range_of_floats():
    assert nd.linspace(-1.5e308, 1.5e308, 3).tolist() == [-1.5e308, 0, 1.5e308]


def test_a_primitive_picks_the_dtype_of_a_range():
    for make in (nd.arange, nd.linspace, nd.logspace):
        assert make(0, nd.Float32(2)).dtype == nd.float32


@given(LENGTHS, LENGTHS | st.none(), OFFSETS, st.sampled_from(DTYPES))
def test_eye(rows, columns, k, dtype):
    assert_same(nd.eye(rows, columns, k=k, dtype=dtype), np.eye(rows, columns, k, dtype))
    assert_same(nd.identity(rows, dtype), np.identity(rows, dtype))


@given(arrays(fewest=2), OFFSETS)
def test_triangles(x, k):
    check(lambda xp, a: (xp.tril(a, k=k), xp.triu(a, k=k)), x)
    assert_same(nd.tril(x, 2**70), x)


@given(arrays(), OFFSETS)
def test_diag(x, k):
    check_named("diag", x, args=(k,))


@given(st.lists(arrays(most=2), min_size=1, max_size=3), st.sampled_from(["xy", "ij"]))
def test_meshgrid(vectors, indexing):
    check_named("meshgrid", *vectors, options={"indexing": indexing})


@given(shapes(), st.sampled_from(INTEGERS), st.sampled_from([None, "bool", *FLOATS]), st.data())
def test_one_hot(shape, kind, dtype, data):
    indices = np.asarray(abs(data.draw(arrays(shape, [kind], "finite"))))
    axis = data.draw(st.integers(-len(shape) - 1, len(shape)))
    check(
        lambda xp, a: xp.one_hot(a, 5, dtype=dtype, axis=axis),
        indices,
        oracle=lambda a: np.moveaxis(np.eye(5, dtype=dtype)[a], -1, axis),
    )


@pytest.mark.parametrize("index", [np.int8(-1), np.int64(3), np.uint64(2**64 - 1)])
def test_one_hot_refuses_other_classes(index):
    with pytest.raises(IndexError, match=r"outside range\(3\)"):
        nd.one_hot(np.array([index]), 3)
    with pytest.raises(IndexError, match=r"outside range\(3\)"):
        nd.compile(nd.one_hot)(np.array([index]), 3)
