"""Layers that have no weights of their own."""

import math
from functools import partial

import ndbridge as nd
from ndbridge.infer._importers.hub.weights import Layer

_TANH_GELU = partial(nd.gelu, approximate="tanh")
# By transformers' names.
ACTIVATIONS: dict[str, Layer] = {
    "gelu": nd.gelu,
    "gelu_new": _TANH_GELU,
    "gelu_pytorch_tanh": _TANH_GELU,
    "quick_gelu": lambda x: x * nd.sigmoid(1.702 * x),
    "relu": nd.relu,
    "silu": lambda x: x * nd.sigmoid(x),
    "swish": lambda x: x * nd.sigmoid(x),
}


def global_mean(x: nd.NDArray) -> nd.NDArray:
    return nd.mean(x, axis=(2, 3))


def as_tokens(x: nd.NDArray) -> nd.NDArray:
    """From (samples, channels, height, width) to (samples, places, channels)."""
    samples, channels, height, width = x.shape
    return nd.permute_dims(x, (0, 2, 3, 1)).reshape(samples, height * width, channels)


def attend(query: nd.NDArray, key: nd.NDArray, value: nd.NDArray, heads: int) -> nd.NDArray:
    """Multi-head attention on (samples, tokens, width)."""
    width, remainder = divmod(int(query.shape[2]), heads)
    if remainder:
        raise ValueError(f"{heads} attention heads cannot share a width of {query.shape[2]}")

    def by_head(x: nd.NDArray) -> nd.NDArray:
        return nd.permute_dims(x.reshape(*x.shape[:2], heads, width), (0, 2, 1, 3))

    scores = by_head(query * (1 / math.sqrt(width))) @ by_head(key).mT
    mixed = nd.softmax(scores) @ by_head(value)
    return nd.permute_dims(mixed, (0, 2, 1, 3)).reshape(len(mixed), *query.shape[1:])
