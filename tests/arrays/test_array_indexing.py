"""Integer arrays and masks as indices, for reading and for assignment."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import an_axis, an_axis_or_none, arrays, check, check_named, shapes
from support import INTEGERS, assert_same, placed

pytestmark = pytest.mark.every_device


@st.composite
def positions(draw, length, shape):
    dtype = draw(st.sampled_from(INTEGERS))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    return rng.integers(0 if dtype[0] == "u" else -length, max(length, 1), shape).astype(dtype)


@st.composite
def keys(draw, shape):
    """An index with at least one array in it."""
    chosen, items, axis = draw(shapes(0, 2)), [], 0
    while axis < len(shape):
        kind = draw(st.sampled_from(["array", "slice", "array", "int", "mask", "new", "..."]))
        width = 1
        if kind == "array" and not shape[axis] and 0 in chosen:
            items.append(draw(positions(0, chosen)))
        elif kind == "array" and shape[axis]:
            own = [draw(st.sampled_from([length, 1])) for length in chosen]
            items.append(draw(positions(shape[axis], own[draw(st.integers(0, 1)) :])))
        elif kind == "mask":
            width = draw(st.integers(0, len(shape) - axis))
            items.append(draw(arrays(shape[axis : axis + width], ["bool"])))
        elif kind == "int" and shape[axis]:
            items.append(draw(st.integers(-shape[axis], shape[axis] - 1)))
        elif kind == "new":
            items.append(None)
            width = 0
        elif kind == "..." and not any(item is ... for item in items):
            items.append(...)
            width = draw(st.integers(0, len(shape) - axis))
        else:
            items.append(draw(st.slices(shape[axis])))
        axis += width
    if not any(isinstance(item, np.ndarray) for item in items):
        items.append(np.array(draw(st.booleans())))
    return tuple(items)


def in_library(xp, key):
    return tuple(xp.asarray(item) if isinstance(item, np.ndarray) else item for item in key)


@settings(max_examples=200)
@given(arrays(most=4), st.data())
def test_reading_and_assigning(x, data):
    key = data.draw(keys(x.shape))
    check(lambda xp, a: a[in_library(xp, key)], x)
    try:
        selected = x[key].shape
    except IndexError:
        return
    shape = [data.draw(st.sampled_from([length, 1])) for length in selected]
    values = data.draw(arrays(shape[data.draw(st.integers(0, len(shape))) :], [x.dtype.name]))

    def assigned(xp, a, new):
        a = a.copy()
        a[in_library(xp, key)] = new
        return a

    check(assigned, x, values)
    expected = assigned(np, x, values)
    nd.asarray(x, copy=False)[key] = values
    np.testing.assert_array_equal(x, expected)


@given(arrays(), st.data())
def test_one_value_under_a_mask_compiles(x, data):
    def assigned(_, a, mask):
        a = a.copy()
        a[mask] = 1.5
        return a

    check(assigned, x, data.draw(arrays(x.shape[: data.draw(st.integers(0, x.ndim))], ["bool"])))


@given(arrays(fewest=1), st.data())
def test_take(x, data):
    axis = data.draw(an_axis_or_none(x))
    length = x.size if axis is None else x.shape[axis]
    indices = data.draw(positions(length, data.draw(shapes(0, 2)) if length else 0))
    check(
        lambda xp, a, at: (xp.take(a, at, axis=axis), a.take(at, axis)),
        x,
        indices,
        oracle=lambda a, at: [np.take(a, at.astype(int), axis)] * 2,
    )


@given(arrays(fewest=1), st.data())
def test_take_along_axis(x, data):
    axis = data.draw(an_axis(x))
    shape = [data.draw(st.sampled_from([length, 1] if length else [0])) for length in x.shape]
    shape[axis] = data.draw(st.integers(0, 3)) if x.shape[axis] else 0
    check_named("take_along_axis", x, data.draw(positions(x.shape[axis], shape)), args=(axis,))
    if x.size:
        check_named("take_along_axis", x, data.draw(positions(x.size, 3)), args=(None,))


@given(arrays())
def test_positions_that_are_not_zero(x):
    for name in ("nonzero", "flatnonzero", "argwhere"):
        check_named(name, x, compiles=False)
    check(lambda _, a: a.nonzero(), x, compiles=False)


@given(shapes(1), st.data())
def test_unravel_index(shape, data):
    flat = data.draw(arrays(dtypes=["int8", "int64", "uint32"], kind="finite").filter(np.size))
    check_named("unravel_index", flat, args=(shape,), compiles=False)


@pytest.mark.parametrize(
    "write",
    [
        lambda a: a.__setitem__([3, 2, 1, 0], a[:4]),
        lambda a: a.__setitem__(a, a[::-1]),
        lambda a: a[1:].__setitem__(a[:-1] % 4, a[:-1]),
        lambda a: a.__setitem__(a > 1, a[:3]),
        lambda a: a.__setitem__(a > 1, a[0, ...]),
        lambda a: a.__setitem__([0, 0, 1], a[[0, 0, 1]] + 10),
    ],
)
def test_operands_that_overlap_the_target_are_read_first(write):
    ours = nd.asarray([2, 0, 4, 1, 3])

    class ReadsFirst(np.ndarray):
        def __setitem__(self, key, value):
            super().__setitem__(np.array(key), np.array(value))

    expected = np.array(ours).view(ReadsFirst)
    write(ours)
    write(expected)
    assert_same(ours, expected)


def test_a_mask_may_be_its_own_target():
    flags = nd.asarray([True, True, False, False])
    flags[flags[::-1]] = True
    assert flags.tolist() == [True] * 4


def test_large_gathers_on_many_threads(rng, set_threads):
    set_threads(3)
    x, rows = rng.standard_normal((3000, 70)), rng.integers(-3000, 3000, 5000)
    for key in (rows, (rows, slice(None, None, -2)), (slice(None), rows[:99] % 70), x > 0):
        assert_same(nd.asarray(x)[key], x[key])
    order = np.argsort(x, 0)
    assert_same(nd.take_along_axis(x, order, 0), np.sort(x, 0))
    order[-1, -1] = 3000
    with pytest.raises(IndexError, match="index 3000"):
        nd.take_along_axis(x, order, 0)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ([0, 2], "index 2 is out of range"),
        ((0, [-4]), "index -4 is out of range"),
        (np.array([0, 2**64 - 1], np.uint64), "index 18446744073709551615"),
        ([0.0], "must be integers"),
        (([0], 1.0), "must be an integer"),
        ([True, False, True], r"mask of shape \(3,\)"),
        (([0, 1], [0, 1, 2]), "do not broadcast"),
        (([0], [0], [0]), "too many"),
        ((..., [0], ...), "one ellipsis"),
    ],
)
def test_a_bad_index_changes_nothing(key, message):
    x = nd.ones((2, 3))
    with pytest.raises(IndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 7
    assert_same(x, np.ones((2, 3)))


def test_no_index_fits_an_empty_axis():
    with pytest.raises(IndexError, match="for axis 0 of length 0"):
        nd.zeros(0)[[0]] = 1


@pytest.mark.parametrize(
    ("shape", "key"),
    [
        ((3, 0), lambda index: index),
        ((0, 3), lambda index: (slice(None), index)),
        ((3, 4), lambda index: (index, slice(0))),
        ((0, 9, 3), lambda index: (slice(None), [[8], [0]], index)),
    ],
)
def test_an_index_is_checked_even_if_the_result_is_empty(shape, key):
    def read(x, index):
        return x[key(index)]

    def write(x, index):
        changed = x.copy()
        changed[key(index)] = 1
        return changed

    x, good = np.zeros(shape), np.int32([2, -3])
    for plain in (read, write):
        for function in (plain, nd.compile(plain)):
            assert_same(function(placed(x), placed(good)), plain(x, good))
            for bad in ([0, 3], [-4, 0]):
                with pytest.raises(IndexError, match=r"index -?[34] is out of range"):
                    function(placed(x), placed(np.int32(bad)))


def test_read_only_targets_are_refused():
    x = nd.broadcast_to(nd.ones(3), (2, 3))
    for key in ([0], x > 0):
        with pytest.raises(ValueError, match="read-only"):
            x[key] = 0


def test_a_program_checks_indices_when_it_runs():
    pick = nd.compile(lambda x, at: x[at])
    assert pick(nd.arange(3), nd.asarray([-1])).tolist() == [2]
    with pytest.raises(IndexError, match="index 3"):
        pick(nd.arange(3), nd.asarray([3]))


@pytest.mark.parametrize("call", [nd.nonzero, nd.unique, nd.argwhere, lambda x: x[x > 0]])
def test_shapes_that_depend_on_values_compile(call):
    compiled = nd.compile(call)
    for x in map(nd.asarray, ([1.0, 0.0, 2.0], [0.0, 0.0, 0.0], [3.0, 3.0, 3.0])):
        np.testing.assert_array_equal(compiled(x), call(x), strict=True)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (2, 0), (0, 0, 4)])
def test_an_empty_axis_of_a_mask_suits_any_length(shape):
    x, mask = nd.ones((2, 3, 4)), np.zeros(shape, bool)
    assert x[mask].shape == x[mask, ...].shape == np.ones(x.shape)[mask].shape
    x[mask] = 5
    assert x.sum() == 24
