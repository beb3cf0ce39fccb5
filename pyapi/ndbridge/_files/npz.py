"""NumPy's .npz: a zip of .npy files. Its comment says if they stand for a list or one array."""

import errno
import struct
import zipfile
import zlib
from typing import IO

from ndbridge._array import NDArray
from ndbridge._files import npy
from ndbridge._files.contents import Contents, check_distinct, form_named, shown
from ndbridge._stored import Source, write_npy

_FORM_PREFIX = "ndbridge.form="
_END_SIGNATURE = b"PK\x05\x06"
_END_RECORD = struct.Struct("<10xH8xH")  # the number of entries, and the comment's length
_LARGEST_FIELD = 0xFFFF

# The most that one stored byte can expand to, for the methods that NumPy writes.
_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}


def _check_directory(source: Source, entries: list[zipfile.ZipInfo]) -> None:
    """zipfile overlooks a lost end of the comment, entries that vanish and entries that overlap."""
    source.seek(max(source.size - _END_RECORD.size - _LARGEST_FIELD, 0))
    tail = source.read(source.left)
    start = tail.rindex(_END_SIGNATURE, 0, len(tail) - _END_RECORD.size + len(_END_SIGNATURE))
    count, comment_bytes = _END_RECORD.unpack_from(tail, start)
    if start + _END_RECORD.size + comment_bytes > len(tail):
        raise zipfile.BadZipFile("its comment is incomplete")
    if count not in (len(entries), _LARGEST_FIELD):
        raise zipfile.BadZipFile(f"it should have {count} entries, but has {len(entries)}")
    if sum(entry.compress_size for entry in entries) > source.size:
        raise zipfile.BadZipFile("its entries claim more bytes than it has")


def _check_entry(entry: zipfile.ZipInfo) -> None:
    name = shown(entry.filename)
    if entry.filename.endswith(".pkl"):
        raise ValueError(f"it holds a pickle, {name}, and nothing is unpickled; use safetensors")
    if not entry.filename.endswith(".npy"):
        raise ValueError(f"it is a zip, but not a .npz file: {name} is not a .npy file")
    if entry.flag_bits & 1:
        raise ValueError(f"{name} is encrypted")
    if entry.compress_type not in _EXPANSION:
        raise ValueError(f"{name} is compressed by a method other than deflate")
    if entry.file_size > entry.compress_size * _EXPANSION[entry.compress_type]:
        raise zipfile.BadZipFile(f"{name} claims more bytes than it can hold")


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> NDArray:
    """Reading to the entry's end is what makes zipfile test its checksum."""
    try:
        with archive.open(entry) as stream:
            return npy.read_array(Source(stream, entry.file_size))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{shown(entry.filename)}: {error}") from None


def _read_archive(source: Source) -> Contents:
    with zipfile.ZipFile(source.stream) as archive:
        _check_directory(source, archive.infolist())
        entries = [
            entry
            for entry in archive.infolist()
            if entry.file_size or not entry.filename.endswith("/")
        ]
        for entry in entries:
            _check_entry(entry)
        names = [entry.filename.removesuffix(".npy") for entry in entries]
        check_distinct(names)
        _, marked, form = archive.comment.decode("latin-1").partition(_FORM_PREFIX)
        return Contents(
            form_named(form if marked else "dict"),
            names,
            [_read_entry(archive, entry) for entry in entries],
        )


def read(source: Source) -> Contents:
    try:
        return _read_archive(source)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OverflowError,
        OSError,
    ) as error:
        # A damaged offset is an invalid seek. Any other OSError is the disk's.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        detail = str(error)[:300] or "an entry ends early"
        raise ValueError(f"the zip is cut short or damaged ({detail})") from None


def write(file: IO[bytes], contents: Contents) -> None:
    """Uncompressed, as by `numpy.savez`, and undated, so that equal arrays give equal files."""
    with zipfile.ZipFile(file, "w") as archive:
        if contents.form != "dict":
            archive.comment = f"{_FORM_PREFIX}{contents.form}".encode()
        for name, array in zip(contents.names, contents.arrays, strict=True):
            entry = zipfile.ZipInfo(f"{name}.npy")
            if "\0" in name or len(entry.filename.encode()) > _LARGEST_FIELD:
                raise ValueError(f"a zip cannot hold the name {shown(name)}")
            entry.external_attr = 0o644 << 16
            entry.file_size = array.nbytes  # decides whether the entry needs 64-bit sizes
            with archive.open(entry, "w") as stream:
                write_npy(stream, array)
