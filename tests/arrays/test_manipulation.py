"""Rearranging, joining, splitting, repeating and padding."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ndbridge as nd
from arrays.harness import (
    LENGTHS,
    an_axis,
    an_axis_or_none,
    arrays,
    check,
    check_named,
    shapes,
    some_axes,
)
from support import assert_same

pytestmark = pytest.mark.every_device


@given(arrays(), st.data())
def test_views(x, data):
    order = data.draw(st.permutations(range(x.ndim)))
    axes, place = data.draw(some_axes(x)), data.draw(st.integers(-x.ndim - 2, x.ndim + 1))
    for call in [
        lambda xp, a: xp.permute_dims(a, order),
        lambda xp, a: (xp.transpose(a), xp.transpose(a, order), a.T, a.transpose(order)),
        lambda xp, a: (xp.moveaxis(a, order[:2], range(min(a.ndim, 2))), a.transpose(*order)),
        lambda xp, a: (xp.matrix_transpose(a), a.mT),
        lambda xp, a: (xp.swapaxes(a, 0, place), a.swapaxes(place, -1)),
        lambda xp, a: xp.flip(a, axis=axes),
        lambda xp, a: (xp.expand_dims(a, axis=place), xp.expand_dims(a, (0, -1))),
        lambda xp, a: (xp.squeeze(a, axis=axes), a.squeeze()),
        lambda xp, a: xp.unstack(a, axis=place),
        lambda xp, a: (xp.atleast_1d(a), *xp.atleast_2d(a, a)),
        lambda xp, a: xp.broadcast_to(
            a, (2, *[length if length != 1 else 3 for length in a.shape])
        ),
    ]:
        check(call, x, view=True)


@given(arrays(), st.data())
def test_reshape(x, data):
    shape = data.draw(st.permutations([*x.shape, 1]))
    shape[0] = data.draw(st.sampled_from([shape[0], -1, 2]))
    check(lambda xp, a: (xp.reshape(a, shape), a.reshape(*shape)), x, view=None)
    check(lambda xp, a: xp.reshape(a, shape, copy=False), x, view=True)
    check(lambda xp, a: xp.reshape(a, shape, copy=True), x)
    check(lambda xp, a: (xp.ravel(a), a.ravel()), x, view=None)
    check(lambda xp, a: (a.flatten(), a.copy(), xp.copy(a), xp.array(a)), x)


@given(arrays(most=2), arrays(most=2))
def test_broadcast_arrays(x, y):
    check_named("broadcast_arrays", x, y, view=True)


def test_broadcast_shapes():
    assert nd.broadcast_shapes((5, 1, 0), 1, (3, 1)) == (5, 3, 0)
    with pytest.raises(ValueError, match="broadcast"):
        nd.broadcast_shapes(2, 3)


@given(shapes(), st.data())
def test_joining(shape, data):
    parts = data.draw(st.lists(arrays(shape), min_size=1, max_size=2))
    axis = data.draw(st.integers(-len(shape) - 1, len(shape)))
    check(lambda xp, *a: xp.stack(a, axis), *parts)
    if -len(shape) <= axis < len(shape):
        other = list(shape)
        other[axis] = data.draw(LENGTHS)
        parts.append(data.draw(arrays(other)))
    for call in [
        lambda xp, *a: (xp.concat(a, axis=axis), xp.append(a[0], a[-1], axis)),
        lambda xp, *a: (xp.concatenate(a, None), xp.append(a[0], a[-1])),
        lambda xp, *a: xp.hstack(a),
        lambda xp, *a: xp.vstack(a),
        lambda xp, *a: xp.column_stack(a),
    ]:
        check(call, *parts)


@pytest.mark.parametrize("join", [nd.concat, nd.stack, nd.hstack, nd.vstack, nd.column_stack])
def test_joining_nothing(join):
    with pytest.raises(ValueError, match="needs"):
        join([])


@given(arrays(fewest=1), st.integers(1, 4) | st.lists(st.integers(-6, 6), max_size=3), st.data())
def test_splitting(x, sections, data):
    for name in ("split", "array_split"):
        check_named(name, x, args=(sections, data.draw(an_axis(x))), view=True)


@given(arrays(), st.lists(st.integers(0, 3), max_size=4) | st.integers(0, 3))
def test_tile(x, counts):
    check_named("tile", x, args=(counts,))


@given(arrays(), st.data())
def test_repeat(x, data):
    axis = data.draw(an_axis_or_none(x))
    length, count = x.size if axis is None else x.shape[axis], st.integers(0, 3)
    counts = data.draw(count | st.lists(count, min_size=length, max_size=length))
    check(lambda xp, a: (xp.repeat(a, counts, axis=axis), a.repeat(counts, axis)), x)


@given(arrays(fewest=1), st.data())
def test_roll(x, data):
    shift = st.integers(-9, 9)
    check_named("roll", x, args=(data.draw(shift), data.draw(an_axis_or_none(x))))
    axes = data.draw(st.tuples(an_axis(x), an_axis(x)))
    check_named("roll", x, args=(data.draw(shift | st.tuples(shift, shift)), axes))


def pairs(x, number):
    pair = st.tuples(number, number)
    return number | pair | st.lists(pair, min_size=x.ndim, max_size=x.ndim)


@given(arrays(fewest=1), st.data())
def test_pad(x, data):
    widths = data.draw(pairs(x, st.integers(0, 9)))
    for mode in ("constant", "edge", "reflect", "symmetric", "wrap"):
        check_named("pad", x, args=(widths, mode))
    values = data.draw(pairs(x, st.integers(0, 9)))
    check_named("pad", x, args=(widths,), options={"constant_values": values})


def test_arrays_without_axes():
    x = nd.asarray(2.5)
    for result in (nd.roll(x, 1), nd.pad(x, 1), nd.tile(x, ())):
        assert_same(result, 2.5)
        assert not np.shares_memory(result, x)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: nd.tile(x, -1), ValueError, "negative"),
        (lambda x: nd.repeat(x, [1, -1], 0), ValueError, "negative"),
        (lambda x: nd.repeat(x, [1, 2], 1), ValueError, "one count or 3"),
        (lambda x: nd.repeat(x, 1.5), TypeError, "integers"),
        (lambda x: nd.roll(x, (1, 2, 3), (0, 1)), ValueError, "one for each axis"),
        (lambda x: nd.pad(x, -1), ValueError, "negative"),
        (lambda x: nd.pad(x, [[1, 0], [1]]), ValueError, "mixes pairs"),
        (lambda x: nd.pad(x, 1.0), TypeError, "pad: pad_width: .* integer"),
        (lambda x: nd.pad(x, (1, 2, 3)), ValueError, "a pair or 2 pairs"),
        (lambda x: nd.pad(x, 1, "mean"), ValueError, "mode must be"),
        (lambda x: nd.split(x, 0), ValueError, "into 0 parts"),
        (lambda x: nd.permute_dims(x, (0, 0)), ValueError, "permute"),
        (lambda x: nd.moveaxis(x, (0, 1), 0), ValueError, "a destination for each"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(nd.ones((2, 3)))
