"""A network's inputs, made to follow its preprocessing or one sample."""

from collections.abc import Sequence
from dataclasses import replace

import ndbridge as nd
from ndbridge.infer._model.network import Network, reshaped
from ndbridge.infer._vision.preprocess import Preprocess

_Shape = Sequence[int | None]


def follows_samples(network: Network) -> bool:
    """Whether it needs a program for each shape of sample."""
    return any(None in desc.shape[1:] for desc in network.inputs)


def fits(desc: nd.DataDesc, sample: _Shape) -> bool:
    return bool(desc.shape) and desc.accepts((desc.shape[0], *sample))


def _sides(network: Network, sample: _Shape) -> _Shape:
    layout = network.preprocess.layout if network.preprocess else network.inputs[0].layout
    return sample[:2] if layout in ("HWC", "NHWC") else sample[-2:]


def for_sample(network: Network, sample: _Shape) -> Network:
    """Its first input takes samples of this shape, and so does a mask of free size."""
    image, *others = network.inputs
    if len(others) == 1 and others[0].shape[1:] == (None, None):
        others = [reshaped(others[0], (others[0].shape[0], *_sides(network, sample)))]
    return replace(network, inputs=[reshaped(image, (image.shape[0], *sample)), *others])


def with_preprocess(network: Network, steps: Preprocess, *, fixed: bool = False) -> Network:
    """The input takes the size that the steps give, unless its lengths are `fixed` or built in."""
    if not network.inputs:
        raise ValueError("preprocessing needs a model with an input")
    image, sample = network.inputs[0], steps.sample_shape()
    if len(image.shape) != len(sample) + 1 or (
        (fixed or network.graph_file.lengths == "built in") and not fits(image, sample)
    ):
        raise ValueError(
            f"preprocessing gives samples of shape {sample}, but the model takes {image.shape}"
        )
    if network.takes_mask:
        mask = nd.DataDesc("pixel_mask", (image.shape[0], None, None), nd.bool, "NHW")
        network = replace(network, inputs=[image, mask] if steps.canvas else [image])
    return for_sample(replace(network, preprocess=steps), sample)
