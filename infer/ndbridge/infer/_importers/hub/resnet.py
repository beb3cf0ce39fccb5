"""The residual network, whichever library named its weights."""

import itertools
import re
from collections.abc import Sequence

import ndbridge as nd
from ndbridge.infer._importers.hub.settings import Config, check_settings, choice
from ndbridge.infer._importers.hub.weights import Layer, Weights, sequence

# The variants that differ only in ways that their weights show. Blur pooling, for one, does not.
TIMM_RESNETS = re.compile(r"resnet\d+[cdst]?|wide_resnet\d+_2|resnext\d+d?_\d+x\d+d")
TIMM_STAGES = 4


def residual_block(convolutions: Sequence[Layer], shortcut: Layer | None) -> Layer:
    def run(x: nd.NDArray) -> nd.NDArray:
        y = convolutions[0](x)
        for convolution in convolutions[1:]:
            y = convolution(nd.relu(y))
        return nd.relu(y + (shortcut(x) if shortcut else x))

    return run


def resnet(stem: Sequence[Layer], blocks: Sequence[Layer]) -> Layer:
    """From images to the last feature map."""
    return sequence(
        *(sequence(convolution, nd.relu) for convolution in stem),
        lambda x: nd.max_pool(x, 3, stride=2, padding=1),
        *blocks,
    )


def _downsample(x: nd.NDArray) -> nd.NDArray:
    return nd.avg_pool(x, 2, ceil_mode=True, count_padding=False)


def _pool_without_stride(x: nd.NDArray) -> nd.NDArray:
    """What a dilated stage has in place of halving. Here the padding counts."""
    return nd.avg_pool(x, 2, stride=1, padding=[(0, 1), (0, 1)], count_padding=True)


def _timm_shortcut(weights: Weights, name: str, stride: int, dilation: int) -> Layer | None:
    if f"{name}.0.weight" in weights:
        return weights.conv_norm(f"{name}.0", f"{name}.1", stride)
    if f"{name}.1.weight" not in weights:
        return None
    project = weights.conv_norm(f"{name}.1", f"{name}.2")
    if stride == dilation == 1:
        return project
    return sequence(_downsample if dilation == 1 else _pool_without_stride, project)


def timm_resnet(
    weights: Weights, prefix: str = "", *, output_stride: int = 32, stages: int = TIMM_STAGES
) -> Layer:
    """The weights give the structure. A stage that would pass `output_stride` dilates instead."""
    deep_stem = [("conv1.0", "conv1.1", 2), ("conv1.3", "conv1.4", 1), ("conv1.6", "bn1", 1)]
    stem = [("conv1", "bn1", 2)] if f"{prefix}conv1.0.weight" not in weights else deep_stem
    blocks = []
    for stage in range(1, stages + 1):
        dilation = max(2 ** (stage + 1) // output_stride, 1)
        for number in itertools.count():
            name = f"{prefix}layer{stage}.{number}"
            if number > 0 and f"{name}.conv1.weight" not in weights:
                break
            stride = 2 if stage > 1 and number == 0 and dilation == 1 else 1
            count = 3 if f"{name}.conv3.weight" in weights else 2
            convolutions = [
                weights.conv_norm(
                    f"{name}.conv{at}",
                    f"{name}.bn{at}",
                    stride if at == count - 1 else 1,
                    dilation=dilation if number > 0 or at == count else max(dilation // 2, 1),
                    grouped=(at, count) == (2, 3),
                )
                for at in range(1, count + 1)
            ]
            shortcut = _timm_shortcut(weights, f"{name}.downsample", stride, dilation)
            blocks.append(residual_block(convolutions, shortcut))
    return resnet(
        [weights.conv_norm(prefix + conv, prefix + norm, stride) for conv, norm, stride in stem],
        blocks,
    )


def transformers_resnet(
    config: Config, weights: Weights, prefix: str, stages: int | None = None
) -> Layer:
    """It ends after this many `stages`."""
    config.ignore("embedding_size", "hidden_sizes", "stage_names", "num_channels")
    check_settings(config, "whole numbers", "depths")
    check_settings(config, "true or false", "downsample_in_first_stage", "downsample_in_bottleneck")

    def conv_norm(name: str, stride: int) -> Layer:
        return weights.conv_norm(f"{name}.convolution", f"{name}.normalization", stride)

    choice(config, "hidden_act", {"relu": nd.relu})
    bottleneck = choice(config, "layer_type", {"bottleneck": True, "basic": False})
    strided = 1 if bottleneck and not config.get("downsample_in_bottleneck") else 0
    depths = config.get("depths", [3, 4, 6, 3])
    blocks = []
    for stage, depth in enumerate(depths):
        for number in range(depth):
            name = f"{prefix}encoder.stages.{stage}.layers.{number}"
            halves = number == 0 and (stage > 0 or config.get("downsample_in_first_stage"))
            stride = 2 if halves else 1
            convolutions = [
                conv_norm(f"{name}.layer.{at}", stride if at == strided else 1)
                for at in range(3 if bottleneck else 2)
            ]
            projected = f"{name}.shortcut.convolution.weight" in weights
            shortcut = conv_norm(f"{name}.shortcut", stride) if projected else None
            blocks.append(residual_block(convolutions, shortcut))
    return resnet([conv_norm(f"{prefix}embedder.embedder", 2)], blocks[: sum(depths[:stages])])
