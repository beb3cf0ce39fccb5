"""Models that the transformers library saved."""

from typing import Any

from ndbridge.infer._hub.files import ModelFiles
from ndbridge.infer._hub.resnet import image_classifier, residual_block, resnet
from ndbridge.infer._hub.settings import check_settings
from ndbridge.infer._hub.weights import Layer, Weights
from ndbridge.infer._network import Network
from ndbridge.infer._preprocess import Filter, Preprocess

# By Pillow's numbers.
_FILTERS: dict[int, Filter] = dict(
    enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"])
)
# ConvNeXt's processor stretches images to this size or more, rather than crop them.
_STRETCHED_FROM = 384
_SUPPORTED = {"hidden_act": ["relu"], "layer_type": ["bottleneck", "basic"]}


def _resnet(config: dict[str, Any], weights: Weights) -> Layer:
    for setting, supported in _SUPPORTED.items():
        if config.get(setting, supported[0]) not in supported:
            raise ValueError(f"a ResNet with {setting} {config[setting]!r} is not supported")

    def conv_norm(name: str, stride: int) -> Layer:
        return weights.conv_norm(f"{name}.convolution", f"{name}.normalization", stride)

    bottleneck = config.get("layer_type", "bottleneck") == "bottleneck"
    strided = 1 if bottleneck and not config.get("downsample_in_bottleneck") else 0
    blocks = []
    for stage, depth in enumerate(config.get("depths", [3, 4, 6, 3])):
        for number in range(depth):
            name = f"resnet.encoder.stages.{stage}.layers.{number}"
            stride = (
                2 if number == 0 and (stage > 0 or config.get("downsample_in_first_stage")) else 1
            )
            convolutions = [
                conv_norm(f"{name}.layer.{at}", stride if at == strided else 1)
                for at in range(3 if bottleneck else 2)
            ]
            projected = f"{name}.shortcut.convolution.weight" in weights
            blocks.append(
                residual_block(
                    convolutions, conv_norm(f"{name}.shortcut", stride) if projected else None
                )
            )
    return resnet(
        [conv_norm("resnet.embedder.embedder", 2)], blocks, weights.linear("classifier.1")
    )


def _preprocess(files: ModelFiles) -> Preprocess | None:
    """None if the model has no processor, or one whose steps are not known here."""
    try:
        stored = files.config("preprocessor_config.json")
    except FileNotFoundError:
        return None
    settings = {name: value for name, value in stored.items() if value is not None}
    kind = settings.get("image_processor_type") or settings.get("feature_extractor_type", "")
    if (
        not kind.startswith("ConvNext")
        or not settings.get("do_resize", True)
        or settings.get("do_center_crop")
    ):
        return None
    check_settings(settings, "numbers", "crop_pct", "rescale_factor", "image_mean", "image_std")
    check_settings(settings, "true or false", "do_rescale", "do_normalize")
    size = settings.get("size", _STRETCHED_FROM)
    side = size.get("shortest_edge") if isinstance(size, dict) else size
    if side is None:
        return None
    check_settings(settings | {"size": side}, "whole numbers", "size", "resample")
    normalized = settings.get("do_normalize", True)
    return Preprocess(
        size=(side, side)
        if side >= _STRETCHED_FROM
        else int(side / settings.get("crop_pct", 0.875)),
        crop=side,
        crop_rounding="down",
        filter=_FILTERS[settings.get("resample", 3)],
        scale=settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1,
        mean=settings.get("image_mean", 0.5) if normalized else 0,
        std=settings.get("image_std", 0.5) if normalized else 1,
    )


def import_model(files: ModelFiles, config: dict[str, Any]) -> Network:
    if config.get("model_type") != "resnet":
        raise ValueError(
            f"{files.name!r} has the architecture {config.get('model_type')!r}; only ResNets are "
            "supported"
        )
    check_settings(config, "whole numbers", "depths", "num_channels")
    check_settings(config, "true or false", "downsample_in_first_stage", "downsample_in_bottleneck")
    check_settings(config, "text", "id2label")
    weights = Weights(files.name, files.weights())
    names = config.get("id2label") or {}
    if set(names) != {str(index) for index in range(len(names))}:
        raise ValueError(
            f"id2label of {files.name!r} does not number its labels from 0 without gaps"
        )
    labels = [names[str(index)] for index in range(len(names))]
    shape = (config.get("num_channels", 3), 224, 224)
    multi_label = config.get("problem_type") == "multi_label_classification"
    return image_classifier(
        _resnet(config, weights),
        weights,
        shape,
        labels,
        _preprocess(files),
        "independent_logits" if multi_label else "logits",
    )
