"""Models in the Hugging Face hub's form: a config and safetensors weights."""

import os

from ndbridge.infer._hub import timm, transformers
from ndbridge.infer._hub.files import ModelFiles
from ndbridge.infer._network import Network


def import_hub_model(model: str | os.PathLike[str]) -> Network:
    """From a folder, or else from the hub by name."""
    files = ModelFiles(model)
    config = files.config()
    importer = timm.import_model if "architecture" in config else transformers.import_model
    try:
        return importer(files, config)
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(
            f"{files.name!r} has a missing or invalid setting in its config: {error}"
        ) from error
