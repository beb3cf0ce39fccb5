"""The devices that hold arrays. The CUDA library is loaded when a GPU is first asked for."""

from ndbridge._core.abi import check, ffi, lib

__all__ = ["devices", "synchronize", "trim_memory"]

_MOST_GPUS = 64

# By the ABI's numbers.
NAMES = ("cpu", "cuda", *[f"cuda:{number}" for number in range(1, _MOST_GPUS)])
_CODES = {None: 0, "cuda:0": 1} | {name: code for code, name in enumerate(NAMES)}


def device_code(device: str | None) -> int:
    """The engine says why a GPU cannot be used, when it is asked to use it."""
    if not isinstance(device, str | None) or device not in _CODES:
        raise ValueError(f"device {device!r} is not available; use cpu, cuda, cuda:1 and so on")
    return _CODES[device]


def devices() -> list[str]:
    """The devices that can hold arrays."""
    count = ffi.new("int32_t*")
    check(lib.ndb_device_count(count))
    return list(NAMES[: count[0]])


def synchronize(device: str, /) -> None:
    """Waits until the device has done all its queued work. Reading a result needs no such call."""
    check(lib.ndb_device_wait(device_code(device)))


def trim_memory(device: str, /) -> None:
    """Gives back the device's memory that has been freed and is kept for reuse."""
    check(lib.ndb_device_trim(device_code(device)))
