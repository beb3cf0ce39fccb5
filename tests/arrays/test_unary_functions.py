import itertools

import numpy as np
import pytest

import ndbridge as nd
from support import (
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


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["ceil", "floor", "trunc", "round", "sqrt", "negative", "abs"])
def test_exact_functions_of_floats(rng, name, dtype):
    special = special_values(dtype)
    halves = np.arange(-9, 9, dtype=dtype) / 2
    last_fraction = np.array([1, -1], dtype) * (1 / np.finfo(dtype).eps - 0.5)
    parts = [special, np.nextafter(special, 0), halves, np.nextafter(halves, 0), last_fraction]
    values = np.concatenate([*parts, 100 * random_values(rng, 200, dtype)])
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(values)
    for layout in LAYOUTS:
        assert_same(getattr(nd, name)(laid_out(values, layout)), expected)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_functions_of_integers(dtype):
    values = special_values(dtype)
    array = nd.asarray(values)
    assert_same(nd.ceil(array), values)
    assert_same(-array, -values)
    assert_same(abs(array), abs(values))
    with np.errstate(invalid="ignore"):
        assert_same(nd.sqrt(array), np.sqrt(values.astype(np.result_type(dtype, np.float32))))


@pytest.mark.parametrize("dtype", FLOATS)
def test_exp(dtype):
    values = np.concatenate([special_values(dtype), np.linspace(-30, 30, 101, dtype=dtype)])
    with np.errstate(over="ignore"):
        expected = np.exp(values.astype(np.longdouble)).astype(dtype)
    assert_close(nd.exp(values), expected, ulps=2)


@pytest.mark.parametrize("dtype", [*FLOATS, "int8", "uint64"])
def test_clip(rng, dtype):
    values = np.concatenate([special_values(dtype), random_values(rng, 50, dtype)])
    for low, high in itertools.product([None, 1, 5, np.full_like(values, 2)], [None, 3, values]):
        expected = values if low is None and high is None else np.clip(values, low, high)
        assert_same(nd.clip(values, low, high), expected)


def test_clip_keeps_the_dtype_whatever_the_bounds():
    single, small = nd.ones(1, dtype="float32"), nd.asarray([0, 255], dtype="uint8")
    assert_same(nd.clip(single, 0, 0.1), np.array([0.1], np.float32))
    assert_same(nd.clip(single, 0, nd.Float64(0.1)), np.array([0.1], np.float32))
    assert_same(nd.clip(single, np.nan, 2), np.array([np.nan], np.float32))
    assert_same(nd.clip(small, -5, 300), np.array([0, 255], np.uint8))


@pytest.mark.parametrize("dtype", [*FLOATS, "int16"])
def test_where(rng, dtype):
    a, b = random_values(rng, (5, 37), dtype), random_values(rng, 37, dtype)
    for condition in (a > 0, a[:, :1] > 0, np.True_, a * (b > 0)):
        assert_same(nd.where(condition, a, b), np.where(condition, a, b))
        assert_same(nd.where(condition, 2, a), np.where(condition, 2, a))
