"""Image files of known pictures. Each comes with the RGBA that it shows, worked out here."""

import io
import itertools
import random
import struct
import zlib
from fractions import Fraction

import numpy as np
from PIL import Image, ImageCms

from support import ROOT, tiff_files
from support.tiff_files import ASSOCIATED, UNASSOCIATED, UNSPECIFIED, container, tiff

# Odd lengths, so that bytes, blocks, strips and tiles are incomplete.
NOISE = np.random.default_rng(0).integers(0, 2**16, (19, 23, 6))
HEIGHT, WIDTH = NOISE.shape[:2]
BYTES = (NOISE >> 8).astype("u1")
PHOTO = Image.open(ROOT / "examples/cat.png").convert("RGB").resize((77, 51))
# Formats that neither Pillow nor the JDK reads, by how their files start.
FOREIGN = {
    "HEIC": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "HEIF": b"\0\0\0\x14ftypmif1\0\0\0\0miaf",
    "JPEG XL": b"\0\0\0\x0cJXL \r\n\x87\n",
    "JPEG XR": b"II\xbc\x01",
    "SVG": b'<?xml version="1.0"?>\n<!-- a drawing -->\n<svg xmlns="http://www.w3.org/2000/svg"/>',
    "PDF": b"%PDF-1.7\n",
    "PostScript": b"%!PS-Adobe-3.0 EPSF-3.0\n",
    "OpenEXR": b"v/1\x01\x02\0\0\0",
    "DICOM": bytes(128) + b"DICM",
    "Camera raw": b"\0\0\0\x18ftypcrx \0\0\0\1crx isom",
    "MP4 video": b"\0\0\0\x14ftypisom\0\0\0\0mp41",
}


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def rgba(colours, alpha=255):
    colours = np.atleast_3d(colours)
    rgb = np.broadcast_to(colours, (*colours.shape[:2], 3))
    return np.dstack([rgb, np.broadcast_to(alpha, rgb.shape[:2])]).astype("u1")


def seen(picture, alpha="white"):
    """The RGB that a model is to be given."""
    share = picture[:, :, 3:] / 255 if alpha == "white" else 1
    return np.rint(picture[:, :, :3] * share + 255 * (1 - share)).astype("u1")


def as_bytes(samples, bits):
    return samples >> (bits - 8) if bits > 8 else samples * 255 // (2**bits - 1)


def straight(colours, alpha):
    share = alpha[:, :, None] / 255
    return np.where(share > 0, np.floor(colours / np.maximum(share, 1e-9) + 0.5 + 1e-9), 0)


def from_inks(inks):
    return np.rint((255.0 - inks[:, :, :3]) * (255.0 - inks[:, :, 3:]) / 255)


def from_ycbcr(codes, luma=(0.299, 0.587, 0.114), ranges=(0, 255, 128, 255, 128, 255)):
    none, full = np.reshape(ranges, (3, 2)).T
    values = (codes - none) * [255, 127, 127] / (full - none)
    luma, eye = np.array(luma, float), np.eye(3)
    forward = [luma, (eye[2] - luma) / (2 - 2 * luma[2]), (eye[0] - luma) / (2 - 2 * luma[0])]
    return np.rint(np.clip(values @ np.linalg.inv(forward).T, 0, 255).round(9))  # some are ties


def from_lab(samples, bits):
    chroma = (samples[:, :, 1:] + 2 ** (bits - 1)) % 2**bits / 2 ** (bits - 8) - 128
    middle = (samples[:, :, 0] * 100 / (2**bits - 1) + 16) / 116
    roots = np.dstack([middle + chroma[:, :, 0] / 500, middle, middle - chroma[:, :, 1] / 200])
    xyz = np.where(roots > 6 / 29, roots**3, 3 * (6 / 29) ** 2 * (roots - 4 / 29))
    primaries = [  # of sRGB, under D50
        [0.4360747, 0.3850649, 0.1430804],
        [0.2225045, 0.7168786, 0.0606169],
        [0.0139322, 0.0971045, 0.7141733],
    ]
    light = np.clip(xyz * [0.96422, 1, 0.82521] @ np.linalg.inv(primaries).T, 0, 1)
    levels = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    return np.rint(255 * levels)


# ---- TIFF ----

_COLOURS = {"MIN_IS_WHITE": 1, "MIN_IS_BLACK": 1, "PALETTE": 1, "RGB": 3, "CMYK": 4}
_EXTRAS = [[], [UNSPECIFIED], [UNASSOCIATED], [ASSOCIATED], [UNSPECIFIED, UNASSOCIATED]]


def _tiff_of(kind, bits, extra, **layout):
    count = _COLOURS.get(kind, 3)
    samples = NOISE[:, :, : count + len(extra)] >> (16 - bits)
    transparent = bool(extra) and extra[-1] != UNSPECIFIED
    if premultiplied := extra == [ASSOCIATED] and kind != "PALETTE":
        samples = np.minimum(samples, samples[:, :, -1:])
    levels, fields = as_bytes(samples, bits), {}
    colours, alpha = levels[:, :, :count], levels[:, :, -1] if transparent else 255
    colours = straight(colours, alpha) if premultiplied else colours
    if kind == "MIN_IS_WHITE":
        colours = 255 - colours
    elif kind == "PALETTE":
        palette = np.random.default_rng(1).integers(0, 2**16, (2**bits, 3))
        colours, fields = palette[samples[:, :, 0]] >> 8, {320: palette.T.ravel().tolist()}
    elif kind == "CMYK":
        colours = from_inks(colours)
    elif kind == "LAB":
        colours = from_lab(samples[:, :, :3], bits)
    elif kind == "YCBCR":
        colours, fields = from_ycbcr(colours), {530: [1, 1]}
    options = {"extra": extra or None, "fields": fields, **layout}
    return tiff(samples, getattr(tiff_files, kind), bits, **options), rgba(colours, alpha)


def _any_layout(choose, bits):
    compression = choose.choice(["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
    predicts = bits in (8, 16) and compression.startswith("tiff")
    return {
        "compression": compression,
        "predictor": predicts and choose.random() < 0.7,
        "planar": choose.random() < 0.5,
        "low_bit_first": choose.random() < 0.2,
        "order": choose.choice("<>"),
        "big": choose.random() < 0.3,
        **choose.choice([{}, {"rows": 1}, {"rows": 7}, {"tile": (16, 16)}, {"tile": (32, 16)}]),
    }


def _every_kind_of_tiff():
    """Each photometric interpretation, depth and set of extra samples, in a random layout."""
    choose = random.Random(0)
    kinds = [*itertools.product(_COLOURS, [1, 2, 4, 8, 12, 16], _EXTRAS)]
    for kind, bits in [("LAB", 8), ("LAB", 16), ("YCBCR", 8)]:
        kinds += [(kind, bits, extra) for extra in _EXTRAS if extra != [ASSOCIATED]]
    for kind, bits, extra in kinds:
        layout = _any_layout(choose, bits)
        yield f"{kind} {bits} {extra} {layout}", *_tiff_of(kind, bits, extra, **layout)


def _faxes():
    kinds, layouts = ["MIN_IS_WHITE", "MIN_IS_BLACK"], [{}, {"rows": 7}, {"tile": (16, 16)}]
    for compression, kind, layout in itertools.product(tiff_files._FAX, kinds, layouts):
        layout = layout | {"compression": compression, "low_bit_first": "rows" in layout}
        yield f"{kind} {layout}", *_tiff_of(kind, 1, [], **layout)


def _subsampled(across, down, compression, **coding):
    codes = np.pad(BYTES[:, :, :3], [(0, -HEIGHT % down), (0, -WIDTH % across), (0, 0)])
    blocks = codes.reshape(-1, down, codes.shape[1] // across, across, 3).swapaxes(1, 2)
    lumas, chroma = blocks[..., 0].reshape(*blocks.shape[:2], -1), blocks[:, :, 0, 0, 1:]
    units = np.dstack([lumas, chroma])
    strips = [units[top : top + 8 // down].tobytes() for top in range(0, len(units), 8 // down)]
    codes[:, :, 1:] = chroma.repeat(down, 0).repeat(across, 1)
    fields = {256: WIDTH, 257: HEIGHT, 258: [8] * 3, 259: compression, 262: 6, 277: 3, 278: 8}
    fields[530] = None if (across, down) == (2, 2) else [across, down]
    for tag, name in [(529, "luma"), (532, "ranges")]:
        fields[tag] = [Fraction(str(number)) for number in coding.get(name, ())] or None
    strips = strips if compression == 1 else list(map(zlib.compress, strips))
    return container(fields, strips), rgba(from_ycbcr(codes[:HEIGHT, :WIDTH], **coding))


def _jpegs_in_tiffs():
    for mode in ("L", "RGB", "YCbCr", "CMYK", "RGBA"):
        data = encoded(PHOTO.convert(mode), "TIFF", compression="jpeg", strip_size=4000)
        yield f"JPEG {mode}", data, np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))
    fields = {256: 77, 257: 51, 258: [8] * 3, 259: 7, 262: 6, 277: 3}
    corners = [(left, top) for top in (0, 32) for left in (0, 48)]
    tiles = [encoded(PHOTO.crop((x, y, x + 48, y + 32)), "JPEG") for x, y in corners]
    shown = Image.new("RGB", PHOTO.size)
    for tile, corner in zip(tiles, corners, strict=True):
        shown.paste(Image.open(io.BytesIO(tile)), corner)
    yield "JPEG tiles", container(fields | {322: 48, 323: 32}, tiles, tiled=True), rgba(shown)
    whole = encoded(PHOTO, "JPEG")
    yield "old JPEG", container(fields | {259: 6}, [whole]), rgba(Image.open(io.BytesIO(whole)))


def tiffs():
    yield from _every_kind_of_tiff()
    yield from _faxes()
    yield from _jpegs_in_tiffs()
    for across, down, compression in [(2, 1, 1), (2, 2, 1), (2, 2, 8), (4, 2, 8), (4, 4, 1)]:
        yield f"YCbCr {across} {down} {compression}", *_subsampled(across, down, compression)
    video = {"luma": (0.2125, 0.7154, 0.0721), "ranges": (16, 235, 128, 240, 128, 240)}
    yield "YCbCr of video", *_subsampled(2, 1, 1, **video)

    photo, grey = np.asarray(PHOTO), np.asarray(PHOTO.convert("L"))
    deep = photo.astype("u2") * 257
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    inks = encoded(PHOTO.convert("CMYK"), "TIFF", icc_profile=srgb)
    yield "CMYK with an RGB profile", inks, rgba(photo)
    yield "planar 16", tiff(deep, 2, 16, planar=True), rgba(photo)
    yield "min is white 16", tiff(65535 - grey.astype("u2") * 257, 0, 16), rgba(grey)
    yield "BigTIFF", encoded(PHOTO, "TIFF", big_tiff=True), rgba(photo)
    yield "predictor 16", tiff(deep, 2, 16, compression="tiff_lzw", predictor=True), rgba(photo)
    yield "Lab", *_tiff_of("LAB", 8, [])

    for count, predictor in itertools.product([3, 4], [False, True]):
        layout = {"compression": "tiff_lzw", "predictor": predictor, "tile": (16, 16)}
        yield f"bytes {count} {layout}", *_tiff_of("RGB", 8, [UNASSOCIATED] * (count - 3), **layout)
    levels = np.arange(256).repeat(3).reshape(256, 3)
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits"):
        every = tiff(levels, 1, compression=compression, rows=1)
        yield f"a strip that ends in each level, {compression}", every, rgba(levels)

    narrow, bits = NOISE[:, :, :3] >> [11, 10, 11], [5, 6, 5]
    yield "5 6 5", tiff(narrow, 2, bits), rgba(narrow * 255 // [31, 63, 31])
    yield "alpha that no field describes", tiff(BYTES[:, :, :4], 2), BYTES[:, :, :4]
    yield "no photometric", tiff(grey, None), rgba(grey)
    yield "no byte counts", tiff(grey, 1, rows=5, fields={279: None}), rgba(grey)
    palette = BYTES.reshape(-1, 3)[:256]
    mapped = tiff(grey, 3, fields={320: palette.T.ravel().tolist()})
    yield "a palette of bytes", mapped, rgba(palette[grey])
    turned = tiff(deep, 2, 16, planar=True, big=True, order=">", fields={274: 6})
    yield "turned", turned, rgba(np.rot90(photo, -1))


def refused_tiffs():
    """Each with the cause that its message gives."""
    grey, whole = BYTES[:, :, 0], tiff(BYTES[:, :, :3], 2, compression="tiff_lzw", rows=4)
    jpeg = {256: 8, 257: 8, 258: [8] * 3, 259: 7, 262: 6, 277: 3}
    fields = {
        "signed, 32-bit and floating-point pixels have no fixed range": {339: 2},
        "JPEG 2000 compression is not supported": {259: 34712},
        "compression number 4242 is not supported": {259: 4242},
        "photometric interpretation 32803 is not supported": {262: 32803},
        "a set of inks other than CMYK is not supported": {262: 5, 332: 2},
        "predictor 3 with 8-bit samples is not supported": {259: 8, 317: 3},
        "its pixels have 1 samples, but their colours need 3": {262: 2},
        "its palette is missing": {262: 3},
        "its first picture is only a thumbnail": {254: 1, 330: 8},
        "its field 273 is missing or too short": {278: 1},
        "it has no pixels": {256: 0},
        "20000 by 20000 pixels are more than the limit": {256: 20000, 257: 20000},
        "its samples unpack to more than the limit": {322: 2**20, 323: 2**20},
        "its Deflate data cannot be unpacked": {259: 8},
    }
    yield from ((cause, tiff(grey, 1, fields=changed)) for cause, changed in fields.items())
    stream = encoded(PHOTO.resize((8, 8)), "JPEG")
    strips = container(jpeg | {259: 6, 278: 4}, [stream[:-9], stream[-9:]])
    yield "this form of old-style JPEG compression is not supported", strips
    yield "the file is cut short", whole[:-9]
    for name, compression in [("LZW", "tiff_lzw"), ("PackBits", "packbits")]:
        wider = tiff(grey[:1], 1, compression=compression, fields={256: WIDTH + 1})
        yield f"its {name} data cannot be unpacked", wider
    strips = [zlib.compress(bytes(length)) for length in (8, 7, 8)]
    short = container({256: 4, 257: 6, 258: 8, 259: 8, 262: 1, 278: 2}, strips)
    yield "its Deflate data cannot be unpacked: ", short
    yield "its JPEG data does not have the size", container(jpeg, [encoded(PHOTO, "JPEG")])


# ---- Other formats ----


def chunk(kind, data):
    checksum = zlib.crc32(kind + data)
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)


def png(samples, depth, colour_type, before=b"", after=b""):
    """The forms that Pillow cannot write."""
    height, width = samples.shape[:2]
    values = samples.astype(">u2").reshape(height, -1, 1)
    bits = np.unpackbits(values.view("u1"), axis=2)[:, :, -depth:].reshape(height, -1)
    rows = np.pad(np.packbits(bits, axis=1), [(0, 0), (1, 0)])
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0))
    data = chunk(b"IDAT", zlib.compress(rows.tobytes()))
    return b"\x89PNG\r\n\x1a\n" + header + before + data + after + chunk(b"IEND", b"")


def pngs():
    keyed = [(0, 1, depth) for depth in (1, 2, 4, 8, 16)] + [(2, 3, 8), (2, 3, 16)]
    for (colour_type, count, depth), dark in itertools.product(keyed, [False, True]):
        samples = NOISE[:, :, :count] >> (16 - depth)
        key = np.ones(count, int) if dark else samples[0, 0].copy()
        # The key, and colours that differ from it in one bit or share its low byte.
        samples[1], samples[2], samples[3] = key, key ^ 1, key % 256 * 257 % 2**depth
        data = png(samples, depth, colour_type, chunk(b"tRNS", key.astype(">u2").tobytes()))
        shown = rgba(as_bytes(samples, depth), 255 * (samples != key).any(axis=2))
        yield f"{count} of {depth} keyed {key}", data, shown
    for depth, (colour_type, count) in itertools.product([8, 16], [(4, 2), (6, 4)]):
        data = png(NOISE[:, :, :count] >> (16 - depth), depth, colour_type)
        yield f"{count} of {depth}", data, rgba(BYTES[:, :, : count - 1], BYTES[:, :, count - 1])
    for depth, kind in itertools.product([1, 2, 4, 8], ["all", "few", "one", "grey"]):
        palette, indices = BYTES.reshape(-1, 3)[: 2**depth], NOISE[:, :, 0] >> (16 - depth)
        if kind == "grey":
            palette = as_bytes(np.arange(2**depth), depth).astype("u1")[:, None].repeat(3, 1)
        listed = {"few": b"\x40", "one": b"\xff\0"}.get(kind, BYTES.tobytes()[-(2**depth) :])
        alphas = np.frombuffer(listed.ljust(256, b"\xff"), "u1")
        data = png(indices, depth, 3, chunk(b"PLTE", palette.tobytes()) + chunk(b"tRNS", listed))
        yield f"palette {depth} {kind}", data, rgba(palette[indices], alphas[indices])
    ink = rgba(np.zeros((HEIGHT, WIDTH)), 255 * (BYTES[:, :, 0] > 200))
    yield "black ink", encoded(ink), ink


def gifs():
    indices = BYTES[:, :, 0] % 16
    palettes = {"colours": BYTES.reshape(-1, 3)[:16], "greys": np.arange(48, dtype="u1") // 3}
    for (name, palette), key in itertools.product(palettes.items(), [None, 5]):
        image, palette = Image.fromarray(indices), palette.reshape(16, 3)
        image.putpalette(palette.tobytes())
        data = encoded(image, "GIF", optimize=False, **({"transparency": key} if key else {}))
        shown = rgba(palette[indices], 255 * (indices != key))
        yield f"{name} {key}", data, shown
        places = [struct.pack("<cHHHH", b",", *at, WIDTH, HEIGHT) for at in [(0, 0), (3, 2)]]
        data = data[:6] + struct.pack("<HH", 30, 25) + data[10:].replace(*places, 1)
        screen = rgba(np.tile(palette[key or 0], (25, 30, 1)), 0)
        screen[2 : 2 + HEIGHT, 3 : 3 + WIDTH] = shown
        yield f"{name} {key} on a larger screen", data, screen


def bmp(words, masks, header_bytes=124, compression=3):
    """Rows run from the bottom up."""
    bits, (height, width) = 8 * words.itemsize, words.shape
    header = struct.pack("<IiiHHI20x4I", header_bytes, width, height, 1, bits, compression, *masks)
    header = (header + b"BGRs").ljust(header_bytes, b"\0")[:header_bytes]
    rows = np.pad(words[::-1], [(0, 0), (0, width % (4 // words.itemsize))]).tobytes()
    return b"BM" + struct.pack("<III", 0, 0, 14 + header_bytes) + header + rows


def bmps():
    picture, masks = BYTES[:, :, :4], (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    words, opaque = picture[:, :, [2, 1, 0, 3]].copy().view("<u4")[:, :, 0], rgba(BYTES[:, :, :3])
    for header_bytes in (108, 124):
        yield f"alpha {header_bytes}", bmp(words, masks, header_bytes), picture
    yield "alpha of zeros", bmp(words & 0xFFFFFF, masks), opaque
    yield "no mask for alpha", bmp(words, (*masks[:3], 0)), opaque
    yield "a fourth byte", bmp(words, masks, 40, compression=0), opaque
    yield "masks that do not apply", bmp(words, masks, compression=0), opaque
    short = NOISE[:, :, 0].astype("<u2")
    colours = as_bytes(NOISE[:, :, :1] >> [10, 5, 0] & 31, 5)
    yield "1 5 5 5", bmp(short, (0x7C00, 0x3E0, 31, 0x8000)), rgba(colours, 255 * (short >> 15))
    yield "5 5 5", bmp(short, (0x7C00, 0x3E0, 31, 0)), rgba(colours)


def in_both_languages():
    """By name, each file and what it shows."""
    makers = {"TIFF": tiffs, "PNG": pngs, "GIF": gifs, "BMP": bmps}
    return {
        f"{kind} {name}": (data, shown)
        for kind, make in makers.items()
        for name, data, shown in make()
    }
