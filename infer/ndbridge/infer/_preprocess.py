"""How a model wants its images."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

Filter = Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """Resize, crop the centre, and turn each byte into `(byte * scale - mean) / std`.

    `size` is the shorter side, which keeps the aspect ratio, or else (height, width).
    `crop_rounding` settles a crop that cannot be centred: transformers rounds its offset down,
    and torchvision to even. `mean` and `std` follow the order of `channels`.
    """

    size: int | tuple[int, int]
    crop: int | tuple[int, int] | None = None
    crop_rounding: Literal["down", "even"] = "even"
    filter: Filter = "bilinear"
    scale: float = 1 / 255
    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    channels: Literal["RGB", "BGR"] = "RGB"
    layout: Literal["CHW", "HWC"] = "CHW"

    def __post_init__(self) -> None:
        size = _lengths(self.size)
        crop = size if self.crop is None else _lengths(self.crop)
        vars(self).update(
            size=size,
            crop=crop if isinstance(crop, tuple) else (crop, crop),
            scale=float(self.scale),
            mean=_per_channel(self.mean),
            std=_per_channel(self.std),
        )

    def sample_shape(self) -> tuple[int, ...]:
        """The shape of one prepared image."""
        assert isinstance(self.crop, tuple)
        return (*self.crop, 3) if self.layout == "HWC" else (3, *self.crop)

    def manifest_line(self) -> str:
        words = ["preprocess"]
        for field in fields(self):
            value = getattr(self, field.name)
            values = value if isinstance(value, tuple) else [value]
            words.append(f"{field.name}={','.join(''.join(str(item).split()) for item in values)}")
        return " ".join(words)


def _lengths(value: Any) -> int | tuple[int, ...]:
    many = isinstance(value, Iterable)
    return tuple(map(operator.index, value)) if many else operator.index(value)


def _per_channel(value: Any) -> tuple[float, ...]:
    return tuple(map(float, value)) if isinstance(value, Iterable) else (float(value),) * 3


PRESETS = {
    "imagenet": Preprocess(
        size=256, crop=224, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)
    ),
}


def as_preprocess(given: Preprocess | str | None) -> Preprocess | None:
    if given is None or isinstance(given, Preprocess):
        return given
    if not isinstance(given, str) or given not in PRESETS:
        raise ValueError(
            f"preprocess must be a Preprocess or one of {list(PRESETS)}, got {given!r}"
        )
    return PRESETS[given]
