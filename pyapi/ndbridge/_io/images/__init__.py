"""Reading images as upright pixels. Colour profiles are ignored."""

import io
import os
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from PIL import Image

from ndbridge._core import NDArray
from ndbridge._core.abi import check, lib
from ndbridge._core.array import result_of
from ndbridge._functions import namespace as nd
from ndbridge._io.images.files import from_file, from_opened

ImageLike: TypeAlias = (
    str
    | os.PathLike[str]
    | bytes
    | bytearray
    | memoryview
    | Image.Image
    | NDArray
    | np.ndarray[Any, Any]
)
# Whether transparent pixels are laid over white, or show the colour that is stored for them.
Alpha: TypeAlias = Literal["white", "drop"]


def is_one_image(given: Any) -> bool:
    """Whether something that could be iterated over is itself an image."""
    if isinstance(given, NDArray | np.ndarray):
        return given.ndim < 3 or (given.ndim == 3 and given.shape[2] <= 4)
    return isinstance(given, str | os.PathLike | bytes | bytearray | memoryview | Image.Image)


def read_with_alpha(image: ImageLike) -> NDArray:
    """Pixels in any form that preprocessing takes, which decides what becomes of their alpha."""
    if isinstance(image, str | os.PathLike):
        with Path(image).open("rb") as file:
            return from_file(file, repr(os.fspath(image)))
    if isinstance(image, bytes | bytearray | memoryview):
        return from_file(io.BytesIO(image), "the data")
    if isinstance(image, Image.Image):
        return from_opened(image)
    if isinstance(image, NDArray | np.ndarray):
        pixels = nd.asarray(image)
        check(lib.ndb_image_check_pixels(pixels._concrete("read as an image")))
        return pixels
    raise TypeError(
        f"an image is a path, bytes, a Pillow image or an array, not {type(image).__name__}"
    )


def read_pixels(image: ImageLike, alpha: Alpha = "white") -> NDArray:
    """uint8 of shape (height, width, 3)."""
    pixels = read_with_alpha(image)
    return result_of(lib.ndb_image_to_rgb, pixels._handle, str(alpha).encode())
