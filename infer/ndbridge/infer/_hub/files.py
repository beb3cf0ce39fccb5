"""The files of a model, in a folder or on the hub."""

import json
import os
import re
from pathlib import Path
from typing import Any

import ndbridge as nd
from ndbridge._compile.trace import snapshot
from ndbridge._stored import read_safetensors

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_FILE_SUFFIXES = (".ndb", ".onnx", ".json", ".params", ".safetensors", ".bin", ".pt", ".pth")


def _download_problem(error: BaseException) -> str:
    """Why a download failed, from the exception or those that caused it."""
    from huggingface_hub import constants

    cause: BaseException | None = error
    while cause is not None:
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403, 404):
            return "the hub has no such model, or it is private (set HF_TOKEN)"
        if status is not None:
            return f"the hub answered with status {status}"
        cause = cause.__cause__
    if constants.HF_HUB_OFFLINE:
        return "it is not in the local cache, and HF_HUB_OFFLINE is set"
    return "it is not in the local cache, and the hub cannot be reached; check the network"


class ModelFiles:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.name = os.fspath(model)
        self._folder = Path(model) if self.name and Path(model).is_dir() else None
        could_be_on_hub = (
            isinstance(model, str)
            and _HUB_NAME.fullmatch(model)
            and not model.endswith(_FILE_SUFFIXES)
        )
        if self._folder is None and not could_be_on_hub:
            raise FileNotFoundError(f"there is no model file or folder {self.name!r}")

    def _download(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download  # slow to import, and folders do without it

        try:
            return Path(hf_hub_download(self.name, file, library_name="ndbridge"))
        except Exception as error:  # the client passes on its HTTP library's own kinds
            if isinstance(error, OSError) and error.errno is not None:
                raise
            problem = _download_problem(error)
            kind = (
                FileNotFoundError
                if "no such" in problem or "OFFLINE" in problem
                else ConnectionError
            )
            raise kind(f"cannot get {file} of {self.name!r}: {problem}") from error

    def path(self, file: str) -> Path:
        if self._folder is None:
            return self._download(file)
        if not (self._folder / file).is_file():
            raise FileNotFoundError(f"the model folder {self.name!r} has no {file}")
        return self._folder / file

    def config(self, file: str = "config.json") -> dict[str, Any]:
        path = self.path(file)
        try:
            config = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file} of {self.name!r} is not valid JSON: {error}") from None
        if not isinstance(config, dict):
            raise ValueError(f"{file} of {self.name!r} does not hold a JSON object")
        return config

    def _weight_files(self) -> list[Path]:
        try:
            return [self.path("model.safetensors")]
        except FileNotFoundError:
            pass
        try:
            shards = self.config("model.safetensors.index.json")["weight_map"].values()
        except FileNotFoundError:
            raise FileNotFoundError(
                f"cannot get model.safetensors of {self.name!r}. Pickled weights (.bin, .pth) are "
                "never loaded, since they can run code; save them as safetensors"
            ) from None
        if any(Path(shard).name != shard for shard in shards):
            raise ValueError(f"the index of {self.name!r} names weights outside its folder")
        return [self.path(shard) for shard in sorted(set(shards))]

    def weights(self) -> dict[str, nd.NDArray]:
        """As snapshots, so that tracing needs no copy of them."""
        weights: dict[str, nd.NDArray] = {}
        for path in self._weight_files():
            try:
                weights |= read_safetensors(path.read_bytes())
            except ValueError as error:
                raise ValueError(f"{path.name} of {self.name!r}: {error}") from None
        return {name: snapshot(weights.pop(name)) for name in list(weights)}
