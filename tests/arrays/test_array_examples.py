"""The example programs do what they say."""

import runpy
import sys

import numpy as np
from PIL import Image

from support import ROOT


def run(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_k_means_does_as_well_as_median_cut(monkeypatch, tmp_path):
    source = Image.open(ROOT / "examples/cat.png").convert("RGB").reduce(2)
    source.save(tmp_path / "cat.png")
    run(monkeypatch, "k_means.py", tmp_path / "cat.png", tmp_path / "poster.png")
    poster = Image.open(tmp_path / "poster.png")
    assert len(poster.getcolors()) == 8
    ours, theirs = (
        np.mean((np.asarray(image, float) - source) ** 2)
        for image in (poster, source.quantize(8).convert("RGB"))
    )
    assert ours <= theirs


def test_conjugate_gradients(monkeypatch, capsys):
    run(monkeypatch, "conjugate_gradients.py")
    single, double = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert double < 1e-13 < single < 1e-4
