"""A detector's backbone, from any of the ways in which transformers describes one."""

from collections.abc import Sequence

from ndbridge.infer._importers.hub import resnet
from ndbridge.infer._importers.hub.common import read_common
from ndbridge.infer._importers.hub.settings import Config, check_settings
from ndbridge.infer._importers.hub.weights import Layer, Weights

_PREFIX = "model.backbone.conv_encoder.model."


def _last_stage(indices: Sequence[int] | None, stages: int) -> int:
    """Of the feature maps that a backbone gives, the detector reads the last. 0 is the stem's."""
    last = (indices or [-1])[-1]
    if not 0 < abs(last) <= stages:
        raise ValueError(f"a backbone of {stages} stages cannot have the out_indices {indices}")
    return last % (stages + 1)


def _from_transformers(own: Config, weights: Weights) -> Layer:
    check_settings(own, "whole numbers", "depths", "out_indices", "_out_indices")
    check_settings(own, "text", "out_features", "_out_features")
    stages = len(own.get("depths", range(4)))
    numbers = {"stem": 0} | {f"stage{number}": number for number in range(1, stages + 1)}
    names = own.get("_out_features") or own.get("out_features") or ()
    last = _last_stage([numbers[name] for name in names] or own.get("out_indices"), stages)
    return resnet.transformers_resnet(own, weights, _PREFIX, last)


def _from_timm(name: str, own: Config, weights: Weights, stride: int | None = None) -> Layer:
    if not resnet.TIMM_RESNETS.fullmatch(name.partition(".")[0]):
        raise ValueError(f"DETR on the backbone {name!r} is not built in; export it to ONNX")
    check_settings(own, "whole numbers", "output_stride", "out_indices", "_out_indices")
    own.require(features_only=True)
    own.ignore("in_chans", "freeze_batch_norm_2d", "stage_names", "out_features")
    own.ignore("use_pretrained_backbone", "_out_features")
    stride = stride or own.get("output_stride") or 32
    if stride not in (8, 16, 32):
        raise ValueError(f"DETR with an output_stride of {stride!r} is not supported")
    last = _last_stage(own.get("out_indices") or own.get("_out_indices"), resnet.TIMM_STAGES)
    return resnet.timm_resnet(weights, _PREFIX, output_stride=stride, stages=last)


def backbone(config: Config, weights: Weights) -> tuple[Layer, int]:
    """From images to one feature map, and how many channels the images have."""
    check_settings(config, "true or false", "dilation", "use_timm_backbone")
    check_settings(config, "text", "backbone")
    config.ignore("use_pretrained_backbone", "backbone_kwargs", "num_channels")
    own, name = config.part("backbone_config"), config.get("backbone")
    if own:
        read_common(own)
        kind = own.get("model_type")
        if kind == "resnet":
            layer = _from_transformers(own, weights)
        else:
            layer = _from_timm(own.get("backbone") or kind or "", own, weights)
    elif not (own := config.part("backbone_kwargs")) and config.get("use_timm_backbone", True):
        # Only in this, the oldest form, does `dilation` count.
        layer = _from_timm(name or "resnet50", own, weights, 16 if config.get("dilation") else 32)
    else:
        layer = _from_timm(name, own, weights) if name else _from_transformers(own, weights)
        own.ignore("num_channels")
        own.check_all_read()  # earlier releases passed them all on to timm
    for each in own, config:
        check_settings(each, "whole numbers", "num_channels", "in_chans")
    return layer, own.get("num_channels") or own.get("in_chans") or config.get("num_channels", 3)
