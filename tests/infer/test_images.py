"""Every ordinary form of an image gives the pixels that it shows."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Preprocess
from support import ROOT, assert_same

RGB = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
GREY = RGB[:, :, 0]
AS_GREY = np.stack([GREY] * 3, axis=2)
ROCKET = ROOT / "tests/data/rocket.jpg"


def reader(height=6, width=9):
    """Leaves pixels of this size as they are."""
    preprocess = Preprocess(size=(height, width), scale=1, layout="HWC")
    inputs = [DataDesc("x", (1, height, width, 3))]
    return Classifier(lambda x: x[:, 0, 0], inputs=inputs, preprocess=preprocess).prepare_image


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


@pytest.fixture
def check(tmp_path):
    """That a file gives these pixels by path, as bytes and through Pillow. It is always .jpg."""

    def run(data, expected):
        path, read = tmp_path / "image.jpg", reader(*expected.shape[:2])
        path.write_bytes(data)
        with Image.open(path) as image:
            for form in (path, str(path), data, bytearray(data), memoryview(data), image, image):
                assert_same(read(form), expected.astype("f4"))

    return run


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "PPM", "WEBP", "GIF"])
def test_formats(kind, check):
    check(encoded(RGB, kind, lossless=True), RGB)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_orientation(kind, orientation, check):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(RGB, kind, exif=exif)
    check(data, np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))


def test_a_tiff_is_turned_once(check):
    check(encoded(RGB, "TIFF", tiffinfo={0x0112: 6}), np.rot90(RGB, -1))


def test_unreadable_exif_is_ignored(check):
    check(encoded(RGB, exif=b"Exif\0\0not what a camera writes"), RGB)


def test_alpha_is_dropped(check):
    check(encoded(np.dstack([RGB, GREY])), RGB)
    check(encoded(np.dstack([GREY, 255 - GREY])), AS_GREY)


@pytest.mark.parametrize("options", [{}, {"transparency": 3}, {"transparency": bytes(range(54))}])
def test_palette(options, check):
    image = Image.frombytes("P", (9, 6), bytes(range(54)))
    image.putpalette(RGB.tobytes())
    check(encoded(image, **options), RGB)


def test_grey_and_one_bit(check):
    check(encoded(GREY), AS_GREY)
    check(encoded(GREY > 99), (AS_GREY > 99) * 255)


@pytest.mark.parametrize(
    ("kind", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("PPM", "<u2")]
)
def test_deep_grey_is_scaled(kind, dtype, check):
    check(encoded((GREY.astype("u2") * 257).astype(dtype), kind), AS_GREY)


def test_deep_colour_is_scaled(check):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    rows = b"".join(b"\0" + row.tobytes() for row in (RGB.astype("u2") * 257).astype(">u2"))
    parts = [
        b"IHDR" + struct.pack(">IIB4B", 9, 6, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    ]
    check(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts)), RGB)


def test_cmyk(check):
    inks = Image.frombytes("CMYK", (9, 6), np.dstack([255 - RGB, 0 * GREY]).tobytes())
    check(encoded(inks, "TIFF"), RGB)
    lossy = reader()(encoded(inks, "JPEG", quality=100, subsampling=0))
    assert np.abs(np.asarray(lossy) - RGB).max() <= 2


def test_progressive_jpeg(check):
    check(
        encoded(RGB, "JPEG", progressive=True),
        np.asarray(Image.open(io.BytesIO(encoded(RGB, "JPEG")))),
    )


def test_a_colour_profile_is_ignored(check):
    with Image.open(ROCKET) as image:
        assert image.info["icc_profile"]
        check(ROCKET.read_bytes(), np.asarray(image))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB, RGB),
        (nd.asarray(RGB), RGB),
        (np.asfortranarray(RGB)[::-1, :, ::-1], RGB[::-1, :, ::-1]),
        (np.dstack([RGB, GREY]), RGB),
        (GREY, AS_GREY),
        (GREY[:, :, None], AS_GREY),
        (RGB.astype("u2") * 257, RGB),
    ],
)
def test_arrays(array, expected):
    assert_same(reader()(array), expected.astype("f4"))


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (b"", ValueError, "not an image"),
        (b"<html>404</html>", ValueError, "not an image"),
        (ROCKET.read_bytes()[:50_000], ValueError, "truncated"),
        (encoded(RGB)[:100], ValueError, "cannot be decoded"),
        (encoded(RGB, "EPS"), ValueError, "not an image"),
        (encoded(GREY.astype("f4"), "TIFF"), ValueError, "no fixed range"),
        (RGB / 255, ValueError, "must be uint8 or uint16"),
        (RGB.transpose(2, 0, 1), ValueError, r"shape \(3, 6, 9\)"),
        (RGB[:0], ValueError, "not empty"),
        (ROOT / "missing.png", FileNotFoundError, "missing.png"),
        (None, TypeError, "not NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(image, error, message):
    with pytest.raises(error, match=message):
        reader()(image)
