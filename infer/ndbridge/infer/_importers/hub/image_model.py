"""What is known about every hub model that takes images."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ndbridge as nd
from ndbridge.infer._importers.hub.weights import Weights
from ndbridge.infer._model.network import Network
from ndbridge.infer._ndb.text import Scores
from ndbridge.infer._vision.preprocess import Preprocess


def for_channels(channels: int, steps: Mapping[str, Any]) -> Preprocess | None:
    """None unless the settings are for colour or for grey, as the model is."""
    counts = {len(steps[name]) for name in ("mean", "std") if isinstance(steps[name], Sequence)}
    if channels == 1 and counts <= {1}:
        return Preprocess(**steps, channels="grey")
    return Preprocess(**steps) if channels == 3 else None


def image_model(
    model: Callable[[nd.NDArray], dict[str, nd.NDArray]],
    weights: Weights,
    shape: Sequence[int | None],
    labels: Sequence[str],
    preprocess: Preprocess | None,
    scores: Scores = "logits",
    *,
    any_size: bool = True,
) -> Network:
    """`shape` is that of the usual sample, for a model that does not say how to prepare images."""
    weights.check_all_used()
    channels, *sides = preprocess.sample_shape() if preprocess else shape
    sample = (channels, None, None) if any_size else (channels, *sides)
    return Network(
        model,
        [nd.DataDesc("pixel_values", (None, *sample), weights.dtype, "NCHW")],
        labels,
        preprocess,
        scores=scores,
        dtype=weights.dtype,
        samples_independent=True,
        trained_sides=sides,
    )
