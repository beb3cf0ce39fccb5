"""Fusion, packing and planning never change a bit."""

import numpy as np
import pytest

import ndbridge as nd
from support import (
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_same,
    assert_same_bits,
    laid_out,
    random_values,
    special_values,
)
from support.random_graphs import random_function

pytestmark = pytest.mark.every_isa

SHAPES = [(5,), (7, 9), (2, 0), (2, 3, 8), (2, 3, 6, 5), (1, 17, 4, 4), (3, 300), (150, 130)]


@pytest.mark.parametrize("seed", range(160))
def test_random_graphs(seed):
    rng, function = np.random.default_rng(seed), random_function(seed)
    shape, dtype = SHAPES[seed // 2 % len(SHAPES)], FLOATS[seed % 2]
    compiled = nd.compile(function)
    for layout in rng.choice(list(LAYOUTS), 2):
        inputs = [laid_out(random_values(rng, shape, dtype), layout) for _ in range(2)]
        for actual, expected in zip(compiled(*inputs), function(*inputs), strict=True):
            assert_same(actual, expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_epilogue_treats_special_values_as_its_ops_do(dtype):
    addend = special_values(dtype)
    x, weight = np.zeros((7, 2), dtype), np.ones((2, addend.size), dtype)
    for floor in (0, -0.0, 1):

        def layer(x, addend, floor=floor):
            return nd.maximum(x @ weight + addend, floor)

        assert_same(nd.compile(layer)(x, addend), layer(nd.asarray(x), addend))


def test_a_product_of_no_terms_keeps_its_epilogue():
    def layers(matrix, image):
        return (
            nd.relu(matrix @ nd.ones((0, 2)) + nd.asarray([3.0, -3.0])),
            nd.relu(nd.conv(image, nd.ones((2, 0, 1)), nd.asarray([1.0, -3.0])) + 2),
        )

    dense, convolved = nd.compile(layers)(nd.ones((1, 0)), nd.ones((1, 0, 1)))
    assert (dense.tolist(), convolved.tolist()) == ([[3, 0]], [[[3], [0]]])


@pytest.mark.parametrize("dtype", DTYPES)
def test_scalar_constants_keep_every_bit(dtype):
    values = special_values(dtype)
    if dtype in FLOATS:
        values = np.append(values, -values[-1:])
    compiled = nd.compile(lambda keep: [nd.where(keep, value, value) for value in values])
    assert_same_bits(nd.stack(compiled(nd.asarray(True))), values)


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint64"])
def test_integers_compare_as_they_do_eagerly(dtype):
    def compare(x):
        others = (-1, 300, 2**63, 2**64, -(2**63) - 1, np.uint64(2**63), np.int64(-1))
        return nd.stack([result for other in others for result in (x < other, x == other)])

    x = nd.asarray(special_values(dtype))
    assert_same(nd.compile(compare)(x), compare(x))
