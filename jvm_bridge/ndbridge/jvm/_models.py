"""Python's importers, for Java's `load`. Java runs the very entries that Python would."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ndbridge.jvm._handles import java_array
from ndbridge.jvm._java import INTEROP, JavaObject, java_class
from ndbridge.jvm._proxies import proxy

import ndbridge as nd
from ndbridge._io.elements import read_npy

if TYPE_CHECKING:
    from ndbridge.infer._model.model import Model

_FAILURE = "java.io.IOException"


def _open(name: str, dtype: str | None, options: dict[str, str]) -> "Model":
    # Imported late: a program that loads no model should not wait for the importers.
    from ndbridge.infer._importers.opening import open_model
    from ndbridge.infer._vision.labels import as_labels
    from ndbridge.infer._vision.preprocess import as_preprocess

    readers: dict[str, Callable[[str], Any]] = {
        "epoch": int,
        "labels": as_labels,
        "outputs": lambda names: names.split(","),
        "preprocess": as_preprocess,
    }
    settings = {key: readers.get(key, str)(text) for key, text in options.items()}
    return open_model(name, dtype=dtype, **settings)


class _Entries:
    def __init__(self, model: "Model", dtype: str | None, shapes: str | None) -> None:
        listed = None if shapes is None else json.loads(shapes)
        self._read: Callable[[str], Any] = model.reader(model.dtype_for([], dtype), listed)

    def bytes(self, name: JavaObject) -> JavaObject:
        return java_class("byte[]")(self._read(str(name)))

    def array(self, name: JavaObject) -> JavaObject:
        entry = self._read(str(name))
        return java_array(entry if isinstance(entry, nd.NDArray) else read_npy(entry))

    # Java's collector would let go of the weights much later.
    def close(self) -> None:
        vars(self).clear()


class _ImportedModel:
    """Opened at the first export, whose dtype is the one that `load` was given."""

    def __init__(self, name: str, options: dict[str, str]) -> None:
        self._name = name
        self._shapes = options.pop("shapes", None)
        self._options = options
        self._model: Model | None = None

    def export(self, java_dtype: JavaObject) -> JavaObject:
        dtype = None if java_dtype is None else str(java_dtype)
        self._model = self._model or _open(self._name, dtype, self._options)
        entries = _Entries(self._model, dtype, self._shapes)
        return proxy(
            f"{INTEROP}$ModelEntries",
            _FAILURE,
            bytes=entries.bytes,
            array=entries.array,
            close=entries.close,
        )

    def close(self) -> None:
        self._model = None


def _import_model(name: JavaObject, options: JavaObject) -> JavaObject:
    model = _ImportedModel(str(name), {str(key): str(text) for key, text in options.items()})
    return proxy(f"{INTEROP}$ImportedModel", _FAILURE, export=model.export, close=model.close)


def install() -> None:
    importer = proxy(f"{INTEROP}$ModelImporter", _FAILURE, open=_import_model)
    java_class(INTEROP).setModelImporter(importer)
