"""Times the catalogue beside NumPy, SciPy and PyTorch."""

import re
import statistics
import timeit
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import torch
import torchvision

import operands
from catalogue import ROWS, Row
from report import OURS, Result
from timing import pause

ROUNDS, SAMPLES, SAMPLE_SECONDS = 3, 5, 0.0005
# A call this long is sampled once in a round.
LONG_SECONDS = 0.008


def _libraries(size: operands.Size) -> dict[str, operands.Operands]:
    numpy = operands.of_numpy(size)
    pytorch = operands.Operands(
        size, torch, torch.tensor, F=torch.nn.functional, nms=torchvision.ops.nms
    )
    # SciPy takes its own turn, since its BLAS has its own threads.
    return {OURS: operands.of_ndbridge(size), "NumPy": numpy, "SciPy": numpy, "PyTorch": pytorch}


def _samples(timer: timeit.Timer) -> list[float]:
    """Calls are timed in runs, since the shortest take no longer than reading the clock."""
    first = timer.timeit(1)
    second = timer.timeit(1) if first < 4 * LONG_SECONDS else first
    if second > LONG_SECONDS:
        return [second]
    calls = max(round(SAMPLE_SECONDS / min(first, second)), 1)
    return [seconds / calls for seconds in timer.repeat(SAMPLES, calls)]


def _results(rows: Sequence[Row], size: operands.Size) -> Iterator[Result]:
    libraries = _libraries(size)
    for row in rows:
        row.check({name: libraries[name].answer(code) for name, code in row.spellings.items()})

    samples: dict[tuple[str, str], list[float]] = defaultdict(list)
    for name in [*libraries] * ROUNDS:
        if turn := [row for row in rows if name in row.spellings]:
            pause()
        for row in turn:
            samples[row.work, name] += _samples(libraries[name].timer(row.spellings[name]))
    for row in rows:
        times = {name: statistics.median(samples[row.work, name]) for name in row.spellings}
        yield Result.against_fastest(f"`{row.work}`, {size.title}", times, series=size.title)


def everyday(only: re.Pattern[str] | None, sizes: Iterable[int] | None) -> Iterator[Result]:
    """Each size's rows, the worst first."""
    rows = [row for row in ROWS if not only or only.search(row.work)]
    for size in sizes or operands.SIZES:
        yield from sorted(_results(rows, operands.SIZES[size]), key=lambda result: result.ratio)
