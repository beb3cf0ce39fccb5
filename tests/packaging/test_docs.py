"""Links lead somewhere, and every Python example runs in a folder with a copy of examples/."""

import importlib
import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT
from support.pages import code_of

HUB_NAME = re.compile(r"\b(microsoft|timm|google|facebook)/")
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples():
    for path in [
        ROOT / "README.md",
        *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]),
    ]:
        # tests/infer/spark runs the page that needs Spark.
        if path.name != "spark.md" and (code := code_of(path)):
            marks = [pytest.mark.hub] if HUB_NAME.search(code) else []
            yield pytest.param(path, id=str(path.relative_to(ROOT)), marks=marks)


@pytest.mark.parametrize("path", list(examples()))
def test_example_runs(path, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    arguments = [f"examples/{path.name}"] if path.suffix == ".py" else ["-c", code_of(path)]
    result = subprocess.run(
        [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=1200
    )
    assert result.returncode == 0, result.stderr


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file)


def test_the_readme_lists_every_page():
    listed = {file for file, _ in links_of(ROOT / "README.md")}
    assert listed >= {page.resolve() for page in ROOT.glob("docs/*.md")}


def test_the_table_of_speeds_follows_from_the_recorded_figures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    record = importlib.import_module("record")
    page = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
    assert f"\n\n{record.table(record.read())}\n\n" in page


def test_blocks_keep_their_line_numbers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n")
    assert code_of(page) == "\na = 1\n\n\n\n\n\n\nb = a\n"
