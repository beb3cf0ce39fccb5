"""Exchange with other array libraries through DLPack, as the array API standard specifies it."""

import operator
from enum import IntEnum
from typing import Any, NoReturn

from ndbridge._core import NDArray
from ndbridge._core._array import asarray, export_capsule, import_capsule, slow_paths
from ndbridge._core._array import from_dlpack as from_dlpack
from ndbridge._core.abi import check, lib
from ndbridge._core.devices import NAMES, device_code, devices
from ndbridge._core.table import broadcast_to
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

# By DLPack's type codes: the letters that start an encoding, and names.
_TYPE_LETTERS = {0: "i", 1: "u", 2: "f", 4: "bf", 5: "c"}
_TYPE_NAMES = {0: "int", 1: "uint", 2: "float", 3: "handle", 4: "bfloat", 5: "complex", 6: "bool"}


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


def _export(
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
    return export_capsule(array, versioned, bool(copy), writable)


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
        copy = None  # PyTorch queues its copy after that wait, so the copy is made here instead
    try:
        return producer.__dlpack__(max_version=_VERSION, dl_device=target, copy=copy, **ordered)
    except TypeError:  # it predates these arguments
        _usable_device(location)
        return producer.__dlpack__(**ordered)


def _refuse_type(element: tuple[int, int, int]) -> NoReturn:
    code, bits, lanes = element
    name = f"{_TYPE_NAMES[code]}{bits}" if code in _TYPE_NAMES else f"code {code} ({bits} bits)"
    vector = "" if lanes == 1 else f" in vectors of {lanes}"
    raise BufferError(f"elements of DLPack type {name}{vector} are not supported")


def _from_capsule(capsule: Any, copy: bool | None) -> NDArray:
    array, is_ours, encoded = import_capsule(capsule)
    if encoded is None:
        return (array.copy() if copy and not is_ours else array)._as_target()
    code, bits, shape = encoded
    encoding = f"<{_TYPE_LETTERS[code]}{bits // 8}"
    if copy is False:
        is_half = encoding.endswith("f2")
        reason = "holds 16-bit floats, which must widen" if is_half else "is not aligned"
        raise CopyNeededError(f"copy=False, but the memory {reason}")
    return decode(encoding, shape, element_bytes(array)).to_device(array.device)


def _import(x: Any, device: str | None, copy: bool | None) -> NDArray:
    device_code(device)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(
            f"a {type(x).__name__} has no __dlpack__ method; ndbridge.asarray takes more types"
        )
    if hasattr(x, "is_neg") and x.is_neg():  # PyTorch would export it without its sign
        if copy is False:
            raise CopyNeededError("copy=False, but the tensor's memory holds its values negated")
        x = x.resolve_neg()
    if hasattr(x, "is_conj") and x.is_conj():  # PyTorch would not export it
        if copy is False:
            raise CopyNeededError("copy=False, but the tensor's memory holds its conjugates")
        x = x.resolve_conj()
    array = _from_capsule(_request_capsule(x, device, copy), copy)
    if copy is False and device is not None and device_code(device) != device_code(array.device):
        raise CopyNeededError(f"copy=False, but the array is on {array.device}, not {device}")
    return asarray(array, device=device)


slow_paths.update(
    dlpack_export=_export,
    dlpack_import=_import,
    dlpack_device=lambda location: device_code(_usable_device(location)),
    refuse_dlpack_type=_refuse_type,
)
