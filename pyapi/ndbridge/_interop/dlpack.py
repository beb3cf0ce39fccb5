"""Exchange with other array libraries through DLPack, as the array API standard specifies it."""

import math
import operator
from enum import IntEnum
from typing import Any

from ndbridge._core import NDArray
from ndbridge._core.abi import check, ffi, lib
from ndbridge._core.array import result_of
from ndbridge._core.conversion import asarray
from ndbridge._core.devices import NAMES, device_code, devices
from ndbridge._core.dtypes import CODES
from ndbridge._core.table import broadcast_to, empty
from ndbridge._io.elements import decode, element_bytes

__all__ = ["from_dlpack"]

_VERSION = (1, 0)


class DeviceType(IntEnum):
    CPU = 1
    CUDA = 2
    CPU_PINNED = 3
    OPENCL = 4
    VULKAN = 7
    METAL = 8
    VPI = 9
    ROCM = 10
    ROCM_PINNED = 11
    CUDA_MANAGED = 13
    ONE_API = 14


CPU = (DeviceType.CPU, 0)
_HOST_MEMORY = (DeviceType.CPU, DeviceType.CPU_PINNED, DeviceType.ROCM_PINNED)
_CUDA_MEMORY = (DeviceType.CUDA, DeviceType.CUDA_MANAGED)
_DEVICE_NAMES = {int(kind): kind.name for kind in DeviceType}

# DLPack's type codes, by the letters that start an encoding, and by name.
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "bf": 4, "b": 6}
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 3: "handle", 4: "bfloat", 5: "complex", 6: "bool"}

# Both by type code and bits.
_SHARED = {(_TYPE_CODES[dtype.kind], 8 * dtype.itemsize): dtype for dtype in CODES}
_WIDENED = {(_TYPE_CODES[kind], 16): f"<{kind}2" for kind in ("f", "bf")}


class CopyNeededError(BufferError, ValueError):
    """`copy=False` cannot be honoured. The standard names both of these exceptions for that."""


def _device_name(device: tuple[int, int]) -> str:
    kind, number = device
    return f"{_DEVICE_NAMES.get(kind, f'type {kind}')}:{number}"


def location_of(device: str) -> tuple[int, int]:
    return CPU if device == "cpu" else (DeviceType.CUDA, NAMES.index(device) - lib.NDB_CUDA)


def _device_at(location: tuple[int, int]) -> str | None:
    """None if ndbridge cannot use it."""
    kind, number = location
    if kind in _HOST_MEMORY:
        return "cpu"
    if kind in _CUDA_MEMORY and number in range(len(gpus := devices()[1:])):
        return gpus[number]
    return None


def _detached(array: NDArray, strides: list[int]) -> NDArray:
    """A copy, in which an axis that only repeats one element still takes no memory."""
    stored = array[(..., *[slice(None if stride else 1) for stride in strides])].copy()
    return stored if stored.shape == array.shape else broadcast_to(stored, array.shape)


def export(
    array: NDArray,
    stream: Any,
    max_version: tuple[int, int] | None,
    device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """The capsule that `__dlpack__` returns."""
    info = array._describe("exported through DLPack")
    strides, writable = list(info.view.strides[0 : array.ndim]), info.view.writable
    target = array.device if device is None else _device_at(device)
    if target is None or (device is not None and location_of(target) != tuple(device)):
        raise BufferError(f"cannot export an array to the device {_device_name(device or CPU)}")
    if target == "cpu" and stream is not None:
        raise ValueError(f"the CPU has no streams, so stream must be None, got {stream!r}")
    versioned = max_version is not None and max_version[0] >= _VERSION[0]
    if target != array.device:
        if copy is False:
            raise CopyNeededError(f"copy=False, but the array is on {array.device}, not {target}")
        array, copy, writable = array.to_device(target), True, True
    elif copy:
        array, writable = array.copy(), True
    elif not writable and not versioned:
        raise BufferError(
            "the array is read-only, which DLPack before 1.0 cannot express; export a copy of it"
        )
    elif copy is None and (not writable or min(strides, default=0) < 0):
        # PyTorch aborts on a negative stride, and writes to memory that is marked read-only.
        array, copy = _detached(array, strides), True
    waiting = lib.NDB_LEGACY_STREAM if stream is None else operator.index(stream)
    check(lib.ndb_array_lend(array._handle, waiting))
    flags = (0 if writable else lib.DLPACK_READ_ONLY) | (lib.DLPACK_IS_COPIED if copy else 0)
    dtype = (_TYPE_CODES[array.dtype.kind], 8 * array.dtype.itemsize, 1)
    made: list[Any] = []
    if not lib.export_capsule(array._handle, versioned, flags, dtype, id(made)):
        raise MemoryError("cannot allocate a DLPack capsule")
    return made.pop()


def _usable_device(location: tuple[int, int]) -> str:
    device = _device_at(location)
    if device is None:
        raise BufferError(
            f"the array is on the device {_device_name(location)}, which ndbridge cannot use; "
            "device='cpu' asks its library for a copy, if it can make one"
        )
    return device


def _request_capsule(producer: Any, device: str | None, copy: bool | None) -> Any:
    location = producer.__dlpack_device__()
    source = _usable_device(location) if device is None else _device_at(location)
    # The producer makes that stream wait for its work, and the engine's then waits for that one.
    ordered = {} if source in (None, "cpu") else {"stream": lib.NDB_LEGACY_STREAM}
    target = None if source else CPU
    if ordered and copy:
        copy = None  # PyTorch queues its copy after that wait, so `_import` makes one instead
    try:
        return producer.__dlpack__(max_version=_VERSION, dl_device=target, copy=copy, **ordered)
    except TypeError:  # it predates these arguments
        _usable_device(location)
        return producer.__dlpack__(**ordered)


def _consume(capsule: Any) -> tuple[Any, int, object]:
    """The tensor, its flags, and an object that calls its deleter when it goes."""
    made: list[object] = []
    if address := lib.consume_capsule(id(capsule), False, id(made)):
        # Nothing says whether this memory may be written.
        return ffi.cast("DLManagedTensor*", address).dl_tensor, lib.DLPACK_READ_ONLY, made.pop()
    if address := lib.consume_capsule(id(capsule), True, id(made)):
        managed = ffi.cast("DLManagedTensorVersioned*", address)
        if managed.version.major != _VERSION[0]:
            raise BufferError(f"DLPack version {managed.version.major} is not supported")
        return managed.dl_tensor, managed.flags, made.pop()
    raise BufferError(f"__dlpack__ must return an unused DLPack capsule, but gave {capsule!r}")


def _type_of(tensor: Any) -> tuple[int, int]:
    code, bits, lanes = tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes
    if lanes == 1 and ((code, bits) in _SHARED or (code, bits) in _WIDENED):
        return code, bits
    name = f"{_TYPE_NAMES[code]}{bits}" if code in _TYPE_NAMES else f"code {code} ({bits} bits)"
    vector = "" if lanes == 1 else f" in vectors of {lanes}"
    raise BufferError(f"elements of DLPack type {name}{vector} are not supported")


def _layout_of(tensor: Any) -> tuple[list[int], list[int]]:
    """The shape and strides."""
    rank = tensor.ndim
    if not 0 <= rank <= lib.NDB_MAX_RANK:
        raise BufferError(f"an array has at most {lib.NDB_MAX_RANK} axes; this one claims {rank}")
    if rank and not tensor.shape:
        raise BufferError("the DLPack tensor has no shape")
    shape = [tensor.shape[axis] for axis in range(rank)]
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >= 2**63:
        raise BufferError(f"the DLPack tensor claims the shape {tuple(shape)}")
    if not tensor.data and 0 not in shape:
        raise BufferError("the DLPack tensor has elements but no memory")
    if tensor.strides:
        return shape, [tensor.strides[axis] for axis in range(rank)]
    return shape, [math.prod(shape[axis + 1 :]) for axis in range(rank)]


def _import(capsule: Any, copy: bool | None) -> NDArray:
    tensor, flags, owner = _consume(capsule)
    device = _usable_device((tensor.device.device_type, tensor.device.device_id))
    kind, size = _type_of(tensor), tensor.dtype.bits // 8
    shape, strides = _layout_of(tensor)
    if 0 in shape:
        return empty(shape, dtype=_SHARED.get(kind, "float32"), device=device)

    address = int(ffi.cast("uintptr_t", tensor.data)) + tensor.byte_offset

    def borrow(dtype: int, shape: list[int], strides: list[int], writable: bool) -> NDArray:
        lengths, steps = ffi.new("int64_t[]", shape), ffi.new("int64_t[]", strides)
        data = ffi.cast("void*", address)
        view = ffi.new("ndb_view*", (data, dtype, len(shape), lengths, steps, writable))
        code = device_code(device)
        return result_of(
            lib.borrow_from_python, code, lib.NDB_LEGACY_STREAM, view, id(owner)
        )._as_target()

    if kind in _SHARED and address % size == 0:
        writable = not flags & lib.DLPACK_READ_ONLY
        array = borrow(CODES[_SHARED[kind]], shape, strides, writable)
        is_ours = writable and flags & lib.DLPACK_IS_COPIED
        return array.copy() if copy and not is_ours else array

    if copy is False:
        reason = "is not aligned" if kind in _SHARED else "holds 16-bit floats, which must widen"
        raise CopyNeededError(f"copy=False, but the memory {reason}")
    # As bytes, which need no alignment. Axes of length 1 make room for the new one.
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    lengths, steps = [shape[axis] for axis in axes], [strides[axis] * size for axis in axes]
    raw = borrow(lib.NDB_UINT8, [*lengths, size], [*steps, 1], False)
    encoding = _WIDENED.get(kind) or _SHARED[kind].str
    return decode(encoding, shape, element_bytes(raw)).to_device(device)


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> NDArray:
    """An array over the memory of `x`, which is any library's array that speaks DLPack.

    Read-only memory stays read-only. 16-bit floats, which widen to float32, and unaligned memory
    are copied, as is everything with `copy=True`. With `copy=False` a copy is an error.
    """
    device_code(device)
    if isinstance(x, NDArray):
        return asarray(x, device=device, copy=copy)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(
            f"a {type(x).__name__} has no __dlpack__ method; ndbridge.asarray takes more types"
        )
    if hasattr(x, "is_neg") and x.is_neg():  # PyTorch would export it without its sign
        if copy is False:
            raise CopyNeededError("copy=False, but the tensor's memory holds its values negated")
        x = x.resolve_neg()
    array = _import(_request_capsule(x, device, copy), copy)
    if copy is False and device is not None and device_code(device) != device_code(array.device):
        raise CopyNeededError(f"copy=False, but the array is on {array.device}, not {device}")
    return asarray(array, device=device)
