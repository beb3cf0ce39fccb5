"""Every public function, with points at which its gradient could go wrong, or why it has none."""

import copy
import inspect
import itertools
import math
import operator
from collections import defaultdict
from functools import partial

import numpy as np

import ndbridge as nd
from ndbridge import train
from ndbridge._core import table

INF, NAN = math.inf, math.nan

# By public name: functions, each with the arguments that it is differentiated by.
CASES = defaultdict(list)
# The same for elementwise functions, whose many points are moved all at once.
ELEMENTWISE = defaultdict(list)


def public(name):
    owner, _, rest = name.rpartition(".")
    return getattr({"": nd, "train": train}.get(owner) or getattr(nd, owner), rest)


def case(names, *arguments, through=lambda function, *given: function(*given), **settings):
    for name in names.split():
        function = partial(through, partial(public(name), **settings))
        CASES[name].append((function, [np.array(each, float) for each in arguments]))


def use(names, through, *arguments):
    """`through` gets the public function and then the arguments."""
    case(names, *arguments, through=through)


def each(names, *values, through=lambda function, *given: function(*given), **settings):
    """At every combination of these values of the arguments."""
    points = list(np.array(list(itertools.product(*values)), float).T)
    for name in names.split():
        ELEMENTWISE[name].append((partial(through, partial(public(name), **settings)), points))


def methods(names):
    return " ".join(f"NDArray.{name}" for name in names.split())


def in_module(module, names):
    return " ".join(f"{module}.{name}" for name in names.split())


special, linalg, fft = (partial(in_module, name) for name in ("special", "linalg", "fft"))


def like(x, values):
    return nd.asarray(values, dtype=x.dtype)


# ---- Elementwise ----

SPECIAL = [-INF, -3, -2, -1, -0.5, -0.0, 0, 0.5, 1, 2, 3, INF, NAN]
FAR = [-1000, 1000]
each("positive negative abs sign square floor ceil trunc round real imag conj relu", SPECIAL)
each("exp exp2 expm1 sinh cosh sin cos tan deg2rad rad2deg nan_to_num", SPECIAL)
each("sigmoid tanh atan asinh erf erfc ndtr gelu", SPECIAL + FAR)
each("reciprocal sqrt rsqrt log log2 log10 log1p asin acos acosh atanh", SPECIAL + FAR)
each("gelu", [*SPECIAL, *FAR, -40], approximate="tanh")
each("round", [*SPECIAL, 0.25, 15], decimals=1)
each("round NDArray.round", [*SPECIAL, 0.25, 15], decimals=-1)
each("NDArray.__round__", [*SPECIAL, 0.25, 15], ndigits=1)
each(methods("__neg__ __pos__ __abs__"), SPECIAL)
each("add subtract multiply divide floor_divide remainder fmod pow copysign", SPECIAL, SPECIAL)
each("maximum minimum hypot logaddexp atan2", SPECIAL, SPECIAL)
each("fma clip NDArray.clip", *[[-INF, -1, 0, 1, INF]] * 3)
each("clip", SPECIAL, SPECIAL)
each("clip", SPECIAL, through=lambda f, x: f(x))
each("where", SPECIAL, SPECIAL, through=lambda f, a, b: f(a == a, a, b))
for power in (0, 1, 2, 3, -1, 0.5, 2.5):
    each("pow", SPECIAL, through=lambda f, x, power=power: f(x, power))
for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    few = [-1, 0, 1, 2]
    each(methods(f"__{name}__ __r{name}__"), few, few)
    each(methods(f"__i{name}__"), few, few, through=lambda f, a, b: f(a.copy(), b))
each(methods("__divmod__ __rdivmod__"), few, few, through=lambda f, a, b: sum(f(a, b)))
use("nan_to_num", lambda f, x, a, b: f(x, nan=a, posinf=b, neginf=-b), [NAN, INF, -INF, 0], 0, 2)
each("cbrt sinc angle", SPECIAL)
each("fmax fmin heaviside", SPECIAL, SPECIAL)
each("select", SPECIAL, SPECIAL, through=lambda f, a, b: f([a > 9, a == a], [b, a], b))
each(special("erf erfc erfcx ndtr log_ndtr expit log_expit i0 i1 i0e i1e"), SPECIAL)
each(special("erfinv erfcinv ndtri logit entr gamma gammaln digamma psi"), SPECIAL)
each(special("xlogy xlog1py rel_entr"), SPECIAL, SPECIAL)
SHAPES = [0.5, 1, 2, 3, NAN]
# No sum is a pole of gamma, where the chain rule meets 0 times infinity.
each(special("beta betaln"), [-0.25, *SHAPES], [-1.25, *SHAPES])
each(special("gammainc gammaincc chdtr chdtrc stdtr"), SHAPES, SPECIAL)
each(special("betainc betaincc"), SHAPES, SHAPES, [0, 0.25, 0.5, 1, NAN])

# ---- Complex numbers, as their two parts ----


def parts(z):
    return [z.real, z.imag]


FEW = [-1, 0, 2]
each("abs angle", FEW, FEW, through=lambda f, a, b: f(a + 1j * b))
use("conj NDArray.conj NDArray.conjugate", lambda f, a, b: parts(f(a + 1j * b)), FEW, [0, 0, NAN])
use("exp sqrt log square tanh", lambda f, a, b: parts(f(a + 1j * b)), [1, 0, 2], [0, 1, -1])
for name in ("real", "imag"):
    points = [np.array(FEW, float), np.array([0.0, 0, 1])]
    CASES[f"NDArray.{name}"].append((lambda a, b, name=name: getattr(a + 1j * b, name), points))

# ---- Reductions and statistics ----

EQUAL, TIED, ZEROS, HOLED = [2, 2], [1, 3, 0, 3, 1], [0, 0], [1, NAN, 3, 3, NAN]
# A row that is not finite must not reach the gradients of the others.
ROWS = [[0, 0], [2, 2], [0, -1], [NAN, 1], [INF, 1], [-INF, 1], [-INF, -INF]]
REDUCTIONS = """sum prod max min mean var std ptp logsumexp median average nansum nanmean nanvar
    nanstd nanmax nanmin cumsum cumprod cumulative_sum cumulative_prod softmax log_softmax sort
    cumulative_max cumulative_min nanprod nancumsum nancumprod nanmedian special.softmax
    special.log_softmax special.logsumexp linalg.vector_norm linalg.norm """ + methods(
    "sum prod max min mean var std cumsum cumprod"
)
case(REDUCTIONS, ROWS, axis=1)
case(REDUCTIONS, TIED)
case("sum prod max min mean var std ptp logsumexp median nanstd", [5])
case("var std nanvar nanstd", [0.1, 0.1, 0.1], ddof=1)
use("std nanstd", lambda f, shift: f(like(shift, [0.1] * 3) + shift), 0)
use("var std nanvar nanstd", lambda f, x, ddof: f(x, ddof=ddof), [[1, 2, 4], [0, 0, 0]], 0)
case("nansum nanmean nanvar nanstd nanmax nanmin", [HOLED, [NAN] * 5, [NAN, 2, 2, NAN, 2]], axis=1)
use("nansum nanmean nanvar nanstd nanmax nanmin", lambda f, w: f(w * like(w, HOLED)), 2)
case("cumsum cumprod", [2, 0, 3, NAN, INF, 1])
case("cumulative_sum cumulative_prod", [0, 2, 0], include_initial=True)
use("logsumexp softmax log_softmax", lambda f, x, heat: f(x / heat), [1, -INF, 1, 0], 2)
use("diff", lambda f, x, a, b: f(x, 2, prepend=a, append=b), TIED, 1, [1])
use("top_k", lambda f, x: f(x, 3).values, [*TIED, -INF])
use("unique unique_values", lambda f, x: f(x), [3, 0, 1, NAN])
use("unique_all unique_counts unique_inverse", lambda f, x: f(x).values, [3, 0, 1])
use("unique", lambda f, x: f(x, axis=0), [[3, 1], [0, 1]])
use("NDArray.sort", lambda f, x: [f(y := x.copy()), y][1], TIED)

for method in ("linear", "lower", "higher", "nearest", "midpoint"):
    use("quantile", lambda f, x, m=method: f(x, [0, 0.25, 0.3, 0.9, 1], method=m), TIED)
for data in ([0, 1, 2, 3, 4], TIED, [-INF, 0, 1, 4, INF], [7]):
    case("quantile", data, [0, 0.125, 0.25, 0.5, 0.875, 1])
case("quantile", [[0, 2, 4], [1, 1, 5], [NAN, 1, 2]], [0.5, 0.75], axis=1, keepdims=True)
case("percentile", [0, 1, 2, 3, 4], [0, 25, 30, 100])
case("nanquantile", HOLED, [0, 0.25, 0.5, 1])
case("nanpercentile", [0, NAN, 1, 3], [0, 30, 50])
case("nanprod nancumsum nancumprod nanmedian", [HOLED, [NAN] * 5, [NAN, 0, 2, NAN, 0]], axis=1)
use("special.logsumexp", lambda f, x, weights: f(x, b=weights), [1, 1, -INF, 0], [1, 2, 1, 0])
case("partition", TIED, kth=2)
case("median", [1, 3, 3, 4])
case("median", [-INF, 0, INF])

use("average", lambda f, x, w: f(x, 1, w), [[1, 1, 1], [0, 2, 5], [NAN, 0, 0]], [0, 1, 3])
SERIES = [[0, 1, 2], [1, 3, 5], [2, 1, 0], [0, 4, 1]]
case("cov corrcoef", SERIES)
case("cov corrcoef", [[0, 1, 3], [2, 2, 2], [NAN, 0, 1], [1, 0, 0]])
case("cov corrcoef", [0, 1, 3], [0, 1, 3])
case("cov", EQUAL)

for order in (0, 1, 2, 3, 2.5, 0.5, -1, -2, INF, -INF):
    case("linalg.vector_norm linalg.norm", [[0, 0], [2, -2], [0, 1], [INF, 1]], axis=1, ord=order)
for order in ("fro", 1, -1, INF, -INF):
    case("linalg.matrix_norm", [[ZEROS, ZEROS], [[1, -1], [-1, 1]], [[0, 2], [1, 0]]], ord=order)
case("blas.asum blas.nrm2", ZEROS)
case("blas.asum blas.nrm2", [0, -3, 4])

AT = [-INF, 0, 1, 1.5, 1.9, 2, 3, 4, INF, NAN]
for knots, values in [
    ([1, 2, 3], [5, 5, 5]),
    ([1, 2, 3], [1, 2, 3]),
    ([1, 2, 3], [0, 4, 1]),
    ([1, 2, 3], [0, 1, INF]),
    ([1, 2, 3], [NAN, 1, 2]),
    ([-INF, 2, INF], [0, 4, 1]),
    ([2], [7]),
]:
    case("interp", AT, knots, values)
case("interp", AT, [1, 2, 3], [0, 4, 1], 9, -9)
case("interp", AT, [1, 2, 3], [0, 4, 1], left=0, right=NAN)
use("interp", lambda f, x, values: f(x, [1, 2, 2, 3], values), AT, [0, 1, 4, 6])

BINNED = [0, 1, 1, 2, 9]
use("bincount", lambda f, w: f(BINNED[:4], w), [0, 1, 1, NAN])
use("histogram", lambda f, w: f(BINNED, 2, (0, 2), weights=w)[0], [0, 1, 1, 2, NAN])
use("histogram", lambda f, w, edges: f(BINNED, edges, None, True, w), TIED, [-0.5, 0.5, 3])
use("histogram", lambda f, x: f(x, [0, 1, 2], weights=x)[0], [0.5, 0.5, 1, 2, 3])

# ---- Products ----

SQUARE, GAPPED = [[0, 1], [1, 1]], [[0, 2], [NAN, 1], [INF, 0]]
PRODUCTS = "matmul dot " + methods("dot __matmul__")
case(PRODUCTS, GAPPED, np.transpose(GAPPED))
case(PRODUCTS + " vecdot", GAPPED, [0, 1])
case("matmul", [0, 1], [np.transpose(GAPPED)] * 2)
use("matmul", lambda f, a, b: f(a, b.T), GAPPED, GAPPED)
case("NDArray.__rmatmul__ tensordot", SQUARE, SQUARE)
use("NDArray.__imatmul__", lambda f, a, b: f(a.copy(), b), SQUARE, SQUARE)
case("outer linalg.outer", [0, 1, NAN], [0, 1])
case("blas.dot", ZEROS, [0, 1])
case("linalg.cross", [[0, 0, 0], [1, 2, 3], [NAN, 0, 1]], [1, 2, 3])
use("einsum", lambda f, a, b: f("ij,jj->i", a, b), GAPPED, SQUARE)
for alpha, beta in [(0, 0), (1, 1)]:
    use("blas.scal", lambda f, a, x: f(a, x.copy()), alpha, [0, 1])
    use("blas.axpy", lambda f, a, x, y: f(a, x, y.copy()), alpha, [0, 1], EQUAL)
    use("blas.ger", lambda f, a, x, y, m: f(a, x, y, m.copy()), alpha, [0, 1], EQUAL, SQUARE)
    for name, b, c in [("gemv", [0, 1], [1, 1, 1]), ("gemm", SQUARE, [[1, NAN]] * 3)]:
        use(f"blas.{name}", lambda f, *x: f(*x[:-1], x[-1].copy()), alpha, GAPPED, b, beta, c)
case("blas.gemm", 2, SQUARE, SQUARE, trans_a=True)
case("inner", GAPPED, [0, 1])
case("vdot kron", [0, 1, 2], [0, 1, 1])

# ---- Linear algebra ----

IDENTITY, SINGULAR, TALL = [[1, 0], [0, 1]], [[1, 2], [2, 4]], [[1, 0], [0, 2], [1, 0]]
# The second has equal values, and zeros that a reflector or a rotation need not clear.
REGULAR = [[[2, 1], [0.5, 3]], IDENTITY]
case(linalg("inv det expm"), REGULAR)
case(linalg("det expm"), [SINGULAR, [ZEROS, ZEROS], [[0, 1], [0, 0]]])
use("linalg.slogdet", lambda f, x: f(x).logabsdet, [*REGULAR, SINGULAR])
case(linalg("solve solve_triangular"), REGULAR, [0, 1])
use("linalg.cho_solve", lambda f, factor, b: f(factor, True, b), REGULAR, [0, 1])
use("linalg.cholesky", lambda f, x: f(x + x.mT), REGULAR)
case("linalg.lu", [*REGULAR, [[0, 1], [2, 0]]])
use("linalg.lu_factor", lambda f, x: f(x).lu, REGULAR)
use("linalg.lu_solve", lambda f, x, b: f(x, [1, 0], b), REGULAR[0], [0, 1])
for power in (0, 3, -2):
    use("linalg.matrix_power", lambda f, x, power=power: f(x, power), REGULAR)
case(linalg("qr_r pinv svdvals"), TALL)
case("linalg.qr", [[1, 0], [0, 2], [1, 1]])  # its signs jump where a column needs no reflector
case(linalg("svd svdvals"), REGULAR[0])
use(linalg("eigh eigvalsh"), lambda f, x: f(x + x.mT), [REGULAR[0], [[3, 0], [0, 1]]])
use("linalg.eigvalsh", lambda f, x: f(x + x.mT), IDENTITY)
case("linalg.cond", [[3, 0], [0, 1]])
case(linalg("svdvals pinv"), IDENTITY)
use("linalg.lstsq", lambda f, a, b: f(a, b)[:2], TALL, [1, 0, 1])
for order in ("nuc", 2, -2):
    case("linalg.matrix_norm", REGULAR, ord=order)

# ---- Fourier transforms and signals ----

LINES = [[0, 0, 0], [1, 0, -1], [NAN, 1, INF]]
use(fft("fft ifft rfft ihfft"), lambda f, x: parts(f(x)), LINES)
use(fft("fft2 ifft2 fftn ifftn rfft2 rfftn"), lambda f, x: parts(f(x)), LINES[:2])
use(fft("irfft hfft irfft2 irfftn"), lambda f, a, b: f(a + 1j * b), LINES[:2], [1, 0, 1])
case(fft("dct idct fftshift ifftshift"), LINES)
use(fft("fftfreq rfftfreq"), lambda f, spacing: f(3, spacing), 0.5)
case("convolve correlate", [0, 1, 1, NAN, 2], [0, 1])
case("sliding_window_view", [0, NAN, 1], window_shape=2)
case("unwrap", [0, 0, 4, -1])
case("polyval", [0, 1, 0], [0, 2, NAN])
case("polyfit", [0, 1, 1, 2], [0, 0, 1, 4], deg=1)
case("vander", [0, 2, NAN])
case("trapezoid gradient", [0, 0, 1, 4], [0, 1, 2, 4])
case("gradient", [0, 1, 1, 2, NAN])

# ---- Making, moving and indexing ----

MIXED = [[0, 0, 1], [NAN, INF, 1]]
case("asarray array copy ravel transpose matrix_transpose flip squeeze unstack", MIXED)
case("atleast_1d atleast_2d diag diagonal tril triu rot90 linalg.diagonal", MIXED)
case("trace linalg.trace", [[0, NAN], [INF, 0]])
case(methods("copy ravel flatten transpose squeeze"), MIXED)
case("diag", [0, NAN])
case("append broadcast_arrays meshgrid", [0, NAN], [0, 0])
use(
    "asarray concat stack hstack vstack dstack column_stack",
    lambda f, a, b: f([a, b]),
    ZEROS,
    [1, NAN],
)
for names, given in [
    ("astype NDArray.astype", [nd.float64]),
    ("NDArray.to_device", ["cpu"]),
    ("reshape NDArray.reshape", [(3, 2)]),
    ("permute_dims", [(1, 0)]),
    ("moveaxis swapaxes NDArray.swapaxes", [0, 1]),
    ("expand_dims roll delete", [1]),
    ("broadcast_to", [(2, 2, 3)]),
    ("split array_split tile repeat NDArray.repeat", [2]),
    ("repeat", [[0, 2], 0]),
    ("take NDArray.take", [[0, 0, -1]]),
    ("take_along_axis", [[[0, 0], [2, 1]]]),
    ("NDArray.__getitem__", [np.s_[::-1, [0, 0, 2]]]),
    ("NDArray.__getitem__", [np.array([True, False])]),
    *(("pad", [[(0, 0), (2, 1)], mode]) for mode in ("edge", "reflect", "symmetric", "wrap")),
]:
    use(names, lambda f, x, given=given: f(x, *given), MIXED)
for name in ("T", "mT"):
    CASES[f"NDArray.{name}"].append((operator.attrgetter(name), [np.array(MIXED)]))
use("NDArray.__iter__", lambda f, x: list(f(x)), MIXED)
use("NDArray.__copy__", lambda _, x: copy.copy(x), MIXED)
use("NDArray.__deepcopy__", lambda _, x: copy.deepcopy(x), MIXED)
use("pad", lambda f, x, value: f(x, 1, constant_values=value), [0, NAN], [0, 0])
use("insert", lambda f, x, values: f(x, [0, 2], values), [0, NAN], [0, 0])
use("full", lambda f, value: f(2, value), 0)
case("full_like", [0, NAN], 0)
use(methods("set fill"), lambda f, x, value: [f(y := x.copy(), value), y][1], [0, NAN], 0)
use("NDArray.copy_to", lambda f, x, target: f(x, target.copy()), [0, NAN], [NAN, 0])
for key in (np.s_[1:], [0, 0], np.array([True, False, True])):
    use(
        "NDArray.__setitem__",
        lambda f, x, value, key=key: [f(y := nd.log(x), key, nd.sqrt(value)), y][1],
        [0, 1, 0],
        [0, 1],
    )

# ---- Random draws ----


def drawn(name, *arguments):
    def draw(*given):
        generator = nd.random.Generator(1)
        if name != "shuffle":
            return getattr(generator, name)(*given, *{"choice": [5]}.get(name, []))
        generator.shuffle(result := given[0].copy())
        return result

    CASES[f"random.{name}"].append((draw, [np.array(each, float) for each in arguments]))


drawn("normal", [0, 1], [0, 2])
drawn("uniform", [0, 0], [0, 2])
drawn("lognormal", [0, 1], [0, 0.5])
drawn("exponential", [0, 2])
use("random.gamma", lambda _, scale: nd.random.Generator(1).gamma([0, 0.5, 2], scale), [1, 2, 0])
use(
    "random.multivariate_normal",
    lambda _, mean, x: nd.random.Generator(1).multivariate_normal(mean, x + x.T, method="cholesky"),
    ZEROS,
    IDENTITY,
)
for name in ("permutation", "shuffle", "choice"):
    drawn(name, [0, 0, NAN])

# ---- Networks ----

SIGNAL = [[[0, 0, 2, 2, 1, -INF]], [[1, 1, 0, NAN, 0, 1]]]
case("max_pool avg_pool", SIGNAL, size=2, stride=1, padding=1)
case("conv_transpose", SIGNAL, [[[0, 1]]], [0], stride=2)
case("conv", SIGNAL, [[[0, 1]]], [0], padding=1)
case("batch_norm", [[1, 1], [1, 0], [NAN, 0]], [1, 0], [1, 2], [0, 1], ZEROS)
case("layer_norm", [[1, 1], [0, 0], [0, 1], [NAN, 0]], [0, 1], ZEROS, eps=0.25)

SCORES = [[0, 0, 0], [1, 1, -INF], [-500, 0, 500]]
use("train.cross_entropy", lambda f, x: f(x, [0, 1, 0]), SCORES)
use("train.cross_entropy", lambda f, x, w: f(x, [0, 1, 0], w), SCORES, [0, 1, 2])
use("train.cross_entropy", lambda f, x: f(x, [0, -1], [1, 0]), [ZEROS, [NAN, INF]])
case("train.cross_entropy", SCORES, [[0, 1, 0], [0.5, 0.5, 0], [1, 0, 0]], [1, 1, 0])
case("train.squared_error", [0, 1, 3], [0, 1, 0], [1, 2, 0])
use("train.squared_error", lambda f, x, y: f(x, y, ~nd.isnan(y)), [0, 1, 3], [0, NAN, 0])
use("train.accuracy", lambda f, w: f([[0, 1], [1, 0], [2, 2]], [1, 1, 0], w), [0, 1, 2])


def layer(name, model, x, *, tokens=None):
    """In training, by its input and all its parameters."""
    model.initialize(np.array(x, float) if tokens is None else tokens, dtype=nd.float64, seed=0)
    parameters = model.parameters()

    def trained(x, *values):
        weights = model.weights() | dict(zip(parameters, values, strict=True))
        given = x if tokens is None else tokens
        return model.apply(weights, given, generator=nd.random.Generator(0))[0]

    arguments = [np.array(each, float) for each in (x, *parameters.values())]
    CASES[f"train.{name}"].append((trained, arguments))


layer("Dense", train.Dense(2), GAPPED)
layer("Conv", train.Conv(1, 2, padding="same"), SIGNAL)
layer("BatchNorm", train.BatchNorm(eps=0.25), [[1, 0], [1, 2]])
layer("MaxPool", train.MaxPool(2), SIGNAL)
layer("AvgPool", train.AvgPool(2), SIGNAL)
layer("GlobalAvgPool", train.GlobalAvgPool(), [MIXED])
layer("Flatten", train.Flatten(), SIGNAL)
layer("Dropout", train.Dropout(), MIXED)
layer("Embedding", train.Embedding(3, 1), 0, tokens=np.array([0, 0, 2]))
layer("LSTM", train.LSTM(1), [[[0], [0]], [[1], [NAN]]])
layer("Sequential", train.Sequential(train.Dense(2), nd.tanh, train.Dense(1)), GAPPED)

# ---- Second derivatives where the first are smooth ----

for function, point in [
    (nd.logsumexp, [1, 1, 1]),
    (nd.logsumexp, [1, 1, 0, -INF]),
    (lambda x: nd.logaddexp(*x), EQUAL),
    (lambda x: nd.log_softmax(x)[0], [1, 1, -INF]),
    (nd.prod, [0, 0, 2]),
    (nd.var, EQUAL),
    (nd.nanvar, HOLED),
    (lambda x: x[0] ** x[1], [2, 0]),
    (lambda x: x[0] ** 2 * x[1], ZEROS),
    (lambda x: nd.linalg.vector_norm(x, ord=4), [2, -2, 0]),
    (lambda x: nd.interp(x[0], x[1:3], x[3:]), [0.25, 0, 1, 5, 5]),
    (lambda x: nd.quantile(x[1:], x[0]), [0.25, 0, 1]),
    (lambda x: nd.nansum(nd.exp(like(x, GAPPED[:2]) @ x) ** 2), ZEROS),
    (lambda x: nd.where(x > 1, nd.sqrt(x), x * x).sum(), [-1, 0, 4]),
]:
    use("grad", lambda grad, x, function=function: grad(function)(x), point)
use("value_and_grad jacobian hessian", lambda f, x: f(nd.logsumexp)(x), EQUAL)
use("compile", lambda f, x: f(nd.std)(x), EQUAL)

WITHOUT_A_DERIVATIVE = {
    "gives bools": """all allclose any array_equal equal greater greater_equal isclose isfinite isin
        isinf isnan less less_equal logical_and logical_not logical_or logical_xor not_equal signbit
        random.bernoulli """
    + methods("all any __bool__ __contains__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__"),
    "gives integers": """argmax argmin argsort argwhere count_nonzero flatnonzero nonzero
        searchsorted suppress argpartition digitize lexsort nanargmax nanargmin linalg.matrix_rank
        random.integers random.poisson random.binomial """
    + methods("argmax argmin argsort nonzero __int__ __trunc__"),
    "takes only integers": """bitwise_and bitwise_invert bitwise_left_shift bitwise_or
        bitwise_right_shift bitwise_xor eye identity one_hot unravel_index tri tril_indices
        triu_indices bartlett blackman hamming hanning fft.next_fast_len """
    + methods("""__and__ __rand__ __iand__ __or__ __ror__ __ior__ __xor__ __rxor__ __ixor__
        __lshift__ __rlshift__ __ilshift__ __rshift__ __rrshift__ __irshift__ __invert__
        __index__"""),
    "reads no element": """empty empty_like ones ones_like zeros zeros_like broadcast_shapes
        can_cast finfo iinfo isdtype result_type train.glorot_uniform train.he_normal
        random.standard_exponential """
    + methods("device dtype nbytes ndim shape size __len__ __array_namespace__ __dlpack_device__"),
    "takes plain numbers, and refuses a differentiated one": """arange linspace logspace
        geomspace Float32 Float64 Primitive train.cosine_decay train.exponential_decay
        train.step_decay train.warm_up""",
    "takes values into or out of ndbridge": "from_dlpack load save train.evaluate "
    + methods("""item tolist __float__ __complex__ __array__ __array_function__ __array_ufunc__
        __repr__ __format__ __dlpack__ __reduce_ex__ __setstate__"""),
    "steps between floats, and is no function of real numbers": "nextafter",
    "draws by rejection, so is not continuous in its parameters": """random.beta random.chisquare
        random.standard_gamma random.standard_t""",
    "gives results in no set order": "linalg.eig linalg.eigvals",
    "applies a function, and is differentiated through it": "scan while_loop cond vmap",
    "is there to have none": "stop_gradient",
    "manages the engine": """available_isas cached_bytes devices get_library_dir get_num_threads isa
        live_bytes set_cache_limit set_num_threads synchronize trim_memory random.seed""",
    "is a class, and no function of arrays": """DataDesc NDArray TraceError TraceWarning
        random.Generator train.Layer train.Weight train.Trainer train.Optimizer train.Adam
        train.RMSProp train.SGD train.DataBatch train.NDArrayIter train.SyntheticIter
        train.ImageTool linalg.LinAlgError""",
}

# A function of the engine's table that needs only one array needs no entry above.
_listed = list(
    map(public, [*CASES, *ELEMENTWISE, *" ".join(WITHOUT_A_DERIVATIVE.values()).split()])
)
for _name in table.__all__:
    _parameters = inspect.signature(public(_name)).parameters.values()
    if public(_name) not in _listed and sum(x.default is x.empty for x in _parameters) == 1:
        case(_name, TIED)
