"""The detection transformer, as transformers names its weights."""

import math
from collections.abc import Callable
from typing import TypeAlias

import ndbridge as nd
from ndbridge.infer._importers.hub.layers import ACTIVATIONS, as_tokens, attend
from ndbridge.infer._importers.hub.settings import Config, check_settings, choice
from ndbridge.infer._importers.hub.weights import Layer, Weights, like, sequence
from ndbridge.typing import DType, Shape

# Takes the queries and their positions, and what they attend to and its positions.
_Attention: TypeAlias = Callable[[nd.NDArray, nd.NDArray, nd.NDArray, nd.NDArray], nd.NDArray]

_LONGEST_WAVE = 10_000
# Other names for two settings. In transformers they win over the usual ones.
_ALIASES = {"encoder_layers": "num_hidden_layers", "encoder_attention_heads": "num_attention_heads"}
_SIZES = ("d_model", "hidden_size", "num_queries", "encoder_ffn_dim", "decoder_ffn_dim")
_FOR_TRAINING = (
    *("dropout", "attention_dropout", "activation_dropout", "encoder_layerdrop"),
    *("decoder_layerdrop", "init_std", "init_xavier_std", "class_cost", "bbox_cost", "giou_cost"),
    *("mask_loss_coefficient", "dice_loss_coefficient", "bbox_loss_coefficient"),
    *("giou_loss_coefficient", "eos_coefficient"),
)
_NEVER_READ = ("classifier_dropout", "max_position_embeddings", "scale_embedding")


def _sine_positions(sides: Shape, width: int, dtype: DType) -> nd.NDArray:
    """The sinusoidal position embedding of each cell's row and column, as tokens."""
    waves = _LONGEST_WAVE ** (nd.arange(0, width // 2, 2, dtype=dtype) / (width // 2))
    halves = []
    for axis, length in enumerate(sides):
        place = nd.arange(1, length + 1).astype(dtype)
        share = place / (place[-1:] + 1e-6)
        angles = (share * (2 * math.pi))[:, None] / waves
        pairs = nd.stack([nd.sin(angles), nd.cos(angles)], axis=-1).reshape(length, width // 2)
        halves.append(nd.broadcast_to(nd.expand_dims(pairs, 1 - axis), (*sides, width // 2)))
    return nd.concat(halves, axis=-1).reshape(1, math.prod(sides), width)


def _attention(weights: Weights, name: str, heads: int) -> _Attention:
    query, key, value, merge = (
        weights.linear(f"{name}.{part}_proj") for part in ("q", "k", "v", "out")
    )
    norm = weights.layer_norm(f"{name}_layer_norm")
    return lambda x, places, seen, seen_places: norm(
        merge(attend(query(x + places), key(seen + seen_places), value(seen), heads)) + x
    )


def _feed_forward(config: Config, weights: Weights, name: str) -> Layer:
    activation = choice(config, "activation_function", ACTIVATIONS, "relu")
    inner = sequence(weights.linear(f"{name}.fc1"), activation, weights.linear(f"{name}.fc2"))
    norm = weights.layer_norm(f"{name}.final_layer_norm")
    return lambda x: norm(inner(x) + x)


def _count(config: Config, name: str, default: int) -> int:
    names = name, _ALIASES.get(name, name)
    check_settings(config, "whole numbers", *names)
    return int(config.get(names[1], config.get(name, default)))


def _stack(
    config: Config, weights: Weights, half: str, *attentions: str
) -> list[tuple[list[_Attention], Layer]]:
    heads = _count(config, f"{half}_attention_heads", 8)
    names = [f"model.{half}.layers.{at}" for at in range(_count(config, f"{half}_layers", 6))]
    return [
        (
            [_attention(weights, f"{name}.{part}", heads) for part in attentions],
            _feed_forward(config, weights, name),
        )
        for name in names
    ]


def detr(config: Config, weights: Weights, backbone: Layer) -> Callable[..., dict[str, nd.NDArray]]:
    config.ignore(*_SIZES, *_FOR_TRAINING, *_NEVER_READ)
    check_settings(config, "true or false", "auxiliary_loss")
    choice(config, "position_embedding_type", {"sine": None})
    features = sequence(backbone, weights.conv("model.input_projection"))
    encoder = _stack(config, weights, "encoder", "self_attn")
    decoder = _stack(config, weights, "decoder", "self_attn", "encoder_attn")
    learned = weights["model.query_position_embeddings.weight"]
    norm = weights.layer_norm("model.decoder.layernorm")
    classify = weights.linear("class_labels_classifier")
    first, second, third = (weights.linear(f"bbox_predictor.layers.{at}") for at in range(3))
    locate = sequence(first, nd.relu, second, nd.relu, third, nd.sigmoid)

    def run(pixels: nd.NDArray) -> dict[str, nd.NDArray]:
        grid = features(pixels)
        seen = as_tokens(grid)
        places = _sine_positions(grid.shape[2:], learned.shape[1], grid.dtype)
        for (attention,), perceptron in encoder:
            seen = perceptron(attention(seen, places, seen, places))

        (slots,) = like(grid, learned)
        x = nd.zeros((1, *slots.shape), dtype=grid.dtype)
        for (among, across), perceptron in decoder:
            x = perceptron(across(among(x, slots, x, slots), slots, seen, places))
            if config.get("auxiliary_loss"):  # transformers then feeds each normed result on
                x = norm(x)
        x = norm(x)
        return {"logits": classify(x), "pred_boxes": locate(x)}

    return run
