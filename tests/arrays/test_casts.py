import itertools
import math

import numpy as np
import pytest

import ndbridge as nd
from support import (
    DTYPES,
    LAYOUTS,
    assert_same,
    assert_same_bits,
    laid_out,
    placed,
    random_values,
    special_values,
)

pytestmark = pytest.mark.every_isa


def converted(values, dtype):
    """As NumPy, except that a float saturates in an integer dtype and NaN becomes zero."""
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        whole = [0 if math.isnan(x) else int(min(max(x, low), high)) for x in values.tolist()]
        return np.array(whole, dtype)
    with np.errstate(over="ignore"):
        return values.astype(dtype)


@pytest.mark.every_device
@pytest.mark.parametrize("source", DTYPES)
def test_every_cast(rng, source):
    values = np.concatenate([special_values(source), random_values(rng, 40, source)])
    if values.dtype.kind == "f":
        edges = np.array([2.0**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64)], source)
        values = np.concatenate([values, edges, -edges, np.nextafter(edges, 0)])
    for target in DTYPES:
        expected = converted(values, target)
        assert_same(placed(values).astype(target), expected)
        assert_same(laid_out(values, "reversed").copy_to(nd.empty_like(expected)), expected)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(17, 33), (131, 270), (2, 19, 5, 7), (3, 9000)])
def test_copies_between_every_pair_of_layouts(rng, dtype, shape):
    values = random_values(rng, shape, dtype)
    for source, target in itertools.product(LAYOUTS, repeat=2):
        out = laid_out(np.zeros_like(values), target)
        assert_same(laid_out(values, source).copy_to(out), values)


def test_a_copy_keeps_the_payload_of_a_nan():
    quiet = np.full(40, 0xFFC12345, np.uint32).view(np.float32)
    assert_same_bits(nd.asarray(quiet).copy(), quiet)
    assert_same_bits(nd.broadcast_to(quiet[:1], 40).copy(), quiet)


def test_any_byte_but_zero_is_true():
    flags = nd.asarray(np.array([0, 1, 2, 128] * 10, np.uint8).view(bool))
    expected = np.array([False, True, True, True] * 10)
    assert_same(flags.astype("int32"), expected.astype(np.int32))
    assert_same(flags == expected, np.ones(40, bool))
    assert_same(nd.where(flags, 1.0, 0.0), expected.astype(np.float64))
    assert flags.sum().item() == 30


def test_astype_copies_unless_told_otherwise():
    array = nd.ones(3)
    assert array.astype("float64", copy=False) is array
    assert not np.shares_memory(array.astype("float64"), array)
    assert array.astype(nd.Float32).dtype == np.float32


@pytest.mark.parametrize("dtype", ["complex256", "float16", "object"])
def test_an_unsupported_dtype_is_refused_by_name(dtype):
    with pytest.raises(TypeError, match=f"{dtype} is not supported"):
        nd.ones(3).astype(dtype)
