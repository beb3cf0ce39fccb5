"""The options that every command has for loading a model."""

import functools
import inspect
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

import ndbridge as nd
from ndbridge.infer._model.adapting import Shapes, for_shapes, with_shapes
from ndbridge.infer._model.model import Model
from ndbridge.infer._model.network import reshaped
from ndbridge.infer._model.saved import SavedModel
from ndbridge.infer._model.traced import TracedModel
from ndbridge.infer._vision.labels import as_labels
from ndbridge.infer._vision.preprocess import as_preprocess, parse_setting
from ndbridge.infer._vision.presets import PRESETS

# The keywords for a model's constructor.
Loading: TypeAlias = dict[str, Any]

MODEL_HELP = "A hub name or folder, an ONNX file, an MXNet checkpoint or a .ndb file."
SHAPE_HELP = (
    "An input's lengths, such as any,3,224,224, or several inputs' by name, such as "
    "'ids=any,64 mask=any,64'."
)


class Precision(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"


ModelArgument = Annotated[str, typer.Argument(help=MODEL_HELP, show_default=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, a line for each result.")]
ShapeOption = Annotated[str | None, typer.Option(help=SHAPE_HELP, metavar="LENGTHS")]

# Each has a type, a placeholder and its help.
_Options: TypeAlias = dict[str, tuple[Any, str, str]]
_OF_THE_MODEL: _Options = {
    "weights": (Path, "FILE", "An MXNet graph's .params file."),
    "epoch": (int, "N", "Which of an MXNet checkpoint's epochs."),
    "outputs": (list[str], "NAMES", "Outputs or inner layers, separated by commas."),
    "labels": (Path, "FILE", "A file with one label per line."),
    "scores": (
        str,
        "KIND",
        "A classifier's output: probabilities, log_probabilities, logits or independent_logits.",
    ),
    "boxes": (str, "FORM", "A detector's form of outputs: detr, gluoncv or multibox."),
}
_OF_IMAGES: _Options = {
    "preprocess": (str, "PRESET", f"In place of the model's own steps: {', '.join(PRESETS)}."),
    "size": (str, "N|H,W", "Resize the shorter side to N, or stretch to H,W."),
    "crop": (str, "N|H,W", "The centre that is kept."),
    "crop_rounding": (str, "HOW", "Of a crop's offset: even or down."),
    "longest": (str, "N", "Keep the whole picture, its longer side within N."),
    "canvas": (str, "N|H,W", "Pad a whole picture, for a model of this one size."),
    "filter": (str, "NAME", "nearest, box, bilinear, hamming, bicubic, lanczos or java2d."),
    "scale": (str, "X", "A byte becomes (byte * scale - mean) / std. Such as 1/255."),
    "mean": (str, "X[,X,X]", "One, or one for each channel."),
    "std": (str, "X[,X,X]", "One, or one for each channel."),
    "channels": (str, "ORDER", "RGB, BGR or grey."),
    "layout": (str, "AXES", "CHW, HWC or HW, if the model's input does not show it."),
    "alpha": (str, "HOW", "white lays transparent pixels over white; drop ignores alpha."),
}


def _loading(given: dict[str, Any]) -> Loading:
    steps = as_preprocess(given.pop("preprocess", ""))
    steps |= {name: parse_setting(name, given.pop(name)) for name in _OF_IMAGES if name in given}
    if "outputs" in given:
        given["outputs"] = ",".join(given["outputs"]).split(",")
    return given | {"labels": as_labels(given.get("labels")), "preprocess": steps or None}


def with_loading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Puts all these options in place of the command's parameter `loading`."""
    own = [
        each for each in inspect.signature(command).parameters.values() if each.name != "loading"
    ]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(help=text, metavar=placeholder, rich_help_panel=panel)
            ],
        )
        for panel, options in {"Loading": _OF_THE_MODEL, "Preprocessing": _OF_IMAGES}.items()
        for name, (kind, placeholder, text) in options.items()
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        values = {each.name: arguments.pop(each.name) for each in shared}
        given = {name: value for name, value in values.items() if value is not None}
        command(_loading(given), **arguments)

    vars(run)["__signature__"] = inspect.Signature(own + shared)
    run.__annotations__ = {each.name: each.annotation for each in own + shared}
    return run


def _lengths(text: str) -> list[int | None]:
    try:
        return [None if word in ("any", "None") else int(word) for word in text.split(",")]
    except ValueError:
        raise ValueError(f"a shape is lengths such as any,3,224,224; got {text!r}") from None


def parse_shapes(text: str) -> Shapes:
    if "=" not in text:
        return _lengths(text.replace(" ", ""))
    named = (word.rpartition("=") for word in text.split())
    return {name: _lengths(lengths) for name, _, lengths in named}


def shape_text(shape: tuple[int | None, ...]) -> str:
    return f"({', '.join('any' if length is None else str(length) for length in shape)})"


def check_fixed(inputs: Sequence[nd.DataDesc]) -> None:
    for desc in inputs:
        if None in desc.shape[1:]:
            raise ValueError(
                f"input {desc.name!r} has shape {shape_text(desc.shape)}; fix all but its first "
                "length with --shape"
            )


def shaped_inputs(model: Model, shape: str | None) -> list[nd.DataDesc]:
    """With the lengths of `--shape`, and for a file otherwise those of its first program."""
    descs = list(model.declared_inputs)
    if not isinstance(model, SavedModel):
        return descs
    if shape is None:
        return list(map(reshaped, descs, next(model.archive.graphs(model.dtype)).input_shapes))
    chosen = []
    for own, given in zip(descs, with_shapes(descs, parse_shapes(shape)), strict=True):
        lengths = tuple(a if b is None else b for a, b in zip(own.shape, given.shape, strict=True))
        if not own.accepts(lengths):
            taken, asked = shape_text(own.shape), shape_text(lengths)
            raise ValueError(f"the file takes {own.name!r} of shape {taken}, not {asked}")
        chosen.append(reshaped(own, lengths))
    return chosen


def with_shape(model: TracedModel, shape: str | None) -> TracedModel:
    if shape is None:
        return model
    network = for_shapes(model.network, [parse_shapes(shape)])[0]
    return TracedModel(network, model.dtype, model.device, winograd=False, predicts=False)
