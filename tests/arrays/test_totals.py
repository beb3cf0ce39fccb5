"""sum, prod, max, min and softmax."""

import itertools
import math

import numpy as np
import pytest

import ndbridge as nd
from support import (
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_close,
    assert_same,
    assert_same_bits,
    laid_out,
    random_values,
    special_values,
    whole_numbers,
)

pytestmark = pytest.mark.every_isa

NAMES = ["sum", "prod", "max", "min"]


def every_choice_of_axes(rank):
    return [axes for size in range(rank + 1) for axes in itertools.combinations(range(rank), size)]


def exact_values(rng, name, shape, dtype):
    """Values whose result is the same in any order."""
    if dtype not in FLOATS or name in ("max", "min"):
        return random_values(rng, shape, dtype)
    if name == "sum":
        return whole_numbers(rng, shape, dtype)
    return rng.choice(np.array([1, -1, 2, -0.5], dtype), shape, p=[0.49, 0.49, 0.01, 0.01])


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_every_axis_and_layout(rng, name, dtype):
    values = exact_values(rng, name, (3, 18, 35), dtype)
    for layout, axes in itertools.product(LAYOUTS, [None, -1, *every_choice_of_axes(3)]):
        keepdims = layout == "strided"
        assert_same(
            getattr(nd, name)(laid_out(values, layout), axes, keepdims=keepdims),
            getattr(np, name)(values, axes, keepdims=keepdims),
        )


@pytest.mark.parametrize("dtype", [*FLOATS, "int8", "bool"])
@pytest.mark.parametrize("shape", [(2 * 16384 + 5, 3), (16384, 2), (40, 2100)])
def test_long_axes_and_wide_rows(rng, shape, dtype):
    for name in NAMES:
        values = exact_values(rng, name, shape, dtype)
        for layout, axis in itertools.product(["contiguous", "transposed"], [0, 1, None]):
            expected = getattr(np, name)(values, axis)
            assert_same(getattr(nd, name)(laid_out(values, layout), axis), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["sum", "prod"])
def test_the_same_bits_in_any_layout(rng, name, dtype):
    function = getattr(nd, name)
    for length in [*range(1, 70), 127, 129, 255, 257, 1000, 16383, 16385, 40_000]:
        values = 1 + random_values(rng, (length, 5), dtype) / 100
        alone = np.array([function(column.copy()).item() for column in values.T], dtype)
        for layout in ("contiguous", "transposed", "offset", "reversed"):
            assert_same_bits(function(laid_out(values, layout), 0), alone)
    values = 1 + random_values(rng, (7, 19, 33), dtype) / 100
    for layout, axes in itertools.product(LAYOUTS, every_choice_of_axes(3)):
        assert_same_bits(function(laid_out(values, layout), axes), function(values, axes))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", NAMES)
def test_short_rows_give_the_bits_of_columns(rng, name, dtype):
    for length in range(1, 7):
        values = random_values(rng, (53, length), dtype)
        expected = getattr(nd, name)(laid_out(values, "transposed"), 1)
        assert_same_bits(getattr(nd, name)(values, 1), expected)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16"])
def test_narrow_integers_do_not_overflow_on_the_way(dtype):
    for value in special_values(dtype):
        values = np.full(16384 + 70, value)
        assert_same(nd.sum(values), np.sum(values))


@pytest.mark.parametrize("length", [1, 70, 1100, 16385, 300_000])
def test_one_element_anywhere_decides_any_and_all(length):
    for position in {0, 63, 1023, 1024, 16383, 16384, 17 * 16384 - 1, 17 * 16384, length - 1}:
        flags = np.arange(length) == position
        assert nd.max(flags).item() is (position < length)
        assert nd.min(~flags).item() is (position >= length)


@pytest.mark.parametrize("dtype", FLOATS)
def test_sums_are_pairwise_along_any_axis(dtype):
    # A running sum of this many is thousands of ULPs out.
    count, tenth = 500_003, np.dtype(dtype).type(0.1)
    exact = np.full(2, math.fsum([float(tenth)] * count), dtype)
    assert_close(nd.sum(nd.full((count, 2), tenth), 0), exact, ulps=4)
    assert_close(nd.sum(nd.full((2, count), tenth), 1), exact, ulps=4)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", NAMES)
def test_a_nan_in_any_position_wins(name, dtype):
    values = np.where(np.eye(67), np.nan, 1).astype(dtype)
    for axis in (0, 1):
        assert_same(getattr(nd, name)(values, axis), np.full(67, np.nan, dtype))


def test_extremes_of_infinities_and_zeros():
    assert nd.max([-np.inf] * 3).item() == -np.inf
    assert nd.min([np.inf] * 3).item() == np.inf
    assert_same(nd.max([-0.0, 0.0, -0.0]), np.array(0.0))
    assert_same(nd.min([0.0, -0.0, 0.0]), np.array(-0.0))


def test_empty_and_broadcast_arrays():
    empty = np.ones((0, 3), np.float32)
    assert_same(nd.sum(empty, 0), np.zeros(3, np.float32))
    assert_same(nd.prod(empty), np.float32(1))
    assert_same(nd.max(empty, 1), np.ones(0, np.float32))
    assert_same(nd.sum(nd.broadcast_to([1.0, 2.0], (50, 2)), 0), np.array([50.0, 100.0]))
    with pytest.raises(ValueError, match="axis 0 is empty"):
        nd.min(empty, 0)


def test_dtype_sets_the_precision_of_the_sum():
    values = np.array([2**24, 1, 1, 1], np.float32)
    assert_same(nd.sum(values, dtype="float64"), np.float64(2**24 + 3))
    assert_same(nd.sum([200, 100], dtype="uint8"), np.uint8(44))


def test_bad_axes():
    with pytest.raises(np.exceptions.AxisError, match="axis 2 is out of range"):
        nd.sum(nd.ones((2, 2)), 2)
    with pytest.raises(ValueError, match="repeated"):
        nd.sum(nd.ones((2, 2)), (1, -1))
    with pytest.raises(np.exceptions.AxisError):
        nd.softmax(nd.ones(2), 1)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(1,), (5, 17, 3), (40, 1000), (2, 0)])
def test_softmax(rng, shape, dtype):
    # Eighths subtract exactly, and the offset would overflow a plain exp.
    values = (rng.integers(-80, 80, shape) / 8 + 1000).astype(dtype)
    powers = np.exp(values.astype(np.longdouble) - 1000)
    for axis in range(len(shape)):
        result = nd.softmax(values, axis)
        assert_close(result, (powers / powers.sum(axis, keepdims=True)).astype(dtype), ulps=6)
        for layout in LAYOUTS:
            assert_same_bits(nd.softmax(laid_out(values, layout), axis), result)


@pytest.mark.parametrize("dtype", FLOATS)
def test_softmax_of_masked_rows(dtype):
    values = np.array([[0, -np.inf, 0], [-np.inf] * 3, [1, np.nan, 1]], dtype)
    assert_same(nd.softmax(values), np.array([[0.5, 0, 0.5], [np.nan] * 3, [np.nan] * 3], dtype))
