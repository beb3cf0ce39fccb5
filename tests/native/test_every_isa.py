"""The instruction set is chosen once in a process, so the others each get a run of their own."""

import os
import subprocess
import sys

import pytest

import ndbridge as nd
from support import ROOT


@pytest.mark.parametrize("isa", [isa for isa in nd.available_isas() if isa != nd.isa()])
def test_kernels_under(isa):
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "every_isa", "-p", "no:cacheprovider"],
        cwd=ROOT,
        env=os.environ | {"NDBRIDGE_ISA": isa},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:]
