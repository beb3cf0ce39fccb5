"""Large chains and reductions run a tile at a time, with the bits of eager execution."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from support import FLOATS, assert_close, assert_same, random_values, special_values

pytestmark = pytest.mark.every_isa

BINARY = nd.add, nd.subtract, nd.multiply, nd.divide, nd.maximum, nd.minimum
ORDERS = nd.less, nd.less_equal, nd.greater, nd.greater_equal


def arrays(rng, dtype, *shapes):
    return [nd.asarray(random_values(rng, shape, dtype)) for shape in shapes]


def check(function, *given):
    found, wanted = nd.compile(function)(*given), function(*given)
    for pair in zip(found, wanted, strict=True) if isinstance(wanted, tuple) else [(found, wanted)]:
        assert_same(*pair)


def plan_of(function, *given):
    inputs = [Input(each.dtype, each.shape) for each in given]
    return Program(trace_function(function, inputs).graph).describe()


def distances(x, centres):
    return nd.sum((x[:, None] - centres) ** 2, axis=-1)


def accelerations(places, masses):
    offsets = places[None] - places[:, None]
    squares = nd.sum(offsets**2, axis=-1) + 0.01
    return nd.sum(offsets * (masses / (squares * nd.sqrt(squares)))[:, :, None], axis=1)


def standardised(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred / nd.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


def log_sum_exp(x):
    largest = x.max(1)
    return largest + nd.log(nd.exp(x - largest[:, None]).sum(1))


def shared_results(a, b):
    shared = nd.exp(a) * b
    return shared + a, shared * shared, shared.sum(-1)


def stencil(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: ((a - b) ** 2).sum(), [(301, 170), (301, 170)]),
        (distances, [(700, 20), (9, 20)]),
        (distances, [(30, 100), (70, 100)]),
        (accelerations, [(150, 3), (150,)]),
        (accelerations, [(1100, 3), (1100,)]),
        (standardised, [(70, 300)]),
        (lambda a, b: ((a * b).sum(1), abs(a - b).sum(1)), [(37, 768), (37, 768)]),
        (standardised, [(3000, 3)]),
        (log_sum_exp, [(90, 1001)]),
        (shared_results, [(70, 130), (130,)]),
        (lambda x: (((2 * x + 1) * x + 3) * x - 4) * x + 5, [(9001,)]),
        (stencil, [(40, 1300)]),
        (stencil, [(400, 23)]),
    ],
)
def test_a_function_is_one_kernel_with_no_temporary(rng, dtype, function, shapes):
    given = arrays(rng, dtype, *shapes)
    plan = plan_of(function, *given)
    assert (plan.kernels, plan.scratch_bytes) == (1, 0)
    check(function, *given)


def test_distances_are_those_of_numpy(rng):
    x, centres = rng.normal(size=(700, 20)), rng.normal(size=(9, 20))
    assert_close(nd.compile(distances)(x, centres), ((x[:, None] - centres) ** 2).sum(-1), ulps=8)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [4097, 5120, 16384, 16385, 3 * 16384 + 2049, 300_001])
def test_a_long_reduction_keeps_its_order(rng, dtype, length):
    def totals(a, b):
        product = a * b
        return product.sum(-1), (1 + product / 1000).prod(-1), product.max(-1), product.min(-1)

    check(totals, *arrays(rng, dtype, length, length))
    check(totals, *arrays(rng, dtype, (2, length), length))
    check(lambda a, b: abs(a - b).sum(-1), *arrays(rng, dtype, (2, length), length))
    check(lambda a: (a * a.sum(1, keepdims=True)).sum(0), *arrays(rng, dtype, (length, 3)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [2, 4, 5, 8, 9, 16, 17, 31, 33, 49, 64, 65, 100])
def test_a_reduction_across_lanes_keeps_its_order(rng, dtype, length):
    check(standardised, *arrays(rng, dtype, (2100, length)))
    check(
        lambda a, b: ((a[:, :, None] - b) ** 2).sum(1),
        *arrays(rng, dtype, (19, length), (length, 141)),
    )
    check(lambda a, b: (a[:, :, None] * b).sum(1), *arrays(rng, dtype, (19, length), (length, 141)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_cheap_links_treat_special_values_as_their_ops_do(dtype):
    def each(a, b):
        c = a * 1
        return (
            *(op(*pair) for op in BINARY for pair in [(c, b), (b, -c), (c, c), (-0.0, abs(c))]),
            *(nd.where(op(c, b), *pair) for op in ORDERS for pair in [(-c, b), (-0.0, abs(c))]),
            nd.where(c > 1, c, 2),
            nd.where(b * c <= 1, 3, c / 2),
            nd.sqrt(c) ** 2,
        )

    values = np.tile(special_values(dtype), 7)
    check(each, nd.asarray(values[:, None] * np.ones_like(values)), nd.asarray(values))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_gradient_keeps_its_guards_in_the_tiles_that_need_them(rng, dtype):
    def loss(x, scale):
        return nd.where(x > 0, nd.sqrt(x * scale) * nd.log(x), 0).sum()

    x = abs(random_values(rng, 40_000, dtype))
    x[[5, 20_000, -1]] = 0, -1, 0
    given = nd.asarray(x), nd.asarray(2.0, dtype=dtype)
    slopes = nd.grad(loss, argnums=(0, 1))
    assert all(nd.isfinite(each).all() for each in nd.compile(slopes)(*given))
    check(lambda *each: tuple(slopes(*each)), *given)


def test_a_result_that_is_read_at_other_positions_is_stored(rng):
    def moved(a):
        b = a * 2 + 1
        return (
            b + b.T,
            b[1:] - b[:-1],
            b - b.sum(1),
            b[::-1] * b,
            b - b[0],
            b.reshape(40, -1).sum(1),
        )

    check(moved, *arrays(rng, "float64", (80, 80)))


def test_the_gradient_of_a_stencil(rng):
    check(nd.grad(lambda u: (stencil(u) ** 2).sum()), *arrays(rng, "float64", (150, 131)))
    weights = rng.normal(size=(147, 128))
    slopes = nd.compile(nd.grad(lambda u: (u[1:-2, 3:] * weights).sum()))(nd.ones((150, 131)))
    assert_same(slopes, np.pad(weights, [(1, 2), (3, 0)]))


def test_results_too_large_for_the_cache(rng):
    check(lambda a, b: (a * b + 1, (a * b).sum(1)), *arrays(rng, "float64", (1801, 1), 1777))


def random_step(rng, values):
    a, b = (values[-1 - min(int(rng.geometric(0.4)) - 1, len(values) - 1)] for _ in range(2))
    kind = rng.integers(10)
    if kind < 5:
        return BINARY[rng.integers(len(BINARY))](a, b)
    if kind == 5:
        return nd.where(a > b, nd.tanh(a), 0.5)
    if kind == 6:
        return (a * 3).astype("int32").astype(FLOATS[rng.integers(2)]) - b**2
    axes = tuple(int(axis) for axis in np.flatnonzero(rng.random(3) < 0.4))
    return (nd.sum, nd.sum, nd.max)[kind - 7](a, axis=axes, keepdims=True)


@pytest.mark.parametrize("seed", range(120))
def test_random_broadcasts_and_reductions(seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([(3, 7, 900), (2, 70, 130), (1, 5, 17_000), (20, 33, 40)][seed % 4])
    shapes = [tuple(np.where(rng.random(3) < kept, shape, 1)) for kept in (1, 0.7, 0.5)]

    def function(a, b, c):
        steps = np.random.default_rng(seed)
        values = [c, b[:, ::-1] if seed % 5 == 0 else b, a]
        for _ in range(12):
            values.append(random_step(steps, values))
        return values[-1], values[-2], values[steps.integers(3, 13)]

    check(function, *arrays(rng, FLOATS[seed // 4 % 2], *shapes))
