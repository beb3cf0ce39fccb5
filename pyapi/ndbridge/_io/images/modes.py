"""The pixels of a Pillow image of any mode, as they are stored."""

from typing import Any

import numpy as np
from PIL import Image

from ndbridge._core import NDArray
from ndbridge._core.abi import lib
from ndbridge._core.array import result_of
from ndbridge._functions import namespace as nd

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
