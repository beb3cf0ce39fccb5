"""The vision transformer, as transformers names its weights."""

from collections.abc import Callable

import ndbridge as nd
from ndbridge.infer._importers.hub.layers import ACTIVATIONS, as_tokens, attend
from ndbridge.infer._importers.hub.settings import Config, check_settings, choice
from ndbridge.infer._importers.hub.weights import Layer, Weights, like, sequence


def image_size(config: Config) -> tuple[int, ...]:
    size = config.get("image_size", 224)
    return tuple(size) if isinstance(size, list) else (size, size)


def _embedding(config: Config, weights: Weights, name: str) -> Layer:
    projection = f"{name}.patch_embeddings.projection"
    patch = weights[f"{projection}.weight"].shape[2:]
    project = weights.conv(projection, patch, padding=lambda *_: (0, 0))
    learned = weights[f"{name}.cls_token"], weights[f"{name}.position_embeddings"]

    def run(x: nd.NDArray) -> nd.NDArray:
        if x.shape[2:] != image_size(config):
            raise ValueError(f"this ViT takes images of {image_size(config)}, not {x.shape[2:]}")
        first, positions = like(x, *learned)
        first = nd.broadcast_to(first, (len(x), *first.shape[1:]))
        return nd.concat([first, as_tokens(project(x))], axis=1) + positions

    return run


def _block(config: Config, weights: Weights, name: str) -> Layer:
    eps, heads = config.get("layer_norm_eps", 1e-12), config.get("num_attention_heads", 12)
    before = weights.layer_norm(f"{name}.layernorm_before", eps)
    query, key, value = (
        weights.linear(f"{name}.attention.attention.{part}", bias=config.get("qkv_bias", True))
        for part in ("query", "key", "value")
    )
    merge = weights.linear(f"{name}.attention.output.dense")
    perceptron = sequence(
        weights.layer_norm(f"{name}.layernorm_after", eps),
        weights.linear(f"{name}.intermediate.dense"),
        choice(config, "hidden_act", ACTIVATIONS, "gelu"),
        weights.linear(f"{name}.output.dense"),
    )

    def run(x: nd.NDArray) -> nd.NDArray:
        y = before(x)
        x = merge(attend(query(y), key(y), value(y), heads)) + x
        return perceptron(x) + x

    return run


def vit(config: Config, weights: Weights) -> Callable[[nd.NDArray], dict[str, nd.NDArray]]:
    """Gives logits, or the outputs of `ViTModel` if the checkpoint has no classifier."""
    check_settings(
        config, "whole numbers", "image_size", "num_hidden_layers", "num_attention_heads"
    )
    check_settings(config, "numbers", "layer_norm_eps")
    check_settings(config, "true or false", "qkv_bias")
    config.ignore("hidden_size", "intermediate_size", "head_dim", "patch_size", "encoder_stride")
    config.ignore("hidden_dropout_prob", "attention_probs_dropout_prob")
    config.ignore("pooler_output_size", "pooler_act")
    prefix = "" if "layernorm.weight" in weights else "vit."
    encode = sequence(
        _embedding(config, weights, f"{prefix}embeddings"),
        *(
            _block(config, weights, f"{prefix}encoder.layer.{number}")
            for number in range(config.get("num_hidden_layers", 12))
        ),
    )
    norm = weights.layer_norm(f"{prefix}layernorm", config.get("layer_norm_eps", 1e-12))
    pooler = f"{prefix}pooler.dense"
    pool = weights.linear(pooler) if f"{pooler}.weight" in weights else None
    if prefix:
        classify = weights.linear("classifier")
        return lambda pixels: {"logits": classify(norm(encode(pixels)[:, 0]))}
    squash = choice(config, "pooler_act", {"tanh": nd.tanh} | ACTIVATIONS)

    def embed(pixels: nd.NDArray) -> dict[str, nd.NDArray]:
        states = norm(encode(pixels))
        pooled = {"pooler_output": squash(pool(states[:, 0]))} if pool else {}
        return {"last_hidden_state": states, **pooled}

    return embed
