"""Image augmentation, over Pillow."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from PIL import Image, ImageEnhance

import ndbridge as nd
from ndbridge._core import DTypeLike, Operand, as_dtype, integers, is_float
from ndbridge._io.images import Alpha, ImageLike, is_one_image, read_pixels
from ndbridge._io.images.batches import for_each
from ndbridge.train._arguments import Purpose, amount, count, stream

# One side of a square, or (height, width).
Patch: TypeAlias = int | Sequence[int]
Case = TypeVar("Case")

_BILINEAR = Image.Resampling.BILINEAR
_ENHANCERS = (
    ImageEnhance.Color,
    ImageEnhance.Contrast,
    ImageEnhance.Brightness,
    ImageEnhance.Sharpness,
)
_CROP_ATTEMPTS = 10


def _pillow_size(patch: Patch) -> tuple[int, int]:
    sides = [count("a patch's side", side) for side in integers(patch)]
    if len(sides) not in (1, 2):
        raise ValueError(f"a patch is one side or (height, width), got {patch}")
    return sides[-1], sides[0]


def _numbers(name: str, given: Sequence[float]) -> list[float]:
    numbers = nd.asarray(given, dtype=nd.float64)
    if numbers.ndim != 1 or not nd.isfinite(numbers).all():
        raise ValueError(f"{name} must be a list or tuple of finite numbers, got {given}")
    return [float(number) for number in numbers]


def _bounds(name: str, given: Sequence[float]) -> tuple[float, float]:
    numbers = _numbers(name, given)
    if len(numbers) != 2 or numbers[0] > numbers[1]:
        raise ValueError(f"{name} must be (low, high), in that order; got {given}")
    return numbers[0], numbers[1]


def _resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    if Image.MAX_IMAGE_PIXELS and math.prod(size) > Image.MAX_IMAGE_PIXELS:
        raise ValueError(f"{size[::-1]} is too many pixels; see PIL.Image.MAX_IMAGE_PIXELS")
    return image.resize(size, _BILINEAR)


def _scaled(image: Image.Image, shorter: int) -> Image.Image:
    width, height = (side * shorter // min(image.size) for side in image.size)
    return _resized(image, (width, height))


def _rotated(image: Image.Image, angle: float) -> Image.Image:
    return image.rotate(angle, _BILINEAR)


def _room(image: Image.Image, size: tuple[int, int]) -> tuple[int, int]:
    """How far across and down a patch can start."""
    if size[0] > image.width or size[1] > image.height:
        raise ValueError(f"a patch of {size[::-1]} does not fit an image of {image.size[::-1]}")
    return image.width - size[0], image.height - size[1]


def _cropped(image: Image.Image, size: tuple[int, int], left: int, top: int) -> Image.Image:
    return image.crop((left, top, left + size[0], top + size[1]))


def _placed(image: Image.Image, size: tuple[int, int], across: float, down: float) -> Image.Image:
    """The patch at these shares of the room. A half rounds to even, as a `Preprocess` does."""
    room = _room(image, size)
    return _cropped(image, size, round(room[0] * across), round(room[1] * down))


def _largest(image: Image.Image, ratio: float) -> tuple[int, int]:
    """The size of the largest patch that is `ratio` times as wide as it is high."""
    width, height = round(image.height * ratio), round(image.width / ratio)
    return max(1, min(image.width, width)), max(1, min(image.height, height))


class ImageTool:
    """Holds a list of images. Each method replaces them with new ones, and returns the tool.

    Where a method has a few fixed cases, each image gives `num_case` of them, chosen at random and
    kept in order: one for training, or all for testing.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._generator = stream(seed, Purpose.IMAGES)
        self._images: list[Image.Image] = []

    @property
    def state(self) -> tuple[int, int]:
        """That of its random numbers, for a checkpoint."""
        return self._generator.state

    @state.setter
    def state(self, state: Iterable[int]) -> None:
        self._generator.state = state

    # ---- In and out ----

    def load(
        self, images: ImageLike | Iterable[ImageLike], *, grey: bool = False, alpha: Alpha = "white"
    ) -> Self:
        """Starts again from one image or several, read just as a `Classifier` reads them."""

        def read(image: Any) -> Image.Image:
            return Image.fromarray(np.asarray(read_pixels(image, alpha)))

        given: Any = images
        several = isinstance(images, Iterable) and not is_one_image(images)
        loaded = for_each(given, read) if several else [read(images)]
        self._images = [image.convert("L") for image in loaded] if grey else loaded
        return self

    def get(self) -> list[Image.Image]:
        return list(self._images)

    def to_array(
        self,
        dtype: DTypeLike = nd.float32,
        *,
        scale: float = 1 / 255,
        mean: Operand = 0.0,
        std: Operand = 1.0,
    ) -> nd.NDArray:
        """`(byte * scale - mean) / std` as in a `Preprocess`, with the shape (N, C, H, W)."""
        if not is_float(as_dtype(dtype)):
            raise TypeError(f"to_array gives float32 or float64, not {as_dtype(dtype)}")
        if not self._images:
            raise ValueError("there are no images; call load first")
        if len(sizes := {image.size[::-1] for image in self._images}) != 1:
            raise ValueError(f"to_array needs images of one size, but has {sorted(sizes)}")
        pixels = nd.stack([np.atleast_3d(np.asarray(image)) for image in self._images])
        shift, spread = (nd.broadcast_to(each, pixels.shape[-1]) for each in (mean, std))
        if not spread.all():
            raise ValueError(f"std must not be 0, got {std}")
        values = (pixels.astype(nd.float64) * scale - shift) / spread
        return nd.moveaxis(values.astype(dtype), -1, 1)

    # ---- Geometry ----

    def resize_by_list(self, sizes: Sequence[int], num_case: int = 1) -> Self:
        """Brings the shorter side to these sizes, and keeps the aspect ratio."""
        return self._by_case([count("a size", n) for n in integers(sizes)], num_case, _scaled)

    def resize_by_range(self, bounds: Sequence[int]) -> Self:
        """As `resize_by_list`, to one size in `range(low, high)`."""
        _bounds("the range", bounds)
        low = count("a size", bounds[0])
        high = count("the range's end", bounds[1], low + 1)
        return self._each(lambda image: _scaled(image, int(self._generator.integers(low, high))))

    def rotate_by_list(self, angles: Sequence[float], num_case: int = 1) -> Self:
        """Turns anticlockwise by these degrees. The size stays, and new corners are black."""
        return self._by_case(_numbers("angles", angles), num_case, _rotated)

    def rotate_by_range(self, bounds: Sequence[float]) -> Self:
        """As `rotate_by_list`, by one angle from `low` up to `high`."""
        low, high = _bounds("the range", bounds)
        return self._each(lambda image: _rotated(image, self._uniform(low, high)))

    def crop3(self, patch: Patch, num_case: int = 1) -> Self:
        """The largest part of the patch's shape at the start, centre and end, resized to it."""
        size = _pillow_size(patch)

        def crop(image: Image.Image, share: float) -> Image.Image:
            part = _placed(image, _largest(image, size[0] / size[1]), share, share)
            return _resized(part, size)

        return self._by_case([0, 0.5, 1], num_case, crop)

    def crop5(self, patch: Patch, num_case: int = 1) -> Self:
        """The patch at the top left, top right, bottom left, bottom right and centre."""
        size, places = _pillow_size(patch), [(0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5)]
        return self._by_case(places, num_case, lambda image, place: _placed(image, size, *place))

    def random_crop(self, patch: Patch) -> Self:
        size = _pillow_size(patch)
        return self._each(lambda image: self._anywhere(image, size))

    def random_crop_resize(
        self,
        patch: Patch,
        *,
        area: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
    ) -> Self:
        """A part with a random share of the area and ratio of width to height, resized."""
        size, shares, ratios = _pillow_size(patch), _bounds("area", area), _bounds("ratio", ratio)
        if shares[0] <= 0 or shares[1] > 1 or ratios[0] <= 0:
            raise ValueError(f"area must be within (0, 1] and ratio above 0, got {area}, {ratio}")

        def part(image: Image.Image) -> Image.Image:
            for _ in range(_CROP_ATTEMPTS):
                side = math.sqrt(image.width * image.height * self._uniform(*shares))
                stretch = math.exp(self._uniform(*map(math.log, ratios)) / 2)
                width, height = round(side * stretch), round(side / stretch)
                if 0 < width <= image.width and 0 < height <= image.height:
                    return self._anywhere(image, (width, height))
            nearest = min(max(image.width / image.height, ratios[0]), ratios[1])
            return _placed(image, _largest(image, nearest), 0.5, 0.5)

        return self._each(lambda image: _resized(part(image), size))

    def flip(self, num_case: int = 1) -> Self:
        """The image as it is, or with left and right swapped."""
        return self._flipped(Image.Transpose.FLIP_LEFT_RIGHT, num_case)

    def flip_down(self, num_case: int = 1) -> Self:
        """The image as it is, or upside down."""
        return self._flipped(Image.Transpose.FLIP_TOP_BOTTOM, num_case)

    # ---- Colour ----

    def color_cast(self, offset: int = 20) -> Self:
        """Adds to each channel a random level of up to `offset` either way, and clips."""
        most = count("offset", offset, 0)

        def cast(image: Image.Image) -> Image.Image:
            channels = len(image.getbands()), 1
            shifts = self._generator.integers(-most, most, channels, endpoint=True)
            return image.point(nd.clip(nd.arange(256) + shifts, 0, 255).ravel().tolist())

        return self._each(cast)

    def enhance(self, scale: float = 0.2) -> Self:
        """Scales saturation, contrast, brightness and sharpness, each by 1 ± up to `scale`."""
        most = amount("scale", scale, most=1)

        def enhanced(image: Image.Image) -> Image.Image:
            for enhancer in _ENHANCERS:
                image = enhancer(image).enhance(self._uniform(1 - most, 1 + most))
            return image

        return self._each(enhanced)

    # ---- Inside ----

    def _each(self, change: Callable[[Image.Image], Image.Image]) -> Self:
        self._images = list(map(change, self._images))
        return self

    def _by_case(
        self,
        cases: Sequence[Case],
        num_case: int,
        change: Callable[[Image.Image, Case], Image.Image],
    ) -> Self:
        if count("num_case", num_case) > len(cases):
            raise ValueError(f"num_case is {num_case}, but there are {len(cases)} cases")
        self._images = [
            change(image, cases[at])
            for image in self._images
            for at in sorted(self._generator.permutation(len(cases)).tolist()[:num_case])
        ]
        return self

    def _flipped(self, how: Image.Transpose, num_case: int) -> Self:
        return self._by_case(
            [False, True], num_case, lambda image, flips: image.transpose(how) if flips else image
        )

    def _uniform(self, low: float, high: float) -> float:
        return float(self._generator.uniform(low, high))

    def _anywhere(self, image: Image.Image, size: tuple[int, int]) -> Image.Image:
        corner = self._generator.integers(0, _room(image, size), endpoint=True)
        return _cropped(image, size, *corner.tolist())
