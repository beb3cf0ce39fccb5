"""The image processors of transformers, as preprocessing."""

import re
from contextlib import suppress
from typing import Any

from ndbridge.infer._importers.hub.common import is_from_later_release
from ndbridge.infer._importers.hub.files import ModelFiles
from ndbridge.infer._importers.hub.image_model import for_channels
from ndbridge.infer._importers.hub.settings import Config, check_settings
from ndbridge.infer._vision.preprocess import IMAGENET_COLOURS, Filter, Preprocess

# The first holds the settings under a name, and wins if it has them.
COMBINED_FILE, _OWN_FILE = "processor_config.json", "preprocessor_config.json"

# By Pillow's numbers.
_FILTERS: dict[int, Filter] = dict(
    enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"])
)
_CLASS_NAME = re.compile(r"(\w+?)(ImageProcessor(Fast|Pil)?|FeatureExtractor)")
# ConvNeXt's processor stretches images to this size or more, rather than crop them.
_STRETCHED_FROM = 384
_NO_EFFECT = (
    *("processor_class", "do_convert_rgb", "data_format", "input_data_format", "return_tensors"),
    *("device", "disable_grouping", "image_seq_length", "format", "do_convert_annotations"),
    *("crop_size", "do_pad", "pad_and_return_pixel_mask", "pad_size", "default_to_square"),
)


def _value(settings: Config, name: str, default: Any) -> Any:
    return default if settings.get(name) is None else settings[name]


def _size(settings: Config, default: dict[str, int], square: bool) -> dict[str, int]:
    """By the names of its sides. A lone number is both sides if `square`, or else the shorter."""
    size = _value(settings, "size", default)
    if isinstance(size, dict):
        return {name: side for name, side in size.items() if side}
    if isinstance(size, list):
        return {"height": size[0], "width": size[1]}
    return {"height": size, "width": size} if square else {"shortest_edge": size}


def _stretched(size: dict[str, int]) -> dict[str, Any] | None:
    is_exact = size.keys() == {"height", "width"}
    return {"size": (size["height"], size["width"])} if is_exact else None


def _pads(settings: Config, usually: bool) -> bool:
    return bool(settings.get("pad_size") and settings.get("do_pad", usually))


def _convnext(settings: Config) -> dict[str, Any] | None:
    square = settings.get("default_to_square", False)
    side = _size(settings, {"shortest_edge": _STRETCHED_FROM}, square).get("shortest_edge")
    if side is None or settings.get("do_center_crop"):
        return None
    if side >= _STRETCHED_FROM:
        return {"size": (side, side), "filter": "bicubic"}
    resized = int(side / _value(settings, "crop_pct", 0.875))
    return {"size": resized, "crop": side, "filter": "bicubic"} if resized >= side else None


def _vit(settings: Config) -> dict[str, Any] | None:
    if settings.get("do_center_crop") or _pads(settings, False):
        return None
    square = settings.get("default_to_square", True)
    return _stretched(_size(settings, {"height": 224, "width": 224}, square))


def _detr(settings: Config) -> dict[str, Any] | None:
    settings.ignore("do_center_crop")
    if _pads(settings, settings.get("pad_and_return_pixel_mask", True)):
        return None
    size = _size(settings, {"shortest_edge": 800, "longest_edge": 1333}, False)
    if isinstance(settings.get("size"), int) and settings.get("max_size", True):
        size["longest_edge"] = settings.get("max_size", 1333)
    if size.keys() == {"shortest_edge", "longest_edge"}:
        return {"size": size["shortest_edge"], "longest": size["longest_edge"], **IMAGENET_COLOURS}
    return (steps := _stretched(size)) and steps | IMAGENET_COLOURS


# Each gives the settings in which it differs from the rest, or None for steps not known here.
_PROCESSORS = {"ConvNext": _convnext, "Detr": _detr, "ViT": _vit}


def stored_processor(files: ModelFiles) -> tuple[str, Config] | None:
    """The file that describes the model's image processor, and the settings in it."""
    # With the hub out of reach, a cache need not say that this rare file is absent.
    with suppress(FileNotFoundError, ConnectionError):
        if (settings := files.config(COMBINED_FILE).get("image_processor")) is not None:
            return COMBINED_FILE, Config(files.name, settings)
    with suppress(FileNotFoundError):
        return _OWN_FILE, Config(files.name, files.config(_OWN_FILE))
    return None


def _kind(settings: Config, config: Config, usual: str) -> str | None:
    if settings.get("auto_map", {}).keys() & {"AutoImageProcessor", "AutoFeatureExtractor"}:
        return None  # the repository's own code prepares the images
    names = [
        settings.get("image_processor_type"),
        settings.get("feature_extractor_type"),
        config.get("image_processor_type"),
    ]
    known = _CLASS_NAME.fullmatch(next(filter(None, names), f"{usual}ImageProcessor"))
    return known[1] if known else None


def steps_of(settings: Config, config: Config, usual_kind: str, channels: int) -> Preprocess | None:
    """None if the processor's steps are not known here. A switch that is null is off."""
    kind = _kind(settings, config, usual_kind)
    if kind not in _PROCESSORS or not settings.get("do_resize", True):
        return None
    check_settings(settings, "numbers", "crop_pct", "rescale_factor", "image_mean", "image_std")
    check_settings(settings, "true or false", "do_resize", "do_rescale", "do_normalize")
    check_settings(settings, "whole numbers", "max_size", "resample")
    check_settings({"size": _size(settings, {}, True)}, "whole numbers", "size")
    settings.ignore(*_NO_EFFECT)
    own = _PROCESSORS[kind](settings)
    if own is None or (settings.unread() and is_from_later_release(config)):
        return None
    steps: dict[str, Any] = {"mean": 0.5, "std": 0.5, "scale": 1 / 255, **own}
    given = {"mean": "image_mean", "std": "image_std", "scale": "rescale_factor"}
    steps |= {ours: _value(settings, theirs, steps[ours]) for ours, theirs in given.items()}
    if settings.get("resample") is not None:
        steps["filter"] = _FILTERS[settings["resample"]]
    if not settings.get("do_rescale", True):
        steps["scale"] = 1
    if not settings.get("do_normalize", True):
        steps |= {"mean": 0, "std": 1}
    return for_channels(channels, steps | {"crop_rounding": "down"})


def read_processor(
    files: ModelFiles, config: Config, usual_kind: str, channels: int
) -> Preprocess | None:
    stored = stored_processor(files)
    return steps_of(stored[1], config, usual_kind, channels) if stored else None
