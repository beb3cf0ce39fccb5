"""Every rule against central differences, to the second derivative."""

from functools import partial

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge._core.dispatch import apply
from ndbridge._core.op_table import OPS
from ndbridge._core.table.internal import mask
from ndbridge._grad import tape
from special.cases import RANGES
from support import assert_same
from support.central_differences import assert_matches_differences, weighted_sum
from support.scripts import through_scripts

CASES, STACKS = {}, set()


def case(name, function, *shapes, low=-2.0, high=2.0, ranges=None):
    assert name not in CASES
    rng = np.random.default_rng(len(name))
    each = zip(ranges or [(low, high)] * len(shapes), shapes, strict=True)
    CASES[name] = function, [nd.asarray(rng.uniform(*bounds, shape)) for bounds, shape in each]


def parts(z):
    return nd.stack([z.real, z.imag], axis=-1)


def joined(stacks):
    return nd.concat([x.reshape(len(x), -1) for x in stacks if x.dtype.kind == "f"], axis=1)


def cases(names, *shapes, **bounds):
    for name in names.split():
        case(name, getattr(nd, name), *shapes, **bounds)


cases("positive negative abs sign square floor ceil trunc round exp expm1 sigmoid relu", 5)
cases("sin cos atan sinh cosh tanh asinh erf erfc ndtr gelu exp2 nan_to_num real", 5)
cases("reciprocal sqrt rsqrt cbrt log log2 log10 log1p", 4, low=0.3)
cases("tan asin acos atanh", 4, low=-0.9, high=0.9)
cases("acosh", 4, low=1.2)
cases("add subtract multiply maximum minimum hypot atan2 logaddexp copysign", (2, 1, 2), (3, 1))
cases("fmax fmin", (2, 1, 2), (3, 1))
case("heaviside", lambda x, at_zero: nd.heaviside(nd.relu(x), at_zero), 6, (2, 6))
cases("divide pow", (2, 3), 3, low=0.4)
cases("fma clip", (4, 3), 3, (4, 1))
for name in ("remainder", "fmod", "floor_divide"):
    case(name, lambda a, b, name=name: getattr(nd, name)(a * 4, b + nd.sign(b)), (3, 2), 2)
case("whole powers", lambda x: x**0 + x**1 + x**2 + x**3 + 2**x, 4)
case("where", lambda a, b: nd.where(a > 0, a * b, b), (2, 3), 3)
case("float condition", lambda a, b: nd.where(nd.relu(a), a, b), 4, 4)
case("copy", lambda x: apply("copy", x.T) * x.T.copy(), (2, 3))
case("tanh gelu", partial(nd.gelu, approximate="tanh"), 4)
case("batch_norm", nd.batch_norm, (2, 2, 3), 2, 2, 2, 2, low=0.5)
case("normal", lambda loc, scale: nd.random.Generator(1).normal(loc, scale, (2, 3)), 3, (), low=0.5)
case("uniform", lambda low, high: nd.random.Generator(1).uniform(low, high + 5), 3, (2, 1))

for name in ("sum", "mean", "prod", "max", "min", "var", "std"):
    case(f"{name} of all", getattr(nd, name), (2, 3))
    case(f"{name} of two", partial(getattr(nd, name), axis=(-1, 0)), (2, 2, 3))
    case(f"{name} kept", partial(getattr(nd, name), axis=1, keepdims=True), (2, 3, 2))
for name in ("sum", "prod", "max"):
    case(f"{name} of none", partial(getattr(nd, name), axis=()), 3)
    case(f"{name} of a number", getattr(nd, name), ())
for name in ("cumsum", "cumprod", "softmax", "log_softmax", "sort", "median"):
    case(f"{name} down", partial(getattr(nd, name), axis=0), (5, 2))
    case(f"{name} along", partial(getattr(nd, name), axis=-1), (2, 3))
ZEROS = nd.asarray([[1.0, 1, 1, 1], [1, 0, 1, 1], [0, 1, 1, 0]])
for name in ("prod", "cumprod"):
    case(f"{name} at zeros", partial(getattr(nd, name), axis=1), (3, 4))
    CASES[f"{name} at zeros"][1][0] *= ZEROS
case("correction", lambda x, fewer: nd.var(x, 0, correction=fewer), (5, 2), ())
case("norm", partial(nd.linalg.vector_norm, axis=1), (2, 3))
case("3-norm", partial(nd.linalg.vector_norm, ord=3), 4)
case("layer_norm", lambda x, w, b, eps: nd.layer_norm(x, w, b, eps=eps**2), (2, 4), 4, 4, ())
case("bare layer_norm", partial(nd.layer_norm, axis=1), (2, 2, 2))

for left, right in [
    ((2, 3), (3, 2)),
    ((3,), (3,)),
    ((3,), (3, 2)),
    ((2, 3), (3,)),
    ((2, 2, 3), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3, 2)),
    ((2, 3), (2, 3, 1)),
    ((2, 1, 1, 2), (3, 2, 2)),
    ((2, 0), (0, 3)),
]:
    case(f"{left} @ {right}", nd.matmul, left, right)
for left in [(3,), (2, 3), (2, 2, 3)]:
    case(f"{left} @ a transpose", lambda a, b: a @ b.T, left, (4, 3))
case("gemm", partial(apply, "gemm"), (2, 3), (3, 2), 2, (), ())
case("einsum", partial(nd.einsum, "iij,kj->ki"), (2, 2, 3), (2, 3))
case("cross", nd.linalg.cross, 3, (2, 3))

case("views", lambda x: x.transpose(2, 0, -2).reshape(4, 3).T, (2, 3, 2))
case("broadcast_to", lambda x: nd.broadcast_to(x, (2, 2, 3)), (2, 1))
case("slices", lambda x: x[::-2, 1:] * x[1, :2] + x[2, 0] * x[:, ::-1][:2, :2], (4, 3))
case("rows", lambda x: x[3] * x[0] + x[1] * x[3], (5, 2))
case("overlapping slices", lambda x: x[1:] * x[:-1] + x[:0].sum(), 4)
case("concat", lambda a, b: nd.concat([a, b, a[:, :0], a], axis=-1), (2, 1), (2, 3))
case("list of arrays", lambda a, b: nd.asarray([a[0] * b, 2.0, b]), 2, ())
case("repeated indices", lambda x: x[:, [2, -1, 0, 2]], (2, 3))
case("two indices", lambda x: x[[[0], [1]], :, [1, 1, 0]], (2, 2, 2))
case("take_along_axis", lambda x: nd.take_along_axis(x, [[[0, 0]], [[2, -3]]]), (1, 2, 3))
case("one of each row", lambda x: nd.take_along_axis(x, [[[2], [-3]], [[1], [1]]]), (1, 2, 3))
case("one of each column", lambda x: nd.take_along_axis(x, np.uint64([[1, 0]]), 0), (3, 2))
case("top_k", lambda x: nd.top_k(x, 2).values, (2, 4))
case("pad", lambda x, c: nd.pad(x, 1, "reflect") * nd.pad(x, 1, constant_values=c), (2, 3), ())
case("roll tile repeat", lambda x: nd.roll(nd.tile(x, 2), 1) * nd.repeat(x, 2), 3)
case("tril diff", lambda x: nd.diff(nd.tril(x)), (3, 3))
case("soft labels", lambda x, y: train.cross_entropy(x, nd.softmax(y)), (2, 3), (2, 3))
case("mask", lambda a, b: mask(a > 0, a, b), 4, 4)
case("quantile", lambda x, q: nd.quantile(x, nd.sigmoid(q), 0), (5, 2), 3)
case("logsumexp", partial(nd.logsumexp, axis=0), (3, 2))
case("knots", lambda x, k, y: nd.interp(x, nd.sort(k), y, y[1], x[0]), 6, 4, 4)
case("interp", lambda x, y: nd.interp(x, [-3, -1, 0.5, 3], y), 5, 4)


def assigned(key, x, values):
    result = x * x
    result[key] = values
    return result


case("assign to a slice", partial(assigned, np.s_[::-2, 1:]), (3, 3), 2)
case("assign to repeated indices", partial(assigned, np.s_[:, [1, 2, 1]]), (2, 3), 3)
case("assign under a mask", lambda x, value: assigned(x > 0, x, value), 5, ())
for merge, name in [(1, "add"), (3, "maximum"), (4, "minimum")]:
    scatter = partial(apply, "scatter", axis=0, merge=merge)
    case(f"scatter {name}", lambda x, v, f=scatter: f(x, v, [0, 2, 0, 0]), (3, 2), (4, 2))
case(
    "scatter multiply",
    lambda x: apply("scatter", x, [2.0, 3.0, 5.0], [0, 2, 0], axis=0, merge=2),
    3,
)

for number, (image, weights, settings) in enumerate(
    [
        ((2, 2, 3, 4), (3, 2, 2, 3), {"padding": 1}),
        ((2, 1, 6, 5), (2, 1, 3, 2), {"stride": (2, 3), "padding": [(0, 1), (2, 0)]}),
        ((1, 2, 4, 4), (2, 2, 1, 1), {"stride": 2}),
        ((2, 4, 5, 1), (2, 2, 1, 1), {"stride": (3, 2), "groups": 2, "dilation": 2}),
        ((2, 4, 7), (6, 2, 2), {"groups": 2, "dilation": 3, "stride": 2}),
        ((2, 2, 6), (2, 1, 3), {"groups": 2, "dilation": 2, "padding": 1}),
        ((1, 1, 3), (2, 1, 2), {"padding": 4, "stride": 3}),
        ((1, 1, 1), (1, 1, 1), {"padding": 1, "stride": 3}),
        ((1, 1, 2, 3, 3), (2, 1, 2, 2, 1), {"stride": (1, 1, 2)}),
    ]
):
    case(f"conv {number}", partial(nd.conv, **settings), image, weights, weights[0])
for number, (image, settings) in enumerate(
    [
        ((2, 2, 4, 5), {"size": 2}),
        ((1, 2, 4, 3), {"size": 3, "stride": (2, 1), "padding": 1}),
        ((2, 1, 8), {"size": 3, "stride": 3, "dilation": 2, "padding": 1, "ceil_mode": True}),
        ((1, 1, 2, 3, 3), {"size": (2, 2, 3), "stride": 1}),
    ]
):
    case(f"max_pool {number}", partial(nd.max_pool, **settings), image)
    case(f"avg_pool {number}", partial(nd.avg_pool, **settings), image)
    case(f"avg_pool {number} inside", partial(nd.avg_pool, **settings, count_padding=False), image)
WINDOW = {"size": 3, "stride": 2, "dilation": 1, "before": 1, "after": 0}
weight_gradient = partial(apply, "conv_weight_gradient", groups=2, **WINDOW)
case("conv_weight_gradient", weight_gradient, (2, 4, 7), (2, 2, 3))
case("avg_pool_gradient", partial(apply, "avg_pool_gradient", lengths=7, **WINDOW), (2, 2, 3))
case(
    "max_pool_gradient",
    lambda g, x: apply(
        "max_pool_gradient", g, x, apply("max_pool", x, **WINDOW), lengths=7, **WINDOW
    ),
    (2, 2, 3),
    (2, 2, 7),
)

for name, ranges in RANGES.items():
    if name not in CASES and name not in ("psi", "expit"):  # other names for ops that are
        ranges = [(max(low, -2), min(high, 4)) for low, high in ranges]
        case(name, getattr(nd.special, name), *[3] * len(ranges), ranges=ranges)
case("trigamma", partial(apply, "trigamma"), 3, low=0.5)
case("gamma_density", partial(apply, "gamma_density"), 3, 3, low=0.5)
case("beta_density", partial(apply, "beta_density"), 3, 3, 3, low=0.2, high=0.8)
case("exponential draw", lambda scale: nd.random.Generator(1).exponential(scale, (2, 3)), 3, low=1)
case("gamma draw", lambda scale: nd.random.Generator(1).gamma(2.5, scale), 3, low=0.5)
case("sliding windows", partial(nd.sliding_window_view, window_shape=2, axis=0), (4, 2))
case("complex product", lambda a, b: parts((a + 1j * b) * nd.exp(b - 1j * a)), 3, 3)
case("pairs", lambda x: apply("to_pairs", apply("from_pairs", x)[::-1]), (3, 2))
EVERYWHERE = set(CASES)  # the ops of the others have no GPU kernel

case("correlate", partial(nd.correlate, mode="same"), 5, 3)
case("cumulative_max", partial(nd.cumulative_max, axis=0), (5, 2))
case("cumulative_min", partial(nd.cumulative_min, axis=-1), (2, 4))


def stack_case(name, function, *shapes):
    """Of two matrices or lines. Their diagonals are raised, and set apart."""
    case(name, function, *((2, *shape) for shape in shapes), low=-0.5, high=0.5)
    if len(shapes[0]) == 2:
        CASES[name][1][0] += nd.eye(*shapes[0]) * nd.arange(2.0, 2 + shapes[0][1])
    STACKS.add(name)


for name in ("inv", "det", "svdvals", "qr_r", "pinv"):
    stack_case(name, getattr(nd.linalg, name), (3, 3))
for name in ("slogdet", "qr", "svd", "lu_factor"):
    stack_case(name, lambda x, name=name: joined(getattr(nd.linalg, name)(x)), (3, 3))
stack_case("expm", lambda x: nd.linalg.expm(x / 4), (2, 2))
stack_case("cholesky", lambda x: nd.linalg.cholesky(x + x.mT), (3, 3))
stack_case("eigvalsh", lambda x: nd.linalg.eigvalsh(x + x.mT), (3, 3))
stack_case("eigh", lambda x: joined(nd.linalg.eigh(x + x.mT)), (3, 3))
stack_case("solve", nd.linalg.solve, (3, 3), (3, 2))
stack_case("solve_triangular", nd.linalg.solve_triangular, (3, 3), (3, 2))
stack_case("complex pinv", lambda a, b: parts(nd.linalg.pinv(a + 1j * b)), (3, 2), (3, 2))
stack_case("fft", lambda a, b: parts(nd.fft.fft(a + 1j * b)), (3,), (3,))
stack_case("rfft", lambda x: parts(nd.fft.rfft(x)), (4,))
stack_case("irfft", lambda a, b: nd.fft.irfft(a + 1j * b, 5), (3,), (3,))

# They make a generator, which a compiled function may not.
DRAWS = {"normal", "uniform", "exponential draw", "gamma draw"}

every_case = pytest.mark.parametrize("name", CASES)


def scalar_function(name):
    function, arrays = CASES[name]
    # The sine makes the gradient that reaches the op depend on the inputs too.
    return lambda *inputs: weighted_sum(nd.sin(function(*inputs) / 4)), arrays


@every_case
def test_first_derivatives(name):
    assert_matches_differences(*scalar_function(name))


@every_case
def test_second_derivatives(name):
    function, arrays = scalar_function(name)
    gradient = nd.grad(function, range(len(arrays)))
    assert_matches_differences(lambda *inputs: sum(map(weighted_sum, gradient(*inputs))), arrays)


@pytest.mark.parametrize("name", [name for name in CASES if name not in DRAWS])
def test_float32_stays_float32_and_compiling_changes_no_bit(name):
    function, arrays = scalar_function(name)
    gradient = nd.grad(function, range(len(arrays)))
    singles = [array.astype(nd.float32) for array in arrays]
    results = gradient(*singles), nd.compile(gradient)(*singles), gradient(*arrays)
    for eager, compiled, double in zip(*results, strict=True):
        assert eager.dtype == nd.float32
        assert_same(compiled, eager)
        np.testing.assert_allclose(eager, double, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", [name for name in CASES if name not in DRAWS])
def test_the_engine_s_tape_gives_the_bits_of_python_s(name):
    function, arrays = scalar_function(name)
    every = range(len(arrays))
    first = nd.grad(function, every)
    second = nd.grad(lambda *inputs: sum(map(weighted_sum, first(*inputs))), every)
    for gradient in (first, second):
        for scripted, eager in zip(
            through_scripts(gradient)(*arrays), gradient(*arrays), strict=True
        ):
            assert_same(scripted, eager)


# The variance of an unused channel counts as used, and so does a weight that meets only padding.
@pytest.mark.parametrize("name", [name for name in CASES if name not in ("batch_norm", "conv 7")])
def test_a_pole_counts_only_where_the_result_depends_on_it(name):
    function, arrays = CASES[name]

    def first_result(given, poles):
        moved = (x + nd.sqrt(zeros) for x, zeros in zip(given, poles, strict=True))
        return nd.ravel(function(*moved))[0]

    slopes, at_poles = nd.grad(first_result, (0, 1))(arrays, list(map(nd.zeros_like, arrays)))
    for slope, at_pole in zip(slopes, at_poles, strict=True):
        expected = nd.where(slope == 0, 0, slope * nd.inf)
        # A matrix, or a transform's line, counts as used as a whole.
        checked = np.s_[1] if name in STACKS else ...
        np.testing.assert_array_equal(at_pole[checked], expected[checked])


@pytest.mark.parametrize(
    "name",
    sorted(STACKS - {"cholesky", "eigh", "eigvalsh", "svd", "svdvals", "pinv", "complex pinv"}),
)
def test_nan_in_an_unused_part_of_a_stack_stays_out_of_the_gradient(name):
    """The functions left out refuse NaN."""
    function, arrays = CASES[name]
    gradient = nd.grad(lambda *given: function(*given)[0].sum(), range(len(arrays)))
    spoiled = [nd.stack([x[0], x[1] * nd.nan]) for x in arrays]
    for found, expected in zip(gradient(*spoiled), gradient(*arrays), strict=True):
        np.testing.assert_array_equal(found, expected)


WITHOUT_A_RULE = {
    "gives bools": """equal not_equal less less_equal greater greater_equal isnan isinf isfinite
        check signbit logical_and logical_or logical_xor logical_not random_bernoulli""",
    "gives integers": """bitwise_and bitwise_or bitwise_xor bitwise_invert bitwise_left_shift
        bitwise_right_shift iota find argsort argmax argmin searchsorted suppress random_poisson
        random_integers random_permutation random_binomial argpartition""",
    "draws by rejection, so is not continuous in its parameters": "random_beta random_student",
    "gives results in no set order": "eig eigvals",
    "steps between floats, and is no function of real numbers": "nextafter",
    "is never traced": "replace_specials round_scaled",
    "runs functions, and is differentiated through them": "scan while cond",
}


def test_every_op_has_a_case_for_each_float_operand_or_a_reason(monkeypatch):
    floats, followed, sweep = set(), set(), tape.tape_gradients

    def noted(values, input_count, steps, output):
        variables = {*range(input_count), *(step[3] for step in steps)}
        for rule, _, operands, *_ in steps:
            for at, operand in enumerate(operands[:2] if rule == "concat" else operands):
                if values[operand].dtype.kind == "f":
                    floats.add((rule, at))
                if operand in variables:
                    followed.add((rule, at))
        return sweep(values, input_count, steps, output)

    monkeypatch.setattr(tape, "tape_gradients", noted)
    for name in CASES:
        function, arrays = scalar_function(name)
        nd.grad(function, range(len(arrays)))(*arrays)
    constants = {("relu", 1), ("incomplete_gamma", 2), ("incomplete_beta", 3), ("random_gamma", 1)}
    assert floats - followed == constants | {("pinv", 1), ("complex_pinv", 1)}
    excused = " ".join(WITHOUT_A_RULE.values()).split()
    other_rules = ["relu", "order_statistics", "mask", "surrogate"]  # for maximum, sort and where
    other_rules += ["pinv", "complex_pinv"]
    assert sorted([*{rule for rule, _ in followed}, *excused]) == sorted([*OPS, *other_rules])
