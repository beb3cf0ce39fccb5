"""Derive the constants and minimax coefficients of the vector maths.

Run `python tools/fit_polynomials.py` to rewrite native/ops/math/coefficients.h. It needs mpmath.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from textwrap import wrap

from mpmath import mp, mpf

HEADER = Path(__file__).parent.parent / "native/ops/math/coefficients.h"
PREAMBLE = """\
// Written by tools/fit_polynomials.py. Polynomials list their lowest term first, and
// constants their largest part. Errors are relative to the whole function, for float32
// and float64.
#pragma once

#include <cstdint>

// clang-format off
namespace ndb::lanes {
"""
SIGNIFICANT_BITS = (24, 53)
GRID_POINTS = 600
mp.prec = 320

Function = Callable[[mpf], mpf]


@dataclass(frozen=True)
class Sample:
    """At `x`, a fit that gives `value` is wrong by `weight * (value - target)`."""

    x: mpf
    target: mpf
    weight: mpf


# One grid for both dtypes, or one each.
Grids = list[Sample] | tuple[list[Sample], list[Sample]]


def per_dtype(samples: Grids) -> tuple[list[Sample], list[Sample]]:
    return samples if isinstance(samples, tuple) else (samples, samples)


def rounded(value: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +value


def evaluate(terms: Sequence[mpf], x: mpf) -> mpf:
    return mp.polyval(terms[::-1], x)


def errors(samples: list[Sample], above: list[mpf], below: list[mpf]) -> list[mpf]:
    return [s.weight * (evaluate(above, s.x) / evaluate(below, s.x) - s.target) for s in samples]


def alternating_peaks(error: list[mpf], count: int, floor: mpf) -> list[int]:
    large = (i for i, value in enumerate(error) if abs(value) >= floor)
    runs = groupby(large, key=lambda i: error[i] > 0)
    peaks = [max(run, key=lambda i: abs(error[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(error[peaks[0]]) < abs(error[peaks[-1]]) else -1)
    return peaks


def remez(samples: list[Sample], terms: int, poles: int = 0) -> tuple[list[mpf], list[mpf]]:
    """The minimax numerator of `terms` terms, over a denominator of degree `poles`."""
    count = terms + poles + 1
    peaks = [(2 * i + 1) * len(samples) // (2 * count) for i in range(count)]
    below = [mpf(1)]
    for _ in range(40):
        nodes = [samples[i] for i in peaks]
        rows = [
            [s.x**k for k in range(terms)]
            + [-s.target * s.x ** (k + 1) for k in range(poles)]
            + [(-1) ** i * evaluate(below, s.x) / s.weight]
            for i, s in enumerate(nodes)
        ]
        *solution, level = mp.lu_solve(rows, [s.target for s in nodes])
        above, below = solution[:terms], [mpf(1), *solution[terms:]]
        error = errors(samples, above, below)
        if max(map(abs, error)) < 1.01 * abs(level):
            return above, below
        peaks = alternating_peaks(error, count, min(abs(error[i]) for i in peaks))
    raise ArithmeticError("the exchange did not converge")


def representable_fit(samples: list[Sample], terms: int, bits: int) -> list[mpf]:
    """Round one term at a time, and let the higher terms make up for it."""
    if terms == 0:
        return []
    first = rounded(remez(samples, terms)[0][0], bits)
    rest = [Sample(s.x, (s.target - first) / s.x, s.weight * abs(s.x)) for s in samples]
    return [first, *representable_fit(rest, terms - 1, bits)]


def struct(name: str, meaning: str, single: list[mpf], double: list[mpf]) -> str:
    lines = [*(f"// {line}" for line in wrap(meaning, 97)), f"struct {name} {{"]
    for array, suffix, terms in (("float kSingle", "F", single), ("double kDouble", "", double)):
        literals = (float(term).hex().split("p") for term in terms)
        text = " ".join(f"{digits.rstrip('0')}p{power}{suffix}," for digits, power in literals)
        lines.append(f"  static constexpr {array}[] = {{")
        lines.extend(f"      {line}" for line in wrap(text, 94, break_on_hyphens=False))
        lines.append("  };")
    return "\n".join([*lines, "};\n"])


def constant(name: str, meaning: str, value: mpf, parts: int, spare: Sequence[int] = (0, 0)) -> str:
    """`value` as a sum of parts, the first of which ends in `spare` zero bits."""
    sums = []
    for bits, zeros in zip(SIGNIFICANT_BITS, spare, strict=True):
        terms = [rounded(value, bits - zeros)]
        while len(terms) < parts:
            terms.append(rounded(value - sum(terms), bits))
        sums.append(terms)
    return struct(name, meaning, *sums)


def sample(target: Function, weight: Function, low: mpf, high: mpf) -> list[Sample]:
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = (low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles)
    return [Sample(x, target(x), abs(weight(x))) for x in grid]


def accuracy(worst: list[mpf]) -> str:
    single, double = (f"2^{float(mp.log(error, 2)):.1f}" for error in worst)
    return f"Error: {single} and {double}."


def polynomial(name: str, meaning: str, samples: Grids, terms: tuple[int, int]) -> str:
    fits, worst = [], []
    for grid, count, bits in zip(per_dtype(samples), terms, SIGNIFICANT_BITS, strict=True):
        fits.append(representable_fit(grid, count, bits))
        worst.append(max(map(abs, errors(grid, fits[-1], [mpf(1)]))))
    return struct(name, f"{meaning} {accuracy(worst)}", *fits)


def rational(name: str, meaning: str, samples: Grids, poles: tuple[int, int]) -> Iterator[str]:
    """A numerator of one degree less than its denominator, refitted once that is rounded."""
    numerators, denominators, worst = [], [], []
    for grid, count, bits in zip(per_dtype(samples), poles, SIGNIFICANT_BITS, strict=True):
        below = [rounded(term, bits) for term in remez(grid, count, count)[1]]
        scales = ((s, evaluate(below, s.x)) for s in grid)
        cleared = [Sample(s.x, s.target * scale, s.weight / scale) for s, scale in scales]
        numerators.append(representable_fit(cleared, count, bits))
        denominators.append(below)
        worst.append(max(map(abs, errors(grid, numerators[-1], below))))
    yield struct(f"{name}Numerator", f"{meaning} {accuracy(worst)}", *numerators)
    yield struct(f"{name}Denominator", "The Q of that.", *denominators)


def odd_series(function: Function, reach: mpf) -> list[Sample]:
    """Samples of P in `function(x) = x + x^3 P(x^2)`."""

    def quotient(z: mpf) -> mpf:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    return sample(lambda z: (quotient(z) - 1) / z, lambda z: z / quotient(z), 0, reach**2)


def exponentials() -> Iterator[str]:
    reach = mp.ln2 / 2 * 1.001
    yield constant("Ln2", "ln 2. Any exponent times the first part is exact.", mp.ln2, 2, (9, 12))
    yield polynomial(
        "ExpSeries",
        "expm1(r) = r + r^2 P(r) for |r| <= ln(2) / 2.",
        sample(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), -reach, reach),
        (5, 10),
    )
    yield polynomial(
        "CothSeries",
        "r coth(r) = 1 + r^2 P(r^2) for |r| <= ln(2) / 4.",
        odd_series(lambda r: r**2 * mp.coth(r), reach / 2),
        (2, 5),
    )


def logarithms() -> Iterator[str]:
    reach = (3 - mp.sqrt(8)) ** 2 * 1.001

    def quotient(z: mpf) -> mpf:
        return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)

    yield constant("Log2OfE", "log2(e).", 1 / mp.ln2, 2)
    yield constant("Log10OfE", "log10(e).", 1 / mp.ln10, 2)
    yield constant("Log10Of2", "log10(2), split as Ln2 is.", mp.log10(2), 2, (9, 12))
    yield constant("TwoThirds", "2 / 3.", mpf(2) / 3, 2)
    yield polynomial(
        "LogSeries",
        "ln((1 + s) / (1 - s)) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8).",
        sample(lambda z: (quotient(z) - 2) / z, lambda z: z / 2, 0, reach),
        (3, 7),
    )
    yield polynomial(
        "LongLogSeries",
        "The same, as 2 s + 2/3 s^3 + s^5 P(s^2).",
        sample(lambda z: (quotient(z) - 2 - 2 * z / 3) / z**2, lambda z: z**2 / 2, 0, reach),
        (3, 7),
    )


def circular() -> Iterator[str]:
    # A large float32 argument may be given a quadrant that is not quite the nearest.
    reaches = (mp.pi / 4 * 1.02, mp.pi / 4 * 1.001)
    yield constant("HalfPi", "pi / 2.", mp.pi / 2, 3)
    yield polynomial(
        "SinSeries",
        "sin(r) = r + r^3 P(r^2) for |r| <= pi / 4.",
        (odd_series(mp.sin, reaches[0]), odd_series(mp.sin, reaches[1])),
        (3, 6),
    )
    yield polynomial(
        "CosSeries",
        "cos(r) = 1 + r^2 P(r^2) for |r| <= pi / 4.",
        odd_series(lambda r: r * mp.cos(r), reaches[0]),
        (4, 7),
    )
    yield polynomial(
        "AsinSeries",
        "asin(s) = s + s^3 P(s^2) for |s| <= 1/2.",
        odd_series(mp.asin, mpf(0.5)),
        (5, 12),
    )
    yield polynomial(
        "AtanSeries",
        "atan(t) = t + t^3 P(t^2) for |t| <= 1/2.",
        odd_series(mp.atan, mpf(0.5)),
        (5, 12),
    )


def two_over_pi() -> str:
    count = 20
    with mp.workprec(64 * count + 64):
        digits = int(mp.ldexp(2 / mp.pi, 64 * (count - 1)))
    words = " ".join(f"0x{digits >> 64 * i & 2**64 - 1:016x}," for i in reversed(range(count)))
    lines = [
        "// The binary digits of 2 / pi. The point follows the first word.",
        "struct TwoOverPiDigits {",
        f"  uint64_t words[{count}] = {{",
        *(f"      {line}" for line in wrap(words, 94)),
        "  };\n};\n",
    ]
    return "\n".join(lines)


def erf_samples(reach: float, bits: int) -> list[Sample]:
    def root(x: mpf) -> mpf:
        return mp.erfc(x) ** -0.25

    def weight(x: mpf) -> mpf:
        # The floor keeps the fit close enough at its far end for erf to round to one there.
        return x * (mp.erfc(x) + mp.ldexp(1, -bits - 1)) / root(x) / mp.erf(x)

    return sample(lambda x: 4 * (root(x) - 1) / x - 1, weight, 0, reach)


def tail_samples(tail: Function, rate: mpf, slope: mpf) -> tuple[list[Sample], list[Sample]]:
    """Samples of R in `tail(x) = exp(-rate x^2) / (1 / tail(0) + x (slope - R(x)))`."""

    def divisor(x: mpf) -> mpf:
        return mp.exp(-rate * x * x) / tail(x)

    def grid(bits: int, vanishes: int) -> list[Sample]:
        return sample(
            lambda x: rounded(slope, bits) - (divisor(x) - divisor(mpf(0))) / x,
            lambda x: x / divisor(x),
            0,
            mp.sqrt(vanishes / rate),
        )

    return grid(24, 109), grid(53, 750)


def error_functions() -> Iterator[str]:
    yield polynomial(
        "ErfSeries",
        "erfc(x) = (1 + (x + x P(x)) / 4)^-4 for x up to 4 and 6, weighted for the error of erf.",
        (erf_samples(4, 24), erf_samples(6, 53)),
        (12, 26),
    )
    yield constant("ErfcSlope", "sqrt(pi).", mp.sqrt(mp.pi), 1)
    yield from rational(
        "Erfc",
        "erfc(x) = exp(-x^2) / (1 + x (sqrt(pi) - P(x) / Q(x))) until it underflows.",
        tail_samples(mp.erfc, mpf(1), mp.sqrt(mp.pi)),
        (4, 10),
    )
    yield constant("NdtrSlope", "sqrt(2 pi).", mp.sqrt(2 * mp.pi), 1)
    yield from rational(
        "Ndtr",
        "ndtr(-x) = exp(-x^2 / 2) / (2 + x (sqrt(2 pi) - P(x) / Q(x))) until it underflows.",
        tail_samples(lambda x: mp.ncdf(-x), mpf(0.5), mp.sqrt(2 * mp.pi)),
        (4, 10),
    )


def main() -> None:
    sections = [
        PREAMBLE,
        *exponentials(),
        *logarithms(),
        *circular(),
        two_over_pi(),
        *error_functions(),
        "}  // namespace ndb::lanes\n// clang-format on\n",
    ]
    HEADER.write_text("\n".join(sections))


if __name__ == "__main__":
    main()
