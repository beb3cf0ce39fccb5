"""The functions that NumPy lacks, or answers otherwise."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import ndbridge as nd
from arrays.maths.catalogue import (
    call,
    every_combination,
    float_dtype,
    maximum,
    minimum,
    operands,
    special_values,
)
from support import DTYPES, FLOATS, INTEGERS, as_numpy_like, assert_close, assert_same


def nearest_in(dtype, bound):
    if dtype.kind in "iu" and bound.dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array(np.clip(bound.astype(object), limits.min, limits.max), dtype)
    with np.errstate(over="ignore"):
        return bound.astype(dtype) if dtype.kind == "f" else bound


@given(operands(3))
def test_clip(arrays):
    x, low, high = arrays
    bounds = nearest_in(x.dtype, low), nearest_in(x.dtype, high)
    common = np.result_type(x, *bounds)
    wanted = minimum(maximum(x.astype(common), bounds[0]), bounds[1])
    assert_same(call("clip", x, low, high), wanted)
    assert_same(nd.clip(x, min=low), maximum(x, bounds[0]))
    assert_same(nd.clip(x, max=high), minimum(x, bounds[1]))


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", DTYPES)
def test_clip_of_special_values(dtype):
    x, low, high = every_combination(dtype, 3)
    assert_same(call("clip", x, low, high), minimum(maximum(x, low), high))


def test_clip_keeps_the_dtype_of_its_operand():
    single, byte = np.float32([-1, 0.25, 1]), np.uint8([0, 100, 255])
    assert_same(nd.clip(single, nd.Float64(0.1), [0.5]), np.float32([0.1, 0.25, 0.5]))
    assert_same(nd.clip(byte, [-1, 101, 0], np.int64(1000)), np.uint8([0, 101, 255]))
    assert_same(nd.clip(byte, -(10**30), 256), byte)
    assert_same(nd.compile(nd.clip)(single, 0.1, 0.5), np.float32([0.1, 0.25, 0.5]))


def test_clip_promotes_integers_rather_than_cut_a_fraction_off():
    assert_same(nd.clip([0, 1, 2], 0.5, 1.5), [0.5, 1.0, 1.5])


def test_clip_without_bounds_copies():
    x = np.array([1.0, np.nan, -0.0])
    assert_same(nd.clip(x), x)
    assert not np.shares_memory(np.asarray(nd.clip(x)), x)


def exact_fma(a, b, c):
    dtype = a.dtype.type
    if not np.isfinite([a, b, c]).all():
        return dtype(np.longdouble(a) * b + c)
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    if exact == 0:
        return a * b + c
    limits, size = np.finfo(dtype), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    last = max(exponent, limits.minexp) - limits.nmant
    rounded = np.ldexp(dtype(round(size / Fraction(2) ** last)), last)
    return rounded if exact > 0 else -rounded


def check_fma(arrays):
    dtype = np.result_type(*arrays)
    a, b, c = np.broadcast_arrays(*(array.astype(dtype) for array in arrays))
    with np.errstate(all="ignore"):
        if dtype.kind == "f":
            wanted = np.array(list(map(exact_fma, a.flat, b.flat, c.flat)), dtype).reshape(a.shape)
        else:
            wanted = a * b + c
    assert_same(call("fma", *arrays), wanted)


@given(operands(3, FLOATS) | operands(3, INTEGERS[:7]))
def test_fma(arrays):
    check_fma(arrays)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
def test_fma_rounds_once(dtype, rng):
    a, b = rng.normal(size=(2, 200)).astype(dtype)
    check_fma([a, b, -(a * b)])
    check_fma(list(rng.choice(special_values(dtype), (3, 1000))))


def check_logaddexp(arrays):
    dtype = float_dtype(*arrays)
    a, b = (array.astype(dtype).astype(np.longdouble) for array in arrays)
    with np.errstate(all="ignore"):
        wanted = np.logaddexp(a, b)
        actual, rounded = as_numpy_like(call("logaddexp", *arrays), wanted.astype(dtype))
        size = np.maximum(abs(wanted), wanted - np.maximum(a, b))
        limits = np.finfo(dtype)
        close = abs(actual - wanted) <= 2 * (size * limits.eps + limits.smallest_subnormal)
    assert np.all((close & np.isfinite(size)) | (actual == rounded) | np.isnan(wanted))
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(wanted))


@given(operands(2))
def test_logaddexp(arrays):
    check_logaddexp(arrays)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
def test_logaddexp_of_special_values_and_where_it_cancels(dtype, rng):
    check_logaddexp(every_combination(dtype, 2))
    chance = rng.uniform(size=1000)
    check_logaddexp([np.log(chance).astype(dtype), np.log1p(-chance).astype(dtype)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_gelu_by_tanh(dtype):
    x = np.linspace(-8, 8, 1001).astype(dtype)
    wide = x.astype(np.longdouble)
    wanted = wide / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3)))
    actual = nd.gelu(x, approximate="tanh")
    assert_close(actual[x.size // 2 :], wanted[x.size // 2 :].astype(dtype), ulps=4)
    assert_close(actual[: x.size // 2], wanted[: x.size // 2].astype(dtype), ulps=1, scale=1)
    assert_same(nd.compile(lambda x: nd.gelu(x, approximate="tanh"))(x), actual)


@pytest.mark.parametrize("dtype", FLOATS)
def test_gelu_by_tanh_at_the_ends(dtype):
    largest = np.finfo(dtype).max
    x = np.array([-np.inf, -largest, -0.0, 0.0, largest, np.inf, np.nan], dtype)
    out = nd.asarray(x.copy())
    assert nd.gelu(out, approximate="tanh", out=out) is out
    assert_same(out, np.array([-0.0, -0.0, *x[2:]], dtype))


def test_gelu_by_tanh_takes_integers_as_the_exact_form_does():
    x = np.int8([-3, 100])
    assert_same(nd.gelu(x, approximate="tanh"), nd.gelu(np.float32(x), approximate="tanh"))


def test_gelu_names_its_forms():
    with pytest.raises(ValueError, match="'none' or 'tanh', got 'fast'"):
        nd.gelu(1.0, approximate="fast")
