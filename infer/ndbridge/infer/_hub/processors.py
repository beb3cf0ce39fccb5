"""The image processors of transformers, as preprocessing."""

from typing import Any

from ndbridge.infer._hub.files import ModelFiles
from ndbridge.infer._hub.image_model import for_channels
from ndbridge.infer._hub.settings import check_settings
from ndbridge.infer._preprocess import IMAGENET_COLOURS, Filter, Preprocess

# By Pillow's numbers.
_FILTERS: dict[int, Filter] = dict(
    enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"])
)
# ConvNeXt's processor stretches images to this size or more, rather than crop them.
_STRETCHED_FROM = 384


def _convnext(settings: dict[str, Any]) -> dict[str, Any] | None:
    size = settings.get("size", _STRETCHED_FROM)
    side = size.get("shortest_edge") if isinstance(size, dict) else size
    if side is None:
        return None
    if side >= _STRETCHED_FROM:
        return {"size": (side, side), "filter": "bicubic"}
    return {"size": int(side / settings.get("crop_pct", 0.875)), "crop": side, "filter": "bicubic"}


def _vit(settings: dict[str, Any]) -> dict[str, Any] | None:
    size = settings.get("size", 224)
    if isinstance(size, dict):
        return {"size": (size["height"], size["width"])} if "height" in size else None
    return {"size": size if isinstance(size, list) else (size, size)}


def _detr(settings: dict[str, Any]) -> dict[str, Any] | None:
    size = settings.get("size", 800)
    if not isinstance(size, dict):
        size = {"shortest_edge": size, "longest_edge": settings.get("max_size", 1333)}
    if settings.get("pad_size"):
        return None
    if size.keys() == {"height", "width"}:
        return {"size": (size["height"], size["width"]), **IMAGENET_COLOURS}
    if size.keys() == {"shortest_edge", "longest_edge"}:
        return {"size": size["shortest_edge"], "longest": size["longest_edge"], **IMAGENET_COLOURS}
    return None


# Each gives the settings in which it differs from the rest, or None for a size not known here.
_PROCESSORS = {"ConvNext": _convnext, "Detr": _detr, "ViT": _vit}


def read_processor(files: ModelFiles, usual_kind: str, channels: int) -> Preprocess | None:
    """None if the model has no processor, or one whose steps are not known here."""
    try:
        stored = files.config("preprocessor_config.json")
    except FileNotFoundError:
        return None
    settings = {name: value for name, value in stored.items() if value is not None}
    kind = settings.get("image_processor_type") or settings.get("feature_extractor_type")
    kind = (kind or usual_kind).split("ImageProcessor")[0].removesuffix("FeatureExtractor")
    if (
        kind not in _PROCESSORS
        or not settings.get("do_resize", True)
        or settings.get("do_center_crop")
    ):
        return None
    if isinstance(settings.get("size"), dict):
        settings["size"] = {name: side for name, side in settings["size"].items() if side}
    check_settings(settings, "numbers", "crop_pct", "rescale_factor", "image_mean", "image_std")
    check_settings(settings, "true or false", "do_rescale", "do_normalize")
    check_settings(settings, "whole numbers", "size", "max_size", "resample")
    own = _PROCESSORS[kind](settings)
    if own is None:
        return None
    steps: dict[str, Any] = {"mean": 0.5, "std": 0.5, "crop_rounding": "down", **own}
    given = {"mean": "image_mean", "std": "image_std", "scale": "rescale_factor"}
    steps |= {ours: settings[theirs] for ours, theirs in given.items() if theirs in settings}
    if "resample" in settings:
        steps["filter"] = _FILTERS[settings["resample"]]
    if not settings.get("do_rescale", True):
        steps["scale"] = 1
    if not settings.get("do_normalize", True):
        steps |= {"mean": 0, "std": 1}
    return for_channels(channels, steps)
