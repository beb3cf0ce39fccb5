"""Writing, copying, reading and printing an array."""

import copy
import pickle

import numpy as np
import pytest

import ndbridge as nd
from support import DTYPES, assert_same, special_values


@pytest.mark.parametrize(
    "value", [0.1, True, nd.Float64(0.1), np.int8(3), [1, 2, 3.5], [[1], [2]], np.eye(3)[None, :2]]
)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "bool"])
def test_set_broadcasts_and_converts(dtype, value):
    array, expected = nd.zeros((2, 3), dtype=dtype), np.zeros((2, 3), dtype)
    expected[...] = value
    assert array.set(value) is array
    assert_same(array, expected)


def test_set_refuses_what_does_not_fit():
    array = nd.ones(3, dtype="uint8")
    for value in (256, -1, np.int64(300), float("nan")):
        with pytest.raises(OverflowError, match="does not fit in uint8"):
            array.set(value)
    with pytest.raises(ValueError, match=r"shape \(2,\) to an array of shape \(3,\)"):
        array.set([1, 2])
    assert array.tolist() == [1, 1, 1]


def test_copy_to_converts_and_gives_the_target():
    target = nd.zeros((2, 2), dtype="float32")
    assert nd.asarray([0.1, 1e-60]).copy_to(target) is target
    assert_same(target, np.array([[0.1, 0]] * 2, np.float32))
    with pytest.raises(TypeError, match="must be an NDArray"):
        target.copy_to(np.zeros((2, 2)))


@pytest.mark.parametrize(
    "duplicate",
    [nd.NDArray.copy, copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))],
)
def test_a_copy_is_writable_row_major_and_its_own(duplicate):
    source = nd.asarray([1.0, 2.0])
    twin = duplicate(nd.broadcast_to(source, (3, 2)).T)
    twin += 1
    assert np.asarray(twin).flags.c_contiguous
    assert (source.tolist(), twin.tolist()) == ([1, 2], [[2, 2, 2], [3, 3, 3]])


@pytest.mark.parametrize("dtype", DTYPES)
def test_item_gives_the_exact_python_number(dtype):
    values = special_values(dtype)
    assert [repr(element.item()) for element in nd.asarray(values)] == list(
        map(repr, values.tolist())
    )


@pytest.mark.parametrize("convert", [nd.NDArray.item, bool, int, float])
def test_only_one_element_becomes_a_number(convert):
    assert convert(nd.ones((1, 1))) == 1
    for size in (0, 2):
        with pytest.raises(ValueError, match=f"this one has {size}"):
            convert(nd.ones(size))


def test_python_protocols():
    array = nd.arange(6).reshape(2, 3)
    assert (len(array), array.ndim, array.size, array.nbytes) == (2, 2, 6, 48)
    assert [row.tolist() for row in array] == [[0, 1, 2], [3, 4, 5]]
    assert (4 in array, 6 in array) == (True, False)
    assert "abc"[array[0, 1]] == "b"
    assert f"{nd.asarray(0.125):.2e}" == "1.25e-01"
    for misuse in (len, iter, hash):
        with pytest.raises(TypeError):
            misuse(array[0, 0])


def test_repr():
    assert repr(nd.asarray([[1.5, 2], [3, 4]], dtype="float32")) == (
        "NDArray([[1.5, 2. ],\n         [3. , 4. ]], dtype=float32)"
    )
    assert repr(nd.asarray(True)) == "NDArray(True, dtype=bool)"
    assert repr(nd.zeros((0, 3))) == "NDArray([], shape=(0, 3), dtype=float64)"
    assert repr(nd.broadcast_to(7, 10**12)) == (
        "NDArray([7, 7, 7, ..., 7, 7, 7], shape=(1000000000000,), dtype=int64)"
    )
