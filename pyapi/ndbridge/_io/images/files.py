"""Decoding a file of any format into upright pixels, or refusing it by name."""

import io
import struct
from typing import IO

from PIL import ExifTags, Image, ImageFile, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from ndbridge._core import NDArray
from ndbridge._core.abi import check, checked, lib, text
from ndbridge._functions import namespace as nd
from ndbridge._io.images.formats import open_jpeg, pixels_in, without_unused_alpha
from ndbridge._io.images.tiff import misread_by_pillow, read_tiff

# By EXIF orientation: whether rows and columns swap, and then the step along each.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_REMEDY = "convert it to an 8-bit PNG or JPEG"


def _upright(pixels: NDArray, orientation: int) -> NDArray:
    if orientation not in _UPRIGHT:
        return pixels
    swapped, down, across = _UPRIGHT[orientation]
    return (nd.swapaxes(pixels, 0, 1) if swapped else pixels)[::down, ::across]


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif()[ExifTags.Base.Orientation])
    except (KeyError, SyntaxError, TypeError, ValueError, struct.error):  # none that is readable
        return 1


def _open(file: IO[bytes], kind: str) -> Image.Image:
    """`Image.open` has a limit of its own, which the photographs of some phones pass."""
    if kind == "PNG":
        return PngImagePlugin.PngImageFile(file)
    if kind == "PostScript":  # a program, which Pillow would have Ghostscript run
        raise UnidentifiedImageError
    return open_jpeg(file.read()) if kind == "JPEG" else Image.open(file)


def _decode(file: IO[bytes], kind: str) -> NDArray:
    if kind == "TIFF":
        return _upright(*read_tiff(file.read()))
    with _open(file, kind) as image:
        if image.format == "EPS":
            raise UnidentifiedImageError
        check(lib.ndb_image_check_size(image.height, image.width))
        return _upright(pixels_in(image, file), _orientation(image))


def from_file(file: IO[bytes], name: str) -> NDArray:
    file = file if file.seekable() else io.BytesIO(file.read())
    start = file.read(lib.NDB_IMAGE_START_BYTES)
    kind = text(checked(lib.ndb_image_format(start, len(start))))
    file.seek(0)
    try:
        return _decode(file, kind)
    except UnidentifiedImageError:
        if not kind:
            raise ValueError(f"{name} is not an image in a known format") from None
        reason = "Pillow has no reader that accepts it"
        remedy = _REMEDY if kind == "PostScript" else f"{_REMEDY}, or add a Pillow plug-in"
        raise ValueError(
            f"{name} cannot be decoded: {reason}. Its format is {kind}; {remedy}"
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file
        advice = f"Its format is {kind}; if other programs open it," if kind else "If it is sound,"
        reason = str(error).rstrip(".")
        raise ValueError(f"{name} cannot be decoded: {reason}. {advice} {_REMEDY}") from error


def from_opened(image: Image.Image) -> NDArray:
    """A file that Pillow has not loaded yet is read afresh, and so gives what its path would."""
    if (
        isinstance(image, ImageFile.ImageFile)
        and image.format in ("BMP", "GIF", "PNG", "TIFF")
        and image.tile
        and image.fp
        and image.tell() == 0
    ):
        image.fp.seek(0)
        name = repr(image.filename) if image.filename else "the image"
        return from_file(io.BytesIO(image.fp.read()), name)
    if isinstance(image, TiffImagePlugin.TiffImageFile) and misread_by_pillow(image):
        raise ValueError("Pillow misreads this form of TIFF; give the file's path or bytes instead")
    image.load()  # first, since Pillow turns a TIFF upright and drops its tag
    return _upright(without_unused_alpha(image), _orientation(image))
