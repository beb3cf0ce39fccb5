"""Opens the pickles of release 0.1.0, which name private modules that are gone."""

import dataclasses
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_GONE = """
_array _boxes _c_library _closeness _counting _creation _data_desc _devices _diagonals _dlpack
_einsum _elementwise _elementwise._arithmetic _elementwise._comparison _elementwise._elementary
_elementwise._logic _elementwise._special _files _formulas _grids _handle _indexing _joining _linear
_manipulation _namespace _network _primitives _reductions _repetition _runtime _sets _skipping_nan
_sorting _statistics _stored
infer._archive infer._drift infer._network infer._preprocess infer._running
"""
_MODULES = frozenset(f"ndbridge.{name}" for name in _GONE.split())
_MOVED = {"decode": "ndbridge._io.elements", "evaluate": "ndbridge.train"}
_HOMES = "ndbridge", "ndbridge.typing", "ndbridge.infer"


class _Record:
    """Stands for an object of a private class, and only keeps its state."""

    state: Any

    def __setstate__(self, state: Any) -> None:
        self.state = state


def find(name: str) -> Any:
    """What a pickle means by a name. A module that has lost one takes this as `__getattr__`."""
    if name in _MOVED:
        return getattr(import_module(_MOVED[name]), name)
    if name in ("Archive", "Drift", "Model", "Network", "Runner"):
        return _Record
    for home in map(import_module, () if name.startswith("_") else _HOMES):
        if callable(getattr(home, name, None)):
            return getattr(home, name)
    raise AttributeError(name)


def with_model_state(attributes: Any) -> dict[str, Any]:
    """Those of a pickled predictor, classifier or detector, in today's form."""
    if isinstance(attributes, tuple):  # a subclass has slots
        attributes = attributes[0] | attributes[1]
    if not isinstance(attributes.get("_model"), _Record):
        return dict(attributes)
    model = attributes["_model"].state
    dtype, source = model["chosen_dtype"], model["source"].state
    state = {
        "version": 1,
        "dtype": None if dtype is None else dtype.name,
        "device": model["device"],
    }
    if isinstance(source, tuple):
        state |= dict(zip(("name", "manifest", "file"), source, strict=True))
    else:
        state |= {key: source[key] for key in ("function", "labels", "boxes", "scores")} | {
            "inputs": [(x.name, x.shape, x.dtype, x.layout) for x in source["inputs"]],
            "outputs": None,
            "preprocess": source["preprocess"] and dataclasses.asdict(source["preprocess"]),
        }
    own = attributes.keys() - {"_model", "_inputs", "_runner"}
    return {name: attributes[name] for name in own} | {"_model_state": state}


class _Importer:
    def find_spec(self, name: str, _path: Any, _target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _MODULES else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None: ...

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = find


sys.meta_path.append(_Importer())
