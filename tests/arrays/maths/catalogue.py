"""Every elementwise function with its oracle, and the operands that they are tried on."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ndbridge as nd
from support import DTYPES, assert_close, assert_same, on_host, placed


class Function(NamedTuple):
    arity: int
    oracle: Callable
    ulps: float = 0


def float_dtype(*operands):
    """As in NumPy, but for float16, which is float32 here."""
    return np.promote_types(np.result_type(*operands), np.float32)


def of_floats(oracle):
    def converting(*operands):
        return oracle(*(np.asarray(x, float_dtype(*operands)) for x in operands))

    return converting


def in_long_double(oracle):
    def rounding(*operands):
        return np.asarray(oracle(*(x.astype(np.longdouble) for x in operands)), operands[0].dtype)

    return of_floats(rounding)


def each(function):
    return lambda *operands: np.vectorize(function, [np.longdouble])(*operands)


def ndtr(x):
    x = np.clip(x, -60, 60)
    if x < -37:  # where erfc is subnormal as a double
        series = sum(math.prod(range(1, 2 * k, 2)) * (-1 / (x * x)) ** k for k in range(9))
        return np.exp(-x * x / 2) / math.sqrt(2 * math.pi) * series / -x
    # The rounding of erfc's argument would cost hundreds of ULP, so its slope corrects that.
    t = -x / np.sqrt(np.longdouble(2))
    rounded = np.longdouble(float(t))
    return (math.erfc(rounded) - (t - rounded) * 2 / math.sqrt(math.pi) * np.exp(-t * t)) / 2


def gelu(x):
    return np.maximum(x, -60) * ndtr(x)


def power(a, b):
    floats = np.result_type(a, b).kind == "f"
    # Spread out, because NumPy takes a lone exponent of 0.5 for sqrt, which differs at -0 and -inf.
    return in_long_double(each(np.power))(a, b) if floats else np.power(a, b)


def signed_zeros(choose, negative):
    """NumPy leaves the order of -0.0 and 0.0 to the processor."""

    def oracle(a, b):
        result = np.asarray(choose(a, b))
        if result.dtype.kind != "f":
            return result
        zero = np.where(negative(np.signbit(a), np.signbit(b)), -0.0, 0.0).astype(result.dtype)
        return np.where((a == 0) & (b == 0), zero, result)

    return oracle


maximum = signed_zeros(np.maximum, np.logical_and)
minimum = signed_zeros(np.minimum, np.logical_or)


def unchanged_integers(oracle):
    return lambda x: oracle(x) if x.dtype.kind == "f" else x


def numpy_functions(names, wrap=lambda ufunc: ufunc, ulps=0):
    ufuncs = {name: getattr(np, name) for name in names.split()}
    return {name: Function(ufunc.nin, wrap(ufunc), ulps) for name, ufunc in ufuncs.items()}


# `clip`, `fma` and `logaddexp` have oracles of their own kind, in test_composed.py.
FUNCTIONS = {
    **numpy_functions("add subtract multiply divide floor_divide remainder fmod"),
    **numpy_functions("positive negative abs sign square"),
    **numpy_functions("equal not_equal less less_equal greater greater_equal"),
    **numpy_functions("isnan isinf isfinite signbit"),
    **numpy_functions("logical_and logical_or logical_xor logical_not"),
    **numpy_functions("bitwise_and bitwise_or bitwise_xor bitwise_invert"),
    **numpy_functions("bitwise_left_shift bitwise_right_shift"),
    **numpy_functions("floor ceil trunc", unchanged_integers),
    **numpy_functions("sqrt copysign nextafter heaviside", of_floats),
    **numpy_functions("exp expm1 log log1p log2 log10 sin cos hypot", in_long_double, 2),
    **numpy_functions("cbrt", in_long_double, 1),
    **numpy_functions("tan asin acos atan atan2 sinh cosh tanh", in_long_double, 4),
    **numpy_functions("asinh acosh atanh", in_long_double, 4),
    "pow": Function(2, power, 4),
    "round": Function(1, unchanged_integers(np.rint)),
    "reciprocal": Function(1, lambda x: np.divide(1, x)),
    "real": Function(1, np.real),
    "conj": Function(1, np.real),
    "imag": Function(1, np.imag),
    "maximum": Function(2, maximum),
    "minimum": Function(2, minimum),
    "fmax": Function(2, signed_zeros(np.fmax, np.logical_and)),
    "fmin": Function(2, signed_zeros(np.fmin, np.logical_or)),
    "relu": Function(1, lambda x: maximum(x, np.zeros_like(x))),
    "where": Function(3, np.where),
    "rsqrt": Function(1, in_long_double(lambda x: 1 / np.sqrt(x)), 2),
    "sigmoid": Function(1, in_long_double(lambda x: 1 / (1 + np.exp(-x))), 2),
    "erf": Function(1, in_long_double(each(math.erf)), 4),
    "erfc": Function(1, in_long_double(each(math.erfc)), 4),
    "ndtr": Function(1, in_long_double(each(ndtr)), 4),
    "gelu": Function(1, in_long_double(each(gelu)), 4),
}
ARITIES = {name: function.arity for name, function in FUNCTIONS.items()}
ARITIES |= {"clip": 3, "fma": 3, "logaddexp": 2}


def expected(name, *operands):
    """The oracle's result, or the kind of error with which it refuses these operands."""
    try:
        with np.errstate(all="ignore"):
            return np.asarray(FUNCTIONS[name].oracle(*operands))
    except TypeError:
        return TypeError
    except ValueError:
        return ValueError


def assert_matches(name, actual, wanted):
    if FUNCTIONS[name].ulps == 0 or wanted.dtype.kind != "f":
        assert_same(actual, wanted)
        return
    assert_close(actual, wanted, ulps=FUNCTIONS[name].ulps)
    signed = ~np.isnan(wanted)
    np.testing.assert_array_equal(np.signbit(on_host(actual))[signed], np.signbit(wanted)[signed])


def special_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if np.dtype(dtype).kind == "f":
        limits = np.finfo(dtype)
        sizes = [0, limits.smallest_subnormal, limits.tiny, 0.1, 0.5, 1 - limits.epsneg, 1]
        sizes += [1 + limits.eps, 1.5, 2, 2.5, 3, 100, 800, 2.0**limits.nmant + 1, 1e30]
        sizes = np.array([*sizes, limits.max, np.inf, np.nan], dtype)
        return np.concatenate([sizes, -sizes])
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, limits.bits + 1, limits.max]
    values += [-1, -2, -limits.bits, limits.min + 1, limits.min] if limits.min else [limits.max - 1]
    return np.array(values, dtype)


def every_combination(dtype, arity):
    return [grid.ravel() for grid in np.meshgrid(*[special_values(dtype)] * arity)]


def random_values(rng, dtype, shape):
    """A mix of special values, small numbers and arbitrary bit patterns."""
    special = rng.choice(special_values(dtype), shape)
    if dtype == "bool":
        return np.asarray(special)
    small = rng.uniform(0 if dtype.startswith("u") else -9, 9, shape).astype(dtype)
    patterns = np.frombuffer(rng.bytes(small.nbytes), dtype).reshape(shape)
    # Signalling NaNs are left out: C libraries differ on whether pow(1, NaN) minds them.
    patterns = np.where(np.isnan(patterns), special, patterns)
    return np.asarray(np.choose(rng.integers(3, size=shape), [special, small, patterns]))


def scattered(rng, values):
    """The same values, with the axes in any order in memory and each with any step."""
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, -1, 2, -3], values.ndim)
    lengths = [values.shape[axis] * abs(steps[axis]) for axis in order]
    memory = np.zeros(lengths, values.dtype).transpose(np.argsort(order))
    view = memory[(..., *(slice(None, None, step) for step in steps))]
    view[...] = values
    return view


@st.composite
def operands(draw, arity, dtypes=DTYPES):
    """NumPy arrays that broadcast together, mostly of one dtype. Some rows span several vectors."""
    base = draw(st.sampled_from([(), (), (0,), (67,), (3, 0), (2, 131)]))
    shapes = hnp.mutually_broadcastable_shapes(
        num_shapes=arity, base_shape=base, max_dims=3, min_side=0, max_side=max([4, *base])
    )
    shapes = draw(shapes.filter(lambda found: math.prod(found.result_shape) < 2000)).input_shapes
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    usual = rng.choice(dtypes)
    chosen = [str(usual if rng.random() < 0.6 else rng.choice(dtypes)) for _ in shapes]
    return [scattered(rng, random_values(rng, *kind)) for kind in zip(chosen, shapes, strict=True)]


def call(name, *arrays, **options):
    return getattr(nd, name)(*map(placed, arrays), **options)
