"""Activations that a product applies before its store must keep the bits of their own ops."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from support import FLOATS, assert_same, special_values

pytestmark = pytest.mark.every_isa

FUSED = {
    "relu": nd.relu,
    "relu6": lambda x: nd.clip(x, 0, 6),
    "hard tanh": lambda x: nd.clip(x, -1, 1),
    "hard sigmoid": lambda x: nd.clip(0.2 * x + 0.5, 0, 1),
    "hard swish": lambda x: x * nd.clip(x * (1 / 6) + 0.5, 0, 1),
    "a gate with no scale": lambda x: nd.clip(3 + x, 0, 6) * x,
    "a ramp that falls through -0": lambda x: nd.clip(x * -2, 0, np.inf),
}
LEFT_APART = {
    "a floor of -0": lambda x: nd.clip(x, -0.0, 1),
    "a ceiling of 0": lambda x: nd.clip(x * -1, -1, 0),
    "crossed bounds": lambda x: nd.clip(x, 1, -1),
    "a bound of NaN": lambda x: nd.clip(x, 0, np.nan),
    "the value as a bound": lambda x: nd.clip(1.0, x, 2),
    "a square inside": lambda x: nd.clip(x * x, 0, 1),
    "a sum outside": lambda x: x + nd.clip(x * 2, 0, 1),
    "a ramp that is read twice": lambda x: x * (ramp := nd.clip(x * 2, 0, 1)) + ramp,
    "another factor": lambda x: (nd.clip(x * 2, 0, 1) * 3) * x,
}
# Each gives back its input, which has 19 channels: no vector width divides that.
PRODUCTS = {
    "matmul": lambda x: x[0, :, :, None] @ nd.ones((1, 1), dtype=x.dtype),
    "pointwise": lambda x: nd.conv(x[:, :1], nd.ones((19, 1, 1), dtype=x.dtype)),
    "depthwise": lambda x: nd.conv(x, nd.ones((19, 1, 1), dtype=x.dtype), groups=19),
}


def kernels_of(function, x):
    return Program(trace_function(function, [Input(x.dtype, x.shape)]).graph).describe().kernels


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("product", PRODUCTS.values(), ids=PRODUCTS)
@pytest.mark.parametrize("name", FUSED | LEFT_APART)
def test_an_activation_after_a_product(name, product, dtype):
    x = nd.asarray(np.tile(special_values(dtype), (1, 19, 1)))

    def layer(x):
        return (FUSED | LEFT_APART)[name](product(x))

    assert_same(nd.compile(layer)(x), layer(x))
    assert kernels_of(layer, x) == kernels_of(product, x) + (name in LEFT_APART)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("channels", "size", "groups", "dilation"),
    [
        (2, 3, 1, 1),
        (4, 3, 1, 1),
        (19, 1, 1, 1),
        (150, 1, 1, 1),
        (40, 3, 1, 7),
        (75, 3, 75, 1),
        (75, 2, 75, 1),
        (60, 3, 3, 1),
    ],
)
def test_silu_after_a_convolution(dtype, channels, size, groups, dilation):
    rng = np.random.default_rng(0)
    x = np.maximum(rng.standard_normal((2, channels, 19, 23)) - 0.5, 0).astype(dtype)
    x[0, 0, 0, :3] = np.nan, np.inf, 1e4
    weights = nd.asarray(
        rng.standard_normal((channels, channels // groups, size, size)), dtype=dtype
    )
    bias = nd.asarray(rng.standard_normal(channels), dtype=dtype)

    def product(x):
        return nd.conv(x, weights, bias, groups=groups, dilation=dilation, padding=dilation)

    def layer(x):
        return nd.sigmoid(y := product(x)) * y

    assert_same(nd.compile(layer)(nd.asarray(x)), layer(nd.asarray(x)))
    assert kernels_of(layer, x) == kernels_of(product, x)
