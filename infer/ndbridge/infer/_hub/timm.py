"""Models that timm saved. Their config has only a name, so the weights give the structure."""

import itertools
import math
import re
from typing import Any

import ndbridge as nd
from ndbridge.infer._hub.files import ModelFiles
from ndbridge.infer._hub.resnet import image_classifier, residual_block, resnet
from ndbridge.infer._hub.settings import check_settings
from ndbridge.infer._hub.weights import Layer, Weights, sequence
from ndbridge.infer._labels import imagenet_labels
from ndbridge.infer._network import Network
from ndbridge.infer._preprocess import Preprocess

# The variants that differ only in ways that their weights show. Blur pooling, for one, does not.
_RESNETS = re.compile(r"resnet\d+[cdst]?|wide_resnet\d+_2|resnext\d+d?_\d+x\d+d")
# Likewise for the arguments that a config may pass to the constructor.
_VISIBLE_ARGUMENTS = {
    *("layers", "channels", "cardinality", "base_width", "stem_width", "stem_type", "avg_down"),
    *("in_chans", "num_classes", "drop_rate", "drop_path_rate", "drop_block_rate"),
    "zero_init_last",
}


def _shortcut(weights: Weights, name: str, stride: int) -> Layer | None:
    if f"{name}.0.weight" in weights:
        return weights.conv_norm(f"{name}.0", f"{name}.1", stride)
    if f"{name}.1.weight" not in weights:
        return None
    project = weights.conv_norm(f"{name}.1", f"{name}.2")
    if stride == 1:
        return project
    return sequence(lambda x: nd.avg_pool(x, 2, ceil_mode=True, count_padding=False), project)


def _resnet(weights: Weights) -> Layer:
    deep_stem = [("conv1.0", "conv1.1", 2), ("conv1.3", "conv1.4", 1), ("conv1.6", "bn1", 1)]
    stem = [("conv1", "bn1", 2)] if "conv1.weight" in weights else deep_stem
    blocks = []
    for stage in range(1, 5):
        for number in itertools.count():
            name = f"layer{stage}.{number}"
            if number > 0 and f"{name}.conv1.weight" not in weights:
                break
            stride = 2 if stage > 1 and number == 0 else 1
            count = 3 if f"{name}.conv3.weight" in weights else 2
            convolutions = [
                weights.conv_norm(
                    f"{name}.conv{at}",
                    f"{name}.bn{at}",
                    stride if at == count - 1 else 1,
                    grouped=(at, count) == (2, 3),
                )
                for at in range(1, count + 1)
            ]
            blocks.append(
                residual_block(convolutions, _shortcut(weights, f"{name}.downsample", stride))
            )
    return resnet([weights.conv_norm(*layer) for layer in stem], blocks, weights.linear("fc"))


def _preprocess(settings: dict[str, Any]) -> Preprocess | None:
    """timm's evaluation transform, or None if the config lacks it or has a kind not known here."""
    if not {"input_size", "mean", "std"} <= settings.keys():
        return None
    _, height, width = settings["input_size"]
    size = [math.floor(side / (settings.get("crop_pct") or 0.875)) for side in (height, width)]
    mode = settings.get("crop_mode") or "center"
    if mode != "squash" and (mode != "center" or height != width):
        return None
    return Preprocess(
        size=(size[0], size[1]) if mode == "squash" else size[0],
        crop=(height, width),
        filter=settings.get("interpolation") or "bicubic",
        mean=settings["mean"],
        std=settings["std"],
    )


def _labels(config: dict[str, Any], classes: int) -> list[str]:
    names = config.get("label_names") or config.get("labels")
    if not names:
        return imagenet_labels() if classes == 1000 else []
    if isinstance(names, dict):
        names = [names.get(str(index), str(index)) for index in range(classes)]
    descriptions = config.get("label_descriptions") or {}
    return [str(descriptions.get(name, name)) for name in names]


def import_model(files: ModelFiles, config: dict[str, Any]) -> Network:
    if not _RESNETS.fullmatch(config["architecture"]):
        raise ValueError(
            f"{files.name!r} has the architecture {config['architecture']!r}; of timm's, only "
            "ResNet, its C, D, S and T forms, Wide ResNet and ResNeXt are supported"
        )
    unknown = sorted(set(config.get("model_args") or ()) - _VISIBLE_ARGUMENTS)
    if config.get("global_pool", "avg") != "avg":
        unknown.append("global_pool")
    if unknown:
        raise ValueError(f"{files.name!r} changes settings that are not supported: {unknown}")
    weights = Weights(files.name, files.weights())
    model = _resnet(weights)
    settings = config.get("pretrained_cfg", config)  # early configs were flat
    check_settings(settings, "whole numbers", "input_size")
    check_settings(settings, "numbers", "crop_pct", "mean", "std")
    channels = weights["conv1.weight" if "conv1.weight" in weights else "conv1.0.weight"].shape[1]
    shape = (channels, *settings.get("input_size", (3, 224, 224))[1:])
    return image_classifier(
        model,
        weights,
        shape,
        _labels(settings | config, len(weights["fc.bias"])),
        _preprocess(settings),
    )
