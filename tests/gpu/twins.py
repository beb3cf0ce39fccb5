"""Runs one function on the GPU and on the CPU, which is the oracle."""

import os

import numpy as np

import ndbridge as nd
from support import assert_close, assert_same, placed

GPU = "cuda"
ON_DOUBLE = os.environ.get("NDBRIDGE_CUDA_LIBRARY", "").endswith("libdouble.so")


def on_gpu(values):
    return nd.asarray(values, device=GPU)


def as_list(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def assert_twins(actual, expected, ulps=None):
    """Equal, or with `ulps` that close in units of the largest expected value."""
    for ours, theirs in zip(as_list(actual), as_list(expected), strict=True):
        assert ours.device == GPU
        wanted = np.asarray(theirs)
        if ulps is None or wanted.dtype.kind not in "fc":
            assert_same(ours, wanted)
        else:
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            pairs = [(ours.real, wanted.real), (ours.imag, wanted.imag)]
            for own, other in pairs[: 1 + (wanted.dtype.kind == "c")]:
                assert_close(own, other, ulps=ulps, scale=largest)


def agree(function, *operands, ulps=None, compiled=False):
    """The operands are NumPy arrays, and keep their strides. A program runs often enough to be
    rehearsed, recorded and replayed."""
    expected = function(*map(nd.asarray, operands))
    arrays = [placed(operand, GPU) for operand in operands]
    assert_twins(function(*arrays), expected, ulps)
    program = nd.compile(function)
    for _ in range(3 if compiled else 0):
        assert_twins(program(*arrays), expected, ulps)
