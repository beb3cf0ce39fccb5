"""Everything that the engine lets threads share, from several at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._trace.snapshots import snapshot
from ndbridge.infer import Classifier
from support import FLOATS, assert_same_bits, workload
from support.tiny_resnets import Transformers

THREADS = 4


def together(job, rounds):
    """Calls job(number) on each thread, with numbers that differ between threads and rounds."""
    start = threading.Barrier(THREADS)

    def repeat(thread):
        start.wait()
        for turn in range(rounds):
            job(turn * THREADS + thread)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(repeat, range(THREADS)))


@pytest.fixture(autouse=True)
def workers(set_threads):
    set_threads(3)


def test_the_workers_of_every_kind_of_kernel(set_threads):
    shared = workload.results("float32")
    set_threads(1)
    for name, alone in workload.results("float32").items():
        assert_same_bits(shared[name], alone)


def test_callers_compete_for_a_pool_that_changes_size_and_has_tasks_that_fail():
    values, negative = nd.arange(70_000), nd.full(70_000, -1)

    def job(number):
        nd.set_num_threads(1 + number % 5)
        assert (values + number)[-1].item() == 69_999 + number
        with pytest.raises(ValueError, match="negative integer powers"):
            values**negative

    together(job, 25)


def test_blocks_pass_between_threads_through_a_cache_that_changes_size():
    def job(number):
        block = nd.full(9000 + 2000 * (number % 3), float(number))
        if number % 7 == 0:
            nd.set_cache_limit(100_000 * (number % 4))
        assert block.min().item() == block.max().item() == number

    together(job, 100)


def test_equal_constants_are_found_while_their_last_holders_let_go():
    def job(number):
        frozen = snapshot(nd.full(10_000, float(number // 9)))
        assert frozen.sum().item() == number // 9 * 10_000

    together(job, 100)


def test_programs_are_built_over_shared_weights_and_run_by_all(rng):
    weights, x = (nd.asarray(rng.standard_normal((96, 96))) for _ in range(2))

    def layers(x):
        return nd.softmax(nd.relu(x @ weights + 1) @ weights)

    shared, expected = nd.compile(layers), layers(x)

    def job(number):
        assert_same_bits(shared(x), expected)
        rows = 8 + number % 3
        assert_same_bits(nd.compile(layers)(x[:rows]), expected[:rows])

    together(job, 6)


def test_a_saved_model_loads_its_other_dtype_while_it_serves(rng, tmp_path):
    Classifier(Transformers().write(tmp_path)).save(tmp_path / "tiny.ndb", dtype=FLOATS)
    alone, shared = (Classifier(tmp_path / "tiny.ndb") for _ in range(2))
    images = list(rng.integers(0, 256, (3, 40, 50, 3), dtype=np.uint8))
    expected = [alone.classify_image_batch(images, dtype=dtype) for dtype in FLOATS]

    def job(number):
        assert shared.classify_image_batch(images, dtype=FLOATS[number % 2]) == expected[number % 2]

    together(job, 2)


def test_factorisations_share_their_panels(set_threads, rng):
    noise = nd.asarray(rng.standard_normal((260, 260)))
    a = noise @ noise.T

    def results():
        parts = [nd.linalg.cholesky(a), nd.linalg.inv(a), *nd.linalg.qr(a), *nd.linalg.eigh(a)]
        return [*parts, nd.linalg.svdvals(noise), nd.fft.fft(a.ravel()[: 2**16]).real]

    shared = results()
    set_threads(1)
    for pair in zip(shared, results(), strict=True):
        assert_same_bits(*pair)


def test_fourier_plans_are_made_and_dropped_while_others_use_them():
    def job(number):
        if number % 5 == 0:
            nd.trim_memory("cpu")
        length = 60 + number % 11
        assert abs(nd.fft.fft(nd.ones(length))[0].item() - length) < 1e-9

    together(job, 30)
