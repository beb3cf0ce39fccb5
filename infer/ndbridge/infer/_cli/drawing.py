"""Pictures with labelled boxes."""

import colorsys
import itertools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import ndbridge as nd
from ndbridge._io.atomic import atomic_write
from ndbridge.infer._detector import Detection

_LONGEST_LABEL = 40
# Steps of the golden ratio keep the hues of nearby classes far apart.
_HUE_STEP = 0.618034


def _colour(index: int) -> tuple[int, ...]:
    """Light enough for black text."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(index * _HUE_STEP % 1, 0.6, 1))


def drawn(pixels: nd.NDArray, detections: Sequence[Detection]) -> Image.Image:
    """The best are drawn last, and labels after all boxes, so that those stay in view."""
    picture = Image.fromarray(np.array(pixels))
    pen = ImageDraw.Draw(picture)
    height = max(min(picture.size) // 28, 11)
    font, line = ImageFont.load_default(height), max(height // 6, 2)
    for _, _, (left, top, right, bottom), index in reversed(detections):
        (left, right), (top, bottom) = sorted([left, right]), sorted([top, bottom])
        pen.rectangle((left, top, right, bottom), outline=_colour(index), width=line)
    for label, score, box, index in reversed(detections):
        text = f"{' '.join(label.split())[:_LONGEST_LABEL]} {score:.0%}"
        width, depth = pen.textlength(text, font) + 2 * line, height + 2 * line
        left = max(min(box.left, picture.width - width), 0)
        top = box.top - depth if box.top >= depth else box.top
        pen.rectangle((left, top, left + width, top + depth), fill=_colour(index))
        pen.text((left + line, top + depth / 2), text, fill="black", font=font, anchor="lm")
    return picture


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all the names and links of one file."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


class Gallery:
    """A folder of drawings. None replaces an input, or another drawing of the same run."""

    def __init__(self, folder: Path, inputs: Sequence[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._taken = {_identity(Path(path)) for path in inputs} - {None}

    def save(self, image: str, pixels: nd.NDArray, detections: Sequence[Detection]) -> str:
        endings = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
        paths = (self._folder / f"{Path(image).stem}{ending}.boxes.png" for ending in endings)
        path = next(path for path in paths if _identity(path) not in self._taken)
        picture = drawn(pixels, detections)
        atomic_write(path, lambda file: picture.save(file, "PNG", compress_level=3))
        self._taken |= {_identity(path)} - {None}
        return str(path)
