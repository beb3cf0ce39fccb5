"""A compiled convolution skips the zeros of its input, with the bits of one that does not."""

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, assert_same

pytestmark = pytest.mark.every_isa


def mostly_zeros(rng, shape, dtype, density=0.3):
    return (rng.standard_normal(shape) * (rng.random(shape) < density)).astype(dtype)


def check(function, x):
    found = nd.compile(function)(nd.asarray(x))
    assert_same(found, function(nd.asarray(x)))
    return np.asarray(found)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("outputs", [13, 26, 49, 64, 75, 96, 110, 128, 143, 150, 176, 180, 333])
def test_any_number_of_channels(dtype, outputs):
    rng = np.random.default_rng(outputs)
    for size, channels, stride, dilation in (1, 301, 1, 1), (3, 35, 2, 1), (3, 70, 1, 6):
        x = mostly_zeros(rng, (2, channels, 17, 15), dtype)
        weights = nd.asarray(rng.standard_normal((outputs, channels, size, size)), dtype=dtype)
        bias = nd.asarray(rng.standard_normal(outputs), dtype=dtype)
        window = {"stride": stride, "dilation": dilation, "padding": size // 2 * dilation}

        def block(x, weights=weights, bias=bias, window=window):
            return nd.relu(nd.conv(x, weights, **window) + nd.conv(-x, weights * 3, bias, **window))

        check(block, x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_whole_numbers_are_exact(dtype):
    rng = np.random.default_rng(0)
    x = np.round(mostly_zeros(rng, (1, 600, 9, 11), dtype) * 9)
    weights = rng.integers(-9, 9, (200, 600, 1, 1)).astype(dtype)
    found = check(lambda x: nd.relu(nd.conv(x, nd.asarray(weights))), x)
    assert_same(
        nd.asarray(found), np.maximum(np.einsum("oc,nchw->nohw", weights[:, :, 0, 0], x), 0) + 0
    )


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_special_values_reach_what_they_should(special):
    rng = np.random.default_rng(0)
    x = mostly_zeros(rng, (1, 128, 12, 12), np.float32)
    weights = rng.standard_normal((128, 128, 1, 1), np.float32)
    x[0, 5, 3, 4] = special
    found = check(lambda x: nd.relu(nd.conv(x, nd.asarray(weights))), x)
    assert (~np.isfinite(found)).any(1).sum() == 1
    x[0, 5], weights[7, 5] = 0, special
    assert np.isnan(check(lambda x: nd.relu(nd.conv(x, nd.asarray(weights))), x)[0, 7]).all()


@pytest.mark.parametrize("bias", [None, -0.0, 0.0])
def test_a_sum_that_underflows_keeps_its_sign(bias):
    x = np.zeros((1, 128, 12, 12), np.float32)
    x[:, 0] = -1e-30
    weights = nd.full((128, 128, 1, 1), 1e-30, dtype=nd.float32)
    biases = None if bias is None else nd.full(128, bias, dtype=nd.float32)
    assert not np.signbit(check(lambda x: nd.conv(x, weights, biases), x)).any()
