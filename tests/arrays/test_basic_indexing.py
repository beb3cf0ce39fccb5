"""Indexing with integers and slices, and the other views."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import ndbridge as nd
from support import LAYOUTS, assert_same, laid_out


@st.composite
def indexed(draw):
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5))
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    key = draw(arrays.basic_indices(shape, allow_newaxis=True))
    return values, laid_out(values, draw(st.sampled_from(list(LAYOUTS)))), key


@settings(max_examples=150)
@given(indexed())
def test_reading_and_writing_agree_with_numpy(case):
    values, array, key = case
    assert_same(array[key], values[key])
    assert np.shares_memory(array[key], array) == np.shares_memory(values[key], values)
    array[key] = values[key] = -1 - values[key]
    assert_same(array, values)


@settings(max_examples=150)
@given(indexed(), st.randoms(use_true_random=False))
def test_reshape_shares_memory_whenever_numpy_does(case, random):
    _, array, key = case
    part = array[key]
    view = np.asarray(part)
    shape = [1, *view.shape]
    if random.random() < 0.5:
        random.shuffle(shape)
    cut = random.randrange(len(shape))
    shape[cut : cut + 2] = [int(np.prod(shape[cut : cut + 2]))]
    assert_same(part.reshape(shape), view.reshape(shape))
    assert np.shares_memory(part.reshape(shape), view) == np.shares_memory(
        view.reshape(shape), view
    )


def test_slices_far_outside_are_clipped():
    array = nd.arange(5)
    assert array[-(10**30) : 10**30].tolist() == [0, 1, 2, 3, 4]
    assert array[:: -(10**30)].tolist() == [4]


def test_one_element_is_a_value_so_swaps_work():
    array = nd.arange(3)
    array[0], array[2] = array[2], array[0]
    array[1] += 5
    assert array.tolist() == [2, 6, 0]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (2, "index 2 is out of range for axis 0 of length 2"),
        ((0, -4), "index -4 is out of range for axis 1"),
        ((0, 0, 0), "too many"),
        ((..., ...), "one ellipsis"),
        (1.0, "integer"),
    ],
)
def test_bad_indices(key, message):
    with pytest.raises(IndexError, match=message):
        nd.zeros((2, 3))[key]


def test_a_broadcast_view_and_its_views_are_read_only():
    view = nd.broadcast_to(nd.zeros(3), (2, 3))
    for target in (view, view[0], view.T):
        with pytest.raises(ValueError, match="read-only"):
            target.set(1)


def test_bad_views_are_refused():
    array = nd.zeros((2, 3))
    with pytest.raises(ValueError, match=r"shape \(2, 3\) the shape \(4, -1\)"):
        array.reshape(4, -1)
    with pytest.raises(ValueError, match="repeated"):
        nd.permute_dims(array, (0, -2))
    with pytest.raises(ValueError, match="does not broadcast"):
        nd.broadcast_to(array, (3, 3))
