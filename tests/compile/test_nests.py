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


def graph_of(function, *given):
    return trace_function(function, [Input(each.dtype, each.shape) for each in given]).graph


def plan_of(function, *given):
    return Program(graph_of(function, *given)).describe()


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


def burgers(u):
    flux = 0.5 * u * u
    return u[1:-1] - 0.1 * (flux[2:] - flux[:-2])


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
        (lambda x, c: distances(x, c).argmin(1), [(700, 20), (9, 20)]),
        (lambda a, b: (a * b).argmax(1), [(70, 300), (300,)]),
        (lambda x, w: nd.exp(x * w[:, None]).sum(0), [(5000, 3), (5000,)]),
        (log_sum_exp, [(90, 1001)]),
        (shared_results, [(70, 130), (130,)]),
        (lambda x: (((2 * x + 1) * x + 3) * x - 4) * x + 5, [(9001,)]),
        (lambda p: nd.clip(p[..., 2] * p[..., 0] + p[..., 1], 0, 1), [(71, 93, 3)]),
        (lambda p: nd.tanh(p[:, 1]) * p[:, 0] - p[:, 1], [(5003, 2)]),
        (lambda p: p[:, 3] * p[:, 1] - p[:, 2], [(5003, 4)]),
        (lambda p: p[:-1, 2] * p[1:, 1] - p[1:, 0] + p[:-1, 1], [(5003, 3)]),
        (lambda a, b: ((c := a * 2) + c) * ((d := b + 1) * d) + nd.sin(c) * d, [(5003,), (5003,)]),
        (burgers, [(20_001,)]),
        (lambda u, w: nd.diff(abs(u) * w, axis=0), [(90, 301), (301,)]),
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
            nd.clip(c, -b, 1),
            *(op(-c, bound) for op in BINARY[-2:] for bound in (0.0, -0.0, 1, np.nan, -np.inf)),
            nd.reciprocal(c) / 4 + b / -0.5,
            nd.where((c > b) & ~nd.isnan(b) | (c == 1), c, -b),
            ((c != b) | (b <= 0)).astype(dtype),
            nd.exp(c) + nd.log(b),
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


@pytest.mark.parametrize("shape", [(20_001,), (3, 20_001), (150, 131), (31, 29, 33)])
def test_the_gradient_of_overlapping_slices(rng, shape):
    cuts = [slice(None), slice(1, None), slice(None, -1), slice(1, -1)]
    keys = [tuple(cuts[rng.integers(4) * (length > 3)] for length in shape) for _ in range(4)]
    x = rng.normal(size=shape)
    weights = [rng.normal(size=x[key].shape) for key in keys]
    wanted = np.zeros(shape)
    for key, weight in zip(keys, weights, strict=True):
        wanted[key] += 2 * x[key] * weight
    slopes = nd.grad(
        lambda x: sum(
            (x[key] ** 2 * weight).sum() for key, weight in zip(keys, weights, strict=True)
        )
    )
    np.testing.assert_allclose(slopes(nd.asarray(x)), wanted, rtol=0, atol=1e-13)
    check(slopes, nd.asarray(x))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_chains_write_straight_into_a_concatenation(rng, axis):
    def joined(a, b):
        return nd.concat([a * b + 1, a[(slice(None),) * axis + (slice(1),)], nd.exp(b)], axis)

    given = arrays(rng, "float32", (5, 7, 301), (5, 7, 301))
    assert plan_of(joined, *given).scratch_bytes == 0
    check(joined, *given)
    check(lambda a, b: nd.concat([joined(a, b), joined(b, a) * 2, joined(a, a)], 1).sum(1), *given)
    check(lambda a, b: (nd.concat([c := a + b, c, a - b], axis), c), *given)


@pytest.mark.parametrize("seed", range(16))
def test_slices_of_computed_arrays(seed):
    rng = np.random.default_rng(seed)
    cuts = [slice(1, None), slice(None, -1), slice(None, 0, -1), slice(-2, None, -1)]
    first, second = (tuple(rng.choice(cuts, 2)) for _ in range(2))

    def function(a, row, column):
        b = (a * row - column) ** 2
        c = b[None] + 1
        return c[0][first] - b[second], (a * 2 if seed % 2 else b)[3::7, 5], c[:, 1:, -1]

    check(function, *arrays(rng, FLOATS[seed % 2], (131, 150), 150, (131, 1)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [7, 10, 16, 17, 47, 48, 100, 500])
def test_extremes_of_short_lines(rng, dtype, length):
    x = random_values(rng, (701, length), dtype)
    x[3, -1], x[40], x[90, :2] = np.nan, -abs(x[40]), (np.inf, -np.inf)
    x[40, :2] = -0.0, 0.0
    found = nd.compile(lambda x: (x - x.min(1, keepdims=True), x.max(1)))(x)
    with np.errstate(invalid="ignore"):
        assert_same(found[0], x - x.min(1, keepdims=True))
    assert_same(found[1], np.where(np.arange(701) == 40, 0, x.max(1)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [5, 33, 100, 255, 300, 511])
def test_sums_that_share_their_factors(rng, dtype, length):
    def sums(a, b):
        c = a * 2
        return tuple((x * y).sum(1) for x, y in [(b, b), (a, b), (a, a), (c, c), (b, a), (c, b)])

    check(sums, *arrays(rng, dtype, (901, length), (901, length)))


def test_a_constant_of_one_value_is_not_stored(rng):
    (x,) = arrays(rng, "float64", 9001)
    slopes = nd.grad(lambda x: (3 * nd.sin(x)).sum())
    assert all(node.op != "constant" or not node.shape for node in graph_of(slopes, x).nodes())
    check(slopes, x)
    zeros = nd.asarray(np.where(np.arange(9001) == 77, -0.0, 0.0))
    check(lambda x: 1 / (abs(x) * zeros), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "shapes", [((301, 1, 5), (23, 5)), ((70, 1, 2), (90, 2)), ((3, 1, 40), (200, 40))]
)
def test_a_position_is_that_of_the_first_extreme(rng, dtype, shapes):
    a, b = (rng.choice([-1, -0.0, 0, 1, 2, np.inf], shape).astype(dtype) for shape in shapes)
    for axis in range(3):
        found = nd.compile(lambda a, b, axis: ((a * b).argmin(axis), (a - b).argmax(axis)))(
            a, b, axis
        )
        with np.errstate(invalid="ignore"):
            assert_same(found[0], (a * b).argmin(axis))
            assert_same(found[1], (a - b).argmax(axis))


def random_formula(rng, values):
    def pick():
        if rng.random() < 0.3:
            return float(rng.choice([1, 2, 0.5, -3]))
        return values[-min(int(rng.geometric(0.35)), len(values))]

    a, kind = values[-min(int(rng.geometric(0.5)), len(values))], rng.integers(12)
    if kind < 8:
        op = BINARY[rng.integers(3 if kind < 6 else len(BINARY))]
        return op(a, pick()) if rng.random() < 0.5 else op(pick(), a)
    if kind < 10:
        test = (*ORDERS, nd.equal, nd.not_equal)[rng.integers(6)](a, pick())
        return nd.where(test, *[pick(), values[-1]][:: rng.choice([1, -1])])
    if kind == 10:
        for coefficient in rng.normal(size=rng.integers(1, 7)).tolist():
            a = a * values[-2] + coefficient
        return a
    return (nd.negative, nd.abs, nd.square, nd.sqrt, nd.exp, nd.log)[rng.integers(6)](a)


@pytest.mark.parametrize("seed", range(96))
def test_random_formulas_on_misaligned_rows(seed):
    rng = np.random.default_rng(seed)
    rows, columns = [(1, 9001), (9, 777), (30, 300), (300, 21), (1500, 3), (5, 2048)][seed % 6]
    wide, row, column = arrays(rng, FLOATS[seed // 6 % 2], (rows, columns + 5), columns, (rows, 1))

    def function(wide, row, column):
        steps = np.random.default_rng(seed)
        values = [column, row, wide[:, 5:], wide[:, seed % 5 :][:, :columns]]
        for _ in range(14):
            values.append(random_formula(steps, values))
        total = (values[-1] * values[2]).sum(seed // 12 % 2 - 1)
        return total, values[-2], values[steps.integers(4, 17)]

    check(function, wide, row, column)


def test_results_too_large_for_the_cache(rng):
    check(lambda a, b: (a * b + 1, (a * b).sum(1)), *arrays(rng, "float64", (1801, 1), 1777))


@pytest.mark.parametrize("shape", [(3_000_077,), (2803, 1001)])
def test_inputs_too_large_for_the_cache(rng, shape):
    a, b = (nd.asarray(rng.random(shape)) for _ in range(2))
    check(lambda a, b: (abs(a - b).sum(-1), a * b + 1), a, b)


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


def column_statistics(x, g):
    axes = tuple(range(x.ndim - 1))
    kept = nd.where(x > 0, g, 0)
    return kept, x.mean(axes), x.var(axes), kept.sum(axes), (kept * (x - g[0, 0])).sum(axes)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "shape",
    [(1, 30_000, 3), (1, 16_385, 6), (64, 784, 16), (1, 4609, 16), (7, 501, 37), (3, 259, 500)],
    ids=str,
)
def test_long_columns_are_summed_as_they_are_computed(rng, set_threads, shape, dtype):
    given = arrays(rng, dtype, shape, shape)
    for threads in (1, 3):
        set_threads(threads)
        check(column_statistics, *given)
