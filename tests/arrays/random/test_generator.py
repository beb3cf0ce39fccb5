import copy
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import ndbridge as nd
from ndbridge.random import Generator
from support import assert_same, run_python


def test_a_seed_repeats_and_no_seed_does_not():
    generator = Generator(5)
    first, second = generator.uniform().item(), generator.uniform().item()
    generator.seed(5)
    assert generator.uniform().item() == Generator(5).uniform().item() == first
    generator.seed()
    others = [source.uniform().item() for source in (generator, Generator(), Generator(6))]
    assert len({first, second, *others}) == 5


def test_the_functions_share_one_default_generator():
    nd.random.seed(5)
    generator = Generator(5)
    for name in ["uniform", "normal", "bernoulli", "poisson", "integers"]:
        parameter = 100 if name == "integers" else 0.5
        wanted = getattr(generator, name)(parameter, size=50)
        assert_same(getattr(nd.random, name)(parameter, size=50), wanted)
    assert_same(nd.random.permutation(50), generator.permutation(50))


def test_a_pickled_function_does_not_copy_the_default_generator():
    pickled = pickle.dumps(nd.random.uniform)
    assert pickle.loads(pickled)().item() != pickle.loads(pickled)().item()


def test_a_state_is_saved_and_restored():
    generator, restored = Generator(), Generator(0)
    generator.poisson(20, 7)
    restored.state = json.loads(json.dumps(generator.state))
    copies = [restored, copy.copy(generator), pickle.loads(pickle.dumps(generator))]
    wanted = generator.normal(size=9)
    for other in copies:
        assert_same(other.normal(size=9), wanted)


def test_the_draw_number_wraps():
    generator = Generator()
    generator.state = (3, 2**64 - 1)
    generator.uniform()
    assert generator.state == Generator(3).state == (3, 0)


@pytest.mark.parametrize(
    ("value", "error"), [(-1, ValueError), (2**64, ValueError), (1.5, TypeError), ("1", TypeError)]
)
def test_a_bad_seed_or_state_changes_nothing(value, error):
    generator = Generator(1)
    with pytest.raises(error):
        generator.seed(value)
    with pytest.raises(error):
        generator.state = (2, value)
    with pytest.raises(ValueError, match="two integers"):
        generator.state = (2, 3, 4)
    assert generator.state == (1, 0)


def test_threads_share_the_draws_out():
    shared, alone = Generator(1), Generator(1)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            drawn = list(pool.map(lambda _: shared.uniform().item(), range(2000)))
    finally:
        sys.setswitchinterval(interval)
    assert sorted(drawn) == sorted(alone.uniform().item() for _ in range(2000))


def test_forked_children_repeat_only_a_seeded_generator():
    output = run_python("""
        import os
        import ndbridge as nd

        sources = [nd.random, nd.random.Generator(), nd.random.Generator(1)]

        def report():
            print(*(source.uniform(size=100_000)[0].item() for source in sources), flush=True)

        report()
        for _ in range(2):
            if os.fork() == 0:
                report()
                os._exit(0)
            os.wait()
        report()
    """).stdout
    default, unseeded, seeded = zip(*map(str.split, output.splitlines()), strict=True)
    assert len({*default, *unseeded}) == 8
    assert len(set(seeded[1:])) == 1
