"""From what the user named, and their options, to a model."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, get_args

import ndbridge as nd
from ndbridge.infer._importers.registry import check_options, import_model
from ndbridge.infer._model import adapting
from ndbridge.infer._model.model import float_dtype
from ndbridge.infer._model.network import Network, Request
from ndbridge.infer._model.saved import FIXED, SavedModel
from ndbridge.infer._model.traced import TracedModel
from ndbridge.infer._ndb.archive import Archive
from ndbridge.infer._ndb.text import Boxes, Scores, description_lines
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


def open_model(
    model: ModelLike,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    inputs: Sequence[nd.DataDesc] | None = None,
    outputs: str | Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    preprocess: PreprocessLike | None = None,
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
    if (network := _network(model, request)) is None:
        archive = Archive(Path(request.model), description_lines(labels, None, boxes), scores)
        if preprocess is not None:
            steps = resolve(preprocess, archive.manifest.preprocess, archive.first_input())
            archive.override(description_lines(None, steps, None))
        saved = SavedModel(archive, chosen, device, winograd)
        loaded = saved.loaded()
        is_bare = len(loaded.inputs) == 1 and None in loaded.inputs[0].shape[1:]
        if preprocess is not None and steps.canvas and loaded.boxes == "detr" and is_bare:
            raise ValueError(adapting.NO_CANVAS)
        archive.check_unread()
        return saved
    network = replace(network, boxes=boxes or network.boxes, scores=scores or network.scores)
    if labels:
        file = replace(network.graph_file, labels_beside=0)
        network = replace(network, labels=labels, graph_file=file)
    if preprocess is not None:
        steps = resolve(preprocess, network.preprocess, adapting.usual_image(network))
        network = adapting.with_preprocess(network, steps, fixed=inputs is not None)
    traced = TracedModel(network, chosen, device, winograd, predicts, preprocess is not None)
    if predicts and traced.splits_batches:
        traced.loaded()
    return traced
