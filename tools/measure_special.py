"""Prints the worst error found in each special function, and in SciPy's, as a Markdown table.

The tests hold the same measurement, on fewer samples, to the same bounds.
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.special
from mpmath import mp

import ndbridge as nd
from measure_accuracy import Array, Function, Sampler, any_float, errors_in_ulp, true_values

Random: TypeAlias = np.random.Generator
Part: TypeAlias = Callable[[Random, str, int], Array]
DTYPES = ("float32", "float64")


def between(low: float, high: float) -> Part:
    return lambda rng, _dtype, count: rng.uniform(low, high, count)


def magnitudes(low: float, high: float) -> Part:
    return lambda rng, _dtype, count: np.exp(rng.uniform(np.log(low), np.log(high), count))


def near(*points: float) -> Part:
    def part(rng: Random, dtype: str, count: int) -> Array:
        distances = 2 ** rng.uniform(-np.finfo(dtype).nmant, -1, count)
        return np.asarray(rng.choice(points, count) * (1 + rng.uniform(-1, 1, count) * distances))

    return part


def any_size(rng: Random, dtype: str, count: int) -> Array:
    return np.asarray(abs(any_float(rng, dtype, count)))


def any_fraction(rng: Random, dtype: str, count: int) -> Array:
    return 2 ** rng.uniform(np.log2(np.finfo(dtype).smallest_subnormal, dtype=float), 0, count)


def nearly_one(rng: Random, dtype: str, count: int) -> Array:
    return 1 - 2 ** rng.uniform(-np.finfo(dtype).nmant, -1, count)


def up_to(single: float, double: float) -> Part:
    """From 0 to where the function leaves the range of each dtype."""
    return lambda rng, dtype, count: rng.uniform(0, (single, double)[DTYPES.index(dtype)], count)


def minus(part: Part) -> Part:
    return lambda rng, dtype, count: -part(rng, dtype, count)


def operands(*mixtures: list[Part]) -> Sampler:
    """Each operand comes in equal shares from its own parts."""

    def sample(rng: Random, dtype: str, count: int) -> list[Array]:
        drawn = ([part(rng, dtype, count).astype(dtype) for part in parts] for parts in mixtures)
        return [rng.permutation(np.concatenate(parts))[:count] for parts in drawn]

    return sample


def deviations(rng: Random, count: int) -> Array:
    return np.asarray(rng.uniform(-1, 1, count) * rng.choice([0.01, 2, 6, 38], count))


def gamma_points(shapes: Part) -> Sampler:
    def sample(rng: Random, dtype: str, count: int) -> list[Array]:
        a = shapes(rng, dtype, count).astype(dtype)
        x = (a + 0.5) * np.exp(deviations(rng, count) / np.sqrt(a + 2))
        return [a, x.astype(dtype)]

    return sample


def beta_points(first: Part, second: Part) -> Sampler:
    def sample(rng: Random, dtype: str, count: int) -> list[Array]:
        a, b = rng.permuted([part(rng, dtype, count) for part in (first, second)], axis=0)
        spread = np.sqrt(1 / (a + 2) + 1 / (b + 2))
        odds = (a + 0.5) / (b + 0.5) * np.exp(deviations(rng, count) * spread)
        x = np.minimum(odds / (1 + odds), 1 - np.finfo(dtype).epsneg)
        return [values.astype(dtype) for values in (a, b, x)]

    return sample


def erfcx(x: Any) -> Any:
    if x > 1e6:
        return (1 - 0.5 / x**2 + 0.75 / x**4) / (x * mp.sqrt(mp.pi))
    with mp.extraprec(48):
        return mp.exp(max(x, -30) ** 2) * mp.erfc(max(x, -30))


def log_ndtr(x: Any) -> Any:
    if x > 0:
        return mp.log1p(-mp.ncdf(-min(x, 60)))
    return mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def erfcinv(q: Any) -> Any:
    if q > 1:
        return -erfcinv(2 - q)
    y = mp.mpf(scipy.special.erfcinv(max(float(q), 1e-320)))
    with mp.extraprec(64):
        for _ in range(4):  # Newton's method on the logarithm, from any first guess
            y += mp.log(mp.erfc(y) / q) * erfcx(y) * mp.sqrt(mp.pi) / 2
    return y


def erfinv(x: Any) -> Any:
    if abs(x) < 1e-8:
        return mp.sqrt(mp.pi) / 2 * (x + mp.pi / 12 * x**3)
    return erfcinv(1 - x)


def with_poles(function: Callable[[Any], Any], value: Any) -> Callable[[Any], Any]:
    return lambda x: value if mp.isnpint(x) else function(x)


def gammaln(x: Any) -> Any:
    return mp.loggamma(x).real


def beta(a: Any, b: Any) -> Any:
    with mp.extraprec(abs(mp.mag(a / b)) + max(mp.mag(a), 0)):
        return mp.gamma(a) * mp.gamma(b) * mp.rgamma(a + b)


def log_of_ratio(x: Any, y: Any) -> Any:
    with mp.extraprec(64):
        return mp.log(x / y)


def scaled_bessel(order: int, x: Any) -> Any:
    if abs(x) > 1e40:
        return mp.sign(x) ** order / mp.sqrt(2 * mp.pi * abs(x))
    return mp.besseli(order, x) * mp.exp(-abs(x))


def integral(log_density: Callable[[Any], Any], start: Any, width: Any) -> Any:
    """Of a narrow density, which falls from `start` by a factor of about e in each `width`."""
    first = log_density(start)

    def integrand(t: Any) -> Any:
        with mp.extraprec(96):
            return mp.exp(log_density(start + t * width) - first)

    with mp.workprec(70):
        area = mp.quad(integrand, [0, 6, 20, 60], method="gauss-legendre", maxdegree=4)
    return area * abs(width) * mp.exp(first)


# mpmath's own incomplete functions are too slow for shapes beyond this.
NARROW = 5000


@functools.cache
def gamma_tails(a: Any, x: Any) -> tuple[Any, Any]:
    with mp.extraprec(96):
        if a > NARROW:
            width = (1 if x > a else -1) / (abs(a / x - 1) + mp.sqrt(a) / x)
            scale = mp.loggamma(a)
            tail = integral(lambda t: (a - 1) * mp.log(t) - t - scale, x, width)
        elif x > a + 100:
            tail = mp.gammainc(a, x, mp.inf, regularized=True)
        else:
            with mp.extraprec(160):
                lower = mp.gammainc(a, 0, x, regularized=True)
                return lower, 1 - lower
        return (1 - tail, tail) if x > a else (tail, 1 - tail)


@functools.cache
def beta_tails(a: Any, b: Any, x: Any) -> tuple[Any, Any]:
    with mp.extraprec(128):
        if x > (a + 1) / (a + b + 2):
            upper, lower = beta_tails(b, a, 1 - x)
            return lower, upper
        scale = mp.log(beta(a, b))

        def log_density(t: Any) -> Any:
            return (a - 1) * mp.log(t) + (b - 1) * mp.log(1 - t) - scale

        if min(a, b) > NARROW:
            width = -1 / (abs(a / x - b / (1 - x)) + mp.sqrt(a / x**2 + b / (1 - x) ** 2))
            tail = integral(log_density, x, width)
        else:
            # The fraction of DLMF 8.17.22, by Lentz's method. mpmath's series is slow near x = 1.
            fraction, c, d, n = mp.one, mp.one, mp.zero, 1
            while abs(c * d - 1) > 2**-120:
                m = n // 2
                top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
                term = top * x / ((a + n - 1) * (a + n))
                c, d, n = 1 + term / c, 1 / (1 + term * d), n + 1
                fraction *= c * d
            tail = mp.exp(log_density(x)) * x * (1 - x) / (a * fraction)
        return tail, 1 - tail


def stdtr(df: Any, t: Any) -> Any:
    with mp.extraprec(128):
        tail = beta_tails(df / 2, mp.mpf(0.5), df / (df + t * t))[0] / 2
        return 1 - tail if t > 0 else tail


class Row(NamedTuple):
    name: str
    where: str
    bound: float
    true: Callable[..., Any]
    sample: Sampler
    # Errors are in ULP of the result, or of this function of the operands if it is larger.
    floor: Callable[..., Any] = lambda *_: 0
    # How many times as long as most the true values take.
    slowness: int = 1

    def bound_in(self, dtype: str) -> float:
        """Some are computed in float64, and rounded once."""
        is_rounded = dtype == "float32" and self.name.startswith(("beta", "gammainc", "stdtr"))
        return 1 if is_rounded else self.bound


WHOLE_LINE: list[Part] = [between(-3, 3), between(-12, 12), any_float]
EXPONENTIAL = [*WHOLE_LINE, up_to(106, 750), minus(up_to(106, 750))]
GAUSSIAN = [*WHOLE_LINE, up_to(15, 39), minus(up_to(10, 27))]
CHANCES = [between(0, 1), any_fraction, nearly_one, near(0.5), magnitudes(1e-5, 0.1)]
POSITIVE = [between(0, 3), between(0, 20), magnitudes(1e-9, 1e9), any_size]
NEGATIVE = [between(-3, 0), between(-30, 0), minus(any_fraction), near(-1, -2, -7, -20)]
SMALL, MODERATE, LARGE = magnitudes(1e-12, 1), magnitudes(0.5, NARROW), magnitudes(NARROW, 1e14)


def _tails(
    name: str, tails: Callable[..., Any], where: str, bound: float, sample: Sampler
) -> list[Row]:
    slowness = 20 if "5,000" in where else 10
    return [
        Row(name, where, bound, lambda *x: tails(*x)[0], sample, slowness=slowness),
        Row(f"{name}c", where, bound, lambda *x: tails(*x)[1], sample, slowness=slowness),
    ]


def _gamma_rows() -> list[Row]:
    gamma = with_poles(lambda x: mp.gamma(min(x, 200)), mp.nan)
    digamma = with_poles(mp.digamma, mp.nan)
    sizes = [between(0, 10), magnitudes(1e-9, 1e3), magnitudes(1, 1e18), any_size]
    pairs = operands(sizes, sizes[:3])
    signed = operands([between(-30, 0)], [between(-30, 30)])

    def betaln(a: Any, b: Any) -> Any:
        return mp.log(abs(beta(a, b)))

    return [
        Row("gamma", "x > 0", 4, gamma, operands([*POSITIVE, up_to(36, 172)])),
        Row("gamma", "x < 0", 5, gamma, operands([*NEGATIVE, minus(up_to(43, 184))])),
        Row("gammaln", "x > 0", 4, gammaln, operands([*POSITIVE, near(1, 2)])),
        Row("gammaln", "x < 0", 5, with_poles(gammaln, mp.inf), operands(NEGATIVE), np.abs),
        Row("digamma", "x > 0", 4, digamma, operands([*POSITIVE, near(1.4616321449683622)])),
        Row("digamma", "x < 0", 6, digamma, operands(NEGATIVE), lambda x: np.log(3 - x)),
        Row("beta", "a, b > 0", 6, beta, pairs, slowness=4),
        Row("beta", "a from -30 to 0", 32, beta, signed, slowness=4),
        Row("betaln", "a, b > 0", 3, betaln, pairs, lambda *_: 1, slowness=4),
    ]


ROWS = [
    Row("erfcx", "", 4, erfcx, operands(GAUSSIAN)),
    Row("log_ndtr", "", 5, log_ndtr, operands(GAUSSIAN)),
    Row("ndtri", "", 4, lambda p: -mp.sqrt(2) * erfcinv(2 * p), operands(CHANCES), slowness=8),
    Row("erfinv", "", 4, erfinv, operands([*CHANCES, *map(minus, CHANCES)]), slowness=8),
    Row("erfcinv", "", 4, erfcinv, operands([*CHANCES, between(1, 2)]), slowness=8),
    *_gamma_rows(),
    *_tails("gammainc", gamma_tails, "a < 1", 80, gamma_points(SMALL)),
    *_tails("gammainc", gamma_tails, "a from 1/2 to 5,000", 40, gamma_points(MODERATE)),
    *_tails("gammainc", gamma_tails, "a from 5,000 to 1e14", 6, gamma_points(LARGE)),
    *_tails("betainc", beta_tails, "one below 1", 80, beta_points(SMALL, magnitudes(1e-6, 1e6))),
    *_tails("betainc", beta_tails, "both from 1/2 to 5,000", 40, beta_points(MODERATE, MODERATE)),
    *_tails("betainc", beta_tails, "one beyond 5,000", 40, beta_points(MODERATE, LARGE)),
    *_tails("betainc", beta_tails, "both from 5,000 to 1e14", 6, beta_points(LARGE, LARGE)),
    Row(
        "stdtr",
        "t from -8 to 8",
        80,
        stdtr,
        operands([magnitudes(0.1, 100), magnitudes(1, 1e9)], [between(-8, 8), between(-1, 1)]),
        slowness=20,
    ),
    Row("logit", "", 3, lambda p: log_of_ratio(p, 1 - p), operands(CHANCES)),
    Row(
        "log_expit",
        "",
        3,
        lambda x: -mp.log1p(mp.exp(-min(abs(x), 800))) + min(x, 0),
        operands(EXPONENTIAL),
    ),
    Row("xlogy", "", 3, lambda x, y: x * mp.log(y), operands(WHOLE_LINE, POSITIVE)),
    Row("xlog1py", "", 3, lambda x, y: x * mp.log1p(y), operands(WHOLE_LINE, POSITIVE)),
    Row("entr", "", 3, lambda x: -x * mp.log(x), operands([*CHANCES, any_size])),
    Row("rel_entr", "", 4, lambda x, y: x * log_of_ratio(x, y), operands(CHANCES, CHANCES)),
    Row("i0", "", 5, lambda x: mp.besseli(0, min(abs(x), 800)), operands(EXPONENTIAL)),
    Row("i1", "", 5, lambda x: mp.besseli(1, max(min(x, 800), -800)), operands(EXPONENTIAL)),
    Row("i0e", "", 5, functools.partial(scaled_bessel, 0), operands(EXPONENTIAL)),
    Row("i1e", "", 5, functools.partial(scaled_bessel, 1), operands(EXPONENTIAL)),
]


class Trial(NamedTuple):
    """Seeded operands, with the true values there."""

    operands: list[Array]
    true: Array
    size: Array

    def worst_error(self, function: Callable[..., Any]) -> tuple[float, list[float]]:
        """In ULP, with the operands that gave it."""
        with np.errstate(all="ignore"):
            errors = errors_in_ulp(np.asarray(function(*self.operands)), self.true, self.size)
        at = np.argmax(errors)
        return float(errors[at]), [float(values[at]) for values in self.operands]


def trial(row: Row, dtype: str, count: int) -> Trial:
    with np.errstate(all="ignore"):
        arrays = row.sample(np.random.default_rng(0), dtype, count // row.slowness)
        true = true_values(Function(row.bound, in_mpmath=row.true), arrays)
        return Trial(arrays, true, np.fmax(abs(true), row.floor(*arrays)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the functions to measure; by default all")
    parser.add_argument("--samples", type=int, default=4000, help="for the quickest oracles")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {row.name for row in ROWS}:
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    print(f"Instruction set: {nd.isa()}\n")
    print("| Function | Where | Bound | float32 | float64 | SciPy, float32 | SciPy, float64 |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for row in ROWS:
        if row.name in arguments.names or not arguments.names:
            trials = [trial(row, dtype, arguments.samples) for dtype in DTYPES]
            functions = [getattr(library, row.name) for library in (nd.special, scipy.special)]
            worst = (each.worst_error(function)[0] for function in functions for each in trials)
            cells = " | ".join(f"{error:.1f}" if error < 100 else f"{error:.0e}" for error in worst)
            print(f"| `{row.name}` | {row.where} | {row.bound} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
