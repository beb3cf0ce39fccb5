"""The instruction set is chosen once in a process, so the others each get a run of their own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import ndbridge as nd
from support import ROOT


@pytest.mark.parametrize("isa", [isa for isa in nd.available_isas() if isa != nd.isa()])
def test_kernels_under(isa):
    # Collecting the other files would take a quarter of the time.
    files = [
        x for x in sorted(ROOT.glob("tests/**/test_*.py")) if "mark.every_isa" in x.read_text()
    ]
    options = ["-q", "-m", "every_isa", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *(x for x in files if x != Path(__file__))],
        cwd=ROOT,
        env=os.environ | {"NDBRIDGE_ISA": isa},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:]
