"""Sorting and searching at the lengths and distributions where their kernels change course."""

import numpy as np
import pytest

import ndbridge as nd
from arrays.test_sorting import stable_order
from ndbridge._core.dispatch import apply
from support import DTYPES, assert_same, assert_same_bits, placed, random_values, special_values

pytestmark = pytest.mark.every_isa


def distributions(rng, length, dtype):
    """One row for each. Sorting must keep the bits of every NaN and zero."""
    spread = random_values(rng, length, dtype)
    special = rng.choice(special_values(dtype), length)
    ordered = np.sort(spread)
    rows = [
        spread,
        special,
        ordered,
        ordered[::-1],
        np.concatenate([ordered[::2], ordered[1::2][::-1]]),
        rng.choice(spread[:3], length),
        np.resize(spread[:7], length),
        np.where(rng.random(length) < 0.97, spread[0], spread),
        np.where(rng.random(length) < 0.9, rng.integers(0, 600, length).astype(dtype), spread),
    ]
    if dtype != "bool":
        size = spread.itemsize
        bits = random_values(rng, length, f"u{size}")
        # Neighbours that differ only in their last bits, among values of any size.
        close = rng.choice(bits[:5], length) ^ rng.integers(0, 200, length).astype(bits.dtype)
        powers = bits >> rng.integers(0, 8 * size, length).astype(bits.dtype)
        rows += [each.view(dtype) for each in (bits, ~powers, np.where(bits % 4, close, bits))]
    return np.stack(rows)


def check_sorts(x, axis, descending, counts):
    order = stable_order(x, axis, descending)
    values = np.take_along_axis(x, order, axis)
    ours = placed(x)
    for count in counts:
        options = {"axis": axis, "descending": descending, "count": int(count)}
        assert_same_bits(apply("sort", ours, **options), values.take(np.arange(count), axis))
        assert_same_bits(apply("argsort", ours, **options), order.take(np.arange(count), axis))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_length_of_a_network(rng, dtype):
    for length in range(1, 300):
        x = random_values(rng, (9, length), dtype)
        x[-1] = rng.choice(special_values(dtype), length)
        check_sorts(x, 1, length % 2 == 0, [length, rng.integers(length) + 1])


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_distributions(rng, dtype, descending):
    for length in (7, 45, 1003, 2049):
        x = distributions(rng, length, dtype)
        check_sorts(x, 1, descending, [length, length - 1, length // 2, 5, 1])
    check_sorts(x.T, 0, descending, [length, 7])


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "float64"])
def test_threads_share_one_line(rng, set_threads, dtype):
    set_threads(3)
    length = 40_001
    for number, row in enumerate(distributions(rng, length, dtype)):
        check_sorts(row, 0, number % 2 == 1, [length, length // 2, 9])


@pytest.mark.parametrize("dtype", DTYPES)
def test_positions_of_extremes(rng, set_threads, dtype):
    set_threads(3)
    for length in (2, 3, 7, 16, 17, 63, 64, 65, 1031, 40_001):
        x = distributions(rng, length, dtype)
        x = np.tile(x, (7, 1)) if length < 100 else x
        for name in ("argmax", "argmin"):
            for axis in (0, 1, None):
                assert_same(getattr(nd, name)(placed(x), axis), getattr(np, name)(x, axis))


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_searchsorted(rng, dtype, side):
    for length in (1, 2, 3, 8, 100, 257):
        x = distributions(rng, length, dtype)
        sought = x.ravel()[1:]
        for row in np.sort(x):
            found = nd.searchsorted(placed(row), placed(sought), side=side)
            assert_same(found, np.searchsorted(row, sought, side=side))


def test_any_byte_but_zero_is_true(rng):
    flags = rng.choice(np.array([0, 1, 2, 128, 255], np.uint8), 301)
    x, plain = placed(flags.view(bool)), flags != 0
    assert_same(nd.argsort(x), np.argsort(plain, stable=True))
    assert_same(nd.sort(x), np.sort(plain))
    assert_same(nd.argmax(x), np.argmax(plain))
    assert_same(nd.searchsorted(nd.sort(x), x), np.searchsorted(np.sort(plain), plain))
