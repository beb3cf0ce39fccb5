"""Prints the worst error found in each float function, in ULP, as a Markdown table.

The tests hold the same measurement, on fewer samples, to the same bounds.
"""

import argparse
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import mpmath
import numpy as np

import ndbridge as nd

Array: TypeAlias = np.ndarray[Any, Any]
Sampler: TypeAlias = Callable[[np.random.Generator, str, int], list[Array]]

# The double nearest to a multiple of pi / 2, and the like for float32.
HARDEST_ANGLES = [6381956970095103 * 2.0**797, 16367173 * 2.0**72]
# mpmath takes this much longer for a value than long double does, and gets fewer.
SLOWER = 25


def any_float(rng: np.random.Generator, dtype: str, count: int) -> Array:
    """Every finite bit pattern is equally likely, so every binade is."""
    values = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isfinite(values), values, 1)


def one_operand(rng: np.random.Generator, dtype: str, count: int) -> list[Array]:
    limits, part = np.finfo(dtype), count // 8
    signs = rng.choice([-1.0, 1.0], part)
    vanishing = 1 - math.log(limits.smallest_subnormal)
    edges = [limits.max, limits.tiny, limits.smallest_subnormal, 1 - limits.epsneg, 1 + limits.eps]
    parts = [
        any_float(rng, dtype, part),
        rng.uniform(-1, 1, part),
        rng.uniform(-6, 6, part),
        rng.uniform(-1, 1, part) * vanishing,
        rng.uniform(-1, 1, part) * math.sqrt(2 * vanishing),
        signs * 2 ** rng.uniform(-60, 60, part),
        signs + rng.uniform(-1, 1, part) * 2 ** rng.uniform(-limits.nmant, 0, part),
        np.floor(2 ** rng.uniform(0, 45, part)) * (np.pi / 2),
        np.array([*edges, *(-edge for edge in edges), HARDEST_ANGLES[dtype == "float32"]]),
    ]
    return [np.concatenate([values.astype(dtype) for values in parts])]


def two_operands(rng: np.random.Generator, dtype: str, count: int) -> list[Array]:
    """Unrelated pairs, and pairs of about one size."""
    (a,), (b,) = (one_operand(rng, dtype, count // 2) for _ in range(2))
    alike = a * rng.uniform(-1, 1, a.size).astype(dtype)
    return [np.concatenate([a, a]), np.concatenate([rng.permutation(b), alike])]


def powers(rng: np.random.Generator, dtype: str, count: int) -> list[Array]:
    """Besides ordinary pairs, those whose results spread over the whole range."""
    a, b = two_operands(rng, dtype, count // 2)
    limits = np.finfo(dtype)
    spread = rng.uniform(limits.minexp - limits.nmant, limits.maxexp, a.size) / np.log2(abs(a))
    exponents = np.where(a < 0, np.round(spread), spread).astype(dtype)
    return [np.concatenate([a, a]), np.concatenate([b, exponents])]


def logarithms(rng: np.random.Generator, dtype: str, count: int) -> list[Array]:
    """Besides ordinary pairs, those whose exponentials add up to about one."""
    a, b = two_operands(rng, dtype, count // 2)
    chances = 2 ** -rng.exponential(4, a.size)
    rest = np.log1p(-chances) * rng.choice([1, 1.001, 2], a.size)
    return [np.append(a, np.log(chances).astype(dtype)), np.append(b, rest.astype(dtype))]


class Function(NamedTuple):
    bound: float
    # One of these gives the true values: the first on long double arrays, the second on numbers.
    in_long_double: Callable[..., Array] | None = None
    in_mpmath: Callable[..., Any] | None = None
    sample: Sampler = one_operand


def _saturating(x: Any) -> Any:
    """Beyond this the Gaussian functions are constant in any dtype, and mpmath is slow."""
    return max(min(x, 60), -60)


def _logaddexp(a: Any, b: Any) -> Any:
    return max(a, b) + mpmath.log1p(mpmath.exp(-min(abs(a - b), 2000)))


FUNCTIONS = {
    "sqrt": Function(0.5, np.sqrt),
    "reciprocal": Function(0.5, np.reciprocal),
    "rsqrt": Function(2, lambda x: 1 / np.sqrt(x)),
    "cbrt": Function(1, np.cbrt),
    "hypot": Function(2, np.hypot, sample=two_operands),
    "pow": Function(4, np.power, sample=powers),
    **{name: Function(2, getattr(np, name)) for name in ["exp", "expm1", "log", "log1p"]},
    **{name: Function(2, getattr(np, name)) for name in ["log2", "log10", "sin", "cos"]},
    **{name: Function(4, getattr(np, name)) for name in ["tan", "asin", "acos", "atan"]},
    "atan2": Function(4, np.atan2, sample=two_operands),
    **{name: Function(4, getattr(np, name)) for name in ["sinh", "cosh", "tanh"]},
    **{name: Function(4, getattr(np, name)) for name in ["asinh", "acosh", "atanh"]},
    "sigmoid": Function(2, lambda x: 1 / (1 + np.exp(-x))),
    "logaddexp": Function(2, in_mpmath=_logaddexp, sample=logarithms),
    "erf": Function(4, in_mpmath=lambda x: mpmath.erf(_saturating(x))),
    "erfc": Function(4, in_mpmath=lambda x: mpmath.erfc(_saturating(x))),
    "ndtr": Function(4, in_mpmath=lambda x: mpmath.ncdf(_saturating(x))),
    "gelu": Function(4, in_mpmath=lambda x: x * mpmath.ncdf(_saturating(x))),
}


def true_values(function: Function, operands: list[Array]) -> Array:
    if function.in_long_double is not None:
        return function.in_long_double(*(values.astype(np.longdouble) for values in operands))
    assert function.in_mpmath is not None
    rows = zip(*(values.tolist() for values in operands), strict=True)
    with mpmath.workprec(96):
        results = (function.in_mpmath(*map(mpmath.mpf, row)) for row in rows)
        exact = [mpmath.frexp(x) if mpmath.isfinite(x) else (x, 0) for x in results]
        fractions = [np.longdouble(mpmath.nstr(fraction, 25)) for fraction, _ in exact]
    result: Array = np.ldexp(fractions, [max(min(power, 9999), -9999) for _, power in exact])
    return result


def errors_in_ulp(actual: Array, true: Array, size: Array) -> Array:
    """In units of the last place of `size`. A wrong NaN or infinity is an infinite error."""
    limits = np.finfo(actual.dtype)
    exponents = np.frexp(np.clip(size, limits.tiny, limits.max))[1]
    unit = np.ldexp(np.longdouble(1), exponents - limits.nmant - 1)
    # Infinity stands for the power of two after the largest float, and for all beyond it.
    beyond = np.ldexp(np.longdouble(1), limits.maxexp)
    found, wanted = (np.clip(x.astype(np.longdouble), -beyond, beyond) for x in (actual, true))
    errors = np.nan_to_num(abs(found - wanted) / unit, nan=np.inf, posinf=np.inf)
    return np.where(np.isnan(actual) & np.isnan(true), 0, errors)


def worst_error(name: str, dtype: str, count: int) -> tuple[float, list[float]]:
    """The largest error among about `count` seeded samples, and the operands that gave it."""
    if np.finfo(np.longdouble).nmant < 63:
        raise RuntimeError("this platform's long double is too short to judge float64")
    function = FUNCTIONS[name]
    count //= SLOWER if function.in_mpmath else 1
    with np.errstate(all="ignore"):
        operands = function.sample(np.random.default_rng(0), dtype, count)
        true = true_values(function, operands)
        size = abs(true)
        if name == "logaddexp":  # it is the larger operand plus a term, and the two can cancel
            size = np.maximum(size, true - np.maximum(*operands))
        errors = errors_in_ulp(np.asarray(getattr(nd, name)(*operands)), true, size)
    at = np.argmax(errors)
    return float(errors[at]), [float(values[at]) for values in operands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the functions to measure; by default all")
    parser.add_argument("--samples", type=int, default=1_000_000, help="per function and dtype")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(FUNCTIONS):
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    print(f"Instruction set: {nd.isa()}\n\n| Function | Bound | float32 | float64 |")
    print("|---|---|---|---|")
    for name in arguments.names or FUNCTIONS:
        worst = [worst_error(name, dtype, arguments.samples)[0] for dtype in ("float32", "float64")]
        print(
            f"| `{name}` | {FUNCTIONS[name].bound} | {worst[0]:.2f} | {worst[1]:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
