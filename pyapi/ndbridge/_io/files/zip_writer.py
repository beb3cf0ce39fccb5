"""Writing an uncompressed zip, as PKWARE's APPNOTE lays it out.

zipfile's writer must be closed, and closing it after a Ctrl-C can raise another error in its place.
This one holds nothing that needs closing.
"""

import struct
import zlib
from collections.abc import Iterable
from typing import IO

from ndbridge._core import NDArray
from ndbridge._io.elements import npy_pieces
from ndbridge._io.files.contents import shown

LARGEST_FIELD = 0xFFFF

# Sizes and offsets take 64 bits from here on, since some readers take 32 bits as signed.
_WIDE_FROM = 2**31 - 2**20
_SEE_WIDE = 0xFFFFFFFF
_VERSION, _WIDE_VERSION = 20, 45
_ON_UNIX, _PERMISSIONS = 3, 0o644 << 16
_UTF8 = 1 << 11
_FIRST_DAY = 0x21  # 1 January 1980, so that equal contents give equal zips


def _wide_field(*values: int) -> bytes:
    return struct.pack(f"<2H{len(values)}Q", 1, 8 * len(values), *values)


def _headers(name: bytes, crc: int, size: int, offset: int, wide: bool) -> tuple[bytes, bytes]:
    """The one before an entry's data, and the one in the directory."""
    version, flags = _WIDE_VERSION if wide else _VERSION, 0 if name.isascii() else _UTF8
    extra = _wide_field(size, size) if wide else b""
    listed_extra = _wide_field(size, size, offset) if wide else b""
    if wide:
        size = offset = _SEE_WIDE
    shared = struct.pack("<2H4xH3IH", version, flags, _FIRST_DAY, crc, size, size, len(name))
    local = struct.pack("<4s24sH", b"PK\3\4", shared, len(extra))
    listed = struct.pack("<4s2B24s", b"PK\1\2", version, _ON_UNIX, shared)
    listed += struct.pack("<H6x2I", len(listed_extra), _PERMISSIONS, offset)
    return local + name + extra, listed + name + listed_extra


def _write_entry(file: IO[bytes], name: str, content: bytes | NDArray) -> bytes:
    """Gives its header for the directory."""
    encoded, offset = name.encode(), file.tell()
    if "\0" in name or len(encoded) > LARGEST_FIELD:
        raise ValueError(f"a zip cannot hold the name {shown(name)}")
    wide = offset + (len(content) if isinstance(content, bytes) else content.nbytes) >= _WIDE_FROM
    crc = size = 0
    file.write(_headers(encoded, crc, size, offset, wide)[0])
    for piece in [content] if isinstance(content, bytes) else npy_pieces(content):
        crc = zlib.crc32(piece, crc)
        size += file.write(piece)
    local, listed = _headers(encoded, crc, size, offset, wide)
    file.seek(offset)
    file.write(local)
    file.seek(offset + len(local) + size)
    return listed


def write_zip(
    file: IO[bytes], entries: Iterable[tuple[str, bytes | NDArray]], comment: bytes = b""
) -> None:
    """An array becomes a .npy file."""
    directory = [_write_entry(file, name, content) for name, content in entries]
    count, start = len(directory), file.tell()
    length = file.write(b"".join(directory))
    if count >= LARGEST_FIELD or start + length >= _WIDE_FROM:
        record = struct.pack("<2H8x4Q", _WIDE_VERSION, _WIDE_VERSION, count, count, length, start)
        file.write(struct.pack("<4sQ", b"PK\6\6", len(record)) + record)
        file.write(struct.pack("<4s4xQI", b"PK\6\7", start + length, 1))
    count, start = min(count, LARGEST_FIELD), min(start, _SEE_WIDE)
    file.write(struct.pack("<4s4x2H2IH", b"PK\5\6", count, count, length, start, len(comment)))
    file.write(comment)
