"""Seeded statistical tests. Each would fail a true sample about once in 100,000 seeds."""

import itertools
import math

import mpmath
import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, INTEGERS

COUNT = 1_000_000
RARE = 1e-5


@pytest.fixture
def generator():
    return nd.random.Generator(2024)


def assert_frequencies(counts, chances):
    """Pearson's test, both ways: counts may be neither too far from expected nor too near."""
    wanted = np.broadcast_to(chances, counts.shape) * counts.sum()
    assert math.isclose(wanted.sum(), counts.sum())
    assert wanted.min() > 5
    statistic = float(((counts - wanted) ** 2 / wanted).sum())
    assert RARE < mpmath.gammainc((counts.size - 1) / 2, statistic / 2, regularized=True) < 1 - RARE


def assert_distribution(sample, edges, chance_up_to):
    counts = np.bincount(np.searchsorted(edges, np.asarray(sample)), minlength=len(edges) + 1)
    assert_frequencies(counts, np.diff([0, *(float(chance_up_to(edge)) for edge in edges), 1]))


def assert_evenly_spread(cells, count):
    assert_frequencies(np.bincount(np.asarray(cells).astype(int), minlength=count), 1 / count)


def test_the_test_sees_a_small_bias(rng):
    assert_distribution(rng.normal(size=COUNT), np.linspace(-4, 4, 41), mpmath.ncdf)
    with pytest.raises(AssertionError):
        assert_distribution(rng.normal(0, 1.01, COUNT), np.linspace(-4, 4, 41), mpmath.ncdf)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform(generator, dtype):
    sample = generator.uniform(-2, 6, COUNT, dtype=dtype)
    assert_distribution(sample, np.linspace(-2, 6, 101)[1:-1], lambda x: (x + 2) / 8)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_never_reaches_its_upper_bound(generator, dtype):
    limits = np.finfo(dtype)
    for low in np.array([1, -1, 0, 1e30, -limits.max, -limits.smallest_subnormal], dtype):
        middle = np.nextafter(low, np.inf)
        high = np.nextafter(middle, np.inf)
        assert set(generator.uniform(low, middle, 999).tolist()) == {float(low)}
        assert set(generator.uniform(low, high, 999).tolist()) == {float(low), float(middle)}


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal_into_its_tails(generator, dtype):
    sample = generator.normal(1, 3, 8 * COUNT, dtype=dtype)
    edges = 1 + 3 * np.linspace(-4.5, 4.5, 37)
    assert_distribution(sample, edges, lambda x: mpmath.ncdf(x, 1, 3))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("distance", [1, 2, 64, 512])
def test_normals_are_independent_within_a_draw(generator, dtype, distance):
    sample = generator.normal(size=(COUNT // 2 // distance, 2, distance), dtype=dtype)
    cells = np.minimum(np.asarray(nd.ndtr(sample)) * 8, 7).astype(int)
    assert_evenly_spread((cells[:, 0] * 8 + cells[:, 1]).ravel(), 64)


def test_next_draws_and_next_seeds_are_independent():
    one, other = nd.random.Generator(0), nd.random.Generator(1)
    first, second, third = (source.integers(4, size=COUNT) for source in (one, one, other))
    assert_evenly_spread(first * 16 + second * 4 + third, 64)


@pytest.mark.parametrize("p", [1e-4, 0.3, 0.999])
def test_bernoulli(generator, p):
    assert_frequencies(np.bincount(np.asarray(generator.bernoulli(p, COUNT))), [1 - p, p])


def test_certain_outcomes(generator):
    assert generator.bernoulli([[0], [1]], (2, 500)).tolist() == [[False] * 500, [True] * 500]
    assert generator.poisson(0, 500).tolist() == [0] * 500
    assert generator.normal(2, 0, 500).tolist() == [2] * 500
    assert generator.uniform(2, 2, 500).tolist() == [2] * 500


@pytest.mark.parametrize("mean", [0.01, 1, 9.99, 10, 14.5, 37.3, 1000.7])
def test_poisson(generator, mean):
    ends = mean + np.array([-2.8, 3.8]) * math.sqrt(mean)
    edges = np.unique(np.linspace(max(ends[0], 0), max(ends[1], 1), 40).astype(int)).tolist()
    sample = generator.poisson(mean, COUNT)
    assert_distribution(sample, edges, lambda k: mpmath.gammainc(k + 1, mean, regularized=True))


@pytest.mark.parametrize("mean", [10**12, 10**16, 2**62])
def test_poisson_of_a_huge_mean_is_normal_and_exact_to_the_last_digit(generator, mean):
    sample = np.asarray(generator.poisson(mean, COUNT))
    assert_distribution((sample - mean) / math.sqrt(mean), np.linspace(-4, 4, 41), mpmath.ncdf)
    assert_evenly_spread(sample % 16, 16)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_cover_the_whole_of_each_dtype(generator, dtype):
    limits = np.iinfo(dtype)
    for high, endpoint in [(limits.max + 1, False), (limits.max, True)]:
        sample = np.asarray(generator.integers(limits.min, high, 100_000, dtype, endpoint))
        assert sample.dtype == dtype
        assert_evenly_spread(sample.view(np.uint8), 256)
    assert set(generator.integers(limits.max - 1, limits.max + 1, 99, dtype).tolist()) == {
        limits.max - 1,
        limits.max,
    }


def test_integers_are_unbiased_where_scaling_or_a_remainder_would_not_be(generator):
    sample = np.asarray(generator.integers(3 << 62, size=100_000, dtype=nd.uint64))
    assert_evenly_spread(sample >> 62, 3)
    assert_evenly_spread(sample % 3, 3)


def test_every_permutation_is_equally_likely(generator):
    orders = list(itertools.permutations(range(4)))
    drawn = [orders.index(tuple(generator.permutation(4).tolist())) for _ in range(4800)]
    assert_evenly_spread(drawn, 24)


@pytest.mark.parametrize("weights", [None, [2, 0.5, 1, 0.01]])
def test_choice(generator, weights):
    counts = np.bincount(np.asarray(generator.choice(4, COUNT, p=weights)))
    assert_frequencies(counts, np.divide(weights, 3.51) if weights else 1 / 4)


@pytest.mark.parametrize("weights", [None, [0.5, 0.3, 0.2]])
def test_choice_without_replacement_is_one_choice_after_another(generator, weights):
    draw = nd.compile(lambda source: source.choice(3, 2, replace=False, p=weights))
    pairs, chances = list(itertools.permutations(range(3), 2)), weights or [1 / 3] * 3
    cells = [pairs.index(tuple(draw(generator).tolist())) for _ in range(4000)]
    wanted = [chances[a] * chances[b] / (1 - chances[a]) for a, b in pairs]
    assert_frequencies(np.bincount(cells), np.array(wanted))
