"""From a Pillow image, of any mode and format, to the picture that a viewer shows."""

import io
import itertools
import re
import struct
from typing import IO, Any

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from ndbridge._core import NDArray
from ndbridge._core.abi import lib
from ndbridge._core.array import result_of
from ndbridge._functions import namespace as nd

# Each scan of a JPEG is a pass over all its pixels. Java has the same limit.
_MOST_SCANS = 256
_SCAN_HEADER = re.compile(rb"\xff\xda\x00(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)")
_PNG_DEPTH = 24
_BMP_ALPHA = struct.Struct("<14xI12xI32xI")
# The modes that the engine converts, as it does a TIFF's samples and Java's.
_COLOURS = {"CMYK": b"CMYK", "YCbCr": b"YCbCr", "LAB": b"Lab", "La": b"grey", "RGBa": b"RGB"}


def keyed(pixels: NDArray, key: Any, samples: NDArray) -> NDArray:
    """With alpha, which is 0 where all the `samples` of a pixel equal the key."""
    shape = (*pixels.shape[:2], -1)
    opaque = nd.any(samples.reshape(shape) != nd.asarray(key), axis=2, keepdims=True)
    alpha = opaque.astype(pixels.dtype) * int(np.iinfo(pixels.dtype).max)
    return nd.concat([pixels.reshape(shape), alpha], axis=2)


def stored_pixels(image: Image.Image) -> NDArray:
    """Grey or RGB, and then alpha if the image has any, in 8 or 16 bits."""
    if image.mode in _COLOURS:
        samples, premultiplied = nd.asarray(np.asarray(image)), image.mode.endswith("a")
        convert = lib.ndb_image_from_samples
        return result_of(convert, samples._handle, _COLOURS[image.mode], premultiplied)
    # Pillow's own conversion would clip deep greyscale. Netpbm's is opened as "I".
    deep = image.mode.startswith("I;16") or (image.mode == "I" and image.format == "PPM")
    if (image.format == "FITS" and deep) or (not deep and image.mode in ("I", "F")):
        raise ValueError("signed, 32-bit and floating-point pixels have no fixed range")
    if not deep and image.mode not in ("RGB", "RGBA", "L", "LA"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = nd.asarray(np.asarray(image), dtype="uint16" if deep else "uint8")
    key = None if image.mode.endswith("A") else image.info.get("transparency")
    return pixels if key is None else keyed(pixels, key, pixels)


def open_jpeg(data: bytes) -> Image.Image:
    if any(itertools.islice(_SCAN_HEADER.finditer(data), _MOST_SCANS, None)):
        raise ValueError(f"it has more scans than the limit of {_MOST_SCANS}")
    return JpegImagePlugin.JpegImageFile(io.BytesIO(data))


def _png(image: Image.Image, file: IO[bytes]) -> NDArray:
    """Pillow brings samples to 8 bits, but leaves the transparent colour in the file's depth."""
    image.load()
    key = image.info.get("transparency")
    if key is None or image.mode not in ("L", "RGB"):
        return stored_pixels(image)
    file.seek(_PNG_DEPTH)
    depth, pixels = file.read(1)[0], nd.asarray(np.asarray(image))
    if depth <= 8:
        most = (1 << depth) - 1
        return keyed(pixels, (nd.asarray(key) & most) * (255 // most), pixels)
    file.seek(0)
    low_bytes = PngImagePlugin.PngImageFile(file)
    low_bytes.tile = [tile._replace(args="RGB;16L") for tile in low_bytes.tile]
    return keyed(pixels, key, pixels.astype("uint16") * 256 + np.asarray(low_bytes))


def _gif(image: Any) -> NDArray:
    """Nothing shows where the first frame does not cover the screen."""
    left, top, right, bottom = image.tile[0].extents
    if (right - left, bottom - top) == image.size:
        return stored_pixels(image)
    pixels = np.array(image.convert("RGBA"))
    pixels[:top, :, 3] = pixels[bottom:, :, 3] = pixels[:, :left, 3] = pixels[:, right:, 3] = 0
    return nd.asarray(pixels)


def _bmp(image: Any, file: IO[bytes]) -> NDArray:
    """Pillow overlooks the mask for alpha in 16 bits."""
    _, _, offset, (packing, *rows) = image.tile[0]
    file.seek(0)
    header = file.read(_BMP_ALPHA.size).ljust(_BMP_ALPHA.size)
    header_bytes, compression, mask = _BMP_ALPHA.unpack(header)
    if packing == "BGR;15" and header_bytes >= 56 and (compression, mask) == (3, 0x8000):
        file.seek(offset)
        image = Image.frombytes("RGBA", image.size, file.read(), "raw", "BGRA;15", *rows)
        image.format = "BMP"
    return without_unused_alpha(image)


def pixels_in(image: Image.Image, file: IO[bytes]) -> NDArray:
    """Those of an image that has just been opened from this file."""
    if image.format == "PNG":
        return _png(image, file)
    if image.format == "BMP":
        return _bmp(image, file)
    return _gif(image) if image.format == "GIF" else without_unused_alpha(image)


def without_unused_alpha(image: Image.Image) -> NDArray:
    """Many writers of these formats leave the fourth byte at zero, so viewers then ignore it."""
    pixels = stored_pixels(image)
    if image.format in ("BMP", "DIB", "TGA") and image.mode == "RGBA" and not pixels[..., 3].any():
        return pixels[..., :3]
    return pixels
