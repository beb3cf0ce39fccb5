"""MobileNetV3, as timm names its weights."""

import itertools
import re

import ndbridge as nd
from ndbridge._compile.interface import maximum
from ndbridge.infer._importers.hub.layers import global_mean
from ndbridge.infer._importers.hub.weights import Layer, Weights, half_window, sequence

MOBILENETS = re.compile(r"(tf_)?mobilenetv3_(small|large)(_minimal)?_\d+d?")
# What the weights do not show: each stage's stride, and how many stages use ReLU.
_STAGES = {"small": ((2, 2, 2, 1, 2), 2), "large": ((1, 2, 2, 2, 1, 2), 3)}


def _hard_sigmoid(x: nd.NDArray) -> nd.NDArray:
    return nd.clip(x * (1 / 6) + 0.5, 0, 1)


def _hard_swish(x: nd.NDArray) -> nd.NDArray:
    return x * _hard_sigmoid(x)


def _tensorflow_padding(length: int, span: int, stride: int) -> tuple[int, int]:
    total = span - 1 if stride == 1 else maximum(span - 1 - (length - 1) % stride, 0)
    return total // 2, total - total // 2


def _squeeze_excite(weights: Weights, name: str) -> Layer:
    gate = sequence(
        global_mean,
        weights.linear(f"{name}.conv_reduce"),
        nd.relu,
        weights.linear(f"{name}.conv_expand"),
        _hard_sigmoid,
    )
    return lambda x: x * gate(x).reshape(*x.shape[:2], 1, 1)


def _with_skip(block: Layer) -> Layer:
    def run(x: nd.NDArray) -> nd.NDArray:
        y = block(x)
        return y + x if y.shape[1] == x.shape[1] else y

    return run


def _names(weights: Weights, stage: int, part: str) -> list[str]:
    """The names of a stage's blocks, found by a part that each has. There is at least one."""
    names = (f"blocks.{stage}.{number}." for number in itertools.count())
    return [
        next(names),
        *itertools.takewhile(lambda name: f"{name}{part}.weight" in weights, names),
    ]


def mobilenet_v3(architecture: str, weights: Weights) -> Layer:
    strides, relu_stages = _STAGES["small" if "small" in architecture else "large"]
    late: Layer = nd.relu if "minimal" in architecture else _hard_swish
    ported = architecture.startswith("tf_")
    padding, eps = (_tensorflow_padding, 1e-3) if ported else (half_window, 1e-5)

    def conv_norm(name: str, conv: str, norm: int, stride: int = 1) -> Layer:
        return sequence(
            weights.conv(name + conv, stride, grouped=conv == "conv_dw", padding=padding),
            weights.batch_norm(f"{name}bn{norm}", eps),
        )

    def block(name: str, stride: int, activation: Layer) -> Layer:
        expands = f"{name}conv_pwl.weight" in weights
        layers = [conv_norm(name, "conv_pw", 1), activation] if expands else []
        layers += [conv_norm(name, "conv_dw", 1 + expands, stride), activation]
        if f"{name}se.conv_reduce.weight" in weights:
            layers.append(_squeeze_excite(weights, f"{name}se"))
        layers.append(conv_norm(name, "conv_pwl" if expands else "conv_pw", 2 + expands))
        return _with_skip(sequence(*layers)) if stride == 1 else sequence(*layers)

    layers = [conv_norm("", "conv_stem", 1, 2), late]
    for stage, stride in enumerate(strides):
        for number, name in enumerate(_names(weights, stage, "conv_dw")):
            activation = nd.relu if stage < relu_stages else late
            layers.append(block(name, 1 if number else stride, activation))
    for name in _names(weights, len(strides), "conv"):
        layers += [conv_norm(name, "conv", 1), late]
    return sequence(
        *layers, global_mean, weights.linear("conv_head"), late, weights.linear("classifier")
    )
