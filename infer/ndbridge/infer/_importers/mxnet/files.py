"""Finds the files of a checkpoint, from a prefix, a folder, or either of its two files."""

import glob
import numbers
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import ndbridge as nd
from ndbridge._compile.interface import snapshot
from ndbridge._io.files.contents import refuse_lfs_pointer
from ndbridge._io.files.limits import check_node_count, json_bytes, parse_json
from ndbridge.infer._model.network import Request
from ndbridge.infer._vision.labels import read_labels

_GRAPH_ENDING = "-symbol.json"
_WEIGHTS_NAME = re.compile(r"(.*)-(\d{4,})\.params")
_SHAPES = "model-shapes.json"
_SAGEMAKER_ARCHIVE = "model.tar.gz"


class Checkpoint(NamedTuple):
    graph: Path
    weights: Path


def is_checkpoint(request: Request) -> bool:
    path = Path(request.model)
    if path.is_dir():
        return any(path.glob("*.params")) or any(path.glob(f"*{_GRAPH_ENDING}"))
    if path.suffix in (".json", ".params") or path.name == _SAGEMAKER_ARCHIVE:
        return True
    return not path.is_file() and (
        Path(f"{path}{_GRAPH_ENDING}").exists() or bool({"weights", "epoch"} & set(request.options))
    )


def _only(paths: list[Path], folder: Path, kind: str, remedy: str) -> Path:
    if not paths:
        raise FileNotFoundError(f"{str(folder)!r} has no {kind}; {remedy}")
    if len(paths) > 1:
        names = sorted(path.name for path in paths)
        raise ValueError(f"{str(folder)!r} has more than one {kind}: {names}; {remedy}")
    return paths[0]


def _visible(folder: Path, pattern: str) -> list[Path]:
    """An archive made on a Mac has a hidden `._` file beside each file."""
    return [path for path in folder.glob(pattern) if not path.name.startswith(".")]


def _graph_in(folder: Path) -> Path:
    graphs = _visible(folder, f"*{_GRAPH_ENDING}") or [
        path for path in _visible(folder, "*.json") if path.name != _SHAPES
    ]
    return _only(graphs, folder, "MXNet graph", "give the path of the graph's .json file")


def _weights_of(graph: Path, epoch: int | None, in_folder: bool) -> Path:
    prefix = graph.name.removesuffix(_GRAPH_ENDING).removesuffix(".json")
    by_epoch = {
        int(named[2]): path
        for path in graph.parent.glob(f"{glob.escape(prefix)}-*.params")
        if (named := _WEIGHTS_NAME.fullmatch(path.name)) and named[1] == prefix
    }
    if epoch is not None:
        if epoch not in by_epoch:
            missing = graph.with_name(f"{prefix}-{epoch:04}.params")
            raise FileNotFoundError(
                f"there is no file {str(missing)!r}; the epochs beside it are {sorted(by_epoch)}"
            )
        return by_epoch[epoch]
    if len(by_epoch) > 1:
        raise ValueError(
            f"{str(graph)!r} has weights for the epochs {sorted(by_epoch)}; choose one with epoch="
        )
    others = _visible(graph.parent, "*.params" if in_folder else f"{glob.escape(prefix)}.params")
    kind = f"weights file for {graph.name!r}"
    return _only([*by_epoch.values()] or others, graph.parent, kind, "name it with weights=")


def find_checkpoint(request: Request) -> Checkpoint:
    path, weights, epoch = Path(request.model), *map(request.options.get, ("weights", "epoch"))
    if isinstance(epoch, bool) or not isinstance(epoch, numbers.Integral | None):
        raise TypeError(f"epoch must be a whole number, got {epoch!r}")
    if not isinstance(weights, str | os.PathLike | None):
        raise TypeError(f"weights must be the path of a .params file, not {type(weights).__name__}")
    if path.name == _SAGEMAKER_ARCHIVE:
        raise ValueError(f"{str(path)!r} is an archive; unpack it, and give the folder")
    if path.is_dir():
        graph = _graph_in(path)
    elif path.suffix == ".params":
        named = _WEIGHTS_NAME.fullmatch(path.name)
        if named is None or weights is not None:
            raise ValueError(
                f"{str(path)!r} holds only weights; give the graph's .json file as the model, and "
                "this as weights="
            )
        graph, weights = path.with_name(named[1] + _GRAPH_ENDING), path
    else:
        graph = path if path.suffix == ".json" else Path(f"{path}{_GRAPH_ENDING}")
    if not graph.is_file():
        raise FileNotFoundError(f"there is no MXNet graph {str(graph)!r}")
    if weights is None:
        number = None if epoch is None else int(epoch)
        return Checkpoint(graph, _weights_of(graph, number, path.is_dir()))
    if epoch is not None:
        raise ValueError("the weights are named already, so epoch= has nothing to choose")
    return Checkpoint(graph, Path(weights))


def read_json(path: Path) -> Any:
    data = json_bytes(path)
    refuse_lfs_pointer(data)
    check_node_count(data.count(b'"op"'))
    return parse_json(data)


def read_weights(path: Path) -> dict[str, nd.NDArray]:
    """By the graph's names, and frozen, so that every trace shares them."""
    arrays = nd.load(path)
    if isinstance(arrays, list) and not arrays:  # MXNet writes an empty dict as an empty list
        return {}
    if not isinstance(arrays, dict):
        raise ValueError(f"the arrays in {str(path)!r} have no names, so they are not weights")
    return {re.sub("^(arg|aux):", "", name): snapshot(arrays.pop(name)) for name in list(arrays)}


def labels_beside(graph: Path) -> list[str]:
    path = graph.with_name("synset.txt")
    return read_labels(path) if path.is_file() else []


def shapes_beside(graph: Path) -> dict[str, list[int]]:
    """The inputs' shapes, as SageMaker records them."""
    path = graph.with_name(_SHAPES)
    try:
        entries = read_json(path) if path.is_file() else []
    except ValueError as error:
        raise ValueError(f"{_SHAPES}: {error}") from None
    shapes = {}
    for entry in entries if isinstance(entries, list) else [None]:
        match entry:
            case {"name": str(name), "shape": [*shape]} if all(type(n) is int for n in shape):
                shapes[name] = shape
            case _:
                raise ValueError(
                    f'{_SHAPES} must look like [{{"name": "data", "shape": [1, 3, 224, 224]}}]'
                )
    return shapes
