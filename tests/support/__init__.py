"""What many tests share."""

import ctypes
import io
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import ndbridge as nd
from ndbridge._core.abi import ffi, lib
from ndbridge._core.array import wrap
from ndbridge._core.devices import device_code
from ndbridge._core.dtypes import CODES
from ndbridge._trace.guards.kinds import Unwatched
from ndbridge._trace.guards.recorder import unwatched

ROOT = Path(__file__).parents[2]

# Where the tests marked `every_device` put their arrays and models.
DEVICE = os.environ.get("NDBRIDGE_TEST_DEVICE", "cpu")

FLOATS = ["float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, *FLOATS]


class Runs(Unwatched):
    """Counts the runs of a function's Python code, without being state that it changes."""

    total = 0

    @unwatched
    def count(self):
        self.total += 1


def gpu_obstacle():
    """Why there is no GPU to test, or None."""
    try:
        nd.empty((), device="cuda")
    except RuntimeError as error:
        return str(error)
    return None


def on_host(array):
    return np.asarray(array.to_device("cpu") if isinstance(array, nd.NDArray) else array)


def placed(values, device=DEVICE):
    """An NDArray with a NumPy array's strides and alignment. On the CPU it shares the memory."""
    if device == "cpu" or np.size(values) <= 1:
        return nd.asarray(values, device=device)
    size, (first, end) = values.itemsize, np.lib.array_utils.byte_bounds(values)
    lead = first % 64
    memory = nd.asarray(bytes(lead) + ctypes.string_at(first, end - first), device=device)
    data = ffi.cast("char*", memory._describe().view.data) + lead + (values.ctypes.data - first)
    shape = ffi.new("int64_t[]", values.shape)
    strides = ffi.new("int64_t[]", [stride // size for stride in values.strides])
    view = ffi.new("ndb_view*", (data, CODES[values.dtype], values.ndim, shape, strides, True))
    release = ffi.cast("void(*)(void*)", ffi.addressof(lib, "ndb_array_release"))
    lib.ndb_array_retain(owner := memory._handle)
    code = device_code(device)
    return wrap(lib.ndb_array_borrow_on(code, lib.NDB_NO_STREAM, view, release, owner))


def as_numpy_like(actual, expected):
    """Both as NumPy arrays, once `actual` is seen to be an NDArray of the expected type."""
    assert isinstance(actual, nd.NDArray)
    actual, expected = on_host(actual), on_host(expected)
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
    paths = filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")])
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment,
    )
    assert not check or result.returncode == 0, result.stderr
    return result


def assert_same_bits(actual, expected):
    actual, expected = as_numpy_like(actual, expected)
    unsigned = f"u{expected.itemsize}"
    np.testing.assert_array_equal(actual.view(unsigned), expected.view(unsigned))


def npy(array):
    """The bytes of its file, as NumPy writes them."""
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def special_values(dtype):
    """The values of a dtype that kernels get wrong first, and a few ordinary ones."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = [0, limits.smallest_subnormal, limits.tiny, 0.1, 0.5, 1, 2, 2.5, 3, 7, 1e10]
        sizes = np.array([*sizes, 1 / limits.eps + 1, limits.max, np.inf], dtype)
        return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, 100, -1, -2, -7, limits.max - 1, limits.max, limits.min, 2**53 + 1]
    return np.array([value for value in values if limits.min <= value <= limits.max], dtype)


def random_values(rng, shape, dtype):
    """Normal floats, or integers from the dtype's whole range."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return rng.integers(low, high, shape, dtype, endpoint=True)


def whole_numbers(rng, shape, dtype):
    """Small enough that sums of their products are exact in any order."""
    return rng.integers(-4, 5, shape).astype(dtype)


def _strided(shape, dtype):
    return np.ones([2 * length for length in shape], dtype)[(..., *[np.s_[::2]] * len(shape))]


def _reversed(shape, dtype):
    return np.ones(shape, dtype)[(..., *[np.s_[::-1]] * len(shape))]


def _channels_last(shape, dtype):
    if len(shape) < 2:
        return np.ones(shape, dtype)
    return np.moveaxis(np.ones((shape[0], *shape[2:], shape[1]), dtype), -1, 1)


def _offset(shape, dtype):
    """Rows that neither touch each other nor start on a vector's boundary."""
    return np.ones([length + 1 for length in shape], dtype)[(..., *[np.s_[1:]] * len(shape))]


LAYOUTS = {
    "contiguous": np.ones,
    "strided": _strided,
    "reversed": _reversed,
    "transposed": lambda shape, dtype: np.ones(shape, dtype, order="F"),
    "channels_last": _channels_last,
    "offset": _offset,
}


def laid_out(values, layout):
    """An NDArray of these values, over new memory in one of LAYOUTS."""
    memory = LAYOUTS[layout](values.shape, values.dtype)
    memory[...] = values
    return placed(memory)
