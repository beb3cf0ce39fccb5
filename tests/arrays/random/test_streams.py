"""What a state gives, bit for bit."""

import hashlib

import numpy as np
import pytest

import ndbridge as nd
from arrays.random import reference
from support import FLOATS, assert_same, run_python

STATES = [(0, 0), (0x299F31D0A4093822, 0x0370734413198A2E), (2**64 - 1, 2**64 - 1)]
# Past the end of one run of the kernels, and not a whole number of vectors.
COUNT = 707


def at(state):
    generator = nd.random.Generator()
    generator.state = state
    return generator


def test_the_reference_gives_the_published_answers():
    """Those of Random123, for philox4x32 with 10 rounds."""
    ones, pi = 2**32 - 1, (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0)
    assert reference.philox([0] * 4, [0] * 2) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    assert reference.philox([ones] * 4, [ones] * 2) == (
        0x408F276D,
        0x41C83B0E,
        0xA20BC7C6,
        0x6D5451FD,
    )
    assert reference.philox(pi[:4], pi[4:]) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


@pytest.mark.every_isa
@pytest.mark.parametrize("state", STATES)
class TestAgainstTheReference:
    def test_raw_words(self, state):
        wanted = np.uint64([reference.word(state, index) for index in range(COUNT)])
        assert_same(at(state).integers(2**64, size=COUNT, dtype=nd.uint64), wanted)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_uniform_keeps_every_bit_that_the_dtype_holds(self, state, dtype):
        wanted = np.array([reference.unit_uniform(state, i, dtype) for i in range(COUNT)], dtype)
        assert_same(at(state).uniform(size=COUNT, dtype=dtype), wanted)
        assert_same(at(state).uniform(-3, 7, COUNT, dtype=dtype), wanted * 10 - 3)

    @pytest.mark.parametrize("dtype", FLOATS)
    def test_normal(self, state, dtype):
        wanted, radius = np.array(
            [reference.standard_normal(state, i, dtype) for i in range(COUNT)]
        ).T
        drawn = np.asarray(at(state).normal(size=COUNT, dtype=dtype))
        assert np.all(abs(drawn - wanted) <= 2 * np.finfo(dtype).eps * radius)
        assert_same(at(state).normal(-3, 0.1, COUNT, dtype=dtype), drawn * 0.1 - 3)

    def test_bernoulli(self, state):
        chances = np.array([reference.unit_uniform(state, i, "float64") for i in range(COUNT)])
        assert_same(at(state).bernoulli(0.3, COUNT), chances < 0.3)
        assert_same(at(state).bernoulli(chances), np.zeros(COUNT, bool))
        assert_same(at(state).bernoulli(np.nextafter(chances, 1)), np.ones(COUNT, bool))

    @pytest.mark.parametrize("count", [1, 6, 2**32 + 1, 2**63 + 1, 2**64 - 1])
    def test_integers(self, state, count):
        wanted = [reference.integer_below(count, state, i) - 2**63 for i in range(COUNT)]
        assert_same(at(state).integers(-(2**63), count - 2**63, COUNT), np.int64(wanted))

    def test_permutation(self, state):
        wanted = list(range(COUNT))
        for index in range(COUNT):
            other = reference.integer_below(index + 1, state, index)
            wanted[index], wanted[other] = wanted[other], wanted[index]
        assert_same(at(state).permutation(COUNT), np.int64(wanted))


def every_kind(size):
    generator = nd.random.Generator(7)
    for dtype in FLOATS:
        yield generator.uniform(0.1, 0.7, size, dtype=dtype)
        yield generator.normal(0.1, 0.7, size, dtype=dtype)
    yield generator.bernoulli(0.3, size)
    yield from (generator.poisson(mean, size) for mean in (3, 12.5, 1e17))
    yield generator.integers(-5, 2**62 + 2**61, size)
    yield generator.integers(200, size=size, dtype=nd.uint8)
    yield generator.exponential(3, size)
    for shape in (0.3, 4):
        yield from (generator.gamma(shape, 2, size), generator.beta(shape, 2, size))
        yield generator.standard_t(shape, size)
    yield from (generator.binomial(n, 0.7, size) for n in (12, 5000))


def digests():
    drawn = [*every_kind(100_003), nd.random.Generator(7).permutation(100_003)]
    return [hashlib.sha256(np.asarray(array)).hexdigest() for array in drawn]


@pytest.mark.parametrize("isa", nd.available_isas())
def test_every_instruction_set_gives_one_stream(isa):
    code = "from arrays.random.test_streams import digests; print(*digests())"
    assert run_python(code, NDBRIDGE_ISA=isa).stdout.split() == digests()


def test_every_thread_count_gives_one_stream(set_threads):
    set_threads(1)
    alone = digests()
    for threads in (2, 7):
        set_threads(threads)
        assert digests() == alone


@pytest.mark.every_isa
@pytest.mark.parametrize("size", [(), 0, 1, 63, 65, 128, 513, (3, 0), (5, 7, 31)])
def test_size_changes_neither_the_first_elements_nor_later_draws(size):
    for short, long in zip(every_kind(size), every_kind(2000), strict=True):
        assert_same(short, np.asarray(long)[: np.prod(size, dtype=int)].reshape(size))
