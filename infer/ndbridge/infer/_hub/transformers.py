"""Models that the transformers library saved."""

from dataclasses import replace
from typing import Any

from ndbridge.infer._hub.detr import detr
from ndbridge.infer._hub.files import ModelFiles
from ndbridge.infer._hub.image_model import image_model
from ndbridge.infer._hub.layers import global_mean
from ndbridge.infer._hub.processors import read_processor
from ndbridge.infer._hub.resnet import transformers_resnet
from ndbridge.infer._hub.settings import check_settings, unknown_architecture
from ndbridge.infer._hub.vit import image_size, vit
from ndbridge.infer._hub.weights import Weights, sequence
from ndbridge.infer._network import Network, Scores


def _labels(files: ModelFiles, config: dict[str, Any]) -> list[str]:
    check_settings(config, "text", "id2label")
    names = config.get("id2label") or {}
    if set(names) != {str(index) for index in range(len(names))}:
        raise ValueError(
            f"id2label of {files.name!r} does not number its labels from 0 without gaps"
        )
    return [names[str(index)] for index in range(len(names))]


def _channels(config: dict[str, Any]) -> int:
    check_settings(config, "whole numbers", "num_channels")
    return int(config.get("num_channels", 3))


def _scores(config: dict[str, Any]) -> Scores:
    multi_label = config.get("problem_type") == "multi_label_classification"
    return "independent_logits" if multi_label else "logits"


def _resnet(files: ModelFiles, config: dict[str, Any], weights: Weights) -> Network:
    model = sequence(
        transformers_resnet(config, weights, "resnet."), global_mean, weights.linear("classifier.1")
    )
    return image_model(
        lambda pixels: {"logits": model(pixels)},
        weights,
        (_channels(config), 224, 224),
        _labels(files, config),
        read_processor(files, "ConvNext", _channels(config)),
        _scores(config),
    )


def _vit(files: ModelFiles, config: dict[str, Any], weights: Weights) -> Network:
    return image_model(
        vit(config, weights),
        weights,
        (_channels(config), *image_size(config)),
        _labels(files, config) if "classifier.weight" in weights else [],
        read_processor(files, "ViT", _channels(config)),
        _scores(config),
    )


def _detr(files: ModelFiles, config: dict[str, Any], weights: Weights) -> Network:
    network = image_model(
        detr(config, weights),
        weights,
        (_channels(config), None, None),
        _labels(files, config),
        read_processor(files, "Detr", _channels(config)),
    )
    return replace(network, boxes="detr", takes_mask=True)


_ARCHITECTURES = {"resnet": _resnet, "vit": _vit, "detr": _detr}


def import_model(files: ModelFiles, config: dict[str, Any]) -> Network:
    architecture = config.get("model_type")
    if architecture not in _ARCHITECTURES:
        raise unknown_architecture(files.name, architecture, ", ".join(_ARCHITECTURES))
    return _ARCHITECTURES[architecture](files, config, Weights(files.name, files.weights()))
