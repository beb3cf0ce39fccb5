"""DLPack at the level of its structs, declared here a second time with ctypes."""

import ctypes as c
import threading
import weakref

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same

DELETER = c.CFUNCTYPE(None, c.c_void_p)  # ctypes calls these without the GIL
NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"


def python_api(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


new_capsule = python_api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
pointer_in = python_api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
name_of = python_api("PyCapsule_GetName", c.c_char_p, c.py_object)
rename = python_api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)


class Managed(c.Structure):
    _fields_ = (
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("context", c.c_void_p),
        ("deleter", DELETER),
        ("flags", c.c_uint64),
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


def lengths(*values):
    return (c.c_int64 * len(values))(*values)


class Producer:
    """Hands out one capsule of a (2, 3) float32 tensor, with any fields changed."""

    def __init__(self, location=(1, 0), **changes):
        self.location, self.deleted, self.request = location, 0, None
        self.values = np.arange(8, dtype=np.float32)
        fields = {"major": 1, "data": self.values.ctypes.data, "device_type": 1, "ndim": 2}
        fields |= {"code": 2, "bits": 32, "lanes": 1, "shape": lengths(2, 3)}
        self.managed = Managed(**fields | {"deleter": DELETER(self.delete)} | changes)
        self.capsule = new_capsule(c.addressof(self.managed), NAME, None)

    def delete(self, address):
        self.deleted += address == c.addressof(self.managed)

    def __dlpack_device__(self):
        return self.location

    def __dlpack__(self, **request):
        self.request = request
        return self.capsule


GRID = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_null_strides_an_offset_and_a_later_minor_version():
    producer = Producer(byte_offset=8, minor=9)
    view = nd.from_dlpack(producer)[1]
    assert name_of(producer.capsule) == USED_NAME
    assert_same(view, GRID[1] + 2)
    assert producer.deleted == 0
    del view
    assert producer.deleted == 1


def test_a_null_deleter():
    producer = Producer(deleter=DELETER())
    assert_same(nd.from_dlpack(producer), GRID)


def test_an_empty_tensor_has_no_memory():
    producer = Producer(data=None, shape=lengths(0, 3))
    assert_same(nd.from_dlpack(producer, copy=False), GRID[:0])
    assert producer.deleted == 1


def test_bfloat16_widens():
    producer = Producer(code=4, bits=16, byte_offset=2, strides=lengths(6, 2))
    assert_same(nd.from_dlpack(producer), GRID)  # the upper half of each float32
    assert producer.deleted == 1


@pytest.mark.parametrize(("flags", "shared"), [(0, False), (2, True), (3, False)])
def test_the_producers_own_copy_is_not_copied_again(flags, shared):
    producer = Producer(flags=flags)
    assert np.shares_memory(nd.from_dlpack(producer, copy=True), producer.values) == shared
    assert producer.request["copy"] is True


def test_a_capsule_is_consumed_once():
    producer = Producer()
    assert_same(nd.from_dlpack(producer), GRID)
    for given in (producer.capsule, None):
        producer.capsule = given
        with pytest.raises(BufferError, match="unused DLPack capsule"):
            nd.from_dlpack(producer)
    assert producer.deleted == 1


def test_another_device_is_refused_unless_the_cpu_is_asked_for():
    producer = Producer(location=(2, 1))
    with pytest.raises(BufferError, match=r"CUDA:1.*device='cpu'"):
        nd.from_dlpack(producer)
    assert producer.request is None
    assert_same(nd.from_dlpack(producer, device="cpu"), GRID)
    assert producer.request["dl_device"] == (1, 0)


def test_pinned_memory_is_host_memory():
    producer = Producer(location=(3, 0), device_type=3)
    assert np.shares_memory(nd.from_dlpack(producer), producer.values)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"major": 2, "ndim": -7}, "version 2"),
        ({"device_type": 10}, "ROCM:0"),
        ({"device_type": 99}, "type 99"),
        ({"bits": 128}, "float128"),
        ({"code": 0, "bits": 4}, "int4"),
        ({"code": 10, "bits": 8}, "code 10"),
        ({"lanes": 4}, "float32 in vectors of 4"),
        ({"ndim": 33}, "claims 33"),
        ({"ndim": -1}, "claims -1"),
        ({"shape": None}, "no shape"),
        ({"shape": lengths(2, -3)}, "claims the shape"),
        ({"shape": lengths(2**62, 2**62)}, "claims the shape"),
        ({"data": None}, "no memory"),
        ({"strides": lengths(2**60, 1)}, "reach too far"),
    ],
)
def test_a_refused_tensor_is_deleted_once(changes, message):
    producer = Producer(**changes)
    with pytest.raises((BufferError, ValueError), match=message):
        nd.from_dlpack(producer)
    assert producer.deleted == 1


@pytest.mark.parametrize(
    ("make", "copy", "flags"),
    [
        (nd.asarray, None, 0),
        (nd.asarray, True, 2),
        (lambda a: nd.asarray(a[::-1].copy())[::-1], None, 2),
        (lambda a: nd.broadcast_to(a, (2, 3)), False, 1),
        (lambda a: nd.broadcast_to(a, (2, 3)), None, 3),
    ],
)
def test_exported_fields(make, copy, flags):
    capsule = make(GRID).__dlpack__(max_version=(1, 3), copy=copy)
    made = Managed.from_address(pointer_in(capsule, NAME))
    assert (made.major, made.minor, made.flags) == (1, 0, flags)
    assert (made.device_type, made.device_id, made.code, made.bits, made.lanes) == (1, 0, 2, 32, 1)
    assert (made.shape[: made.ndim], made.strides[: made.ndim]) == ([2, 3], [3, 1])
    assert c.string_at(made.data + made.byte_offset, GRID.nbytes) == GRID.tobytes()


def test_our_deleter_runs_on_a_thread_that_python_never_saw():
    source = np.ones(3)
    released_on = []
    weakref.finalize(source, lambda: released_on.append(threading.get_ident()))
    capsule = nd.from_dlpack(source).__dlpack__(max_version=(1, 0))
    address = pointer_in(capsule, NAME)
    rename(capsule, USED_NAME)
    del source, capsule
    assert not released_on

    libc, thread = c.CDLL(None), c.c_ulong()
    deleter = Managed.from_address(address).deleter
    assert libc.pthread_create(c.byref(thread), None, deleter, c.c_void_p(address)) == 0
    assert libc.pthread_join(thread, None) == 0
    assert released_on == [thread.value]
