"""Paths that only large arrays, long windows or one-row products take."""

import math

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, assert_close, assert_same, laid_out, random_values

pytestmark = pytest.mark.every_isa


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("terms", "columns"), [(1, 5), (7, 3), (256, 64), (531, 77), (40, 4500)])
@pytest.mark.parametrize("order", "CF")
def test_one_row_sums_as_several_do(rng, dtype, terms, columns, order):
    rows = nd.asarray(rng.standard_normal((9, terms)).astype(dtype))
    matrix = nd.asarray(rng.standard_normal((terms, columns)).astype(dtype, order=order))
    together = rows @ matrix
    exact = np.asarray(rows, dtype=np.longdouble) @ np.asarray(matrix, dtype=np.longdouble)
    assert_close(together, exact.astype(dtype), ulps=8, scale=terms**0.5 * 4)
    assert_same(rows[4] @ matrix, together[4])
    assert_same(matrix.T @ rows[4, :, None], together[4, :, None])
    with_epilogue = nd.compile(lambda x, w, bias: nd.relu(x @ w + bias))
    assert_same(with_epilogue(rows[4:5], matrix, together[0]), nd.relu(together[4:5] + together[0]))


@pytest.mark.parametrize("dtype", FLOATS)
def test_outputs_written_past_the_cache(rng, dtype):
    values = rng.random((2503, 2601), dtype=dtype)
    array = nd.asarray(values)
    assert_same(array + array[0], values + values[0])
    assert_same(array.T.copy(), values.T)
    bordered = nd.zeros((2503, 2604), dtype=dtype)
    nd.multiply(array, 2, out=bordered[:, 1:-2])
    assert_same(bordered, np.pad(values * 2, ((0, 0), (1, 2))))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_large_average_is_pairwise(dtype):
    image = nd.full((1, 1, 1000, 1000), 0.1, dtype=dtype)
    assert_close(nd.avg_pool(image, 1000), np.full((1, 1, 1, 1), 0.1, dtype), ulps=8)


def test_a_scatter_writes_in_place_even_from_itself():
    array = nd.arange(12).reshape(3, 4).T
    expected = np.array(array)
    array[[0, 1]], expected[[0, 1]] = array[1::-1], expected[1::-1].copy()
    assert_same(array, expected)
    with pytest.raises(IndexError, match="index 4"):
        array[[0, 4]] = -1
    assert_same(array, expected)


def test_numpy_masks_on_the_left_give_an_ndarray():
    assert_same(np.array([True, True]) & nd.asarray([True, False]), [True, False])


@pytest.mark.parametrize("dtype", [*FLOATS, "int8", "uint64", "bool"])
@pytest.mark.parametrize("terms", [1, 37, 2**14, 2**14 + 1, 5 * 2**14 + 77])
def test_two_vectors_have_the_bits_of_their_summed_products(rng, dtype, terms):
    a, b = (random_values(rng, terms, dtype) for _ in range(2))
    left, right = nd.asarray(a), laid_out(b, "reversed")
    expected = (left * right).sum().astype(dtype)
    assert_same(left @ right, expected)
    if dtype in FLOATS:
        assert_close(expected, np.asarray(math.fsum(a * b), dtype), ulps=8, scale=terms**0.5)
        followed = nd.compile(lambda x, y: nd.relu(x @ y + 1000))
        assert_same(followed(left, right), nd.relu(expected + 1000))
    else:
        assert_same(expected, a @ b)


def test_a_scatter_that_threads_share_keeps_its_order(rng):
    values, chosen = rng.standard_normal((64, 900, 3)), rng.integers(50, size=900)
    replaced, expected = nd.zeros((64, 50, 3)), np.zeros((2, 64, 50, 3))
    replaced[:, chosen], expected[0][:, chosen] = values, values
    np.add.at(expected[1], (slice(None), chosen), values)
    assert_same(replaced, expected[0])
    assert_same(nd.grad(lambda x: (x[:, chosen] * values).sum())(replaced), expected[1])


@pytest.mark.parametrize("dtype", ["uint8", "int16", *FLOATS])
def test_short_rows_are_copied_to_their_ends_and_no_further(rng, dtype):
    for columns in range(1, 66):
        values, target = random_values(rng, (3, columns), dtype), nd.ones((3, 70), dtype=dtype)
        target[:, 1 : columns + 1] = values
        assert_same(target, np.pad(values, ((0, 0), (1, 69 - columns)), constant_values=1))
