"""The formats that models are imported from. A new one is an entry in `IMPORTERS`."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from ndbridge.infer._importers import mxnet, onnx
from ndbridge.infer._importers.hub import import_hub_model
from ndbridge.infer._importers.hub.files import NO_PICKLES, PICKLE_SUFFIXES
from ndbridge.infer._model.adapting import with_outputs
from ndbridge.infer._model.network import Network, Request


class Importer(NamedTuple):
    # Judges by names alone, and downloads nothing.
    recognizes: Callable[[Request], bool]
    load: Callable[[Request], Network]
    # The keywords that only this format takes. With "outputs", it picks those itself.
    options: Collection[str] = ()


def _import_repository(request: Request) -> Network:
    """A hub name or a folder: as its own architecture if that can be, and else its ONNX file."""
    try:
        return with_outputs(import_hub_model(request.model), request.outputs)
    except ConnectionError:
        if (found := onnx.find_in_cache(request.model)) is None:
            raise
    except (ValueError, FileNotFoundError) as refusal:
        try:
            found = onnx.find_in_repository(request.model)
        except ConnectionError as error:
            raise ConnectionError(f"{refusal}; and {error}") from error
        if found is None:
            raise
    return onnx.import_from_repository(request, found)


# The first that recognises a model loads it.
IMPORTERS = [
    Importer(mxnet.is_checkpoint, mxnet.import_checkpoint, ["outputs", "weights", "epoch"]),
    Importer(onnx.is_onnx_file, onnx.import_file, ["outputs"]),
    Importer(lambda request: not Path(request.model).is_file(), _import_repository, ["outputs"]),
]


def check_options(request: Request, taken: Collection[str]) -> None:
    if others := [name for name in request.options if name not in taken]:
        raise TypeError(f"this kind of model has no option {others[0]!r}")


def import_model(request: Request) -> Network | None:
    """None for a file in none of these formats."""
    path = Path(request.model)
    if path.suffix in PICKLE_SUFFIXES and path.is_file():
        raise ValueError(f"cannot load {os.fspath(path)!r}. {NO_PICKLES}")
    importer = next((each for each in IMPORTERS if each.recognizes(request)), None)
    if importer is None:
        return None
    check_options(request, importer.options)
    network = importer.load(request)
    return network if "outputs" in importer.options else with_outputs(network, request.outputs)
