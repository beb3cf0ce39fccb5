"""Models that timm saved. Their config has only a name, so the weights give the structure."""

import math
from typing import Any

from ndbridge.infer._hub.files import ModelFiles
from ndbridge.infer._hub.image_model import for_channels, image_model
from ndbridge.infer._hub.layers import global_mean
from ndbridge.infer._hub.mobilenet import MOBILENETS, mobilenet_v3
from ndbridge.infer._hub.resnet import TIMM_RESNETS, timm_resnet
from ndbridge.infer._hub.settings import check_settings, unknown_architecture
from ndbridge.infer._hub.weights import Weights, sequence
from ndbridge.infer._labels import imagenet_labels
from ndbridge.infer._network import Network
from ndbridge.infer._preprocess import Preprocess

# The arguments that a config may pass to the constructor, since the weights show their effect.
_VISIBLE_ARGUMENTS = {
    *("layers", "channels", "cardinality", "base_width", "stem_width", "stem_type", "avg_down"),
    *("in_chans", "num_classes", "drop_rate", "drop_path_rate", "drop_block_rate"),
    "zero_init_last",
}


def _preprocess(settings: dict[str, Any], channels: int) -> Preprocess | None:
    """timm's evaluation transform, or None if the config lacks it or has a kind not known here."""
    if not {"input_size", "mean", "std"} <= settings.keys():
        return None
    _, height, width = settings["input_size"]
    size = [math.floor(side / (settings.get("crop_pct") or 0.875)) for side in (height, width)]
    mode = settings.get("crop_mode") or "center"
    if mode != "squash" and (mode != "center" or height != width):
        return None
    steps = {
        "size": size if mode == "squash" else size[0],
        "crop": (height, width),
        "filter": settings.get("interpolation") or "bicubic",
        "mean": settings["mean"],
        "std": settings["std"],
    }
    return for_channels(channels, steps)


def _labels(config: dict[str, Any], classes: int) -> list[str]:
    names = config.get("label_names") or config.get("labels")
    if not names:
        return imagenet_labels() if classes == 1000 else []
    if isinstance(names, dict):
        names = [names.get(str(index), str(index)) for index in range(classes)]
    descriptions = config.get("label_descriptions") or {}
    return [str(descriptions.get(name, name)) for name in names]


def import_model(files: ModelFiles, config: dict[str, Any]) -> Network:
    architecture = config["architecture"]
    is_resnet = TIMM_RESNETS.fullmatch(architecture)
    if not is_resnet and not MOBILENETS.fullmatch(architecture):
        raise unknown_architecture(
            files.name, architecture, "of timm's, ResNet, Wide ResNet, ResNeXt and MobileNetV3"
        )
    unknown = sorted(set(config.get("model_args") or ()) - _VISIBLE_ARGUMENTS)
    if config.get("global_pool", "avg") != "avg":
        unknown.append("global_pool")
    if unknown:
        raise ValueError(f"{files.name!r} changes settings that are not supported: {unknown}")
    weights = Weights(files.name, files.weights())
    if is_resnet:
        model = sequence(timm_resnet(weights), global_mean, weights.linear("fc"))
        first, last = "conv1" if "conv1.weight" in weights else "conv1.0", "fc"
    else:
        model, first, last = mobilenet_v3(architecture, weights), "conv_stem", "classifier"
    settings = config.get("pretrained_cfg", config)  # early configs were flat
    check_settings(settings, "whole numbers", "input_size")
    check_settings(settings, "numbers", "crop_pct", "mean", "std")
    channels = weights[f"{first}.weight"].shape[1]
    return image_model(
        lambda pixels: {"logits": model(pixels)},
        weights,
        (channels, *settings.get("input_size", (3, 224, 224))[1:]),
        _labels(settings | config, len(weights[f"{last}.bias"])),
        _preprocess(settings, channels),
    )
