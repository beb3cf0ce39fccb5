"""Times contenders beside each other, so that the machine's moods fall on all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def pause() -> None:
    """A library's threads spin for a while after its work, which would slow the next one timed."""
    for _ in range(200):
        used = time.process_time()
        time.sleep(0.015)
        if time.process_time() - used < 0.002:
            return


def median_seconds(
    contenders: Mapping[str, Callable[[], object]], *, rounds: int = 5, turn_seconds: float = 0.3
) -> dict[str, float]:
    """Each contender's median time per call, over several turns taken in rotation."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            pause()
            call()
            turn_ends = time.perf_counter() + turn_seconds
            while (start := time.perf_counter()) < turn_ends:
                call()
                samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in samples.items()}
