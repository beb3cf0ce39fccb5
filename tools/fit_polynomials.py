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


def struct(name: str, meaning: str, single: list[mpf], double: list[mpf]) -> Iterator[str]:
    yield from (f"// {line}" for line in wrap(meaning, 97))
    yield f"struct {name} {{"
    for array, suffix, terms in (("float kSingle", "F", single), ("double kDouble", "", double)):
        literals = (float(term).hex().split("p") for term in terms)
        text = " ".join(f"{digits.rstrip('0')}p{power}{suffix}," for digits, power in literals)
        yield f"  static constexpr {array}[] = {{"
        yield from (f"      {line}" for line in wrap(text, 94, break_on_hyphens=False))
        yield "  };"
    yield "};\n"


def constant(name: str, meaning: str, value: mpf, parts: int, spare: Sequence[int] = (0, 0)) -> str:
    """`value` as a sum of parts, the first of which ends in `spare` zero bits."""
    sums = []
    for bits, zeros in zip(SIGNIFICANT_BITS, spare, strict=True):
        terms = [rounded(value, bits - zeros)]
        while len(terms) < parts:
            terms.append(rounded(value - sum(terms), bits))
        sums.append(terms)
    return "\n".join(struct(name, meaning, *sums))


def sample(target: Function, weight: Function, low: mpf, high: mpf) -> list[Sample]:
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = (low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles)
    return [Sample(x, target(x), abs(weight(x))) for x in grid]


def accuracy(worst: list[mpf]) -> str:
    single, double = (f"2^{float(mp.log(error, 2)):.1f}" for error in worst)
    return f"Relative error of the result: {single} and {double}."


def polynomial(
    name: str,
    meaning: str,
    samples: list[Sample] | tuple[list[Sample], list[Sample]],
    terms: tuple[int, int],
    bits: tuple[int, int] = SIGNIFICANT_BITS,
) -> str:
    grids = samples if isinstance(samples, tuple) else (samples, samples)
    fits = [representable_fit(*each) for each in zip(grids, terms, bits, strict=True)]
    worst = [max(map(abs, errors(g, fit, [mpf(1)]))) for g, fit in zip(grids, fits, strict=True)]
    return "\n".join(struct(name, f"{meaning} {accuracy(worst)}", *fits))


def exponentials() -> Iterator[str]:
    reach = mp.ln2 / 2 * 1.001
    yield constant("Ln2", "ln 2. Any exponent times the first part is exact.", mp.ln2, 2, (9, 12))
    yield polynomial(
        "ExpSeries",
        "expm1(r) = r + r^2 P(r) for |r| <= ln(2) / 2.",
        sample(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), -reach, reach),
        (5, 10),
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


def powers() -> Iterator[str]:
    reach = (3 - mp.sqrt(8)) ** 2 * 1.001
    in_double = "float32 pow evaluates it in float64."
    yield polynomial(
        "ShortLog2Series",
        f"log2((1 + s) / (1 - s)) = s P(s^2) for |s| <= 3 - sqrt(8). {in_double}",
        sample(lambda z: 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) / mp.ln2, lambda _: 0.35, 0, reach),
        (5, 5),
    )
    yield polynomial(
        "ShortExp2Series",
        f"2^r = 1 + r P(r) for |r| <= 1/2. {in_double}",
        sample(lambda r: (2**r - 1) / r, lambda r: r / 2**r, -0.5, 0.5),
        (6, 6),
    )


def main() -> None:
    sections = [
        "// Written by tools/fit_polynomials.py. Polynomials list their lowest term first, and\n"
        "// constants their largest part.\n"
        "#pragma once\n\n// clang-format off\nnamespace ndb::lanes {\n",
        *exponentials(),
        *logarithms(),
        *powers(),
        "}  // namespace ndb::lanes\n// clang-format on\n",
    ]
    HEADER.write_text("\n".join(sections))


if __name__ == "__main__":
    main()
