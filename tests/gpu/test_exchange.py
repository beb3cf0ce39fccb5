"""DLPack and streams. PyTorch and CuPy need a real GPU; on the double, a test plays their part."""

import ctypes

import numpy as np
import pytest

import ndbridge as nd
from gpu.twins import GPU, ON_DOUBLE, assert_twins, on_gpu
from ndbridge._core.abi import ffi

pytestmark = pytest.mark.gpu

Pointer, Size = ctypes.c_void_p, ctypes.c_size_t
LEGACY_STREAM, TO_HOST = 1, 2


class Foreign:
    """Another library's array over the same memory."""

    def __init__(self, array, before_export=None):
        self._array, self._before_export = array, before_export
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream, **options):
        if self._before_export:
            self._before_export(stream)
        return self._array.__dlpack__(stream=-1, **options)


def address_of(array):
    return Pointer(int(ffi.cast("uintptr_t", array._describe().view.data)))


def test_memory_is_shared_both_ways():
    array = nd.arange(6.0, device=GPU).reshape(2, 3)
    assert array.__dlpack_device__() == (2, 0)
    shared = nd.from_dlpack(Foreign(array.T[::-1]), copy=False)
    shared += 1
    assert_twins(array, np.arange(1.0, 7).reshape(2, 3))
    assert nd.from_dlpack(Foreign(array), device="cpu").device == "cpu"
    assert np.from_dlpack(array, device="cpu").tolist() == array.tolist()
    with pytest.raises(BufferError, match="copy=False"):
        array.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="0 is not the number of a CUDA stream"):
        array.__dlpack__(stream=0)


def test_a_copy_is_made_in_our_stream_and_not_by_the_producer():
    class LikePyTorch(Foreign):
        def __dlpack__(self, *, copy, **options):
            assert not copy, "it would be queued after the work that the consumer waits for"
            return super().__dlpack__(copy=copy, **options)

    array = nd.arange(3.0, device=GPU)
    copy = nd.from_dlpack(LikePyTorch(array), copy=True)
    array += 1
    assert_twins(copy, np.arange(3.0))


def test_host_memory_that_claims_to_be_a_gpus_is_refused():
    values = np.ones(1)
    view = ffi.new(
        "ndb_view*", (ffi.cast("void*", values.ctypes.data), nd._core.abi.lib.NDB_FLOAT64)
    )
    with pytest.raises(ValueError, match="the memory is not on GPU 0"):
        nd._core.abi.checked(nd._core.abi.lib.ndb_array_borrow_on(1, -1, view, ffi.NULL, ffi.NULL))


def test_a_consumers_stream_waits_for_ours_and_its_memory_outlasts_that_work(double):
    stream, values = Pointer(), np.zeros(4)
    assert double.cudaStreamCreateWithFlags(ctypes.byref(stream), 1) == 0
    array = nd.arange(4.0, device=GPU) + 1
    array.__dlpack__(stream=stream.value)
    copy = Pointer(values.ctypes.data), address_of(array), Size(32), TO_HOST, stream
    assert double.cudaMemcpyAsync(*copy) == 0
    del array
    assert nd.zeros(4, device=GPU).tolist() == [0] * 4
    assert double.cudaStreamSynchronize(stream) == 0
    assert values.tolist() == [1, 2, 3, 4]


def test_our_stream_waits_for_a_producers(double):
    array = nd.zeros(4, dtype="uint8", device=GPU)
    nd.synchronize(GPU)

    def write(stream):
        assert stream == LEGACY_STREAM
        assert double.cudaMemsetAsync(address_of(array), 7, Size(4), Pointer(stream)) == 0

    borrowed = nd.from_dlpack(Foreign(array, write))
    assert (borrowed + 1).tolist() == [8] * 4


def test_pinned_memory_may_change_once_it_is_uploaded(double):
    data = Pointer()
    assert double.cudaMallocHost(ctypes.byref(data), Size(4)) == 0
    pinned = np.ctypeslib.as_array((ctypes.c_uint8 * 4).from_address(data.value))
    pinned[:] = 1
    array = on_gpu(pinned)
    pinned[:] = 2
    assert array.tolist() == [1] * 4


def peer(name):
    if ON_DOUBLE:
        pytest.skip(f"{name} cannot use the test double")
    return pytest.importorskip(name)


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_peer_in_a_stream_of_its_own(name):
    library = peer(name)
    if name == "torch":
        in_stream, where = library.cuda.stream(library.cuda.Stream()), {"device": "cuda"}
    else:
        in_stream, where = library.cuda.Stream(non_blocking=True), {}
    # Each side queues enough work that a reader which did not wait would come too early.
    with in_stream:
        theirs = library.zeros(2**26, **where)
        for _ in range(200):
            theirs += 1
        assert nd.from_dlpack(theirs, copy=True).min().item() == 200
        for _ in range(200):
            theirs += 1
        ours = nd.from_dlpack(theirs)
        assert (ours.device, ours.min().item()) == (GPU, 400)
        for _ in range(200):
            ours += 1
        assert float(library.from_dlpack(ours).min()) == 600
        assert float(library.from_dlpack(ours * 2)[-1]) == 1200
