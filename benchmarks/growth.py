"""The catalogue's peak memory at 10^7 elements, beside ten times its peak at 10^6."""

import re
from collections.abc import Iterator
from pathlib import Path

import ndbridge as nd
import operands
from catalogue import ROWS
from report import Result

# Smaller peaks are lost among the allocator's own pages.
LEAST_BYTES = 2**20


def _resident(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def _peaks(size: int) -> Iterator[int]:
    """What each row adds to the process, its result included."""
    ours = operands.of_ndbridge(operands.SIZES[size])
    for row in ROWS:
        timer = ours.timer(row.work)
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
        before = _resident("VmRSS")
        timer.timeit(1)
        yield _resident("VmHWM") - before


def peak_memory() -> Iterator[Result]:
    """The worst first."""
    nd.set_cache_limit(0)  # or a row would reuse the blocks of the one before it
    results = [
        Result(f"`{row.work}`", large, "ten tenths", 10 * small, unit="bytes")
        for row, small, large in zip(ROWS, list(_peaks(10**6)), _peaks(10**7), strict=True)
        if min(small, large) >= LEAST_BYTES
    ]
    return iter(sorted(results, key=lambda result: result.ratio))
