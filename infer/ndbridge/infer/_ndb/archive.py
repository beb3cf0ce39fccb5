"""A `.ndb` file: a zip of a manifest, programs and constants."""

import errno
import functools
import io
import os
import tempfile
import threading
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ndbridge as nd
from ndbridge._core._owner import Owner
from ndbridge._io.atomic import atomic_write
from ndbridge._io.elements import Source
from ndbridge._io.files.contents import refuse_lfs_pointer, shown
from ndbridge._io.files.zip_writer import write_zip
from ndbridge._io.files.zips import NotAZipError, check_entry, open_zip, read_entry
from ndbridge.infer._ndb.text import MANIFEST, Manifest, SavedGraph, Scores, overridden
from ndbridge.typing import DType

Contents = Iterable[tuple[str, bytes | nd.NDArray]]

# Weights barely shrink, so a model needs less than a file of other arrays.
_UNPACKED_BYTES = 256 << 20
_LONGEST_TEXT = 64 << 20
# One read gives at most 2 GiB.
_PICKLED_PIECE = 1 << 30
_COPIED_PIECE = 1 << 20


class _PrivatePosition(io.RawIOBase):
    """An open file whose position is not shared with forked processes, as a descriptor's is."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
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

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Descriptor(Owner):
    _release = os.close


def _private_copy(pieces: Iterable[bytes]) -> _Descriptor:
    """A temporary file that has no name."""
    with tempfile.TemporaryFile() as file:
        file.writelines(pieces)
        file.flush()
        return _Descriptor._from_call(os.dup, file.fileno())


class Archive:
    """Stays open, so the other dtype can still be loaded after the file is replaced or removed."""

    # Each entry's checksum, as first read.
    _checksums: dict[str, int] | None = None

    def __init__(self, path: Path, lines: Sequence[str] = (), scores: Scores | None = None) -> None:
        self.name = str(path)
        self._own(_Descriptor._from_call(os.open, path, os.O_RDONLY))
        # As bytes, since the native side must judge the same ones that Java would give it.
        self._text = self._read(MANIFEST)
        self.override(lines, scores)
        if len(self.manifest.dtypes) > 1:
            # `cp` could overwrite the file before its second dtype is needed. With no room for a
            # copy the model still serves, and would refuse that dtype.
            with suppress(OSError):
                self._own(_private_copy(self._pieces(_COPIED_PIECE)))

    def override(self, lines: Sequence[str], scores: Scores | None = None) -> None:
        """These replace the manifest's own, in what is read and saved."""
        if lines or scores:
            self._text = overridden(self._text, lines, scores)
        self.manifest = Manifest(self._text)

    def _own(self, file: _Descriptor) -> None:
        self._file, self._descriptor = file, file._handle
        self._of_thread = threading.local()
        self._checked: set[str] = set()

    def _pieces(self, length: int) -> Iterator[bytes]:
        return iter(functools.partial(_PrivatePosition(self._descriptor).read, length), b"")

    def __getstate__(self) -> dict[str, Any]:
        """With the contents, since another process or machine may not have the file."""
        pieces = list(self._pieces(_PICKLED_PIECE))
        with self._zip():  # which refuses a file that has changed by now
            return {"name": self.name, "manifest": self._text, "file": pieces}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.name, self._text = state["name"], state["manifest"]
        self.manifest = Manifest(self._text)
        self._own(_private_copy(state["file"]))

    def first_input(self) -> nd.DataDesc | None:
        """Its shape in the first program. Loading reports what is wrong with a damaged file."""
        with suppress(ValueError, IndexError, TypeError, OverflowError):
            shape = next(self.graphs(self.manifest.dtypes[0])).input_shapes[0]
            return nd.DataDesc("image", shape, layout=self.manifest.layouts[0] or None)
        return None

    def _open_zip(self, size: int) -> zipfile.ZipFile:
        """It must have the entries that it had when the model was loaded."""
        try:
            refuse_lfs_pointer(os.pread(self._descriptor, 32, 0))
            file: Any = _PrivatePosition(self._descriptor)
            archive = open_zip(Source(file, size), _UNPACKED_BYTES)
            checksums = {entry.filename: entry.CRC for entry in archive.infolist()}
            if self._checksums in (None, checksums):
                self._checksums = checksums
                return archive
        except ValueError:
            if self._checksums is None:
                raise
        raise ValueError("it has been overwritten since the model was loaded; load it again")

    @contextmanager
    def _zip(self) -> Iterator[zipfile.ZipFile]:
        """Each thread has its own, whose lock a forked child cannot find taken."""
        try:
            status = os.fstat(self._descriptor)
            version = status.st_size, status.st_ctime_ns
            if getattr(self._of_thread, "version", None) != version:
                self._of_thread.zip = self._open_zip(status.st_size)
                self._of_thread.version = version
            yield self._of_thread.zip
        except NotAZipError:
            raise ValueError(f"{self.name!r} is not a .ndb model, or is cut short") from None
        except ValueError as error:
            raise ValueError(f"cannot load {self.name!r}: {error}") from None

    def _read(self, entry: str) -> bytes:
        with self._zip() as archive:
            try:
                found = archive.getinfo(entry)
            except KeyError:
                raise ValueError(
                    f"it is not a whole .ndb model: it has no {shown(entry)}"
                ) from None
            if found.file_size > _LONGEST_TEXT and not entry.endswith(".npy"):
                raise ValueError(
                    f"{shown(entry)} has {found.file_size} bytes, and the limit is {_LONGEST_TEXT}"
                )
            content = read_entry(archive, found)
        self._checked.add(entry)
        return content

    def read(self, entry: str) -> bytes:
        return self._text if entry == MANIFEST else self._read(entry)

    def check_unread(self) -> None:
        """Damage to the other dtype's entries must not wait for the first call that needs them."""
        with self._zip() as archive:
            for entry in archive.infolist():
                if entry.filename not in self._checked:
                    check_entry(archive, entry)

    def graphs(self, dtype: DType) -> Iterator[SavedGraph]:
        return (
            SavedGraph(self._read(path)) for own, path in self.manifest.programs if own == dtype
        )

    def entries(self, dtypes: Sequence[DType]) -> Contents:
        """Those of a file that holds just these dtypes."""
        kept = [each for dtype in dtypes for each in self.manifest.programs if each[0] == dtype]
        yield MANIFEST, overridden(self._text, [f"program {dtype} {path}" for dtype, path in kept])
        paths = [path for _, path in kept]
        paths += [
            name for dtype in dtypes for each in self.graphs(dtype) for name in each.constants
        ]
        yield from ((entry, self._read(entry)) for entry in dict.fromkeys(paths))


def write_archive(path: str | os.PathLike[str], entries: Contents) -> None:
    """Uncompressed, since weights barely shrink."""
    if Path(path).suffix not in ("", ".ndb"):  # it could replace the model that it was made from
        raise ValueError(f"the file to write must end in .ndb, got {os.fspath(path)!r}")
    atomic_write(path, lambda file: write_zip(file, entries))
