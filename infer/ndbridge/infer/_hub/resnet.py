"""The residual network, whichever library named its weights."""

from collections.abc import Sequence

import ndbridge as nd
from ndbridge.infer._hub.weights import Layer, Weights, sequence
from ndbridge.infer._network import Network, Scores
from ndbridge.infer._preprocess import Preprocess


def residual_block(convolutions: Sequence[Layer], shortcut: Layer | None) -> Layer:
    def run(x: nd.NDArray) -> nd.NDArray:
        y = convolutions[0](x)
        for convolution in convolutions[1:]:
            y = convolution(nd.relu(y))
        return nd.relu(y + (shortcut(x) if shortcut else x))

    return run


def resnet(stem: Sequence[Layer], blocks: Sequence[Layer], head: Layer) -> Layer:
    return sequence(
        *(sequence(convolution, nd.relu) for convolution in stem),
        lambda x: nd.max_pool(x, 3, stride=2, padding=1),
        *blocks,
        lambda x: nd.mean(x, axis=(2, 3)),
        head,
    )


def image_classifier(
    model: Layer,
    weights: Weights,
    shape: Sequence[int],
    labels: Sequence[str],
    preprocess: Preprocess | None,
    scores: Scores = "logits",
) -> Network:
    """`shape` is that of one sample, for a model that does not say how to prepare images."""
    weights.check_all_used()
    if shape[0] != 3:
        preprocess = None
    sample = preprocess.sample_shape() if preprocess else shape
    return Network(
        lambda pixels: {"logits": model(pixels)},
        [nd.DataDesc("pixel_values", (None, *sample), weights.dtype, "NCHW")],
        labels,
        preprocess,
        scores,
        weights.dtype,
        samples_independent=True,
    )
