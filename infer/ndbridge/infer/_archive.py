"""A `.ndb` file: a zip of a manifest, programs and constants."""

import errno
import io
import os
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import ndbridge as nd
from ndbridge._atomic import atomic_write
from ndbridge._compile.text import input_shapes
from ndbridge._dtypes import DType
from ndbridge._handle import Shape
from ndbridge._stored import write_npy
from ndbridge.infer._export import MANIFEST, constant_entry, description_lines
from ndbridge.infer._preprocess import Preprocess

_ZIP_FAILURES = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    OSError,
    ValueError,
    OverflowError,
)


class _PrivatePosition(io.RawIOBase):
    """An open file whose position is not shared with forked processes, as a descriptor's is."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, os.fstat(self._descriptor).st_size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "an offset lies before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = max(os.fstat(self._descriptor).st_size - self._position, 0)
        data = os.pread(self._descriptor, left if size < 0 else min(size, left), self._position)
        self._position += len(data)
        return data


class Archive:
    """Stays open, so the other dtype can still be loaded after the file is replaced or removed."""

    def __init__(self, path: Path, labels: Sequence[str] | None, boxes: str | None) -> None:
        """Labels and boxes that are given replace the file's, in what is read and saved."""
        self.name = str(path)
        file: Any = _PrivatePosition(path)
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_FAILURES:
            raise ValueError(f"{self.name!r} is not a .ndb model, or is cut short") from None
        self._check_entries()
        lines = self._read(MANIFEST).decode(errors="replace").split("\n")
        self._manifest = [line for line in lines if line]
        self._replace(description_lines(labels, None, boxes))

    def set_preprocess(self, steps: Preprocess | None) -> None:
        self._replace(description_lines(None, steps, None))

    def _replace(self, lines: list[str]) -> None:
        replaced = {line.partition(" ")[0] for line in lines}
        kept = [line for line in self._manifest if line.partition(" ")[0] not in replaced]
        self._manifest = kept + lines

    def preprocess(self) -> Preprocess | None:
        lines = (line.strip().partition(" ") for line in self._manifest)
        settings = next((rest for keyword, _, rest in lines if keyword == "preprocess"), None)
        return None if settings is None else Preprocess.parse(settings)

    def first_input(self) -> nd.DataDesc | None:
        """Its shape in the first program. Loading reports what is wrong with a damaged file."""
        with suppress(ValueError, IndexError):
            shape = input_shapes(self._read(self.programs()[0][1]).decode())[0]
            return nd.DataDesc("image", shape)
        return None

    def _check_entries(self) -> None:
        """Refuses what another language's zip reader would read differently, or not at all."""
        entries = self._zip.infolist()
        if len({entry.filename for entry in entries}) < len(entries):
            raise ValueError(f"{self.name!r} is damaged: two entries have the same name")
        if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError(f"{self.name!r} is damaged, or compressed other than by deflate")

    def _read(self, entry: str) -> bytes:
        try:
            return self._zip.read(entry)
        except KeyError:
            raise ValueError(
                f"{self.name!r} is not a whole .ndb model: it has no {entry!r}"
            ) from None
        except _ZIP_FAILURES as error:
            raise ValueError(f"{self.name!r} is damaged: {error}") from None

    def read(self, entry: str) -> bytes:
        return "\n".join([*self._manifest, ""]).encode() if entry == MANIFEST else self._read(entry)

    def programs(self) -> list[tuple[str, str]]:
        """The dtype and entry of each, once the native side has accepted the manifest."""
        return [
            (words[1], words[2])
            for words in map(str.split, self._manifest)
            if words[:1] == ["program"]
        ]

    def input_shapes(self, dtype: DType) -> list[list[Shape]]:
        """For each program in this dtype."""
        paths = [path for held, path in self.programs() if dtype == held]
        return [input_shapes(self._read(path).decode()) for path in paths]

    def entries(self, dtypes: Sequence[DType]) -> Iterable[tuple[str, bytes]]:
        """Those of a file that holds just these dtypes."""
        programs = [
            (held, path) for dtype in dtypes for held, path in self.programs() if dtype == held
        ]
        lines = [line for line in self._manifest if line.split()[:1] != ["program"]]
        lines[1:1] = [f"program {dtype} {path}" for dtype, path in programs]
        yield MANIFEST, "\n".join([*lines, ""]).encode()
        constants: dict[str, None] = {}
        for path in dict.fromkeys(path for _, path in programs):
            text = self._read(path)
            yield path, text
            for line in text.decode().split("\n"):
                match line.split():
                    case ["constant", name, _]:
                        constants[constant_entry(name)] = None
        yield from ((entry, self._read(entry)) for entry in constants)


def write_archive(
    path: str | os.PathLike[str], entries: Iterable[tuple[str, bytes | nd.NDArray]]
) -> None:
    """Uncompressed, since weights barely shrink; undated, so equal models give equal files."""
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in entries:
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o644 << 16
            info.file_size = len(content) if isinstance(content, bytes) else content.nbytes
            with archive.open(info, "w") as entry:
                if isinstance(content, bytes):
                    entry.write(content)
                else:
                    write_npy(entry, content)
