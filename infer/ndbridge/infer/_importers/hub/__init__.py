"""Models in the Hugging Face hub's form: a config and safetensors weights."""

import os

from ndbridge.infer._importers.hub import timm, transformers
from ndbridge.infer._importers.hub.common import is_from_later_release, read_common
from ndbridge.infer._importers.hub.files import ModelFiles
from ndbridge.infer._importers.hub.settings import Config
from ndbridge.infer._model.network import Network


def import_hub_model(model: str | os.PathLike[str]) -> Network:
    """From a folder, or else from the hub by name."""
    files = ModelFiles(model)
    config = Config(files.name, files.config())
    kind = config.get("model_type")
    is_timm = kind == timm.WRAPPER or (kind is None and "architecture" in config)
    try:
        read_common(config)
        importer = timm.import_model if is_timm else transformers.import_model
        network = importer(files, config)
        if is_from_later_release(config):
            config.check_all_read()
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(
            f"{files.name!r} has a missing or invalid setting in its config: {error}"
        ) from error
    return network
