"""Times the Java catalogue beside ND4J, DJL and plain loops."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from java_catalogue import LIBRARIES, LOOP, ROWS, Row
from workers import Worker, disagreements, write_class, write_operands

import operands
from report import OURS, Result, amount, summary

ROUNDS, WARM_UP_ROUNDS = 3, 2
# Before a library's turn, for the last one's threads to stop spinning and compiling.
PAUSE_SECONDS = 0.4
# Pages are touched at the start, so that nothing is timed on fresh ones.
HEAP_OPTIONS = ("-Xms1g", "-Xmn256m", "-XX:+AlwaysPreTouch")


def write_sources(only: re.Pattern[str] | None, folder: Path) -> tuple[list[Row], set[Path]]:
    rows = [row for row in ROWS if not only or only.search(row.work)]
    if not rows:
        raise SystemExit("No row matches.")
    return rows, {path for library in LIBRARIES for path in write_class(library, rows, folder)}


def _rounds(
    verb: str, count: int, rows: Sequence[Row], workers: Mapping[str, Worker], folder: Path
) -> dict[Row, dict[str, list[float]]]:
    """The libraries take turns. A time is that of the faster way to free the result."""
    times: dict[Row, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for library in [*workers] * count:
        time.sleep(PAUSE_SECONDS)
        for row in rows:
            if library in row.spellings:
                times[row][library].append(min(workers[library].ask(verb, row, folder)))
    return times


def _results(rows: Sequence[Row], workers: Mapping[str, Worker], folder: Path) -> Iterator[Result]:
    if wrong := list(disagreements(rows, workers, folder)):
        raise SystemExit("\n".join(wrong))
    for row, times in _rounds("time", ROUNDS, rows, workers, folder).items():
        # The best round's median, since the JVM may still be compiling during the first.
        yield Result.against_fastest(row.work, {name: min(each) for name, each in times.items()})


def _times(result: Result) -> dict[str, float]:
    return {OURS: result.ours, result.peer: result.theirs, **result.slower_peers}


def _print_rows(title: str, results: Sequence[Result]) -> None:
    print(f"\n## {title}\n\n| Work | {' | '.join(LIBRARIES)} | Ratio to the fastest |")
    print("|---" + "|--:" * (len(LIBRARIES) + 1) + "|")
    for result in sorted(results, key=lambda result: result.ratio):
        times = _times(result)
        cells = [amount(times[name], "s") if name in times else "" for name in LIBRARIES]
        print(f"| `{result.work}` | {' | '.join(cells)} | {result.ratio:.3g} |", flush=True)


def _summaries(title: str, results: Sequence[Result]) -> Iterator[str]:
    peers = LIBRARIES[1:]
    groups = {name: {name} for name in peers}
    groups |= {"the faster library": {*peers} - {LOOP}, "the fastest": {*peers}}
    for name, group in groups.items():
        among = (
            {each: times[each] for each in times.keys() & {OURS, *group}}
            for times in map(_times, results)
        )
        if shared := [Result.against_fastest("", times) for times in among if len(times) > 1]:
            yield f"{title}, against {name}: {summary(shared)}"


def everyday(rows: Sequence[Row], sizes: Sequence[int], java: Sequence[str], work: Path) -> None:
    """`java` starts a JVM that has the rows' classes."""
    summaries: list[str] = []
    with ExitStack() as running:

        def started(libraries: Sequence[str], size: int) -> dict[str, Worker]:
            command, folder = [*java, *HEAP_OPTIONS], write_operands(rows, size, work)
            workers = {
                name: Worker(name, command, work / f"{name}-{size}.log") for name in libraries
            }
            for worker in workers.values():
                running.enter_context(worker.process)
            _rounds("warm", WARM_UP_ROUNDS, rows, workers, folder)
            return workers

        usual = started(LIBRARIES, 1000)
        for size in sizes:
            # The JVM compiles a loop for the lengths that it has seen.
            workers = usual | started([LOOP], size) if size == 8 else usual
            results = list(_results(rows, workers, write_operands(rows, size, work)))
            _print_rows(operands.SIZES[size].title, results)
            summaries += ["", *_summaries(operands.SIZES[size].title, results)]
    print(*summaries, sep="\n")
