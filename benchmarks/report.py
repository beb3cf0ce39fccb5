"""One measured comparison, and how a list of them is shown."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from machine import Limits
from timing import median_seconds

OURS = "ndbridge"


@dataclass(frozen=True)
class Result:
    work: str
    ours: float  # seconds, or bytes
    peer: str
    theirs: float
    unit: str = "s"
    dtype: str = ""
    flops: float = 0  # of a direct computation
    traffic: float = 0  # bytes that must be read and written
    series: str = ""  # the part of its group that it is averaged with
    slower_peers: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def against_fastest(cls, work: str, times: Mapping[str, float], **facts: Any) -> Self:
        peer, *others = sorted(times.keys() - {OURS}, key=times.__getitem__)
        slower = {name: times[name] for name in others}
        return cls(work, times[OURS], peer, times[peer], slower_peers=slower, **facts)

    @property
    def title(self) -> str:
        return f"{self.work}, {self.dtype}" if self.dtype else self.work

    @property
    def ratio(self) -> float:
        """Above 1, ndbridge wins."""
        return self.theirs / self.ours


def check_equal(work: str, results: Mapping[str, Any]) -> None:
    ours = np.asarray(results[OURS])
    tolerance = (1e-4 if ours.real.dtype == np.float32 else 1e-10) * np.abs(ours).max()
    for name, result in results.items():
        np.testing.assert_allclose(
            np.asarray(result),
            ours,
            rtol=0,
            atol=tolerance,
            equal_nan=False,
            err_msg=f"{work}: {name}",
            strict=True,
        )


def check_classes(work: str, results: Mapping[str, Any], *, top_k: int) -> None:
    """Ours are each image's best predictions, and the peers' are logits."""
    found = [[each.probability for each in best] for best in results[OURS]]
    chosen = np.array([[each.index for each in best] for best in results[OURS]])
    for name in results.keys() - {OURS}:
        logits = np.asarray(results[name], dtype=np.float64)
        powers = np.exp(logits - logits.max(1, keepdims=True))
        expected = powers / powers.sum(1, keepdims=True)
        # Compared by probability, so that two classes that nearly tie may come in either order.
        for wanted in np.take_along_axis(expected, chosen, 1), -np.sort(-expected)[:, :top_k]:
            np.testing.assert_allclose(
                found, wanted, rtol=1e-3, equal_nan=False, err_msg=f"{work}: {name}", strict=True
            )


def compare(
    work: str,
    contenders: Mapping[str, Callable[[], Any]],
    *,
    turn_seconds: float = 0.06,
    rounds: int = 5,
    check: Callable[[str, Mapping[str, Any]], None] = check_equal,
    **facts: Any,
) -> Result:
    """Checks that all agree, and times ndbridge against whichever of the others is fastest."""
    check(work, {name: call() for name, call in contenders.items()})
    times = median_seconds(contenders, rounds=rounds, turn_seconds=turn_seconds)
    return Result.against_fastest(work, times, **facts)


def amount(value: float, unit: str) -> str:
    if unit == "bytes":
        return f"{value / 1e6:.0f} MB"
    power = min(max(math.floor(math.log10(value) / 3), -3), 0)
    return f"{value / 1000**power:.3g} {['s', 'ms', 'µs', 'ns'][-power]}"


HEADER = "| Work | ndbridge | Fastest peer | Ratio | Share of the limit |\n|---|--:|--:|--:|--:|"


def row(result: Result, limits: Limits, *, every_peer: bool = False) -> str:
    share = ""
    if result.flops:
        share = f"{result.flops / result.ours / limits.flops(result.dtype):.0%} of FMA"
    elif result.traffic:
        share = f"{result.traffic / result.ours / limits.bandwidth(result.traffic):.0%} of memory"
    work, ours = result.title.replace("|", r"\|"), amount(result.ours, result.unit)
    peers = {result.peer: result.theirs, **(result.slower_peers if every_peer else {})}
    theirs = ", ".join(f"{peer} {amount(value, result.unit)}" for peer, value in peers.items())
    ratio = f"{result.ratio:.2f}" if result.ratio >= 0.1 else f"{result.ratio:.2g}"
    return f"| {work} | {ours} | {theirs} | {ratio} | {share} |"


def summary(results: Sequence[Result]) -> str:
    ratios = [result.ratio for result in results]
    return (
        f"Geometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.3g}; "
        f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)} lose."
    )
