"""Derive the constants and minimax coefficients of the special functions.

Run `python tools/fit_special.py` to rewrite ops/math/special_coefficients.h. It needs mpmath.
"""

from collections.abc import Callable, Iterator

from mpmath import mp, mpf

from fit_polynomials import (
    HEADER,
    SIGNIFICANT_BITS,
    Grids,
    Sample,
    accuracy,
    constant,
    errors,
    odd_series,
    per_dtype,
    remez,
    rounded,
    struct,
)

PREAMBLE = """\
// Written by tools/fit_special.py, in the form of coefficients.h.
#pragma once

// clang-format off
namespace ndb::lanes {
"""
GRID_POINTS = 300
# Stirling's series and the Bessel functions' expansions in 1 / x serve from here on.
LARGE = 8


def grid(at: Callable[[mpf], Sample], low: mpf, high: mpf) -> list[Sample]:
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    return [at(low + (high - low) * (1 - mp.cos(angle)) / 2) for angle in angles]


def half_line(at: Callable[[mpf], Sample], middle: float) -> list[Sample]:
    return grid(lambda share: at(middle * share / (1 - share)), 0, 1)


def fit(
    name: str, meaning: str, samples: Grids, terms: tuple[int, int], *, rational: bool = False
) -> str:
    """A polynomial, or one over another of one degree more.

    Each is a small or well-conditioned part of its function, so its terms are simply rounded.
    """
    numerators, denominators, worst = [], [], []
    for points, count, bits in zip(per_dtype(samples), terms, SIGNIFICANT_BITS, strict=True):
        above, below = remez(points, count, count if rational else 0)
        numerators.append([rounded(term, bits) for term in above])
        denominators.append([rounded(term, bits) for term in below])
        worst.append(max(map(abs, errors(points, numerators[-1], denominators[-1]))))
    meaning = f"{meaning} {accuracy(worst)}"
    if not rational:
        return struct(name, meaning, *numerators)
    above_text = struct(f"{name}Numerator", meaning, *numerators)
    return f"{above_text}\n{struct(f'{name}Denominator', 'The Q of that.', *denominators)}"


def scaled_error_function() -> Iterator[str]:
    def at(x: mpf) -> Sample:
        divisor = mp.exp(-x * x) / mp.erfc(x)
        return Sample(x, mp.sqrt(mp.pi) - (divisor - 1) / x, x / divisor)

    yield fit(
        "Erfcx",
        "erfcx(x) = 1 / (1 + x (sqrt(pi) - P(x) / Q(x))) for x >= 0.",
        half_line(at, 3),
        (5, 11),
        rational=True,
    )


def inverse_error_function() -> Iterator[str]:
    def central(square: mpf) -> Sample:
        x = mp.erf(mp.sqrt(square))
        w, ratio = -mp.log1p(-x * x), mp.sqrt(square) / x
        return Sample(w - 3.125, (ratio - mp.sqrt(mp.pi) / 2) / w, w / ratio)

    def tail(log_y: mpf) -> Sample:
        y = mp.exp(log_y)
        s = mp.sqrt(-mp.log(mp.erfc(y)))
        return Sample(s - 2.5, s - y, 1 / y)

    yield constant("ErfinvSlope", "sqrt(pi) / 2.", mp.sqrt(mp.pi) / 2, 2)
    yield fit(
        "ErfinvSeries",
        "erfinv(x) = x (sqrt(pi) / 2 + w P(w - 3.125)) for w = -ln(1 - x^2) up to 6.25.",
        grid(central, 0, mpf(2.335) ** 2),
        (10, 24),
    )
    yield fit(
        "ErfinvTail",
        "erfcinv(q) = s - P(s - 2.5) / Q(s - 2.5) for s = sqrt(-ln(q)) and q up to 2^-10.",
        (grid(tail, mp.log(2.33), mp.log(10.1)), grid(tail, mp.log(2.33), mp.log(27.3))),
        (4, 10),
        rational=True,
    )


def gamma() -> Iterator[str]:
    def reciprocal(f: mpf) -> Sample:
        value = mp.rgamma(1 + f)
        return Sample(f - 0.5, (value - 1) / (f * (1 - f)), f * (1 - f) / value)

    def stirling(square: mpf) -> Sample:
        x = 1 / mp.sqrt(square)
        rest = mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2
        return Sample(square, rest * x, 1 / x)

    def scaled(t: mpf) -> Sample:
        x = t + 1
        square = mp.exp(2 * (mp.loggamma(x + 1) - x * mp.log(x) + x)) / (2 * mp.pi)
        return Sample(t, square - x - mpf(1) / 6, 1 / square / 2)

    yield fit(
        "SinPiSeries",
        "sin(pi r) / pi = r + r^3 P(r^2) for |r| <= 1/2.",
        odd_series(lambda r: mp.sinpi(r) / mp.pi, mpf(0.5)),
        (4, 8),
    )
    yield fit(
        "ReciprocalGammaSeries",
        "1 / gamma(1 + f) = 1 + f (1 - f) P(f - 1/2) for f from 0 to 1.",
        grid(reciprocal, 0, 1),
        (7, 14),
    )
    yield constant("LogRootTwoPi", "ln(2 pi) / 2.", mp.log(2 * mp.pi) / 2, 2)
    yield fit(
        "StirlingSeries",
        "gamma(x) = sqrt(2 pi / x) (x / e)^x exp(P(1 / x^2) / x) for x >= 8.",
        grid(stirling, 0, mpf(LARGE) ** -2),
        (2, 7),
    )
    yield fit(
        "ScaledGamma",
        "gamma(1 + x) = (x / e)^x sqrt(2 pi (x + 1/6 + P(x - 1) / Q(x - 1))) for x >= 1.",
        half_line(scaled, 2),
        (2, 7),
        rational=True,
    )


def log_gamma() -> Iterator[str]:
    def divisor(t: mpf) -> mpf:
        return (t - 0.5) * (t - 1.5) / mp.loggamma(t + 0.5)

    def at(log_x: mpf) -> Sample:
        t = mp.exp(log_x) - 0.5
        return Sample(t, (divisor(t) - divisor(mpf(0))) / t - 0.375, t / divisor(t))

    yield constant("LogGammaDivisor", "D = 3 / (2 ln(pi)).", divisor(mpf(0)), 2)
    yield fit(
        "LogGamma",
        "ln gamma(x) = (x - 1) (x - 2) / (D + t (3/8 + P(t) / Q(t))) for t = x - 1/2 up to 7.5.",
        grid(at, -mp.ln2, mp.log(LARGE)),
        (5, 11),
        rational=True,
    )


def polygamma() -> Iterator[str]:
    zero = mp.findroot(mp.digamma, 1.46) - 1

    def first(t: mpf) -> Sample:
        value = mp.digamma(1 + t)
        weight = (t - zero) / (mp.exp(value) * value)
        return Sample(t, 1 - mp.expm1(value) / (t - zero), weight)

    def second(t: mpf) -> Sample:
        value = mp.psi(1, 1 + t)
        return Sample(t, 1 / value - t - 0.5, value)

    yield constant("DigammaZero", "The z at which digamma(1 + z) is 0.", zero, 2)
    yield fit(
        "Digamma",
        "digamma(1 + t) = log1p((t - z) (1 - P(t) / Q(t))) for t >= 0.",
        half_line(first, 2),
        (4, 8),
        rational=True,
    )
    yield fit(
        "Trigamma",
        "trigamma(1 + t) = 1 / (t + 1/2 + P(t) / Q(t)) for t >= 0.",
        half_line(second, 2),
        (4, 9),
        rational=True,
    )


def digamma_near_negative_zero() -> Iterator[str]:
    zero, reach = mp.findroot(mp.digamma, -0.504), mpf(1) / 64

    def at(d: mpf) -> Sample:
        slope = mp.digamma(zero + d) / d
        return Sample(d, slope, 1 / slope)

    yield constant("DigammaNegativeZero", "The z between -1 and 0 at which digamma is 0.", zero, 2)
    yield fit(
        "DigammaSeries",
        "digamma(z + d) = d P(d) for |d| <= 1/64.",
        grid(at, -reach, reach),
        (5, 10),
    )


def bessel_of_order(order: int) -> Iterator[str]:
    def near(square: mpf) -> Sample:
        value = mp.hyp0f1(order + 1, square / 4)
        return Sample(square, (value - 1) / square, square / value)

    def far(r: mpf) -> Sample:
        value = mp.besseli(order, 1 / r) * mp.exp(-1 / r) / mp.sqrt(r)
        return Sample(r - mpf(0.5) / LARGE, (value - 1 / mp.sqrt(2 * mp.pi)) / r, r / value)

    yield fit(
        f"I{order}Series",
        f"i{order}(x) = {'x / 2 ' * order}(1 + x^2 P(x^2)) for x up to 8.",
        grid(near, 0, LARGE**2),
        (9, 15),
    )
    yield fit(
        f"I{order}Tail",
        f"Beyond that, i{order}(x) = e^x sqrt(r) (1 / sqrt(2 pi) + r P(r - 1/16)) for r = 1 / x.",
        grid(far, 0, mpf(1) / LARGE),
        (5, 22),
    )


def bessel() -> Iterator[str]:
    yield constant("RootOfInverseTwoPi", "1 / sqrt(2 pi).", 1 / mp.sqrt(2 * mp.pi), 2)
    yield from bessel_of_order(0)
    yield from bessel_of_order(1)


FAMILIES = [scaled_error_function, inverse_error_function, gamma, log_gamma, polygamma]
FAMILIES += [digamma_near_negative_zero, bessel]


def main() -> None:
    tables = [table for family in FAMILIES for table in family()]
    text = "\n".join([PREAMBLE, *tables, "}  // namespace ndb::lanes\n// clang-format on\n"])
    HEADER.with_name("special_coefficients.h").write_text(text)


if __name__ == "__main__":
    main()
