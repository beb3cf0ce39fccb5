"""The formats for which Pillow's result is not yet the picture that a viewer shows."""

import io
import itertools
import re
import struct
from typing import IO, Any

import numpy as np
from PIL import Image, JpegImagePlugin, PngImagePlugin

from ndbridge._core import NDArray
from ndbridge._functions import namespace as nd
from ndbridge._io.images.modes import keyed, stored_pixels

# Each scan of a JPEG is a pass over all its pixels. Java has the same limit.
_MOST_SCANS = 256
_SCAN_HEADER = re.compile(rb"\xff\xda\x00(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)")
_PNG_DEPTH = 24
_BMP_ALPHA = struct.Struct("<14xI12xI32xI")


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
