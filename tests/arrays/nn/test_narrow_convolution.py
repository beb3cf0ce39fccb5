"""With few output channels, lanes are pixels. The bits are those of a wider convolution."""

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, LAYOUTS, assert_same_bits, laid_out, random_values

pytestmark = pytest.mark.every_isa


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("image", "size", "padding", "dilation"),
    [
        ((3, 1, 28, 28), (5, 5), 2, 1),
        ((2, 16, 14, 13), (5, 4), [(2, 1), (0, 3)], 1),
        ((1, 35, 90, 101), (3, 3), 1, 1),  # in several bands
        ((2, 5, 19, 40), (2, 3), 0, (3, 2)),
    ],
    ids=str,
)
def test_few_outputs(rng, image, size, padding, dilation, dtype):
    x = random_values(rng, image, dtype)
    x[0, 0, 5, -1] = np.inf
    weight, bias = random_values(rng, (9, image[1], *size), dtype), random_values(rng, (9,), dtype)

    def layer(x, outputs):
        y = nd.conv(x, weight[:outputs], bias[:outputs], padding=padding, dilation=dilation)
        return nd.relu(y + x[:, :1, :1, :1])

    wide = layer(nd.asarray(x), 9)
    for outputs, layout in zip(range(1, 9), [*LAYOUTS, *LAYOUTS], strict=False):
        assert_same_bits(layer(laid_out(x, layout), outputs), wide[:, :outputs])
    assert_same_bits(nd.compile(lambda x: layer(x, 2))(x), wide[:, :2])
