"""Short ways give the bits of the long ones."""

import numpy as np
import pytest

import ndbridge as nd
from support import DTYPES, assert_same


@pytest.mark.parametrize("dtype", DTYPES)
def test_partition_takes_the_values_that_argpartition_finds(dtype):
    x = np.random.default_rng(0).uniform(0, 100, (40_000, 2)).astype(dtype)
    if x.dtype.kind == "f":
        x[5000:5600:3], x[9000:9090] = -0.0, np.nan
    for kth in (0, 100, 20_000, -1):
        wanted = np.take_along_axis(x, np.asarray(nd.argpartition(x, kth, 0)), 0)
        assert_same(nd.partition(x, kth, 0), wanted)


@pytest.mark.parametrize("length", [1, 7, 100, 20_000])
def test_one_result_of_correlate_is_a_dot_product(length):
    a, b = nd.asarray(np.random.default_rng(0).normal(size=(2, length)))
    assert nd.correlate(a, b).tolist() == [nd.dot(a, b).item()]
    assert nd.correlate(a + 1j * b, b - 2j).tolist() == [nd.vdot(b - 2j, a + 1j * b).item()]


def test_a_long_real_array_is_summed_as_complex_numbers():
    x = np.where(np.arange(9000) % 7 == 0, np.nan, 1.0)
    for name in ("nansum", "nanprod"):
        actual = getattr(nd, name)(x, dtype=nd.complex64)
        assert (actual.dtype, actual.item()) == (nd.complex64, getattr(np, name)(x))
