import numpy as np
import pytest

import ndbridge as nd
from support import DTYPES, assert_same


@pytest.mark.parametrize(
    "value",
    [True, 3, 0.1, 2**63, np.float32(0.1), np.int8(3), [], [[], []], [1, 2.5], [(1, 2), (3, 4)]],
    ids=repr,
)
def test_asarray_picks_the_dtype_that_numpy_does(value):
    assert_same(nd.asarray(value), np.asarray(value))


def test_asarray_stacks_arrays_inside_lists():
    row = nd.asarray([1.0, 2.0], dtype="float32")
    assert_same(nd.asarray([row, row]), np.array([[1, 2], [1, 2]], np.float32))
    assert_same(nd.asarray([row[0], 0.1]), np.array([1, 0.1]))


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (np.ones(2, np.clongdouble), TypeError, "complex256"),
        (["1"], TypeError, "str"),
        (None, TypeError, "NoneType"),
        ([[1, 2], [3]], ValueError, "inhomogeneous"),
        ([-1, 2**63], OverflowError, "do not fit"),
        (np.ma.masked_equal([1, 2], 1), TypeError, "mask"),
        (np.ones((1,) * 33), ValueError, "at most 32 axes"),
    ],
)
def test_asarray_refuses_what_is_no_array_of_numbers(value, error, message):
    with pytest.raises(error, match=message):
        nd.asarray(value)


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="at most 32 axes"):
        nd.asarray(endless)


@pytest.mark.parametrize("dtype", [None, *DTYPES])
@pytest.mark.parametrize("shape", [(), 5, (2, 0), (3, 40)])
def test_filled_arrays(shape, dtype):
    for name in ("zeros", "ones"):
        expected = getattr(np, name)(shape, dtype=dtype)
        assert_same(getattr(nd, name)(shape, dtype=dtype), expected)
        assert_same(getattr(nd, f"{name}_like")(nd.empty(shape, dtype=dtype)), expected)
    assert_same(nd.full(shape, 2.5, dtype=dtype), np.full(shape, 2.5, dtype=dtype))


def test_full_keeps_every_bit_of_its_value():
    assert nd.full((2, 2), 1e300).tolist() == [[1e300] * 2] * 2
    assert nd.full(1, 2**63 - 1).item() == 2**63 - 1
    assert nd.full(1, 2**64 - 1, dtype="uint64").item() == 2**64 - 1
    assert_same(nd.full(2, -0.0), np.full(2, -0.0))
    assert_same(nd.full_like(nd.ones(2, dtype="float32"), 1e300), np.full(2, np.inf, np.float32))


@pytest.mark.parametrize(
    "bounds", [(5,), (0,), (2, 11, 3), (5, -4, -2), (3, 1), (0.5, 3, 0.25), (2**62, 2**62 + 3)]
)
def test_arange(bounds):
    assert_same(nd.arange(*bounds), np.arange(*bounds))


def test_impossible_shapes_are_refused():
    with pytest.raises(ValueError, match="negative"):
        nd.zeros((2, -1))
    for shape in (2**70, (2**40, 2**40), (0, 2**40, 2**40)):
        with pytest.raises(ValueError, match="too large"):
            nd.empty(shape)
    with pytest.raises(MemoryError, match="cannot allocate"):
        nd.empty(2**50)
    with pytest.raises(TypeError):
        nd.zeros(2.5)


def test_the_class_points_to_the_functions_that_make_arrays():
    with pytest.raises(TypeError, match="asarray"):
        nd.NDArray([1])


def test_an_unknown_device_is_refused():
    assert nd.zeros(1, device="cpu").to_device("cpu").device == "cpu"
    with pytest.raises(ValueError, match="'abacus' is not available"):
        nd.zeros(1, device="abacus")
