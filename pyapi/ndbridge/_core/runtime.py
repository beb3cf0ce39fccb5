"""Settings and facts of the process's one engine."""

import operator
from pathlib import Path
from typing import Any

from ndbridge._core import _native
from ndbridge._core.abi import check, ffi, lib, text

__all__ = [
    "available_isas",
    "cached_bytes",
    "get_library_dir",
    "get_num_threads",
    "isa",
    "live_bytes",
    "set_cache_limit",
    "set_num_threads",
]


def _describe() -> Any:
    info = ffi.new("ndb_runtime_info*")
    check(lib.ndb_runtime_describe(info))
    return info


def set_num_threads(count: int, /) -> None:
    """Sets how many threads one operation may use. Results never depend on it."""
    check(lib.ndb_set_threads(operator.index(count)))


def get_num_threads() -> int:
    """The number of threads: as set, else NDBRIDGE_NUM_THREADS, else the usable processors."""
    return int(_describe().threads)


def live_bytes() -> int:
    """The memory that arrays and programs hold, not counting what they borrow."""
    return int(_describe().live_bytes)


def cached_bytes() -> int:
    """The memory that has been freed and is kept for reuse."""
    return int(_describe().cached_bytes)


def set_cache_limit(size: int, /) -> None:
    """Bounds `cached_bytes`, and gives any excess back to the system now."""
    check(lib.ndb_set_cache_limit(operator.index(size)))


def isa() -> str:
    """The instruction set whose kernels are in use."""
    return text(_describe().isa)


def available_isas() -> list[str]:
    """The values of NDBRIDGE_ISA that this processor can run."""
    return text(_describe().available_isas).split()


def get_library_dir() -> str:
    """The folder for `-L` and `-rpath`, to link with `-lndbridge`. The header is in `include`."""
    return str(Path(_native.__file__).parents[1])


# A bad environment variable is reported on import, rather than by whichever op first reads it.
_describe()
