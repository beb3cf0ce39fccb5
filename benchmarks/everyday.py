"""What an ordinary NumPy user writes, chosen without regard to how any library does on it."""

import statistics
import timeit
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import ndbridge as nd
from report import OURS, Result, check_equal
from timing import pause

# NumPy's spelling, and after a # PyTorch's if that differs. `xp` is the library.
EXPRESSIONS = """
a[5]
a[2:9]
m[:, 3].copy()                      # m[:, 3].clone()
a[::-1].copy()                      # a.flip(0)
a[k]
a[mask]
m[rows]
c[mask] = 0; c
c[::2] = b[::2]; c
xp.nonzero(mask)[0]                 # mask.nonzero()[:, 0]

xp.zeros(n)                         # xp.zeros(n, dtype=xp.float64)
xp.full(n, 2.5)                     # xp.full((n,), 2.5, dtype=xp.float64)
xp.arange(n)
xp.linspace(0, 1, n)                # xp.linspace(0, 1, n, dtype=xp.float64)
xp.eye(side)                        # xp.eye(side, dtype=xp.float64)
xp.triu(m)
a.astype(xp.float32)                # a.float()

xp.concatenate([a, b])
xp.stack([a, b], axis=1)
xp.tile(v, (side, 1))
xp.repeat(a, 2)                     # a.repeat_interleave(2)
xp.roll(a, 3)
xp.pad(m, 1)                        # xp.nn.functional.pad(m, (1, 1, 1, 1))
m.T.reshape(-1)

xp.sort(a)                          # a.sort().values
xp.sort(m, axis=1)                  # m.sort(1).values
xp.argsort(a)
xp.searchsorted(ordered, a)

m.mean(axis=0)
a.std()                             # a.std(correction=0)
xp.median(a)                        # a.quantile(0.5)
xp.percentile(a, 90)                # a.quantile(0.9)
xp.histogram(a, 50)[0]              # a.histc(50).long()
xp.corrcoef(m)
xp.nansum(gaps)

xp.unique(i)
xp.isin(i, rows)
xp.bincount(i)

i + j
i // 7
i % 7
i.sum()
(a > 0) & (b < 0)
mask.sum()
mask.any()
xp.allclose(a, a)

m @ w
m @ v
xp.dot(a, b)
xp.outer(v, v)
stack @ stack
xp.einsum("ij,ij->i", m, w)
xp.linalg.norm(a)
xp.linalg.norm(m, axis=1)

a.sum()
m.max(axis=1)                       # m.amax(1)
a.argmax()
xp.cumsum(a)                        # a.cumsum(0)
xp.diff(a)

a * b + 1
a**3
m - v
xp.sqrt(xp.abs(a))
1 / (1 + xp.exp(-a))
xp.sin(a)
xp.clip(a, -1, 1)
xp.where(a > 0, a, b)
xp.round(a, 2)                      # a.round(decimals=2)
"""
SIDES = {"1,024 elements": 32, "10^6 elements": 1000}
LIBRARIES: dict[str, tuple[Any, Any]] = {
    OURS: (nd, nd.array),
    "NumPy": (np, np.array),
    "PyTorch": (torch, torch.tensor),
}
ROUNDS, SAMPLES, SAMPLE_SECONDS = 3, 5, 0.002


def _names(library: str, side: int) -> dict[str, Any]:
    """Floats are float64 and integers int64, as NumPy makes them."""
    (xp, copy), n, random = LIBRARIES[library], side * side, np.random.default_rng(0)
    a, b = random.standard_normal((2, n))
    i, j = random.integers(1000, size=(2, n))
    vectors = {"a": a, "b": b, "c": a, "i": i, "j": j, "k": random.integers(n, size=n)}
    vectors |= {"mask": b > 0, "ordered": np.sort(b), "gaps": np.where(b > 1, np.nan, a)}
    others = {"m": a.reshape(side, side), "w": b.reshape(side, side), "v": b[:side]}
    others |= {"rows": random.permutation(side), "stack": a[: n - n % 9].reshape(-1, 3, 3)}
    arrays = {name: copy(values) for name, values in (vectors | others).items()}
    return {"xp": xp, "n": n, "side": side, **arrays}


def _answer(code: str, names: dict[str, Any]) -> Any:
    statement, _, expression = code.rpartition("; ")
    exec(statement, names)
    return eval(expression, names)


def _samples(code: str, names: dict[str, Any]) -> list[float]:
    """Calls are timed in runs, since the shortest take no longer than reading the clock."""
    timer = timeit.Timer(code, globals=names)
    calls = max(round(SAMPLE_SECONDS / min(timer.repeat(2, 1))), 1)
    return [seconds / calls for seconds in timer.repeat(SAMPLES, calls)]


def _results(size: str) -> Iterator[Result]:
    names = {library: _names(library, SIDES[size]) for library in LIBRARIES}
    cases = {}
    for line in filter(None, EXPRESSIONS.splitlines()):
        work, _, in_pytorch = map(str.strip, line.partition("#"))
        cases[work] = {OURS: work, "NumPy": work, "PyTorch": in_pytorch or work}
        check_equal(work, {each: _answer(cases[work][each], names[each]) for each in LIBRARIES})

    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for library in [*LIBRARIES] * ROUNDS:
        pause()
        for work, codes in cases.items():
            samples[work, library] += _samples(codes[library], names[library])
    for work in cases:
        times = {library: statistics.median(samples[work, library]) for library in LIBRARIES}
        yield Result.against_fastest(f"`{work}`, {size}", times, series=size)


def everyday() -> Iterator[Result]:
    for size in SIDES:
        yield from sorted(_results(size), key=lambda result: result.ratio)
