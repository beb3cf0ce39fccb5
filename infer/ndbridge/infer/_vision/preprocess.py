"""How a model wants its images."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import ndbridge as nd
from ndbridge._core.abi import check, ffi, lib
from ndbridge._core.array import result_of
from ndbridge._core.dtypes import CODES
from ndbridge._io.images import Alpha
from ndbridge.typing import DType

Filter = Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos", "java2d"]
Channels = Literal["RGB", "BGR", "grey"]
Layout = Literal["CHW", "HWC", "HW"]

IMAGENET_COLOURS = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_LENGTHS = ("size", "crop", "longest", "canvas")
_NUMBERS = ("scale", "mean", "std")


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """Resize, crop the centre, and turn each byte into `(byte * scale - mean) / std`.

    `size` is the shorter side, which keeps the aspect ratio, or else (height, width).
    `crop_rounding` settles a crop that cannot be centred: transformers rounds its offset down,
    and torchvision to even. `mean` and `std` follow the order of `channels`.

    With `longest`, a limit on the longer side, the whole picture is kept. A sample's shape then
    follows it. For a model of one size, it is shrunk to fit a `canvas` and padded with zeros.

    Transparent pixels are laid over white, unless `alpha` is "drop".
    """

    size: int | tuple[int, int]
    crop: int | tuple[int, int] | None = None
    crop_rounding: Literal["down", "even"] = "even"
    longest: int | None = None
    canvas: int | tuple[int, int] | None = None
    filter: Filter = "bilinear"
    scale: float = 1 / 255
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    channels: Channels = "RGB"
    layout: Layout = "CHW"
    alpha: Alpha = "white"

    def __post_init__(self) -> None:
        cropped = self.longest is None
        vars(self).update(
            size=_lengths(self.size),
            crop=_sides(self.size if self.crop is None and cropped else self.crop),
            crop_rounding=self.crop_rounding if cropped else "even",
            longest=None if self.longest is None else operator.index(self.longest),
            canvas=_sides(self.canvas),
            scale=float(self.scale),
            mean=_per_channel(self.mean, self._depth()),
            std=_per_channel(self.std, self._depth()),
        )
        _prepared_size(str(self))

    def _depth(self) -> int:
        return 1 if self.channels == "grey" else 3

    def sample_shape(self, image: Sequence[int] | None = None) -> tuple[int | None, ...]:
        """The shape of one prepared image. A side is None if it needs the `image`'s shape."""
        fixed = self.crop or self.canvas or (None, None)
        assert isinstance(fixed, tuple)
        sides = fixed if image is None else _prepared_size(str(self), image)
        if self.layout == "HW":
            return sides
        return (*sides, self._depth()) if self.layout == "HWC" else (self._depth(), *sides)

    def __str__(self) -> str:
        """The settings as a `.ndb` file has them."""
        words = []
        for field in fields(self):
            value = getattr(self, field.name)
            implied = {"crop_rounding": self.crop is None, "alpha": self.alpha == "white"}
            if value is None or implied.get(field.name):
                continue
            values = value if isinstance(value, tuple) else [value]
            words.append(f"{field.name}={','.join(''.join(str(item).split()) for item in values)}")
        return " ".join(words)

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str`."""
        _prepared_size(text)
        return cls(**as_preprocess(text))


def as_preprocess(text: str) -> dict[str, Any]:
    """From words such as "imagenet channels=BGR": a preset, settings, or both."""
    settings: dict[str, Any] = {}
    for word in text.split():
        name, _, value = word.partition("=") if "=" in word else ("preset", "", word)
        if name in settings:
            raise ValueError(f"preprocess gives {name} twice, in {text!r}")
        settings[name] = parse_setting(name, value)
    return settings


def _number(text: str) -> float:
    above, divided, below = text.partition("/")
    return float(above) / float(below) if divided else float(text)


def parse_setting(name: str, text: str) -> Any:
    """Several numbers are separated by commas, and one may be a fraction such as 1/255."""
    if name not in _LENGTHS + _NUMBERS:
        return text
    try:
        values = tuple(map(int if name in _LENGTHS else _number, text.split(",")))
    except (ValueError, ZeroDivisionError):
        kind = "whole numbers" if name in _LENGTHS else "numbers"
        raise ValueError(f"{name} takes {kind} separated by commas, got {text!r}") from None
    return values[0] if len(values) == 1 else values


def prepare(steps: Preprocess, pixels: nd.NDArray, dtype: DType) -> nd.NDArray:
    handle = pixels._concrete("resized")
    return result_of(lib.ndb_image_prepare, handle, str(steps).encode(), CODES[dtype])


def _prepared_size(settings: str, image: Sequence[int] = (1, 1)) -> tuple[int, ...]:
    """Also checks the settings. The native side has the rules, so that Java applies the same."""
    size = ffi.new("int64_t[2]")
    check(lib.ndb_image_prepared_size(settings.encode(), image[0], image[1], size))
    return tuple(size)


def _lengths(value: Any) -> int | tuple[int, ...]:
    many = isinstance(value, Iterable)
    return tuple(map(operator.index, value)) if many else operator.index(value)


def _sides(value: Any) -> tuple[int, ...] | None:
    if value is None:
        return None
    lengths = _lengths(value)
    return lengths if isinstance(lengths, tuple) else (lengths, lengths)


def _per_channel(value: Any, count: int) -> tuple[float, ...]:
    return tuple(map(float, value)) if isinstance(value, Iterable) else (float(value),) * count
