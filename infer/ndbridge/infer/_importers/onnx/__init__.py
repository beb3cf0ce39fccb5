"""ONNX models. The `onnx` package, which only parses them, is slow to import and so comes late."""

import os
from pathlib import Path, PurePosixPath

from ndbridge.infer._importers.hub.files import ModelFiles
from ndbridge.infer._model.network import Network, Request

_USUAL_FILES = ("onnx/model.onnx", "model.onnx")
# A model starts with field 1, its version, where a zip starts with "PK".
_FIRST_BYTE = b"\x08"


def is_onnx_file(request: Request) -> bool:
    path = Path(request.model)
    if not path.is_file() or path.suffix == ".ndb":
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".onnx" or file.read(1) == _FIRST_BYTE


def import_file(request: Request) -> Network:
    from ndbridge.infer._importers.onnx.model import read_model

    return read_model(Path(request.model), request)


def find_in_repository(model: str | os.PathLike[str]) -> str | None:
    """The ONNX file of a hub model or a folder, if it has one in a usual place or just one."""
    try:
        if usual := ModelFiles(model).first_of(_USUAL_FILES):
            return usual
    except FileNotFoundError:  # it is neither a folder nor a hub name
        return None
    others = list(Path(model).glob("*.onnx"))
    return others[0].name if len(others) == 1 else None


def find_in_cache(model: str | os.PathLike[str]) -> str | None:
    return ModelFiles(model).first_cached(_USUAL_FILES)


def import_from_repository(request: Request, file: str) -> Network:
    from ndbridge.infer._importers.onnx.model import read_model

    files = ModelFiles(request.model)

    def fetch(location: str) -> Path:
        return files.path(str(PurePosixPath(file).parent / location))

    return read_model(files.path(file), request, fetch)
