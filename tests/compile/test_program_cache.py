import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import ndbridge as nd
from ndbridge._compile.compiled import MOST_PROGRAMS
from ndbridge._compile.program import Program
from ndbridge._compile.traced import Input, trace_function
from ndbridge._core.abi import check, ffi, lib
from support import Runs, assert_same_bits


def test_the_least_recently_used_shape_is_forgotten():
    runs, traced = Runs(), []
    compiled = nd.compile(lambda x: runs.count() or x + 1)
    for size in [*range(MOST_PROGRAMS), 0, MOST_PROGRAMS, 0, 2, 1]:
        assert compiled(nd.zeros(size)).tolist() == [1] * size
        traced += [size] * (runs.total - len(traced))
    assert traced == [*range(MOST_PROGRAMS + 1), 1]


def test_shapes_share_their_packed_weights_and_free_them_together(rng):
    filters, dense = rng.random((64, 64, 3)), rng.random((64, 512))
    statistics = rng.random((2, 64))

    def network(x):
        return nd.batch_norm(nd.conv(x, filters), *statistics).sum(2) @ (dense * 2)

    gc.collect()
    before = nd.live_bytes()
    compiled = nd.compile(network)
    for samples in range(1, 9):
        compiled(nd.ones((samples, 64, 5)))
    assert 1 <= (nd.live_bytes() - before) / (filters.nbytes + dense.nbytes) < 1.01
    del compiled
    assert nd.live_bytes() == before


def test_many_threads_share_one_trace_and_program(rng):
    weight, traced = rng.standard_normal((96, 96)), Runs()

    def network(x):
        for _ in range(4):
            x = nd.softmax(nd.relu(x @ weight + x))
        return x

    compiled = nd.compile(lambda x: traced.count() or network(x))
    inputs = [nd.asarray(x) for x in rng.standard_normal((8, 100, 96))]
    start = threading.Barrier(len(inputs))

    def serve(x):
        start.wait()
        return [compiled(x) for _ in range(20)]

    with ThreadPoolExecutor(len(inputs)) as pool:
        for x, results in zip(inputs, pool.map(serve, inputs), strict=True):
            assert_same_bits(nd.stack(results), np.stack([network(x)] * 20))
    assert traced.total == 1


def test_threads_that_evict_each_other_get_their_own_results():
    compiled = nd.compile(lambda x: (x + 1).sum())
    sizes = [size % (MOST_PROGRAMS + 5) for size in range(300)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda size: compiled(nd.zeros(size)).item(), sizes)) == sizes


def test_another_thread_stays_eager_during_a_trace():
    counter = nd.zeros(1)

    def function(x):
        with ThreadPoolExecutor(1) as pool:
            return x + pool.submit(lambda: counter.set(4).item()).result()

    assert nd.compile(function)(nd.ones(1)).item() == 5


def test_a_run_releases_the_gil():
    """Python is kept from switching threads, so the other can advance only during a run."""
    x = nd.ones((400, 400))
    program = Program(trace_function(lambda x: x @ x, [Input(x.dtype, x.shape)]).graph)
    outputs, go, advanced = ffi.new("ndb_array*[]", 200), threading.Event(), []
    thread = threading.Thread(target=lambda: advanced.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        runs = 0
        while not advanced and runs < len(outputs):
            check(lib.ndb_program_run(program._handle, [x._handle], 1, outputs + runs, 1))
            runs += 1
        seen = bool(advanced)
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    for run in range(runs):
        lib.ndb_array_release(outputs[run])
    assert runs > 0
    assert seen
