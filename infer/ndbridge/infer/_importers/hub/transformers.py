"""Models that the transformers library saved."""

from dataclasses import replace

from ndbridge.infer._importers.hub.backbones import backbone
from ndbridge.infer._importers.hub.common import labels_of, scores_of
from ndbridge.infer._importers.hub.detr import detr
from ndbridge.infer._importers.hub.files import ModelFiles
from ndbridge.infer._importers.hub.image_model import image_model
from ndbridge.infer._importers.hub.layers import global_mean
from ndbridge.infer._importers.hub.processors import read_processor
from ndbridge.infer._importers.hub.resnet import transformers_resnet
from ndbridge.infer._importers.hub.settings import Config, check_settings, unknown_architecture
from ndbridge.infer._importers.hub.vit import image_size, vit
from ndbridge.infer._importers.hub.weights import Weights, sequence
from ndbridge.infer._model.network import Network


def _channels(config: Config) -> int:
    check_settings(config, "whole numbers", "num_channels")
    return int(config.get("num_channels", 3))


def _resnet(files: ModelFiles, config: Config, weights: Weights) -> Network:
    config.ignore("out_features", "out_indices")  # only a backbone reads them
    model = sequence(
        transformers_resnet(config, weights, "resnet."), global_mean, weights.linear("classifier.1")
    )
    return image_model(
        lambda pixels: {"logits": model(pixels)},
        weights,
        (_channels(config), 224, 224),
        labels_of(files.name, config),
        read_processor(files, config, "ConvNext", _channels(config)),
        scores_of(config),
    )


def _vit(files: ModelFiles, config: Config, weights: Weights) -> Network:
    return image_model(
        vit(config, weights),
        weights,
        (_channels(config), *image_size(config)),
        labels_of(files.name, config) if "classifier.weight" in weights else [],
        read_processor(files, config, "ViT", _channels(config)),
        scores_of(config),
        any_size=False,
    )


def _detr(files: ModelFiles, config: Config, weights: Weights) -> Network:
    features, channels = backbone(config, weights)
    network = image_model(
        detr(config, weights, features),
        weights,
        (channels, None, None),
        labels_of(files.name, config),
        read_processor(files, config, "Detr", channels),
    )
    return replace(network, boxes="detr", needs_bare_pictures=True)


_ARCHITECTURES = {"resnet": _resnet, "vit": _vit, "detr": _detr}


def import_model(files: ModelFiles, config: Config) -> Network:
    architecture = config.get("model_type")
    if architecture not in _ARCHITECTURES:
        raise unknown_architecture(files.name, architecture, ", ".join(_ARCHITECTURES))
    return _ARCHITECTURES[architecture](files, config, Weights(files.name, files.weights()))
