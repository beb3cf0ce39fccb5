"""The settings that any config saved by transformers may have."""

import re

from ndbridge.infer._importers.hub.settings import Config, check_settings, choice
from ndbridge.infer._ndb.text import Scores

# Every setting that transformers reads for these architectures, up to this release, is known here.
_KNOWN_RELEASE = (5, 27)
_SCORES: dict[str, Scores] = {
    "single_label_classification": "logits",
    "multi_label_classification": "independent_logits",
    "regression": "probabilities",  # the kind to which nothing is applied
}


def read_common(config: Config) -> None:
    config.require(
        configuration_files=None,
        is_causal=False,
        per_layer_config={},
        pruned_heads={},
        quantization_config=None,
        transformers_weights="model.safetensors",
    )
    if any(name.startswith("AutoModel") for name in config.get("auto_map") or ()):
        config.require(auto_map=None)  # the repository's own code defines the model
    config.ignore("model_type", "architectures", "transformers_version", "_name_or_path")
    config.ignore("dtype", "torch_dtype", "attn_implementation", "chunk_size_feed_forward")
    config.ignore("return_dict", "output_attentions", "output_hidden_states", "use_cache")
    config.ignore("id2label", "label2id", "num_labels", "problem_type", "finetuning_task")
    config.ignore("is_encoder_decoder", "initializer_range", "gradient_checkpointing")


def is_from_later_release(config: Config) -> bool:
    """If so, an unknown setting may change the result. Otherwise a user added it."""
    check_settings(config, "text", "transformers_version")
    numbers = re.findall(r"\d{1,9}", config.get("transformers_version") or "")
    return tuple(map(int, numbers[:2])) > _KNOWN_RELEASE


def labels_of(model: str, config: Config) -> list[str]:
    check_settings(config, "text", "id2label")
    names = config.get("id2label") or {}
    if set(names) != {str(index) for index in range(len(names))}:
        raise ValueError(f"id2label of {model!r} does not number its labels from 0 without gaps")
    return [names[str(index)] for index in range(len(names))]


def scores_of(config: Config) -> Scores:
    return choice(config, "problem_type", _SCORES) if config.get("problem_type") else "logits"
