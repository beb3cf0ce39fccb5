"""Moving arrays, reading them, and what is refused."""

import pickle

import numpy as np
import pytest

import ndbridge as nd
from gpu.twins import GPU, assert_twins, on_gpu
from support import (
    DTYPES,
    LAYOUTS,
    assert_same,
    assert_same_bits,
    laid_out,
    random_values,
    run_python,
)

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_round_trip_keeps_every_bit(rng, dtype):
    values = random_values(rng, (3, 4, 5), dtype)
    for layout in LAYOUTS:
        there = laid_out(values, layout).to_device(GPU)
        assert there.to_device("cuda:0") is there
        assert_same_bits(there.T.to_device("cpu"), values.T)
    assert on_gpu(values[:0]).to_device("cpu").shape == (0, 4, 5)


def test_new_arrays_go_where_they_are_asked_to():
    makers = [
        lambda **where: nd.asarray([[1, 2]], dtype="float32", **where),
        lambda **where: nd.full((2, 3), 0.1, **where),
        lambda **where: nd.arange(3, 20, 4, **where),
        lambda **where: nd.linspace(0, 1, 7, **where),
        lambda **where: nd.eye(3, 4, k=1, **where),
        lambda **where: nd.ones_like(nd.zeros(3, **where)),
        lambda **where: nd.zeros_like(np.ones(3), **where),
        lambda **where: nd.astype(nd.ones(3), "int8", **where),
        lambda **where: nd.from_dlpack(np.ones(3), **where),
    ]
    for make in makers:
        assert_twins(make(device=GPU), make())
    with pytest.raises(ValueError, match="copy=False"):
        nd.asarray(np.ones(3), device=GPU, copy=False)


def test_reading_values(tmp_path):
    array = on_gpu([[1.5, 2.0]])
    assert (array.tolist(), array[0, 0].item(), float(array.sum())) == ([[1.5, 2]], 1.5, 3.5)
    assert repr(array) == "NDArray([[1.5, 2. ]], dtype=float64, device='cuda')"
    assert pickle.loads(pickle.dumps(array)).tolist() == [[1.5, 2]]
    large = nd.arange(300_000, device=GPU).reshape(-1, 3).T
    nd.save(tmp_path / "a.npz", {"large": large})
    assert_same(nd.load(tmp_path / "a.npz")["large"], np.arange(300_000).reshape(-1, 3).T)
    for use in (np.asarray, np.sqrt, np.median):
        with pytest.raises(
            TypeError, match=r"on cuda cannot be given to NumPy.*to_device\('cpu'\)"
        ):
            use(array)


def test_only_numbers_indices_and_assignments_cross_devices():
    array = nd.arange(4.0, device=GPU)
    for mixed in (
        lambda: array + nd.ones(4),
        lambda: np.ones(4) * array,
        lambda: nd.concat([array, [1]]),
    ):
        with pytest.raises(ValueError, match="different devices"):
            mixed()
    assert_twins(array[[3, 0]] * nd.asarray(2.0), np.array([6.0, 0.0]))
    array[1:3] = [7, 8]
    array[[0, 3]] = np.array([5, 6])
    assert_same(array.copy_to(nd.empty(4, dtype="int8")), np.int8([5, 7, 8, 6]))


def test_two_gpus():
    if "cuda:1" not in nd.devices():
        pytest.skip("there is only one GPU")
    first = nd.arange(4.0, device=GPU).reshape(2, 2)
    second = first.to_device("cuda:1")
    assert ((second @ second).device, (second @ second).tolist()) == ("cuda:1", [[2, 3], [6, 11]])
    with pytest.raises(ValueError, match="different devices, cuda and cuda:1"):
        first + second


def test_no_other_gpu_is_touched_and_a_threads_own_stays_current(double):
    result = run_python("""
        import ctypes, os, ndbridge as nd
        double, current = ctypes.CDLL(os.environ["NDBRIDGE_CUDA_LIBRARY"]), ctypes.c_int()
        nd.ones(3, device="cuda:1").tolist()
        print(double.pretend_count(b"context 0"), double.pretend_count(b"context 1") > 0)
        double.cudaSetDevice(1)
        nd.ones(3, device="cuda:0").tolist()
        double.cudaGetDevice(ctypes.byref(current))
        print(current.value)
    """)
    assert result.stdout.splitlines() == ["0 True", "1"]


def test_a_gpu_that_is_not_there():
    with pytest.raises(RuntimeError, match="'cuda:63' is not available: the last GPU is cuda:"):
        nd.zeros(1, device="cuda:63")


def test_the_host_waits_only_to_read(during):
    x = nd.ones((8, 8), device=GPU)
    rng = nd.random.Generator(0)

    def work():
        y = nd.softmax(x @ x + rng.normal(size=8, device=GPU)) + on_gpu(np.ones(8))
        return nd.argsort(y).astype("int32") ** 2 + y.argmax(0) + y.std()

    assert during(work).keys() == {"launch"}
    assert during(lambda: work()[0, 0].item())["wait"] == 1
    assert during(lambda: nd.synchronize(GPU)) == {"wait": 1}


def test_refused_values_are_raised_by_their_own_call_and_change_nothing():
    array = nd.arange(4, device=GPU)
    with pytest.raises(IndexError, match="index -5 is out of range for axis 0 of length 4"):
        array[on_gpu([0, -5])] = 9
    with pytest.raises(IndexError, match=f"index {2**64 - 1} is out of range"):
        array[on_gpu(np.uint64([2**64 - 1]))]
    for exponent in (-1, on_gpu([1, 1, 1, -1])):
        with pytest.raises(ValueError, match="pow: integers cannot be raised to negative"):
            array **= exponent
    for scale in (-1.0, on_gpu([1.0, -1.0])):
        with pytest.raises(ValueError, match="normal: the scale must not be negative"):
            nd.random.normal(0, scale, device=GPU)
    assert array.tolist() == [0, 1, 2, 3]
    assert (2 ** (array[1:] - 1)).tolist() == [1, 2, 4]  # a spare lane must not hold 0 - 1


def test_an_op_without_a_kernel_is_refused_by_name():
    with pytest.raises(RuntimeError, match="max_pool has no GPU kernel for more than 3 spatial"):
        nd.max_pool(nd.ones((1, 1, 2, 2, 2, 2), device=GPU), 2)


def test_memory_is_counted_freed_and_can_run_out():
    before = nd.live_bytes()
    array = nd.empty(2**20, dtype="uint8", device=GPU)
    assert nd.live_bytes() == before + 2**20
    del array
    with pytest.raises(MemoryError, match=f"GPU 0 is out of memory: {2**43} bytes were asked for"):
        nd.empty(2**40, device=GPU)
    nd.trim_memory(GPU)
    assert nd.live_bytes() == before
    assert nd.ones(3, device=GPU).sum().item() == 3


def test_freed_memory_is_found_again_when_the_gpu_is_full(double):
    for _ in range(3):  # the double has 512 MiB
        held = [nd.empty(200 << 20, dtype="uint8", device=GPU) for _ in range(2)]
        with pytest.raises(MemoryError, match="out of memory"):
            held[0].copy()
        del held


def test_a_forked_child_is_told_why_and_can_still_use_the_cpu():
    result = run_python("""
        import os, ndbridge as nd
        array = nd.ones(3, device="cuda")
        if os.fork() == 0:
            for use in (lambda: array + 1, array.tolist, lambda: nd.zeros(1, device="cuda")):
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error))
            del array, use
            print(nd.devices(), nd.ones(3).sum().item(), flush=True)
            os._exit(0)
        print(os.wait()[1], array.sum().item())
    """)
    assert result.stdout.splitlines() == ["True", "True", "True", "['cpu'] 3.0", "0 3.0"]
