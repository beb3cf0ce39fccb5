import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.random import Generator
from support import Runs, assert_same


def every_kind(generator, x, rate):
    generator.uniform()  # unused, but it moves the stream on
    return [
        generator.uniform(size=3, dtype=nd.float32),
        generator.uniform(size=3, dtype=nd.float32),
        generator.normal(x, rate),
        x * generator.bernoulli(rate, x.shape),
        generator.poisson(nd.abs(x.T) * 20),
        generator.integers(-5, generator.integers(1, 100, 4), (2, 4), nd.int8),
        generator.integers(2**64, dtype=nd.uint64),
        generator.permutation(x, axis=1),
        generator.permutation(5),
        generator.normal(size=(0, 2)),
    ]


def test_each_call_draws_what_the_eager_function_would(rng):
    traces = Runs()

    @nd.compile
    def compiled(*arguments):
        traces.count()
        return every_kind(*arguments)

    for state in [(1, 0), (2**64 - 1, 2**64 - 15)]:
        generator = Generator()
        generator.state = state
        twin = copy.copy(generator)
        for rate in (0.1, 0.5, 0.5):
            x = nd.asarray(rng.normal(size=(3, 70)), dtype=nd.float32)
            for pair in zip(compiled(generator, x, rate), every_kind(twin, x, rate), strict=True):
                assert_same(*pair)
            assert generator.state == twin.state
    assert traces.total == 1


@dataclass
class Noise:
    source: Generator


def test_generators_may_be_nested_repeated_unused_and_returned():
    inner = nd.compile(lambda generator: generator.normal(size=4))

    def function(first, *, rest):
        return first.normal(size=4) - inner(rest["noise"].source), rest["noise"], rest["unused"]

    compiled = nd.compile(function)
    ours, twins = ([Generator(seed) for seed in range(3)] for _ in range(2))
    for a, b in [(0, 1), (0, 0), (1, 0), (1, 1)]:
        found, noise, unused = compiled(ours[a], rest={"noise": Noise(ours[b]), "unused": ours[2]})
        wanted = function(twins[a], rest={"noise": Noise(twins[b]), "unused": twins[2]})[0]
        assert_same(found, wanted)
        assert noise.source is ours[b]
        assert unused is ours[2]
        assert [one.state for one in ours] == [one.state for one in twins]


def test_threads_share_a_generator_through_one_program():
    def two(generator):
        return generator.uniform() + 2 * generator.uniform()

    compiled, shared, alone = nd.compile(two), Generator(1), Generator(1)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda _: compiled(shared).item(), range(300)))
    assert sorted(drawn) == sorted(two(alone).item() for _ in range(300))


def test_a_parameter_is_checked_when_the_program_runs():
    compiled = nd.compile(lambda generator, p: generator.bernoulli(p))
    assert compiled(Generator(1), 1.0).item()
    with pytest.raises(ValueError, match="p must be"):
        compiled(Generator(1), 1.5)


CAPTURED = Generator(1)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda _: CAPTURED.normal(),
        lambda _: nd.random.permutation(3),
        lambda _: Generator().uniform(),
        lambda _: nd.random.seed(1),
        lambda given: given.seed(1),
        lambda given: given.state,
        lambda given: setattr(given, "state", (1, 2)),
        copy.copy,
    ],
)
def test_what_would_repeat_its_numbers_is_refused(misuse):
    given = Generator(2)
    with pytest.raises(nd.TraceError, match="as an argument"):
        nd.compile(misuse)(given)
    assert (CAPTURED.state, given.state) == ((1, 0), (2, 0))


def test_a_generator_kept_from_a_trace_is_refused():
    kept = []
    nd.compile(lambda generator, x: kept.append(generator) or x + 1)(Generator(1), np.ones(2))
    for use in (kept[0].uniform, lambda: kept[0].state):
        with pytest.raises(nd.TraceError, match="outside the function call"):
            use()


@pytest.mark.parametrize("name", ["exponential", "gamma", "chisquare", "standard_t", "beta"])
def test_a_draw_that_is_made_in_float64_follows_float32_parameters(name):
    def draw(generator, x):
        return getattr(generator, name)(*[x] * (2 if name == "beta" else 1)) * x

    x = nd.asarray([0.5, 2.0], dtype=nd.float32)
    eager = draw(nd.random.Generator(1), x)
    assert eager.dtype == nd.float32
    assert_same(nd.compile(draw)(nd.random.Generator(1), x), eager)
