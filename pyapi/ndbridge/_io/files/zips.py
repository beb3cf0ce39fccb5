"""Reading a zip that may be damaged or made to unpack without end."""

import errno
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from ndbridge._io.elements import PIECE_BYTES, Source
from ndbridge._io.files.contents import check_distinct, shown
from ndbridge._io.files.limits import check_unpacked
from ndbridge._io.files.zip_writer import LARGEST_FIELD

_LONGEST_DIRECTORY = 32 << 20
_END_SIGNATURE = b"PK\x05\x06"
_END = struct.Struct("<10xHI4xH")  # the entries, the directory's length and the comment's
_LOCATOR_SIGNATURE = b"PK\x06\x07"
_WIDE_END = struct.Struct("<32xQQ8x4s16x")  # the first two in 64 bits, and the locator after them
# The most that one stored byte can expand to.
_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}


class NotAZipError(ValueError):
    """The file does not end as a zip does."""


class _Reader(zipfile.ZipFile):
    # It owns no file. A finaliser written in Python would swallow a Ctrl-C, so this one is in C.
    __del__ = bool  # type: ignore[assignment]


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OverflowError,
        UnicodeDecodeError,
        OSError,
    ) as error:
        # A damaged offset is an invalid seek. Any other OSError is the disk's.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        detail = str(error)[:300] or "an entry ends early"
        raise ValueError(f"the zip is cut short or damaged ({detail})") from None


def _entry_count(source: Source) -> int:
    """As the end of the file gives it. zipfile would read a directory of any length."""
    source.seek(max(source.size - _WIDE_END.size - _END.size - LARGEST_FIELD, 0))
    tail = source.read(source.left)
    start = tail.rfind(_END_SIGNATURE, 0, max(len(tail) - _END.size + len(_END_SIGNATURE), 0))
    if start < 0:
        raise NotAZipError("the zip is cut short or damaged (it has no directory)")
    count, length, comment_length = _END.unpack_from(tail, start)
    if start + _END.size + comment_length > len(tail):
        raise zipfile.BadZipFile("its comment is incomplete")
    if start >= _WIDE_END.size:
        *wide, signature = _WIDE_END.unpack_from(tail, start - _WIDE_END.size)
        count, length = wide if signature == _LOCATOR_SIGNATURE else (count, length)
    if length > source.size:
        raise zipfile.BadZipFile("its directory claims more bytes than it has")
    if length > _LONGEST_DIRECTORY:
        raise ValueError(f"its directory has {length} bytes, and the limit is {_LONGEST_DIRECTORY}")
    return int(count)


def _check_claims(entry: zipfile.ZipInfo) -> None:
    name = shown(entry.filename)
    if entry.flag_bits & 1:
        raise ValueError(f"{name} is encrypted")
    if entry.compress_type not in _EXPANSION:
        raise ValueError(f"{name} is compressed by a method other than deflate")
    if entry.file_size > entry.compress_size * _EXPANSION[entry.compress_type]:
        raise zipfile.BadZipFile(f"{name} claims more bytes than it can hold")


def open_zip(source: Source, allowance: int) -> zipfile.ZipFile:
    """zipfile itself overlooks entries that vanish, overlap or share a name."""
    with _reporting_damage():
        count = _entry_count(source)
        archive = _Reader(source.stream)
        entries = archive.infolist()
        if count != len(entries):
            raise zipfile.BadZipFile(f"it should have {count} entries, but has {len(entries)}")
        if sum(entry.compress_size for entry in entries) > source.size:
            raise zipfile.BadZipFile("its entries claim more bytes than it has")
        for entry in entries:
            _check_claims(entry)
    check_distinct([entry.filename for entry in entries])
    check_unpacked(sum(entry.file_size for entry in entries), source.size, allowance)
    return archive


@contextmanager
def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[Source]:
    """Reading to the entry's end is what makes zipfile test its checksum."""
    with _reporting_damage(), archive.open(entry) as stream:
        yield Source(stream, entry.file_size)


def read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """In one piece, which spares a copy. Without a length, zipfile would inflate past the claim."""
    with open_entry(archive, entry) as source:
        content: bytes = source.stream.read(source.size)
        if len(content) < source.size:
            raise EOFError
    return content


def check_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> None:
    with open_entry(archive, entry) as source:
        while source.left:
            source.read(min(source.left, PIECE_BYTES))
