"""Models that timm saved, or transformers' wrapper of it.

Their config has only a name, so the weights give the structure.
"""

import math

from ndbridge.infer._importers.hub.common import labels_of, scores_of
from ndbridge.infer._importers.hub.files import ModelFiles
from ndbridge.infer._importers.hub.image_model import for_channels, image_model
from ndbridge.infer._importers.hub.layers import global_mean
from ndbridge.infer._importers.hub.mobilenet import MOBILENETS, mobilenet_v3
from ndbridge.infer._importers.hub.processors import COMBINED_FILE, steps_of, stored_processor
from ndbridge.infer._importers.hub.resnet import TIMM_RESNETS, timm_resnet
from ndbridge.infer._importers.hub.settings import Config, check_settings, unknown_architecture
from ndbridge.infer._importers.hub.weights import Weights, sequence
from ndbridge.infer._model.network import Network
from ndbridge.infer._vision.labels import imagenet_labels
from ndbridge.infer._vision.preprocess import Preprocess

WRAPPER = "timm_wrapper"

# The arguments that a config may pass to the constructor, since the weights show their effect.
_VISIBLE_ARGUMENTS = (
    *("layers", "channels", "cardinality", "base_width", "stem_width", "stem_type", "avg_down"),
    *("in_chans", "num_classes", "drop_rate", "drop_path_rate", "drop_block_rate"),
    "zero_init_last",
)
# What `pretrained_cfg` may have that leaves timm's evaluation as it is.
_NOTES = (
    *("url", "file", "hf_hub_id", "hf_hub_filename", "source", "architecture", "tag", "license"),
    *("description", "origin_url", "paper_name", "paper_ids", "notes", "custom_load"),
    *("test_input_size", "min_input_size", "fixed_input_size", "test_crop_pct", "pool_size"),
    *("test_pool_size", "first_conv", "classifier", "num_features"),
)


def _transform(settings: Config, channels: int) -> Preprocess | None:
    """timm's evaluation transform, or None if the config lacks it or has a kind not known here."""
    check_settings(settings, "numbers", "crop_pct", "mean", "std")
    check_settings(settings, "text", "crop_mode", "interpolation")
    if not all(map(settings.get, ("input_size", "mean", "std"))):
        return None
    _, height, width = settings["input_size"]
    size = [math.floor(side / (settings.get("crop_pct") or 0.875)) for side in (height, width)]
    mode = settings.get("crop_mode") or "center"
    if (mode != "squash" and (mode != "center" or height != width)) or size[0] < height:
        return None
    steps = {
        "size": size if mode == "squash" else size[0],
        "crop": (height, width),
        "filter": settings.get("interpolation") or "bicubic",
    }
    for name in ("mean", "std"):  # one value serves every channel
        values = settings[name]
        steps[name] = values * channels if isinstance(values, list) and len(values) == 1 else values
    return for_channels(channels, steps)


def _preprocess(
    files: ModelFiles, config: Config, settings: Config, channels: int
) -> Preprocess | None:
    own = _transform(settings, channels)
    stored = stored_processor(files) if config.get("model_type") == WRAPPER else None
    if stored is None:
        return own
    file, processor = stored
    other = steps_of(processor, config, "TimmWrapper", channels)
    # transformers reads the second of its files for a hub name, but not for a folder.
    return other if file == COMBINED_FILE or own in (None, other) else None


def _labels(files: ModelFiles, config: Config, settings: Config, classes: int) -> list[str]:
    keys = "label_names", "labels", "label_descriptions"
    settings.ignore(*keys)
    names, older, descriptions = (config.get(key) or settings.get(key) for key in keys)
    names = names or older or labels_of(files.name, config)
    if not names:
        return imagenet_labels() if classes == 1000 else []
    if isinstance(names, dict):
        names = [names.get(str(index), str(index)) for index in range(classes)]
    return [str((descriptions or {}).get(name, name)) for name in names]


def _first_class(config: Config, settings: Config, rows: int) -> int:
    """Weights that were ported may start with a background class, which timm drops."""
    for each in config, settings:
        check_settings(each, "whole numbers", "label_offset", "num_classes")
    offset = max(settings.get("label_offset") or 0, 0)
    return 0 if rows == (config.get("num_classes") or settings.get("num_classes")) else offset


def import_model(files: ModelFiles, config: Config) -> Network:
    architecture = config["architecture"].partition(".")[0]  # a tag names only the weights
    is_resnet = TIMM_RESNETS.fullmatch(architecture)
    if not is_resnet and not MOBILENETS.fullmatch(architecture):
        raise unknown_architecture(
            files.name, architecture, "of timm's, ResNet, Wide ResNet, ResNeXt and MobileNetV3"
        )
    arguments = config.part("model_args")
    settings = config.part("pretrained_cfg") if "pretrained_cfg" in config else config
    for each in config, arguments, settings:
        each.require(global_pool="avg")
    arguments.ignore(*_VISIBLE_ARGUMENTS)
    arguments.check_all_read()
    config.ignore("num_features", "do_pooling")
    settings.ignore(*_NOTES)
    check_settings(settings, "whole numbers", "input_size")

    stored = files.weights()
    weights = Weights(
        files.name, {name.removeprefix("timm_model."): stored[name] for name in stored}
    )
    if is_resnet:
        model = sequence(timm_resnet(weights), global_mean, weights.linear("fc"))
        first, last = "conv1" if "conv1.weight" in weights else "conv1.0", "fc"
    else:
        model, first, last = mobilenet_v3(architecture, weights), "conv_stem", "classifier"
    channels, rows = weights[f"{first}.weight"].shape[1], len(weights[f"{last}.bias"])
    declared, *sides = settings.get("input_size") or (3, 224, 224)
    if (declared := arguments.get("in_chans") or declared) not in (3, channels):
        raise ValueError(
            f"{files.name!r} asks for {declared} input channels, but its weights have {channels}"
        )
    skipped = _first_class(config, settings, rows)
    network = image_model(
        lambda pixels: {"logits": model(pixels)[:, skipped:] if skipped else model(pixels)},
        weights,
        (channels, *sides),
        _labels(files, config, settings, rows - skipped),
        _preprocess(files, config, settings, channels),
        scores_of(config),
    )
    if settings is not config:  # early configs were flat, and users add notes to those
        settings.check_all_read()
    return network
