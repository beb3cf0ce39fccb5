import itertools

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, LAYOUTS, assert_same, laid_out, random_values
from support import network_references as reference

pytestmark = pytest.mark.every_isa


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("channels", [1, 3, 16, 37])
def test_random_windows(rng, channels, rank, dtype):
    for layout, ceil_mode in itertools.product(LAYOUTS, [False, True]):
        space, size, window = reference.random_window(rng, rank)
        window["ceil_mode"] = ceil_mode
        x = rng.integers(-99, 99, (2, channels, *space)).astype(dtype)
        array = laid_out(x, layout)
        assert_same(nd.max_pool(array, size, **window), reference.max_pool(x, size, **window))
        for counted in (False, True):
            assert_same(
                nd.avg_pool(array, size, count_padding=counted, **window) + 0,
                reference.avg_pool(x, size, count_padding=counted, **window),
            )


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_large_image_with_nans(rng, dtype):
    x = random_values(rng, (2, 20, 45, 44), dtype)
    x[x > 2.5] = np.nan
    window = {"stride": [2, 2], "padding": [(1, 1)] * 2, "dilation": [1, 1]}
    assert_same(nd.max_pool(x, 3, stride=2, padding=1), reference.max_pool(x, [3, 3], **window))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_maximum_among_zeros_and_infinities(rng, dtype):
    values = np.array([-np.inf, -1, -0.0, 0.0, np.inf], dtype)
    ranks = rng.choice(len(values), (1, 83, 40, 2), p=[0.3, 0.3, 0.2, 0.1, 0.1])
    pooled = np.asarray(nd.max_pool(values[ranks], (1, 2)))
    assert pooled.tobytes() == values[ranks.max(3, keepdims=True)].tobytes()


def test_worked_examples():
    row = nd.asarray([[[-1.0, -2.0, -3.0, -4.0, -5.0]]])
    assert nd.max_pool(row, 2).tolist() == [[[-1, -3]]]
    assert nd.max_pool(row, 2, padding=1).tolist() == [[[-1, -2, -4]]]
    assert nd.avg_pool(row, 2, ceil_mode=True).tolist() == [[[-1.5, -3.5, -5]]]
    assert nd.avg_pool(row, 2, padding=1, ceil_mode=True).tolist() == [[[-0.5, -2.5, -4.5]]]
    assert nd.avg_pool(row, 2, padding=1, count_padding=False).tolist() == [[[-1, -2.5, -4.5]]]


@pytest.mark.parametrize("pool", [nd.max_pool, nd.avg_pool])
def test_empty_inputs_and_refusals(pool):
    assert pool(nd.ones((0, 2, 4)), 2).shape == (0, 2, 2)
    assert pool(nd.ones((2, 0, 4)), 2).shape == (2, 0, 2)
    with pytest.raises(ValueError, match="spanning 5 does not fit"):
        pool(nd.ones((1, 1, 4)), 5)
    with pytest.raises(ValueError, match="size must be from 1"):
        pool(nd.ones((1, 1, 4)), 0, ceil_mode=True)
    with pytest.raises(ValueError, match=r"\(samples, channels, space...\)"):
        pool(nd.ones((4, 4)), 2)
