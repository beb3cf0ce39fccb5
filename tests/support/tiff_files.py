"""Writes TIFFs in the forms that Pillow cannot, from the specification."""

import io
import struct
import zlib
from fractions import Fraction

import numpy as np
from PIL import Image

MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, CMYK, YCBCR, LAB = 0, 1, 2, 3, 5, 6, 8
UNSPECIFIED, ASSOCIATED, UNASSOCIATED = 0, 1, 2
COMPRESSIONS = {
    "raw": 1,
    "tiff_ccitt": 2,
    "group3": 3,
    "group4": 4,
    "tiff_lzw": 5,
    "jpeg": 7,
    "tiff_adobe_deflate": 8,
    "packbits": 32773,
    "zstd": 50000,
}
_FAX = ("tiff_ccitt", "group3", "group4")


def _rows_of_bytes(samples, bits, order):
    """Each row starts on a byte. `bits` has the depth of each sample."""
    if set(bits) == {16}:
        return np.ascontiguousarray(samples, f"{order}u2").reshape(len(samples), -1).view("u1")
    spelt = np.unpackbits(np.ascontiguousarray(samples, ">u2")[..., None].view("u1"), axis=-1)
    kept = np.concatenate([spelt[:, :, at, -depth:] for at, depth in enumerate(bits)], axis=-1)
    return np.packbits(kept.reshape(len(samples), -1), axis=1)


def _compressed(rows, width, compression):
    if compression == "raw":
        return rows.tobytes()
    if compression == "tiff_adobe_deflate":
        return zlib.compress(rows.tobytes())
    fax = compression in _FAX
    image = Image.frombytes("1", (width, len(rows)), rows.tobytes()) if fax else None
    file = io.BytesIO()
    (image or Image.fromarray(rows)).save(file, "TIFF", compression=compression, strip_size=2**30)
    fields = Image.open(file).tag_v2
    return file.getvalue()[fields[273][0] :][: fields[279][0]]


def container(fields, segments, *, order="<", big=False, tiled=False):
    """A field is bytes, or numbers. Its segments come last, so that a cut file loses those."""
    word, count = ("Q", "Q") if big else ("I", "H")
    size = struct.calcsize(f"<{word}")
    header = (b"II" if order == "<" else b"MM") + (
        struct.pack(f"{order}HHHQ", 43, 8, 0, 16) if big else struct.pack(f"{order}HI", 42, 8)
    )
    lists = (324, 325) if tiled else (273, 279)
    lengths = [len(segment) for segment in segments]

    def directory(start):
        offsets = start + np.cumsum([0, *lengths[:-1]])
        every = dict(zip(lists, (offsets.tolist(), lengths), strict=True)) | fields
        every = {tag: values for tag, values in sorted(every.items()) if values is not None}
        entries, outside = struct.pack(order + count, len(every)), b""
        first = len(header) + len(entries) + len(every) * (4 + 2 * size) + size
        for tag, given in every.items():
            values = [given] if isinstance(given, int) else given
            if isinstance(values, bytes):
                kind, data = 7, values
            elif isinstance(values[0], Fraction):
                pairs = [part for value in values for part in value.as_integer_ratio()]
                kind, data = 5, struct.pack(f"{order}{len(pairs)}I", *pairs)
            else:
                wide = tag in lists or max(values) > 0xFFFF
                kind, code = (16 if big else 4, word) if wide else (3, "H")
                data = struct.pack(f"{order}{len(values)}{code}", *values)
            if len(data) > size:
                data, outside = struct.pack(order + word, first + len(outside)), outside + data
                outside += bytes(len(outside) % 2)
            entries += struct.pack(f"{order}HH{word}", tag, kind, len(values))
            entries += data.ljust(size, b"\0")
        return header + entries + bytes(size) + outside

    return directory(len(directory(0))) + b"".join(segments)


def tiff(
    samples,
    photometric,
    bits=8,
    *,
    compression="raw",
    planar=False,
    tile=None,
    rows=None,
    predictor=False,
    low_bit_first=False,
    extra=None,
    fields=None,
    order="<",
    big=False,
):
    samples = np.atleast_3d(samples).astype(np.int64)
    height, width, count = samples.shape
    bits = [bits] * count if isinstance(bits, int) else bits
    down, across = tile or (rows or height, width)
    if tile:
        samples = np.pad(samples, [(0, -height % down), (0, -width % across), (0, 0)], "wrap")
    segments = []
    for plane in [slice(at, at + 1) for at in range(count)] if planar else [slice(None)]:
        for top, left in np.ndindex(-(-height // down), -(-width // across)):
            part = samples[top * down :, left * across :][:down, :across, plane]
            if predictor:
                part = np.diff(part, axis=1, prepend=0) % 2 ** bits[0]
            data = _compressed(_rows_of_bytes(part, bits[plane], order), across, compression)
            if low_bit_first:
                data = np.packbits(np.unpackbits(np.frombuffer(data, "u1")), bitorder="little")
            segments.append(bytes(data))
    own = {256: width, 257: height, 258: bits, 259: COMPRESSIONS[compression], 262: photometric}
    own |= {266: 1 + low_bit_first, 277: count, 284: 1 + planar, 317: 1 + predictor, 338: extra}
    own |= {322: across, 323: down} if tile else {278: down}
    return container(own | (fields or {}), segments, order=order, big=big, tiled=bool(tile))
