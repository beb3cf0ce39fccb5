"""DLPack in both directions, with NumPy on the other side."""

import ctypes
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import ndbridge as nd
from support import DTYPES, assert_same


class Legacy:
    """A producer from before DLPack 1.0, which knows only `stream`."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class Other(Legacy):
    """Another library's array. NumPy's own are taken without a capsule."""

    def __dlpack__(self, **request):
        return self.array.__dlpack__(**request)


@st.composite
def views(draw):
    shape = draw(hnp.array_shapes(min_dims=0, min_side=0, max_side=4))
    base = draw(hnp.arrays(st.sampled_from(DTYPES), shape))
    view = base[(*(draw(st.slices(length)) for length in shape), ...)]
    return view.transpose(draw(st.permutations(range(view.ndim))))


@given(view=views(), wrap=st.sampled_from([np.asarray, Legacy, Other]))
def test_import_shares_any_view(view, wrap):
    array = nd.from_dlpack(wrap(view), copy=False)
    assert_same(array, view)
    assert np.shares_memory(array, view) or view.size == 0


@given(view=views(), legacy=st.booleans())
def test_export_shares_any_view_but_a_reversed_one(view, legacy):
    array = nd.asarray(view)
    exported = np.from_dlpack(Legacy(array) if legacy else array)
    assert_same(array, exported)
    assert min(exported.strides, default=0) >= 0  # or PyTorch would abort
    forward = min(view.strides, default=0) >= 0
    assert np.shares_memory(exported, view) == forward or view.size <= 1


@given(view=views(), writable=st.booleans())
def test_export_shares_any_view_on_request(view, writable):
    view.flags.writeable = writable
    array = nd.asarray(view)
    exported = np.from_dlpack(array, copy=False)
    assert_same(array, exported)
    assert exported.flags.writeable == writable or view.size == 0
    assert np.shares_memory(exported, view) or view.size == 0


def test_a_consumer_that_ignores_the_read_only_mark_writes_to_a_copy():
    constant = bytes([1, 2, 3])
    exported = np.from_dlpack(nd.asarray(constant))
    ctypes.memset(exported.ctypes.data, 0, 3)
    assert list(constant) == [1, 2, 3]


def test_the_copy_of_a_broadcast_array_is_as_small_as_its_source():
    row = np.arange(3.0)
    exported = np.from_dlpack(nd.broadcast_to(nd.asarray(row)[::-1], (2**40, 3)))
    assert (exported.shape, exported.strides) == ((2**40, 3), (0, 8))
    assert exported[-1].tolist() == [2, 1, 0]
    assert not np.shares_memory(exported[0], row)


class LazilyNegated(Legacy):
    """As PyTorch's `z.conj().imag`, whose capsule lacks the sign."""

    def is_neg(self):
        return True

    def resolve_neg(self):
        return -self.array


def test_a_lazily_negated_tensor_keeps_its_sign():
    tensor = LazilyNegated(np.array([1.0, 2.0]))
    assert nd.from_dlpack(tensor).tolist() == [-1, -2]
    with pytest.raises(BufferError, match="negated"):
        nd.from_dlpack(tensor, copy=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_writes_are_seen_on_both_sides(dtype):
    ours = nd.zeros(3, dtype=dtype)
    theirs = np.from_dlpack(ours)
    back = nd.from_dlpack(theirs)
    ours[0] = back[2] = 1
    assert theirs.dtype == back.dtype == dtype
    assert theirs.tolist() == ours.tolist() == back.tolist() == [1, 0, 1]


def read_only(values):
    values = np.array(values)
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "make",
    [
        lambda: nd.from_dlpack(read_only([1.0, 2.0])),
        lambda: nd.from_dlpack(read_only([1.0, 2.0, 3.0]))[:2],
        lambda: nd.from_dlpack(Other(read_only([1.0, 2.0]))),
        lambda: nd.from_dlpack(Legacy(np.ones(2))),
        lambda: nd.broadcast_to(nd.ones(1), (2,)),
    ],
)
def test_read_only_stays_read_only(make):
    array = make()
    with pytest.raises(ValueError, match="read-only"):
        array += 1
    assert not np.from_dlpack(array).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        array.__dlpack__()
    assert '"dltensor"' in repr(array.__dlpack__(copy=True))


@pytest.mark.parametrize("wrap", [read_only, np.array, lambda v: Legacy(np.array(v)), nd.asarray])
def test_import_with_copy_is_private_and_writable(wrap):
    source = wrap([1.0, 2.0])
    array = nd.from_dlpack(source, copy=True, device="cpu")
    array += 1
    assert array.tolist() == [2, 3]
    assert np.from_dlpack(source).tolist() == [1, 2]


@pytest.mark.parametrize("copy", [None, False, True])
def test_export_copies_only_on_request(copy):
    array = nd.arange(3)
    exported = np.from_dlpack(array, device="cpu", copy=copy)
    assert exported.tolist() == [0, 1, 2]
    assert np.shares_memory(exported, array) == (not copy)


def test_an_ndarray_is_shared_even_in_a_compiled_function():
    array = nd.ones(2)
    assert np.shares_memory(nd.from_dlpack(array), array)
    assert nd.compile(lambda x: nd.from_dlpack(x) + 1)(array).tolist() == [2, 2]
    with pytest.raises(nd.TraceError, match="DLPack"):
        nd.compile(np.from_dlpack)(array)


@pytest.mark.parametrize(
    ("max_version", "name"),
    [(None, "dltensor"), ((0, 8), "dltensor")]
    + [(version, "dltensor_versioned") for version in [(1, 0), (1, 7), (2, 0)]],
)
def test_max_version_picks_the_capsule(max_version, name):
    assert f'"{name}"' in repr(nd.ones(1).__dlpack__(max_version=max_version))


def test_devices_and_streams():
    array = nd.ones(1)
    assert array.__dlpack_device__() == np.ones(1).__dlpack_device__()
    with pytest.raises(BufferError, match="CUDA:1"):
        array.__dlpack__(dl_device=(2, 1))
    with pytest.raises(ValueError, match="no streams"):
        array.__dlpack__(stream=1)
    with pytest.raises(ValueError, match="'tpu' is not available"):
        nd.from_dlpack(np.ones(1), device="tpu")


def test_what_is_not_a_producer():
    with pytest.raises(AttributeError, match="list has no __dlpack__"):
        nd.from_dlpack([1.0])


def unaligned(values):
    result = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T[::-2], lambda a: a[0, 0, 1, ...]])
@pytest.mark.parametrize(("dtype", "reason"), [("float64", "not aligned"), ("float16", "16-bit")])
def test_what_cannot_be_shared_is_copied(rng, view, dtype, reason):
    source = view(unaligned(rng.random((3, 1, 5)).astype(dtype)))
    assert_same(nd.from_dlpack(source), source.astype(np.promote_types(dtype, "float32")))
    for either in (BufferError, ValueError):
        with pytest.raises(either, match=reason):
            nd.from_dlpack(source, copy=False)


@pytest.mark.parametrize("wrap", [lambda array: array, Legacy, Other])
def test_imported_memory_lives_as_long_as_its_last_holder(wrap):
    source = np.arange(4.0)
    alive = weakref.ref(source)
    holder = np.from_dlpack(nd.from_dlpack(wrap(source))[1:], copy=False)
    del source
    assert alive() is not None
    assert holder.tolist() == [1, 2, 3]
    del holder
    assert alive() is None


@pytest.mark.parametrize(
    "hold",
    [
        np.from_dlpack,
        lambda array: np.from_dlpack(Legacy(array)),
        lambda array: nd.from_dlpack(Legacy(array)),
        lambda array: array.__dlpack__(),
        lambda array: array.__dlpack__(max_version=(1, 0)),
        lambda array: array.__dlpack__(max_version=(1, 0), copy=True),
    ],
)
def test_exported_memory_lives_as_long_as_its_last_holder(hold):
    before = nd.live_bytes()
    holder = hold(nd.ones(1000))
    assert nd.live_bytes() == before + 8000
    del holder
    assert nd.live_bytes() == before
