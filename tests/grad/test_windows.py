"""The gradients of convolution and pooling, at sizes that reach every path of their kernels."""

import itertools
from functools import partial

import numpy as np
import pytest

import ndbridge as nd
from support import (
    FLOATS,
    LAYOUTS,
    assert_same,
    assert_same_bits,
    laid_out,
    placed,
    random_values,
    whole_numbers,
)
from support import network_references as reference

pytestmark = pytest.mark.every_isa


def pulled_back(function, g, *arrays):
    return nd.grad(lambda *each: (function(*each) * g).sum(), range(len(arrays)))(*arrays)


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("channels", "outputs", "groups"),
    [(1, 6, 1), (5, 19, 1), (19, 19, 19), (6, 9, 3), (3, 6, 3), (16, 70, 1)],
)
def test_convolution(rng, channels, outputs, groups, rank, dtype):
    for layout in LAYOUTS:
        space, size, window = reference.random_window(rng, rank)
        x = whole_numbers(rng, (rng.integers(1, 40), channels, *space), dtype)
        weight = whole_numbers(rng, (outputs, channels // groups, *size), dtype)
        g = whole_numbers(rng, reference.conv(x, weight, groups=groups, **window).shape, dtype)
        found = pulled_back(
            partial(nd.conv, groups=groups, **window),
            *(laid_out(each, layout) for each in (g, x, weight)),
        )
        expected = reference.conv_gradients(x, weight, g, groups=groups, **window)
        for actual, wanted in zip(found, expected, strict=True):
            assert_same(actual + 0, wanted + 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("image", "outputs", "groups", "size"),
    [
        ((40, 1, 28, 28), 6, 1, 3),  # threads share the terms
        ((90, 16, 14, 14), 32, 1, 3),  # in several waves
        ((9, 50, 9, 9), 300, 1, 3),  # threads share the results
        ((9, 70, 12, 12), 70, 70, 5),
        ((9, 512, 8, 8), 20, 1, 1),  # pixels a power of two apart
    ],
    ids=str,
)
def test_weights_have_the_bits_of_a_product(rng, set_threads, image, outputs, groups, size, dtype):
    x, g = (random_values(rng, (image[0], n, *image[2:]), dtype) for n in (image[1], outputs))
    weight = np.zeros((outputs, image[1] // groups, size, size), dtype)
    middle = size // 2
    pixels, slopes = (np.moveaxis(each, 1, 0).reshape(each.shape[1], -1) for each in (x, g))
    product = np.asarray(nd.matmul(slopes, pixels.T))
    expected = product if groups == 1 else product.diagonal()[:, None]
    for threads in (1, 2, 3):
        set_threads(threads)
        (found,) = pulled_back(partial(nd.conv, x, padding=middle, groups=groups), g, weight)
        assert_same_bits(found[:, :, middle, middle], expected)


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("channels", [1, 6, 37])
def test_pooling(rng, channels, rank, dtype):
    for layout, ceil_mode in itertools.product(LAYOUTS, [False, True]):
        space, size, window = reference.random_window(rng, rank)
        window |= {"size": size, "ceil_mode": ceil_mode}
        x = whole_numbers(rng, (3, channels, *space), dtype)  # with many ties
        g = whole_numbers(rng, reference.max_pool(x, **window).shape, dtype)
        (found,) = pulled_back(partial(nd.max_pool, **window), placed(g), laid_out(x, layout))
        assert_same(found, reference.max_pool_gradient(x, g, **window))
        for counted in (False, True):
            average = partial(nd.avg_pool, count_padding=counted, **window)
            (found,) = pulled_back(average, laid_out(g, layout), placed(x))
            expected = reference.avg_pool_gradient(x, g, count_padding=counted, **window)
            np.testing.assert_allclose(found.tolist(), expected, atol=50 * np.finfo(dtype).eps)


@pytest.mark.every_device
def test_no_samples():
    x, weight = placed(np.ones((0, 2, 5))), placed(np.ones((3, 2, 2)))
    found = pulled_back(lambda x, w: nd.max_pool(nd.conv(x, w), 2), 1.0, x, weight)
    assert_same(found[0], np.zeros(x.shape))
    assert_same(found[1], np.zeros(weight.shape))
