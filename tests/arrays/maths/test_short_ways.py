"""Kernels and drivers that take another way for some lengths, strides or values."""

import itertools

import numpy as np
import pytest

import ndbridge as nd
from support import (
    DTYPES,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    assert_close,
    assert_same,
    laid_out,
    random_values,
    special_values,
)

pytestmark = pytest.mark.every_isa

SIMPLE_EXPONENTS = [-1, 0.5, 1, 2, 3, 4]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_length_writes_only_its_own_elements(rng, dtype):
    a, b = (random_values(rng, (150,), dtype) for _ in range(2))
    for length, name in itertools.product([*range(1, 36), 63, 64, 65, 81, 149], ["add", "less"]):
        x, y = a[:length], b[:length]
        for operands in [(x, y), (x, b[0]), (a[0], y)]:
            expected = getattr(np, name)(*operands)
            memory = np.ones(150, expected.dtype)
            getattr(nd, name)(*operands, out=nd.asarray(memory[:length]))
            assert_same(nd.asarray(memory), np.append(expected, np.ones_like(memory[length:])))
        assert_same(nd.where(x < y, x, b[0]), np.where(x < y, x, b[0]))


@pytest.mark.parametrize("dtype", ["uint8", "int16", *FLOATS])
def test_small_copies_and_broadcasts(rng, dtype):
    for shape in [(1, 9), (9, 1), (37, 2), (37, 3), (5, 37), (17, 19), (33, 31), (70, 65)]:
        values = random_values(rng, shape, dtype)
        row, column = values[0], values[:, :1]
        for source, target in itertools.product(LAYOUTS, repeat=2):
            out = laid_out(np.zeros_like(values), target)
            out[...] = laid_out(values, source)
            assert_same(out, values)
        for layout in LAYOUTS:
            assert_same(laid_out(values, layout) - laid_out(row, layout), values - row)
            assert_same(laid_out(column, layout) * laid_out(row, layout), column * row)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_chain_of_mixed_dtypes_on_a_few_elements(rng, dtype):
    def mixed(x, count):
        steps = (nd.exp(x.astype("float64")) * 9).astype("int16") // 3 + count**2
        return nd.where(steps > 4, steps.astype(dtype), x) + 1

    for length in (1, 2, 9, 17):
        x, count = nd.asarray(random_values(rng, (length,), dtype)), nd.arange(length)
        assert_same(nd.compile(mixed)(x, count), np.asarray(mixed(x, count)))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_integers_of_every_size_divide_exactly(rng, name, dtype):
    bits = np.iinfo(dtype).bits
    a, b = (random_values(rng, (600,), dtype) for _ in range(2))
    for kept in {3, bits // 2, bits, *(size for size in (49, 50, 51, 53, 54) if size < bits)}:
        x = a >> (bits - kept)
        for y in [*special_values(dtype), *b[:3], b >> (bits - 3), b >> (bits - kept)]:
            with np.errstate(all="ignore"):
                for dividend in (x, x // y * y, x // y * y - 1, x[0]):
                    assert_same(getattr(nd, name)(dividend, y), getattr(np, name)(dividend, y))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_to_one_power_wrap(rng, dtype):
    values = random_values(rng, (2100,), dtype)
    for exponent in (0, 1, 2, 3, 6, 13, 127):
        array = nd.asarray(values.copy())
        array **= exponent
        assert_same(array, values**exponent)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("exponent", [*SIMPLE_EXPONENTS, 1.5, -2, 6])
def test_a_power_has_the_same_accurate_bits_beside_any_other(rng, exponent, dtype):
    whole_range = np.frombuffer(rng.bytes(8000), dtype)
    x = np.concatenate([special_values(dtype), random_values(rng, (3000,), dtype), whole_range])
    x = x[~np.isnan(x)]
    alone = nd.pow(x, exponent)
    with np.errstate(all="ignore"):
        expected = np.power(x.astype(np.longdouble), np.full(len(x), exponent, np.longdouble))
        assert_close(alone, expected.astype(dtype), ulps=4)
    others = rng.choice(np.array([*SIMPLE_EXPONENTS, 1.5, 0.3], dtype), len(x))
    for share in (0.02, 0.5, 1):
        chosen = rng.random(len(x)) < share
        mixed = nd.pow(x, np.where(chosen, exponent, others).astype(dtype))
        assert_same(mixed[chosen], np.asarray(alone)[chosen])
