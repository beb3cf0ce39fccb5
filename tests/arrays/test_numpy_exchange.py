import threading
import weakref

import numpy as np
import pytest

import ndbridge as nd
from support import DTYPES, LAYOUTS, assert_same, run_python


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_both_directions_share_memory(dtype, layout):
    source = LAYOUTS[layout]((2, 3, 4), dtype)
    array = nd.asarray(source)
    back = np.asarray(array)
    assert (back.ctypes.data, back.strides) == (source.ctypes.data, source.strides)
    array[1, 2, 3] = 0
    assert source.sum() == 23


def test_copy_is_obeyed():
    source = np.ones(3)
    assert not np.shares_memory(nd.asarray(source, copy=True), source)
    assert not np.shares_memory(np.array(nd.asarray(source)), source)
    with pytest.raises(ValueError, match="copy=False"):
        nd.asarray(source, dtype="float32", copy=False)


@pytest.mark.parametrize("shape", [(0,), (2, 0, 3)])
def test_empty_arrays_go_both_ways(shape):
    source = np.ones(shape, np.float32)
    assert_same(nd.asarray(source), source)
    assert nd.asarray(source).tolist() == source.tolist()


@pytest.mark.parametrize(
    "source",
    [
        np.arange(5, dtype=">f8"),
        np.frombuffer(b"\0" + np.arange(5.0).tobytes(), np.float64, offset=1),
        np.array([(0, value) for value in range(5)], "u1,f8")["f1"],
    ],
    ids=["big-endian", "unaligned", "field"],
)
def test_memory_that_kernels_cannot_read_is_copied(source):
    assert_same(nd.asarray(source) + 0, np.arange(5.0))
    with pytest.raises(ValueError, match="copy=False"):
        nd.asarray(source, copy=False)


def test_half_precision_widens_exactly():
    halves = np.arange(0x7C01, dtype=np.uint16).view(np.float16)
    assert_same(nd.asarray(halves), halves.astype(np.float32))


def test_read_only_memory_stays_so():
    array = nd.asarray(np.frombuffer(bytes(16)))
    assert not np.asarray(array).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1


def test_what_numpy_would_warn_of_writing_is_read_only():
    _, stretched = np.broadcast_arrays(np.ones((1, 3)), np.ones(3))
    with pytest.raises(ValueError, match="read-only"):
        nd.asarray(stretched)[0] = 1


def test_borrowed_memory_lives_as_long_as_its_last_view():
    source = np.arange(6.0)
    watch = weakref.ref(source)
    views = [nd.asarray(source)[2:].reshape(2, 2)]
    del source
    assert watch() is not None
    assert views[0].tolist() == [[2, 3], [4, 5]]
    thread = threading.Thread(target=views.clear)
    thread.start()
    thread.join()
    assert watch() is None


def test_lent_memory_lives_as_long_as_numpy_needs_it():
    before = nd.live_bytes()
    view = np.asarray(nd.full(100_000, 2.0))[5:]
    nd.full(100_000, 3.0)  # would reuse the block, had it been freed
    assert nd.live_bytes() == before + 800_000
    assert (view == 2).all()
    del view
    assert nd.live_bytes() == before


@pytest.mark.parametrize(
    "trip", ["nd.asarray(np.asarray(array))", "nd.from_dlpack(np.from_dlpack(array))"]
)
def test_a_long_chain_of_round_trips_is_freed(trip):
    result = run_python(f"""
        import numpy as np, ndbridge as nd
        array = nd.ones(3)
        for _ in range(100_000):
            array = {trip}
        del array
        print(nd.live_bytes())
    """)
    assert (result.stdout, result.stderr) == ("0\n", "")


def test_other_numpy_functions_see_the_values():
    array = nd.asarray([1.0, 4.0])
    assert np.sqrt(array).tolist() == [1, 2]
    total = np.ones(2)
    total += array
    assert (type(total), total.tolist()) == (np.ndarray, [2, 5])
    assert_same(np.eye(2) @ array, np.array([1.0, 4.0]))
