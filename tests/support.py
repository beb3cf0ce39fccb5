"""What many tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import ndbridge as nd

ROOT = Path(__file__).parent.parent

FLOATS = ["float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, *FLOATS]


def as_numpy_like(actual, expected):
    """Both as NumPy arrays, once `actual` is seen to be an NDArray of the expected type."""
    assert isinstance(actual, nd.NDArray)
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    return actual, expected


def assert_same(actual, expected):
    """The same dtype, shape and values, and zeros of the same sign. Any NaN matches any other."""
    actual, expected = as_numpy_like(actual, expected)
    np.testing.assert_array_equal(actual, expected)
    if expected.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


def assert_close(actual, expected, *, ulps, scale=None):
    """Within `ulps` times the dtype's epsilon of each expected value, or of `scale` if given."""
    actual, expected = as_numpy_like(actual, expected)
    limits = np.finfo(expected.dtype)
    error = ulps * float(limits.eps)
    absolute = ulps * float(limits.smallest_subnormal) if scale is None else error * float(scale)
    np.testing.assert_allclose(actual, expected, rtol=error if scale is None else 0, atol=absolute)


def run_python(code, *, check=True, timeout=120, **environment):
    """Runs code in a new interpreter, with these variables added to its environment."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")} | environment,
    )
    assert not check or result.returncode == 0, result.stderr
    return result
