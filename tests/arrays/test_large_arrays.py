"""The short ways that large eager calls take, beside NumPy and beside the ops of a program."""

import numpy as np
import pytest

import ndbridge as nd
from arrays.test_long_sorts import check_sorts, distributions
from ndbridge._core.dispatch import apply
from support import (
    DTYPES,
    FLOATS,
    assert_same,
    assert_same_bits,
    placed,
    random_values,
    special_values,
)

pytestmark = [pytest.mark.every_isa, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

INTEGERS = [dtype for dtype in DTYPES[1:] if dtype not in FLOATS]
SHAPES = [(40_009,), (131, 77), (4099, 3), (3, 16_385), (16_391, 5), (9, 2, 523), (1201, 3, 5)]


def layouts(x):
    """Arrays that equal `x`: dense, transposed, cropped, stepped and reversed."""
    yield x
    yield np.asfortranarray(x)
    yield np.concatenate([x, x[..., :1]], -1)[..., :-1]
    yield np.repeat(x, 2, -1)[..., ::2]
    yield np.repeat(x, 3, -1)[..., 1::3]
    yield x[::-1].copy()[::-1]


def axes_of(x):
    return [None, *range(x.ndim), *([(0, 2), (1, 2)] if x.ndim == 3 else [])]


def stored(x):
    return nd.asarray(np.ascontiguousarray(np.asarray(x)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", SHAPES)
def test_computed_terms_reduce_as_stored_ones(shape, dtype):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, *shape)).astype(dtype)
    gaps = np.where(y > 1, np.nan, x)
    for axis in axes_of(x):
        total = lambda terms, axis=axis: nd.sum(stored(terms), axis)  # noqa: E731
        count = x.size // total(x).size
        centre = np.asarray(nd.mean(stored(x), axis, keepdims=True))
        present = (gaps == gaps).sum(axis).astype(dtype)
        for given in zip(layouts(x), layouts(y), layouts(gaps), strict=True):
            a, b, c = map(placed, given)
            assert_same_bits(nd.sum(a, axis), total(x))
            assert_same_bits(nd.var(a, axis), total((x - centre) ** 2) / count)
            assert_same_bits(nd.linalg.vector_norm(a, axis=axis), nd.sqrt(total(x * x)))
            assert_same_bits(nd.linalg.vector_norm(a, axis=axis, ord=1), total(abs(x)))
            assert_same_bits(nd.average(a, axis, b), total(x * y) / total(y))
            assert_same(nd.nanmean(c, axis), total(np.nan_to_num(gaps)) / present)
            assert_same(nd.nanmax(c, axis), np.nanmax(gaps, axis))
            assert_same(nd.nanmin(c, axis), np.nanmin(gaps, axis))
            assert_same(nd.max(a, axis), x.max(axis))
    for axis in range(x.ndim):
        moved = np.moveaxis(x, axis, -1)
        for other in [moved[(0,) * (x.ndim - 1)].copy(), *layouts(np.moveaxis(y, axis, -1))]:
            assert_same_bits(nd.vecdot(placed(moved), other), nd.sum(stored(moved * other), -1))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "float32"])
@pytest.mark.parametrize("shape", SHAPES[:5])
def test_conversions_are_reduced_without_being_stored(shape, dtype):
    rng = np.random.default_rng(1)
    x = np.where(rng.random(shape) < 0.3, random_values(rng, shape, dtype), np.zeros((), dtype))
    for given in layouts(x):
        for axis in axes_of(x):
            a = placed(given)
            assert_same(nd.count_nonzero(a, axis), np.int64(np.count_nonzero(x, axis)))
            assert_same(nd.any(a, axis), x.any(axis))
            assert_same(nd.all(a, axis), x.all(axis))
            assert_same(nd.max(a, axis), x.max(axis))
            if dtype not in FLOATS:
                assert_same(nd.sum(a, axis), x.sum(axis))
                assert_same(nd.prod(a | True, axis), (x | True).prod(axis))
            assert_same(nd.mean(a, axis, dtype=nd.float64), nd.mean(stored(np.float64(x)), axis))


def test_one_element_decides_a_truth():
    zeros = nd.zeros(300_007)
    assert nd.array_equal(zeros, zeros)
    assert not nd.any(zeros)
    for place in [0, 255, 256, 8447, 8448, 270_591, 270_592, 300_006]:
        x = zeros.copy()
        x[place] = 1
        assert nd.any(x)
        assert not nd.all(1 - x)
        assert not nd.array_equal(x, zeros)
        assert not nd.allclose(x, zeros)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", *FLOATS])
@pytest.mark.parametrize("length", [301, 40_009])
def test_selection_finds_what_sorting_does(length, dtype):
    rows = distributions(np.random.default_rng(2), length, dtype)
    if dtype in FLOATS:
        rows = np.concatenate([rows, np.where(np.isnan(rows), -0.0, rows)])
    functions = [nd.median] + [
        lambda x, axis, q=q, method=method: nd.quantile(x, q, axis, method=method)
        for q, method in [(0.9, "linear"), ([0, 0.3, 0.31, 1], "nearest"), (0.001, "lower")]
    ]
    for function in functions:
        expected = nd.compile(lambda x, function=function: function(x, -1))(rows)
        assert_same(function(placed(rows), -1), expected)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", *FLOATS])
@pytest.mark.parametrize("descending", [False, True])
def test_the_first_few_of_long_lines(dtype, descending):
    rows = distributions(np.random.default_rng(3), 33_001, dtype)
    check_sorts(rows, 1, descending, [1, 60, 33_001])


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_sets_of_a_narrow_range(dtype):
    rng = np.random.default_rng(4)
    limits = [0, 1] if dtype == "bool" else [np.iinfo(dtype).min, 3, np.iinfo(dtype).max - 99]
    for least in limits:
        steps = rng.choice([0, 1, 5, 6, 99], (7, 5003)).astype(dtype)
        x = steps + np.array(least, dtype)
        for name in ["unique_all", "unique_counts", "unique_inverse"]:
            for ours, theirs in zip(getattr(nd, name)(x), getattr(np, name)(x), strict=True):
                assert_same(ours, theirs)
        assert_same(nd.unique(x.T), np.unique(x))
        others = np.concatenate([x[0], random_values(rng, 5000, dtype)])
        for candidates in [x[0, :2], np.int8([-1, 4, 5])]:
            expected = np.array([each in candidates.tolist() for each in others.tolist()])
            assert_same(nd.isin(others, candidates), expected)
            assert_same(nd.isin(others, candidates, invert=True), ~expected)


@pytest.mark.parametrize("dtype", ["int8", "uint64", "int64", *FLOATS])
def test_many_searches(dtype):
    rng = np.random.default_rng(5)
    for ordered in [np.arange(-50, 51).astype(dtype), *distributions(rng, 1001, dtype)]:
        ordered = np.sort(ordered)
        sought = np.concatenate([ordered, *distributions(rng, 200, dtype)])
        for side in ["left", "right"]:
            assert_same(nd.searchsorted(ordered, sought, side), ordered.searchsorted(sought, side))


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32"])
def test_many_values_merge_into_few_places(dtype):
    rng = np.random.default_rng(6)
    places = rng.integers(-9, 9, 70_001)
    start, values = (random_values(rng, (length, 2), dtype) for length in (9, len(places)))
    for merge, ufunc in [(1, np.add), (3, np.maximum), (4, np.minimum)]:
        expected = start.copy()
        ufunc.at(expected, places, values)
        assert_same(apply("scatter", start, values, places, axis=0, merge=merge), expected)
    places[-5] = 9
    with pytest.raises(IndexError, match="index 9 is out of range"):
        apply("scatter", start, values, places, axis=0, merge=3)
    with pytest.raises(IndexError, match="index 9 is out of range"):
        nd.take(start, places, 0)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_division_by_one_number(dtype):
    info = np.iinfo(dtype)
    x = random_values(np.random.default_rng(7), 1003, dtype)
    x[:4] = info.min, info.max, info.max - 1, 0
    for divisor in [2, 3, 7, 10, 64, 65, 127, info.max // 2, info.max // 2 + 2, info.max]:
        assert_same(placed(x) // divisor, x // divisor)
        assert_same(placed(x) % divisor, x % divisor)


@pytest.mark.parametrize("dtype", FLOATS)
def test_one_base_or_exponent_gives_what_an_array_of_it_does(dtype):
    rng = np.random.default_rng(8)
    x = np.concatenate([rng.standard_normal(500).astype(dtype), *distributions(rng, 99, dtype)])
    for number in [2, 10, 0.3, 1, 0, -2, 1e-40, np.inf]:
        repeated = np.full_like(x, number)
        assert_same(number ** placed(x), nd.pow(repeated, x))
        assert_same(placed(x) ** number, nd.pow(x, repeated))
    exact = (np.longdouble(x[:500]) ** -2).astype(dtype)
    ulps = 4 if nd.isa() == "baseline" else 1  # without FMA, only the documented bound holds
    np.testing.assert_array_max_ulp(np.asarray(placed(x[:500]) ** -2), exact, ulps)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_padding(mode):
    x = np.random.default_rng(9).standard_normal((3, 151, 149))
    for widths in [1, [(7, 0), (0, 0), (2, 3)]]:
        assert_same(nd.pad(x, widths, mode), np.pad(x, widths, mode))


def test_scans_ranges_and_positions():
    rng = np.random.default_rng(10)
    x = rng.integers(-9, 9, 140_003)
    assert_same(nd.cumsum(x), x.cumsum())
    assert_same(nd.cumprod(x | 1), (x | 1).cumprod())
    assert_same(nd.flatnonzero(x > 0), np.flatnonzero(x > 0))
    for count in [16_384, 20_001]:
        assert_same(nd.linspace(-1, 3, count), np.linspace(-1, 3, count))
    a, b = rng.standard_normal((2, 301, 3))
    assert_same(nd.linalg.cross(a, b), np.cross(a, b))
    assert_same(nd.linalg.cross(np.float32(a[0]), b), np.cross(np.float32(a[0]), b))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(131_101,), (263, 501), (43_711, 3), (9, 31, 523)])
def test_long_formulas_give_the_bits_of_short_ones(shape, dtype):
    rng = np.random.default_rng(11)
    x = rng.standard_normal(shape).astype(dtype)
    gaps = np.where(x > 1, rng.choice(special_values(dtype), shape), x)
    for given, with_gaps in zip(layouts(x), layouts(gaps), strict=True):
        a, c = placed(given), placed(with_gaps)
        assert_same(nd.nan_to_num(c), np.nan_to_num(gaps))
        assert_same(nd.round(a, 2), np.round(x, 2))
        assert_same(nd.isclose(a, c), np.isclose(x, gaps))
        for axis in axes_of(x):
            assert_same_bits(nd.sum(a, axis), nd.sum(stored(x), axis))
            squares = (c - nd.nanmean(c, axis, keepdims=True)) ** 2
            total = nd.sum(stored(nd.where(nd.isnan(c), 0, squares)), axis)
            assert_same(nd.nanvar(c, axis), total / (gaps == gaps).sum(axis).astype(dtype))


def test_long_ranges_lines_and_stacks():
    rng = np.random.default_rng(12)
    assert_same(nd.linspace(-1, 3, 140_003), np.linspace(-1, 3, 140_003))
    a, b = rng.standard_normal((2, 131_101, 3))
    assert_same(nd.linalg.cross(a, b), np.cross(a, b))
    knots, values = np.sort(a[:50, 0]), b[:50, 0]
    pieces = [nd.interp(part, knots, values, left=9) for part in np.array_split(a, 3)]
    assert_same(nd.interp(a, knots, values, left=9), nd.concat(pieces))
    stack = a[:3003].reshape(-1, 3, 3)
    assert_same(placed(stack) + placed(stack).mT, stack + stack.mT)
    assert_same(nd.repeat(a[:101], 3, 0), np.repeat(a[:101], 3, 0))
    places = rng.integers(len(a), size=5003)
    ours, theirs = nd.array(a), a.copy()
    ours[places, 1] = theirs[places, 1] = b[:5003, 0]
    assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", FLOATS)
def test_vectors_saturate_as_single_floats_do(dtype):
    rng = np.random.default_rng(13)
    sizes = rng.standard_normal(200) * 2.0 ** rng.integers(34, size=200)
    x = np.concatenate([special_values(dtype), sizes.astype(dtype)])
    for target in INTEGERS:
        info = np.iinfo(target)
        expected = [
            int(min(max(each, info.min), info.max)) if each == each else 0 for each in x.tolist()
        ]
        assert placed(x).astype(target).tolist() == expected
