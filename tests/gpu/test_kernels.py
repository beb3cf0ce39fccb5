"""Each kernel against the CPU back end, at the sizes and layouts where it changes its path."""

import functools
import itertools

import numpy as np
import pytest

import ndbridge as nd
from arrays.maths.catalogue import ARITIES, every_combination
from arrays.maths.catalogue import random_values as wild_values
from gpu.twins import GPU, agree, assert_twins, on_gpu
from ndbridge._core.dispatch import apply
from support import (
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_close,
    assert_same,
    placed,
    random_values,
    special_values,
    whole_numbers,
)

pytestmark = pytest.mark.gpu


def arranged(values, layout):
    memory = LAYOUTS[layout](values.shape, values.dtype)
    memory[...] = values
    return memory


@pytest.mark.skipif(nd.isa() == "baseline", reason="this processor rounds without FMA")
@pytest.mark.parametrize("dtype", FLOATS)
def test_formulas_give_the_cpus_values(rng, dtype):
    for name, arity in ARITIES.items():
        if "bitwise" not in name and name not in ("real", "conj", "imag"):
            agree(getattr(nd, name), *[wild_values(rng, dtype, (301,)) for _ in range(arity)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [1, 3, 4, 5, 511, 513, 2051])
def test_every_alignment_and_tail(rng, dtype, length):
    memory = random_values(rng, length + 4, dtype)
    for first, second in itertools.product(range(4), repeat=2):
        out = nd.zeros(length + 8, dtype=dtype, device=GPU)
        nd.add(on_gpu(memory)[first:][:length], 1, out=out[second:][:length])
        assert_same(out, np.pad(memory[first:][:length] + 1, (second, 8 - second)))


def test_threads_that_take_several_groups(rng):
    a, b = random_values(rng, (2, 3 * 2**18 + 77), "float64")
    program = nd.compile(lambda a, b: a * b - a)
    assert_same(program(on_gpu(a), on_gpu(b)), a * b - a)


def test_more_axes_than_one_launch_takes(rng):
    x = random_values(rng, (2, 3, 2, 3, 2, 3, 2, 3), "float32").T[::-1]
    order = rng.integers(0, 3, x.shape)
    turned = functools.partial(nd.permute_dims, axes=(0, 7, 1, 6, 2, 5, 3, 4))
    agree(lambda x: (turned(x).copy(), turned(x).max(axis=3), nd.cumsum(turned(x) > 0, 2)), x)
    agree(lambda x, order: nd.take_along_axis(x, order, axis=0), x, order)

    def scatter(x, chosen):
        values = nd.flip(nd.take(x, chosen, axis=2), axis=(1, 4, 6))
        return apply(
            "scatter", turned(turned(x).copy()) * 0 + 1, 2, chosen, axis=2, merge=1
        ), apply("scatter", x, values, chosen, axis=2, merge=1)

    agree(scatter, x, np.array([1, 0, 1, 1]))


@pytest.mark.parametrize("count", [19, 20, 21, 40])
def test_a_chain_with_very_many_inputs(rng, count):
    arrays = [whole_numbers(rng, 70, "int8") for _ in range(count)]
    agree(lambda *all: functools.reduce(lambda a, b: a * 3 + b, all), *arrays, compiled=True)


def test_a_chain_with_very_many_live_values(rng):
    def function(x):
        return functools.reduce(nd.maximum, [x * factor for factor in range(-11, 13)])

    agree(function, random_values(rng, 300, "float32"), compiled=True)


@pytest.mark.parametrize("dtype", DTYPES[1:9])
def test_narrow_integers_wrap_inside_a_chain(dtype):
    def function(a, b):
        return ((a + b) // 3 + (a * b >> 1) + (-a > b) + (~a << b) % 7).astype("float32")

    agree(function, *every_combination(dtype, 2), compiled=True)


# Lines for lone threads and for warps, in one, two and three rounds.
LINES = [(5, 31), (3, 32), (2, 1024), (2, 1025), (40, 65), (33, 4100), (1, 70_000)]


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
@pytest.mark.parametrize("shape", LINES, ids=str)
def test_totals_and_running_totals(rng, shape, layout):
    def function(x):
        return x.sum(1), x.max(1), x.argmin(1), x.sum(), nd.cumulative_sum(x, axis=1)

    dtype = rng.choice(["float32", "float64", "int16"])
    agree(function, arranged(whole_numbers(rng, shape, dtype), layout))


@pytest.mark.parametrize("dtype", DTYPES)
def test_reductions_of_special_values(rng, dtype):
    x = rng.choice(special_values(dtype), (40, 3))
    for axis in (0, 1):
        agree(lambda x, k=axis: (x.max(k), x.min(k), x.argmax(k), x.argmin(k), x.any(k)), x)
    signs = rng.choice([1, 1, 1, -1, 2], (2, 40)).astype(dtype)
    agree(lambda x: (x.prod(1), x.cumprod(1), x.prod(0), x.cumprod(0)), signs)


def test_a_long_sum_keeps_its_digits():
    tenths = nd.broadcast_to(on_gpu(np.float32(0.1)), 2**18)
    assert_close(tenths.sum(), np.float32(0.1) * 2**18, ulps=2)
    assert_close(tenths.copy().sum(), np.float32(0.1) * 2**18, ulps=2)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(9, 1), (9, 33), (2, 1024), (3, 1025), (1, 20_000)], ids=str)
def test_softmax_and_layer_norm(rng, shape, dtype):
    x, (weight, bias) = random_values(rng, shape, dtype), random_values(rng, (2, shape[1]), dtype)

    def function(x, weight, bias):
        rows = nd.softmax(x), nd.log_softmax(x * 9), nd.softmax(x.T.copy(), 0)
        return *rows, nd.layer_norm(x, weight, bias), nd.layer_norm(x)

    agree(function, x, weight, bias[::-1], ulps=8)


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_are_stable_along_any_axis(rng, dtype):
    x = rng.choice(special_values(dtype), (3, 50, 4))
    for axis, descending in itertools.product(range(3), [False, True]):
        for function in (nd.sort, nd.argsort):
            agree(functools.partial(function, axis=axis, descending=descending), x)
        agree(functools.partial(nd.top_k, k=2, axis=axis, largest=descending), x)


@pytest.mark.parametrize("merge", range(5))
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float32", "float64"])
def test_a_scatter_merges_repeats_in_order(rng, dtype, merge):
    def function(x, values, rows, columns):
        target = x.copy()[:, ::-1]
        return apply("scatter", target, values, rows, columns, axis=1, merge=merge, out=target)

    x, values = random_values(rng, (2, 3, 4, 2), dtype), random_values(rng, (30, 5, 2), dtype)
    agree(function, x, values, rng.integers(-3, 3, (30, 1)), rng.integers(0, 4, (30, 5)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_suppression(rng, dtype):
    corners = rng.integers(0, 40, (2, 300, 2)).astype(dtype)
    boxes = np.concatenate(
        [corners, corners + rng.integers(-1, 20, corners.shape)], -1, dtype=dtype
    )
    scores = rng.choice([*np.linspace(0, 1, 50), np.nan, -np.inf], (2, 300)).astype(dtype)
    classes = rng.integers(0, 3, 300)
    for limit in (5, 310):

        def function(boxes, scores, classes, limit=limit):
            return [
                apply("suppress", boxes, scores, 0.3, *more, limit=limit)
                for more in ([], [classes])
            ]

        agree(function, boxes, scores, classes)


PRODUCTS = [
    ((5, 7), (7, 3)),
    ((7,), (7, 3)),
    ((5, 7), (7,)),
    ((7,), (7,)),
    ((5, 1), (1, 3)),
    ((2, 5, 7), (7, 3)),
    ((5, 7), (2, 7, 3)),
    ((7,), (2, 7, 3)),
    ((2, 5, 7), (7,)),
    ((2, 1, 5, 7), (3, 7, 4)),
    ((2, 3, 5, 7), (1, 1, 7, 4)),
]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8"])
@pytest.mark.parametrize(("left", "right"), PRODUCTS, ids=str)
def test_products_in_every_pair_of_layouts(rng, left, right, dtype):
    a, b = whole_numbers(rng, left, dtype), whole_numbers(rng, right, dtype)
    pairs = [(arranged(a, x), arranged(b, y)) for x, y in itertools.product(LAYOUTS, repeat=2)]
    pairs.append((np.broadcast_to(a[..., :1], left), np.broadcast_to(b[:1], right)))
    for a, b in pairs:  # cuBLAS does not say which sign a zero gets
        assert_same(placed(a, GPU) @ placed(b, GPU) + 0, a @ b + 0)


def test_a_float32_product_keeps_the_bits_that_tf32_drops(rng):
    a = rng.integers(2**22, 2**23, (256, 256)).astype("float32")
    assert_same(on_gpu(a) @ nd.eye(256, dtype="float32", device=GPU), a)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("weights", "options"),
    [
        ((6, 16, 1, 1), {}),
        ((6, 16, 1, 1), {"stride": 2, "padding": 2}),
        ((6, 8, 1, 1), {"groups": 2}),
        ((6, 8, 3, 2), {"groups": 2, "padding": 1, "dilation": (2, 1)}),
        ((16, 1, 3, 3), {"groups": 16, "padding": 1}),
    ],
    ids=["pointwise", "strided", "grouped pointwise", "grouped", "depthwise"],
)
def test_convolutions_with_each_epilogue(rng, weights, options, dtype):
    weight, bias = whole_numbers(rng, weights, dtype), whole_numbers(rng, weights[0], dtype)

    def function(x):
        layers = [
            nd.conv(
                x, *[nd.asarray(each + step, device=x.device) for each in (weight, bias)], **options
            )
            for step in range(4)
        ]
        gate = layers[2] * nd.clip(layers[2] * 0.25 + 0.5, 0, 1)
        return nd.relu(layers[0] + layers[3]), nd.clip(layers[1], 0, 6), gate

    x = arranged(whole_numbers(rng, (2, 16, 5, 5), dtype), "channels_last")
    agree(function, x, compiled=True)


DRAWS = {
    "uniform": lambda rng, **where: rng.uniform(-1, 3, 301, **where),
    "uniform32": lambda rng, **where: rng.uniform(size=301, dtype="float32", **where),
    "normal": lambda rng, **where: rng.normal(1, 2, (7, 43), **where),
    "normal32": lambda rng, **where: rng.normal(size=301, dtype="float32", **where),
    "bernoulli": lambda rng, **where: rng.bernoulli(0.3, 301, **where),
    "poisson": lambda rng, **where: rng.poisson(nd.asarray([0, 3, 12, 1e9], **where), (70, 4)),
    "integers": lambda rng, **where: rng.integers(-100, 100, 301, "int8", **where),
    "wide": lambda rng, **where: rng.integers(
        nd.asarray([[0], [5]], **where), 2**63 + 9, (2, 99), "uint64"
    ),
    "permutation": lambda rng, **where: rng.permutation(1000, **where),
    "shuffle": lambda rng, **where: rng.permutation(nd.arange(5.0, **where)),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_a_seed_gives_the_cpus_numbers(draw):
    ours, theirs = nd.random.Generator(7), nd.random.Generator(7)
    program = nd.compile(lambda rng: draw(rng, device=GPU))
    assert_twins(draw(ours, device=GPU), draw(theirs))
    for _ in range(3):
        assert_twins(program(ours), draw(theirs))
