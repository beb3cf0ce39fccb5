"""What is known about every hub model that takes images."""

from collections.abc import Callable, Sequence

import ndbridge as nd
from ndbridge.infer._hub.weights import Weights
from ndbridge.infer._network import Network, Scores
from ndbridge.infer._preprocess import Preprocess


def image_model(
    model: Callable[[nd.NDArray], dict[str, nd.NDArray]],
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
        model,
        [nd.DataDesc("pixel_values", (None, *sample), weights.dtype, "NCHW")],
        labels,
        preprocess,
        scores,
        weights.dtype,
        samples_independent=True,
    )
