"""A generator gives the plain function's draws inside traces, loops and branches."""

import contextlib

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from ndbridge.random import Generator
from support import assert_same, plain_loops
from support.plain_loops import assert_equals_plain, assert_same_trees


def counted(loops, generator, x):
    """The number of its draws is known when it is traced."""

    def step(level, row):
        shock = loops.cond(row > 0, generator.normal, generator.uniform)
        inner = loops.scan(lambda c, _: (c + generator.uniform(), None), level, length=2)[0]
        return inner + shock, generator.integers(0, 100, 2)

    return generator.normal(), loops.scan(step, 0.0, x, reverse=True), generator.normal()


def varying(loops, generator, x):
    def step(level, row):
        return loops.cond(row > 0, lambda: level + generator.normal(), lambda: level), level

    total = loops.while_loop(lambda c: c < 3, lambda c: c + generator.uniform(), x[0])
    tries = loops.while_loop(lambda c: generator.uniform() < 0.8, lambda c: c + 1, 0)
    return total, tries, loops.scan(step, total, x), counted(loops, generator, x)


X = nd.asarray([0.5, -1.0, 2.0, 0.25])


@pytest.mark.parametrize("function", [counted, varying])
def test_an_eager_generator_goes_on_from_the_right_place(function):
    ours, twin = Generator(5), Generator(5)
    assert_same_trees(function(nd, ours, X), function(plain_loops, twin, X))
    assert ours.state == twin.state
    nd.random.seed(5)
    assert_same_trees(function(nd, nd.random, X), function(plain_loops, Generator(5), X))


@pytest.mark.parametrize("function", [counted, varying])
@pytest.mark.parametrize("seed", [3, np.int32(3), nd.asarray(3), nd.asarray(2**64 - 1, nd.uint64)])
def test_a_generator_made_inside(function, seed):
    assert_equals_plain(lambda loops, seed, x: function(loops, Generator(seed), x), seed, X)


def test_an_array_is_the_same_seed_as_its_number():
    assert Generator(nd.asarray(7, nd.uint8)).state == Generator(7).state
    assert Generator(nd.asarray(-1)).state == (2**64 - 1, 0)
    for seed in nd.asarray(1.0), nd.asarray([1]):
        for make in Generator, nd.compile(lambda seed: Generator(seed).normal()):
            with pytest.raises(TypeError, match="a seed is one integer"):
                make(seed)


def test_a_generator_as_an_argument():
    compiled, ours, twin = nd.compile(lambda g, x: counted(nd, g, x)), Generator(1), Generator(1)
    for _ in range(3):
        assert_same_trees(compiled(ours, X), counted(plain_loops, twin, X))
    assert ours.state == twin.state
    with pytest.raises(nd.TraceError, match="Pass a seed as an integer array"):
        nd.compile(lambda g, x: varying(nd, g, x))(ours, X)
    assert ours.state == twin.state


def test_generators_made_in_a_step_carried_or_several():
    def function(loops, seeds):
        first, second = Generator(seeds[0]), Generator(seeds[1])

        def step(carry, seed):
            own = Generator(seed)
            inner = loops.scan(lambda c, _: (c + own.normal() * second.normal(), c), 0.0, length=2)
            with contextlib.suppress(BaseException):
                inner = inner, carry[0].uniform()
            return carry, inner

        return loops.scan(step, (first,), seeds)[1], first.normal(), second.normal()

    assert_equals_plain(function, nd.asarray([4, 5, 4]))


@pytest.mark.parametrize("pick", [lambda: nd.random, Generator])
def test_what_would_repeat_its_numbers_is_refused(pick):
    def function(x):
        return nd.scan(lambda c, _: (c + pick().normal(), None), x, length=2)

    with pytest.raises(nd.TraceError, match="Pass it a seed"):
        nd.compile(function)(X)


@pytest.mark.parametrize("function", [counted, varying])
def test_draws_under_a_gradient(function):
    def total(loops, scale, generator):
        results = function(loops, generator, X * scale)
        return (
            sum(leaf.sum() for leaf in map(nd.asarray, plain_loops.leaves_of(results)[1])) * scale
        )

    slope, twin = nd.grad(lambda scale, generator: total(nd, scale, generator)), Generator(2)
    expected = nd.grad(lambda scale: total(plain_loops, scale, twin))(nd.asarray(1.5))
    ours = Generator(2)
    seeded = nd.compile(lambda scale, seed: slope(scale, Generator(seed)))
    for found in slope(nd.asarray(1.5), ours), seeded(nd.asarray(1.5), nd.asarray(2)):
        np.testing.assert_allclose(found, expected, rtol=1e-13)
    assert ours.state == twin.state


def test_a_saved_simulation_takes_its_seed_and_sizes(tmp_path):
    def simulate(loops, seed, paths, rates):
        generator = Generator(seed)

        def step(prices, rate):
            return prices * nd.exp(rate + 0.01 * generator.normal(size=paths)), None

        prices = loops.scan(step, nd.ones(paths), rates)[0]
        return [prices, generator.uniform(size=2), Generator(len(rates)).normal(size=2)]

    inputs = [DataDesc(name, (), nd.int64) for name in ("seed", "paths")]
    inputs.append(DataDesc("rates", (None,), nd.float64))
    Predictor(lambda *given: simulate(nd, *given), inputs=inputs).save(tmp_path / "paths.ndb")
    saved = Predictor(tmp_path / "paths.ndb")
    for seed, paths, steps in (0, 1, 3), (2**40, 300, 1), (7, 5, 20):
        rates = nd.linspace(0, 0.01, steps)
        found = saved.predict(nd.asarray(seed), nd.asarray(paths), rates)
        for pair in zip(found, simulate(plain_loops, seed, paths, rates), strict=True):
            assert_same(*pair)
