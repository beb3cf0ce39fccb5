"""The run under ASan can fail: the engine's own allocator hides nothing from it."""

import pytest

from support import run_python

PRELUDE = """
import numpy as np, ndbridge as nd
from numpy.lib.stride_tricks import as_strided
"""


@pytest.mark.parametrize("length", [5, 100_001])
def test_a_read_of_one_element_too_many_is_reported(length):
    code = f"nd.asarray(as_strided(np.asarray(nd.ones({length})), [{length + 1}])).sum()"
    assert "heap-buffer-overflow" in run_python(PRELUDE + code, check=False).stderr


def test_a_read_of_a_freed_block_is_reported():
    code = """
class Dangling:
    __array_interface__ = np.asarray(nd.ones(100_000)).__array_interface__
nd.asarray(np.asarray(Dangling())).sum()
"""
    assert "heap-use-after-free" in run_python(PRELUDE + code, check=False).stderr
