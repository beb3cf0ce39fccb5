"""The benchmarks' catalogue, which calls all that is public."""

import sys

import pytest

from support import ROOT

with pytest.MonkeyPatch.context() as patch:
    patch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    import operands
    from catalogue import ROWS

__all__ = ["ROWS", "operands"]
