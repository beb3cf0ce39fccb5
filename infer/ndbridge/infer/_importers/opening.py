"""From what the user named, and their options, to a model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, get_args

import ndbridge as nd
from ndbridge.infer._importers.registry import check_options, import_model
from ndbridge.infer._model import adapting
from ndbridge.infer._model.model import Canvas, float_dtype
from ndbridge.infer._model.network import Network, Request
from ndbridge.infer._model.saved import FIXED, SavedModel
from ndbridge.infer._model.traced import TracedModel
from ndbridge.infer._ndb.archive import Archive
from ndbridge.infer._ndb.text import Boxes, Scores, description_lines
from ndbridge.infer._vision.preprocess import Preprocess
from ndbridge.infer._vision.presets import PreprocessLike, resolve
from ndbridge.typing import DTypeLike

ModelLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]


def _network(model: ModelLike, request: Request) -> Network | None:
    """None for a `.ndb` file."""
    if callable(model):
        check_options(request, ())
        network = Network(model, adapting.checked_inputs(request.inputs), python=model)
        return adapting.with_outputs(network, request.outputs)
    if imported := import_model(request):
        return (
            imported if request.inputs is None else adapting.with_inputs(imported, request.inputs)
        )
    check_options(request, ())
    if request.inputs is not None or request.outputs is not None:
        raise ValueError(FIXED)
    return None


def _steps(
    changes: Sequence[PreprocessLike], own: Preprocess | None, first: nd.DataDesc | None
) -> Preprocess:
    steps = resolve(changes[0], own, first)
    return _steps(changes[1:], steps, first) if changes[1:] else steps


def open_model(
    model: ModelLike,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    inputs: Sequence[nd.DataDesc] | None = None,
    outputs: str | Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    preprocess: PreprocessLike | None = None,
    canvas: Canvas = None,
    boxes: Boxes | None = None,
    scores: Scores | None = None,
    winograd: bool = False,
    predicts: bool = False,
    **options: Any,
) -> SavedModel | TracedModel:
    """`options` are those of one format. None stands for one that was not given."""
    device = nd.empty((), device=device).device  # this refuses one that is not there
    chosen = float_dtype(dtype)
    if not callable(model) and not isinstance(model, str | os.PathLike):
        raise TypeError(f"a model is a hub name, a path or a function, not {type(model).__name__}")
    for name, given, kinds in ("boxes", boxes, Boxes), ("scores", scores, Scores):
        if given is not None and given not in get_args(kinds):
            raise ValueError(f"{name} must be one of {', '.join(get_args(kinds))}; got {given!r}")
    request = Request(
        "" if callable(model) else model,
        None if inputs is None else adapting.checked_inputs(inputs),
        None if outputs is None else adapting.checked_outputs(outputs),
        chosen,
        {name: value for name, value in options.items() if value is not None},
    )
    changes = [] if preprocess is None else [preprocess]
    changes += [] if canvas is None else [{"canvas": canvas}]
    if (network := _network(model, request)) is None:
        archive = Archive(Path(request.model), description_lines(labels, None, boxes), scores)
        if changes:
            steps = _steps(changes, archive.manifest.preprocess, archive.first_input())
            archive.override(description_lines(None, steps, None))
        saved = SavedModel(archive, chosen, device, winograd)
        saved.loaded()
        archive.check_unread()
        return saved
    network = replace(network, boxes=boxes or network.boxes, scores=scores or network.scores)
    if labels:
        file = replace(network.graph_file, labels_beside=0)
        network = replace(network, labels=labels, graph_file=file)
    if changes:
        steps = _steps(changes, network.preprocess, next(iter(network.inputs), None))
        network = adapting.with_preprocess(network, steps, fixed=inputs is not None)
    traced = TracedModel(network, chosen, device, winograd, predicts, bool(changes))
    if predicts and traced.splits_batches:
        traced.loaded()
    return traced
