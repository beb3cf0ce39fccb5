"""The files of a model, in a folder or on the hub."""

import functools
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import ndbridge as nd
from ndbridge._compile.interface import snapshot
from ndbridge._io.files.limits import json_bytes, parse_json

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
PICKLE_SUFFIXES = (".bin", ".ckpt", ".pkl", ".pt", ".pth")
NO_PICKLES = (
    "Pickled weights (.bin, .pth) are never loaded, since they can run code; save them as "
    "safetensors"
)
_WEIGHTS = "model.safetensors"
_INDEX = f"{_WEIGHTS}.index.json"
_FILE_SUFFIXES = (".ndb", ".onnx", ".json", ".params", ".safetensors", *PICKLE_SUFFIXES)


def _download_problem(error: BaseException) -> tuple[type[OSError], str]:
    """Why a download failed, from the exception or those that caused it."""
    from huggingface_hub import constants, errors

    if isinstance(error, errors.RemoteEntryNotFoundError):
        return FileNotFoundError, "the hub model has no such file"
    if isinstance(error, errors.GatedRepoError):
        return PermissionError, "the model is gated; accept its terms on the hub, and set HF_TOKEN"
    cause: BaseException | None = error
    while cause is not None:
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403, 404):
            return FileNotFoundError, (
                "there is no such folder, and the hub has no such model or it is private "
                "(set HF_TOKEN)"
            )
        if status is not None:
            return ConnectionError, f"the hub answered with status {status}"
        cause = cause.__cause__
    if constants.HF_HUB_OFFLINE:
        return ConnectionError, "it is not in the local cache, and HF_HUB_OFFLINE is set"
    return (
        ConnectionError,
        "it is not in the local cache, and the hub cannot be reached; check the network",
    )


class ModelFiles:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        self.name = os.fspath(model)
        self._folder = Path(model) if self.name and Path(model).is_dir() else None
        self._commit: str | None = None  # that of the first download, so that all files match
        could_be_on_hub = (
            isinstance(model, str)
            and _HUB_NAME.fullmatch(model)
            and not ("--" in model or ".." in model)
            and not model.endswith(_FILE_SUFFIXES)
        )
        if self._folder is None and not could_be_on_hub:
            raise FileNotFoundError(f"there is no model file or folder {self.name!r}")

    def _download(self, file: str) -> Path:
        import huggingface_hub as hub  # slow to import, and folders do without it

        cached = hub.try_to_load_from_cache(self.name, file, revision=self._commit)
        if cached is hub._CACHED_NO_EXIST and self._commit:
            raise FileNotFoundError(f"the hub model {self.name!r} has no {file}")
        try:
            if not isinstance(cached, str):
                # With no network this fails at once, where a download retries for half a minute.
                # A missing file is left for the download to find, which notes it in the cache.
                with suppress(hub.errors.EntryNotFoundError):
                    hub.get_hf_file_metadata(hub.hf_hub_url(self.name, file, revision=self._commit))
            path = Path(
                hub.hf_hub_download(self.name, file, revision=self._commit, library_name="ndbridge")
            )
        except Exception as error:  # the client passes on its HTTP library's own kinds
            if isinstance(error, OSError) and error.errno is not None:
                raise
            kind, problem = _download_problem(error)
            # The client itself turns to the cache after most failures, but not a proxy's refusal.
            if kind is not ConnectionError or not isinstance(cached, str):
                raise kind(f"cannot get {file} of {self.name!r}: {problem}") from error
            path = Path(cached)
        self._commit = path.parents[file.count("/")].name
        return path

    def path(self, file: str) -> Path:
        if self._folder is None:
            return self._download(file)
        path = self._folder / file
        if path.is_symlink() and not path.exists():
            raise OSError(
                f"{file} of {self.name!r} is a link to a file that is not there. Copy a folder out "
                "of the hub's cache with `cp -rL`"
            )
        if not path.is_file():
            raise FileNotFoundError(f"the model folder {self.name!r} has no {file}")
        return path

    def first_cached(self, files: Sequence[str]) -> str | None:
        import huggingface_hub as hub

        cached = functools.partial(hub.try_to_load_from_cache, self.name, revision=self._commit)
        return next((file for file in files if isinstance(cached(file), str)), None)

    def first_of(self, files: Sequence[str]) -> str | None:
        """The first that the model has; or with the hub out of reach, the first that is cached."""
        for file in files:
            try:
                self.path(file)
            except FileNotFoundError:
                continue
            except ConnectionError:  # a cache that another tool filled does not say what is absent
                if cached := self.first_cached(files):
                    return cached
                raise
            return file
        return None

    def config(self, file: str = "config.json") -> dict[str, Any]:
        path = self.path(file)
        try:
            config = parse_json(json_bytes(path))
        except ValueError as error:
            raise ValueError(f"{file} of {self.name!r} cannot be read: {error}") from None
        if not isinstance(config, dict):
            raise ValueError(f"{file} of {self.name!r} does not hold a JSON object")
        return config

    def _arrays_in(self, file: str) -> dict[str, nd.NDArray]:
        if not isinstance(named := nd.load(self.path(file)), dict):
            raise ValueError(f"{file} of {self.name!r} does not hold named arrays")
        return named

    def _sharded_arrays(self) -> dict[str, nd.NDArray]:
        """Each from the shard that the index names, should another hold a stale copy."""
        places = self.config(_INDEX).get("weight_map")
        if not isinstance(places, dict) or not all(isinstance(x, str) for x in places.values()):
            raise ValueError(f"{_INDEX} of {self.name!r} has no valid weight_map")
        if any(Path(shard).name != shard for shard in places.values()):
            raise ValueError(f"the index of {self.name!r} names weights outside its folder")
        arrays = {
            name: array
            for shard in sorted(set(places.values()))
            for name, array in self._arrays_in(shard).items()
            if places.get(name, shard) == shard
        }
        if absent := min(places.keys() - arrays.keys(), default=None):
            raise ValueError(
                f"the index of {self.name!r} puts {absent!r} in {places[absent]!r}, which lacks it"
            )
        return arrays

    def weights(self) -> dict[str, nd.NDArray]:
        """As snapshots, so that tracing needs no copy of them."""
        found = self.first_of([_WEIGHTS, _INDEX])
        if found is None:
            raise FileNotFoundError(f"{self.name!r} has no {_WEIGHTS}. {NO_PICKLES}")
        weights = self._arrays_in(found) if found == _WEIGHTS else self._sharded_arrays()
        return {name: snapshot(weights.pop(name)) for name in list(weights)}
