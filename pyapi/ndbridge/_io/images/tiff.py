"""TIFF. The engine interprets the file, as it does for Java, and Pillow only decompresses."""

import io

import numpy as np
from PIL import Image, TiffImagePlugin

from ndbridge._core import NDArray
from ndbridge._core.abi import check, ffi, lib, text
from ndbridge._core.array import filled_by, result_of
from ndbridge._functions import namespace as nd
from ndbridge._io.images.formats import open_jpeg


def _unpacked(part: NDArray) -> NDArray:
    data = np.asarray(part).tobytes()
    if data.startswith(b"II"):
        image: Image.Image = TiffImagePlugin.TiffImageFile(io.BytesIO(data))
        # Pillow would hold a plane's bytes to its limit for pixels, unless they have their room.
        image.im = Image.new(image.mode, image.size, None).im
    else:
        image = open_jpeg(data)
    # It takes a JPEG's inks to be inverted, and a TIFF's are not.
    samples = image.tobytes("raw", "CMYK;I" if image.mode == "CMYK" else image.mode)
    return nd.asarray(np.frombuffer(samples, np.uint8))


def read_tiff(file: bytes) -> tuple[NDArray, int]:
    """The first picture's pixels as they are stored, and its orientation."""
    info = ffi.new("ndb_tiff_info*")
    check(lib.ndb_tiff_describe(file, len(file), info))
    count = info.part_count
    parts = filled_by(lambda handles: lib.ndb_tiff_split(file, len(file), handles, count), count)
    try:
        parts = list(map(_unpacked, parts))
    except (OSError, SyntaxError) as error:
        raise ValueError(f"its {text(info.compression)} data cannot be unpacked: {error}") from None
    handles = [part._handle for part in parts]
    return result_of(lib.ndb_tiff_join, file, len(file), handles, count), info.orientation


def misread_by_pillow(image: TiffImagePlugin.TiffImageFile) -> bool:
    """Whether it is of a form that Pillow loads without complaint, but wrongly."""
    tags = image.tag_v2
    bits = tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,))
    photometric = tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION)
    planar = tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    raw = tags.get(TiffImagePlugin.COMPRESSION, 1) == 1
    low_bit_first = tags.get(TiffImagePlugin.FILLORDER) == 2
    return (
        photometric is None
        or 2 in tags.get(TiffImagePlugin.SAMPLEFORMAT, ())
        or bits[0] == 12
        or (photometric == 0 and bits[0] > 8)
        or (photometric == 3 and 0 < max(tags[TiffImagePlugin.COLORMAP]) < 256)
        or (planar and image.mode == "PA")
        or (planar and raw and (bits[0] != 8 or photometric == 0 or low_bit_first))
        or (raw and photometric == 6 and tags.get(TiffImagePlugin.YCBCRSUBSAMPLING) != (1, 1))
    )
