import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, LAYOUTS, assert_close, assert_same_bits, laid_out, random_values
from support import network_references as reference

pytestmark = pytest.mark.every_isa


def statistics(rng, channels, dtype):
    mean, weight, bias = random_values(rng, (3, channels), dtype)
    return [mean, rng.uniform(0.5, 2, channels).astype(dtype), weight, bias]


def widened(*arrays):
    return [array.astype(np.longdouble) for array in arrays]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(4, 5), (2, 19, 7), (2, 70, 17, 16), (1, 3, 2, 3, 4)])
def test_against_the_formula(rng, shape, dtype):
    x, given = random_values(rng, shape, dtype), statistics(rng, shape[1], dtype)
    for count in (2, 3, 4):
        expected = reference.batch_norm(*widened(x, *given[:count]), eps=1e-3).astype(dtype)
        result = nd.batch_norm(x, *given[:count], eps=1e-3)
        assert_close(result, expected, ulps=3, scale=abs(expected).max())
    for layout in LAYOUTS:
        assert_same_bits(nd.batch_norm(laid_out(x, layout), *given, eps=1e-3), result)


def test_float32_statistics_do_not_narrow_a_float64_input(rng):
    x, given = rng.standard_normal((3, 8)), statistics(rng, 8, "float32")
    expected = reference.batch_norm(*widened(x, *given)).astype(np.float64)
    assert_close(nd.batch_norm(x, *given), expected, ulps=3, scale=abs(expected).max())


def test_a_large_mean_does_not_cancel_the_result():
    x, mean, variance = np.float32([[1e6 + 1]]), np.float32([1e6]), np.float32([9])
    assert_close(nd.batch_norm(x, mean, variance, eps=0), np.float32([[1 / 3]]), ulps=1)


def test_statistics_must_match_the_channels():
    with pytest.raises(ValueError, match=r"variance must have shape \(3,\), got \(1,\)"):
        nd.batch_norm(nd.ones((2, 3)), nd.ones(3), nd.ones(1))
