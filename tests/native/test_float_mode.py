"""The caller's flush-to-zero or rounding mode neither changes a result nor is changed."""

import ctypes
import platform
from contextlib import contextmanager

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, assert_same_bits

# The 32-bit word of glibc's fenv_t that holds the mode, and the bits that set each mode.
WORD, MODES = {
    "x86_64": (7, {"flush to zero": 0x8040, "round down": 0x2000, "round to zero": 0x6000}),
    "aarch64": (0, {"flush to zero": 1 << 24, "round down": 2 << 22, "round to zero": 3 << 22}),
}[platform.machine()]
ANY_MODE = MODES["flush to zero"] | MODES["round to zero"]
libm = ctypes.CDLL("libm.so.6")


def environment():
    words = (ctypes.c_uint32 * 8)()
    libm.fegetenv(words)
    return words


@contextmanager
def float_mode(bits):
    saved, changed = environment(), environment()
    changed[WORD] |= bits
    libm.fesetenv(changed)
    try:
        yield
        assert environment()[WORD] & ANY_MODE == bits
    finally:
        libm.fesetenv(saved)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", MODES)
def test_results_ignore_the_mode(rng, set_threads, mode, dtype):
    set_threads(3)
    tiny = np.finfo(dtype).tiny
    values = rng.standard_normal((300, 300)).astype(dtype)
    a, small = nd.asarray(values), nd.asarray(values * tiny)
    subnormal, tenth = nd.asarray(tiny / 8), nd.asarray(0.1, dtype=dtype)

    def results():
        compiled = nd.compile(lambda x: x * tenth + subnormal)
        computed = [small / 3, small.sum(0), small @ a, nd.exp(a), a.astype("float32")]
        return [*computed, a * 0.1, nd.full(2, 1e-40, dtype="float32"), compiled(small)]

    expected, by_numpy = results(), values * tiny / 3
    with float_mode(MODES[mode]):
        with np.errstate(all="ignore"):
            numpy_obeys_the_mode = (values * tiny / 3).tobytes() != by_numpy.tobytes()
        actual = results()
    assert numpy_obeys_the_mode
    for result, wanted in zip(actual, expected, strict=True):
        assert_same_bits(result, wanted)


@pytest.mark.parametrize("mode", MODES)
def test_primitives_ignore_the_mode(mode):
    with float_mode(MODES[mode]):
        numbers = [nd.Float32(0.1), nd.Float32(1e-40), nd.Float32(1e-30) * 1e-10]
    expected = [np.float32(0.1), np.float32(1e-40), np.float32(1e-30) * np.float32(1e-10)]
    assert [number.data for number in numbers] == [float(number) for number in expected]


def test_the_mode_is_restored_after_a_failure():
    with float_mode(ANY_MODE), pytest.raises(ValueError, match="do not broadcast"):
        nd.ones(2) + nd.ones(3)
