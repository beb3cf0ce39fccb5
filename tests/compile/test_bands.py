"""Kernels go a band of samples, heads or rows at a time, with the bits of eager execution."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from support import FLOATS, assert_same

pytestmark = pytest.mark.every_isa


@pytest.fixture(params=[1, 2, 3], autouse=True)
def _threads(request):
    before = nd.get_num_threads()
    nd.set_num_threads(request.param)
    yield
    nd.set_num_threads(before)


def normal(rng, dtype, *shape):
    return nd.asarray(rng.standard_normal(shape) / np.prod(shape[1:]) ** 0.25, dtype=dtype)


def check(function, *given):
    found, wanted = nd.compile(function)(*given), function(*given)
    for pair in zip(found, wanted, strict=True) if isinstance(wanted, tuple) else [(found, wanted)]:
        assert_same(*pair)


def plan_of(function, *given):
    inputs = [Input(each.dtype, each.shape) for each in given]
    return Program(trace_function(function, inputs).graph).describe()


def attention(query, key, value, bias):
    """On (samples, tokens, heads, width)."""
    query, key, value = (nd.permute_dims(each, (0, 2, 1, 3)) for each in (query, key, value))
    return nd.softmax(nd.where(bias > -0.1, query @ key.mT / 3 + bias, -nd.inf)) @ value


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("samples", "tokens", "heads", "width"),
    [(1, 131, 6, 17), (6, 49, 3, 32), (5, 210, 6, 8), (1, 700, 1, 24)],
)
def test_attention(dtype, samples, tokens, heads, width):
    rng = np.random.default_rng(0)
    given = [normal(rng, dtype, samples, tokens, heads, width) for _ in range(3)]
    for shape in (samples, 1, 1, tokens), (heads, tokens, tokens), (tokens, tokens):
        bias = normal(rng, dtype, *shape)
        check(attention, *given, bias)
    query, key, value = (np.asarray(each, np.float64).transpose(0, 2, 1, 3) for each in given)
    weights = np.exp(query @ key.swapaxes(2, 3) / 3 + np.asarray(bias)) * np.asarray(bias > -0.1)
    wanted = weights / weights.sum(-1, keepdims=True) @ value
    np.testing.assert_allclose(nd.compile(attention)(*given, bias), wanted, atol=1e-5)


def test_attention_never_stores_its_scores():
    given = [nd.zeros((6, 1024, 6, 16), dtype=nd.float32)] * 3
    plan = plan_of(attention, *given, nd.zeros(1024, dtype=nd.float32))
    assert plan.scratch_bytes < 2 << 20


def random_window(rng):
    size = int(rng.choice([1, 2, 3, 5]))
    dilation = int(rng.choice([1, 1, 2]))
    sides = rng.integers(0, size * dilation // 2 + 1, (2, 2)).tolist()
    return size, {"stride": int(rng.choice([1, 1, 2])), "padding": sides, "dilation": dilation}


def random_layer(rng, dtype, channels):
    """It keeps the number of channels."""
    size, window = random_window(rng)
    groups = int(rng.choice([1, 1, 2, channels]))
    weights = normal(rng, dtype, channels, channels // groups, size, size)
    mix, wide = (normal(rng, dtype, channels, n * channels, 1, 1) for n in (1, 2))
    bias, ceil_mode = normal(rng, dtype, channels), bool(rng.integers(2))
    layers = [
        lambda x: nd.relu(nd.conv(x, weights, bias, groups=groups, **window)),
        lambda x: nd.tanh(nd.conv(x, weights, groups=groups, **window)),
        lambda x: nd.max_pool(x, size, ceil_mode=ceil_mode, **window),
        lambda x: nd.avg_pool(x, size, ceil_mode=ceil_mode, **window),
        lambda x: nd.conv(x * nd.sigmoid(x), mix) + x,
        lambda x: x * nd.sigmoid(nd.conv(x.mean((2, 3), keepdims=True), mix)),
        lambda x: nd.conv(nd.concat([x, nd.conv(x, mix, bias)], axis=1), wide),
        lambda x: nd.conv(nd.concat([nd.tanh(x) * 2, x - x.mean(1, keepdims=True)], axis=1), wide),
        lambda x: nd.moveaxis(nd.layer_norm(nd.moveaxis(x, 1, -1)), -1, 1),
        lambda x: nd.conv(nd.flip(x, axis=2), mix) + x[:1],
    ]
    return layers[rng.integers(len(layers))]


@pytest.mark.parametrize("seed", range(12))
def test_random_networks(seed):
    rng = np.random.default_rng(seed)
    dtype, channels = FLOATS[seed % 2], int(rng.choice([6, 20, 34]))
    first = normal(rng, dtype, channels, 3, 3, 3)
    layers = [random_layer(rng, dtype, channels) for _ in range(5)]

    def network(x):
        maps = [nd.conv(x, first, padding=1)]
        for layer in layers:
            maps.append(layer(maps[-1]))
        return maps[seed % 5], maps[-1]

    for samples in 1, 2 + seed % 5:
        check(network, normal(rng, dtype, samples, 3, *rng.integers(60, 90, 2)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_perceptron_and_its_gradient(dtype):
    rng = np.random.default_rng(0)
    x, first, second = (normal(rng, dtype, *shape) for shape in [(3001, 33), (33, 70), (70, 5)])

    def loss(first, second, x):
        return nd.log_softmax(nd.gelu(x @ first) @ second)[:, 0].sum()

    check(loss, first, second, x)
    check(nd.grad(loss), first, second, x)
    check(lambda x: nd.scan(lambda h, _: (nd.tanh(h @ first) @ first.T, h[0]), x, None, 3), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(784, 144), (1027, 300), (1101, 33), (12544, 17), (1279, 40)])
def test_threads_share_the_rows_of_a_tall_sum(dtype, shape):
    x = normal(np.random.default_rng(0), dtype, *shape)
    by_column = nd.asarray(np.ascontiguousarray(np.asarray(x).T))
    assert_same(x.sum(0), by_column.sum(1))
    assert_same(x.max(0), np.asarray(x).max(0))


@pytest.mark.parametrize("seed", range(6))
def test_padding_is_that_of_a_padded_copy(seed):
    rng = np.random.default_rng(seed)
    dtype, groups = FLOATS[seed % 2], 1 + seed % 3 // 2
    whole = normal(rng, dtype, 2, *rng.integers(30, 50, 2), 23)
    for channels in slice(None, 20), slice(None):
        x = nd.moveaxis(whole[..., channels], -1, 1)
        groups = groups if x.shape[1] % groups == 0 else 1
        size, window = random_window(rng)
        weights = normal(rng, dtype, 14, x.shape[1] // groups, size, int(rng.integers(1, 6)))
        padded = nd.asarray(np.pad(np.asarray(x), [(0, 0), (0, 0), *window["padding"]]))
        found = nd.conv(x, weights, groups=groups, **window)
        assert_same(found, nd.conv(padded, weights, groups=groups, **window | {"padding": 0}))


def test_the_number_of_threads_may_change_after_planning():
    rng = np.random.default_rng(0)
    x, weights = normal(rng, nd.float32, 6000, 40), normal(rng, nd.float32, 40, 40)
    compiled = nd.compile(lambda x: nd.tanh(x @ weights) @ weights)
    for threads in nd.get_num_threads(), 1, 4, 16:
        nd.set_num_threads(threads)
        assert_same(compiled(x), nd.tanh(x @ weights) @ weights)


def test_a_bad_index_within_a_band_raises():
    rng = np.random.default_rng(0)
    table, weights = normal(rng, nd.float32, 50, 40), normal(rng, nd.float32, 40, 40)
    indices = nd.asarray([*range(50)] * 120 + [50])
    with pytest.raises(IndexError, match="50"):
        nd.compile(lambda indices: nd.tanh(table[indices] @ weights))(indices)
