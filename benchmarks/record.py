"""The figures that the manual shows: every case in a CSV file, and a chart and a table of them."""

import csv
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from report import Result

DOCS = Path(__file__).parent.parent / "docs"
COLUMNS = "series", "work", "ndbridge", "peer", "peer's", "unit", "ratio"
AVX2 = " (AVX2)"  # ends the title of a series that was run with everyone held to it

Figures = dict[str, list[dict[str, str]]]  # rows, by series


def read() -> Figures:
    figures: Figures = {}
    with (DOCS / "performance.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            figures.setdefault(row["series"], []).append(row)
    return figures


def _row(series: str, result: Result) -> dict[str, str]:
    cells = [series, result.title, f"{result.ours:.3g}", result.peer, f"{result.theirs:.3g}"]
    return dict(zip(COLUMNS, [*cells, result.unit, f"{result.ratio:.3g}"], strict=True))


def _ratios(rows: Iterable[Mapping[str, str]]) -> list[float]:
    return [float(row["ratio"]) for row in rows]


def table(figures: Figures) -> str:
    def cells(ratios: Sequence[float]) -> str:
        if not ratios:
            return " | | "
        losses = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
        lowest = f"{min(ratios):.2f}" if min(ratios) >= 0.01 else "< 0.01"
        return f"{statistics.geometric_mean(ratios):.2f} | {lowest} | {losses}"

    lines = ["| Work | Mean | Lowest | Lose | AVX2: mean | Lowest | Lose |", "|---|" + "--:|" * 6]
    for series in dict.fromkeys(title.removesuffix(AVX2) for title in figures):
        parts = (cells(_ratios(figures.get(title, []))) for title in (series, series + AVX2))
        lines.append(f"| {series} | {' | '.join(parts)} |")
    return "\n".join(lines)


def _draw(figures: Figures) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ndbridge"})
    titles = [title for title in figures if not title.endswith(AVX2)]
    figure, axes = pyplot.subplots(figsize=(9, 0.33 * len(titles) + 1), layout="constrained")
    ticks = {"≤ 1/8": 1 / 8, "1/4": 1 / 4, "1/2": 1 / 2, "1": 1, "2": 2, "4": 4, "8": 8, "≥ 16": 16}
    for line, title in enumerate(titles):
        ratios = np.array(_ratios(figures[title]))
        heights = line + np.random.default_rng(0).uniform(-0.3, 0.3, len(ratios))
        for chosen, colour in (ratios >= 1, "#2a7ab0"), (ratios < 1, "#c8553d"):
            places = ratios[chosen].clip(1 / 8, 16)
            axes.plot(places, heights[chosen], ".", color=colour, alpha=0.6, markeredgewidth=0)
        axes.plot(statistics.geometric_mean(ratios), line, "k|", markersize=16, markeredgewidth=2.5)
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks(list(ticks.values()), list(ticks))
    axes.set_yticks(range(len(titles)), titles)
    axes.set_ylim(len(titles) - 0.5, -0.5)
    axes.minorticks_off()
    axes.set_xlabel(
        "Speed as a multiple of the fastest peer's. A dot is a case; a bar is the mean."
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None})


def update(measured: Mapping[str, Sequence[Result]]) -> None:
    """Replaces these series, and keeps the others."""
    figures = read() | {title: [_row(title, r) for r in each] for title, each in measured.items()}
    with (DOCS / "performance.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(row for rows in figures.values() for row in rows)
    page = DOCS / "performance.md"
    text = re.sub(r"\| Work \| Mean .*(\n\|.*)*", lambda _: table(figures), page.read_text("utf-8"))
    page.write_text(text, "utf-8")
    _draw(figures)
