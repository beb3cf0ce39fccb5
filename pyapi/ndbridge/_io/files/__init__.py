"""Saving and loading arrays.

Each format is a module with `read` and `write`, imported on first use.
"""

from __future__ import annotations

import importlib
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ndbridge._core import Operand
from ndbridge._io.atomic import atomic_write
from ndbridge._io.elements import Source
from ndbridge._io.files.contents import Contents, refuse_lfs_pointer
from ndbridge._io.files.limits import MOST_ARRAYS

__all__ = ["load", "save"]

_FORMATS = ("npy", "npz", "safetensors", "params")
_SUFFIXES = ".npy, .npz, .safetensors or .params"

_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"PK\x05\x06": "npz",  # with no entries
    (0x112).to_bytes(8, "little"): "params",
}


def _module(format_name: str) -> Any:
    return importlib.import_module(f"{__name__}.{format_name}")


def _format_of(start: bytes) -> str:
    # First, since it starts with a length, which can equal another format's signature.
    if start[4:8] == bytes(4) and start[8:].lstrip(b" \t\r\n").startswith(b"{"):
        return "safetensors"
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    if not start:
        raise ValueError("the file is empty")
    refuse_lfs_pointer(start)
    raise ValueError(f"it is not a {_SUFFIXES} file; it starts with {start[:12]!r}")


def save(
    path: str | os.PathLike[str], x: Operand | Sequence[Operand] | Mapping[str, Operand], /
) -> None:
    """Saves an array, a list of arrays or a dict of them, in the format that the suffix names.

    The formats are .npy (one array only), .npz, .safetensors and MXNet's .params. A file that is
    already there stays whole until the new one is complete.
    """
    name = os.fspath(path)
    format_name = Path(name).suffix.lower().removeprefix(".")
    if format_name not in _FORMATS:
        raise ValueError(f"cannot save {name!r}: its name must end in {_SUFFIXES}")
    contents = Contents.of(x)
    try:
        if len(contents.arrays) > MOST_ARRAYS:  # the file might not load again
            raise ValueError(f"a file holds at most {MOST_ARRAYS} arrays")
        atomic_write(path, lambda file: _module(format_name).write(file, contents))
    except ValueError as error:
        raise ValueError(f"cannot save {name!r}: {error}") from None


def load(path: str | os.PathLike[str], /) -> Any:
    """The array, list or dict in a .npy, .npz, .safetensors or MXNet .params file.

    The file's content decides the format, not its name. float16 and bfloat16 widen exactly to
    float32. Content that cannot be loaded raises ValueError, and nothing is ever unpickled.
    """
    name = os.fspath(path)
    if not stat.S_ISREG(mode := Path(name).stat().st_mode):  # opening a pipe would wait
        kind = IsADirectoryError if stat.S_ISDIR(mode) else OSError
        raise kind(f"cannot load {name!r}: it is not a regular file")
    try:
        with Path(name).open("rb") as file:
            reader = _module(_format_of(file.read(32)))
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            return reader.read(Source(file, size)).value()
    except (ValueError, TypeError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from None
    except MemoryError as error:
        raise MemoryError(f"cannot load {name!r}: {error}") from None
