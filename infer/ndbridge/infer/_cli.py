"""The `ndbridge` command."""

import json
import logging
import math
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import ndbridge as nd
from ndbridge.infer import _terminal
from ndbridge.infer._classifier import Classifier, Prediction
from ndbridge.infer._export import FORMAT_VERSION
from ndbridge.infer._labels import as_labels
from ndbridge.infer._model import Model

app = typer.Typer(
    help="Classify images and export models, in float32 or float64.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

_IMAGE_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".jfif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm"),
    *(".tif", ".tiff", ".webp"),
}
_EXPECTED_FAILURES = (OSError, ValueError, TypeError, MemoryError)
_MODEL_HELP = "A hub name, a hub-style folder or a .ndb file."


class Precision(StrEnum):
    FLOAT32 = "float32"
    FLOAT64 = "float64"


LabelsOption = Annotated[Path | None, typer.Option(help="A file with one label per line.")]
PreprocessOption = Annotated[
    str | None, typer.Option(help="A preset in place of the model's own: imagenet.")
]


def _images_in(folder: str) -> Iterator[str | OSError]:
    """In order, at any depth, without hidden files. A folder that cannot be read is an error."""
    problems: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=problems.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(files):
            if Path(name).suffix.lower() in _IMAGE_SUFFIXES and not name.startswith("."):
                yield str(Path(parent, name))
    yield from problems


def _expand(arguments: list[str]) -> Iterator[str | OSError]:
    for argument in arguments:
        try:
            if not Path(argument).is_dir():
                Path(argument).stat()
                yield argument
            else:
                yield from list(_images_in(argument)) or [
                    OSError(f"there are no images in {argument!r}")
                ]
        except OSError as error:
            yield error


def _json_line(image: str, predictions: list[Prediction]) -> str:
    # JSON has no NaN.
    rows = [
        {"label": label, "probability": share if math.isfinite(share) else None, "index": index}
        for label, share, index in predictions
    ]
    return json.dumps({"image": image, "predictions": rows})


@app.command()
def classify(
    images: Annotated[list[str], typer.Argument(help="Image files, and folders to search.")],
    model: Annotated[str, typer.Option(help=_MODEL_HELP)] = "microsoft/resnet-50",
    dtype: Annotated[Precision | None, typer.Option(help="By default, the model's own.")] = None,
    device: Annotated[str, typer.Option(help="Where the model runs.")] = "cpu",
    top_k: Annotated[int, typer.Option(min=1, help="How many classes to show.")] = 5,
    labels: LabelsOption = None,
    preprocess: PreprocessOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line per image.")] = False,
) -> None:
    """Show the likeliest classes of each image."""
    found = list(_expand(images))
    paths = [path for path in found if isinstance(path, str)]
    failures = [error for error in found if isinstance(error, OSError)]
    for failure in failures:
        _terminal.show_error(failure)
    if not paths:
        raise typer.Exit(1)

    precision = None if dtype is None else dtype.value
    classifier = Classifier(
        model, dtype=precision, device=device, labels=labels, preprocess=preprocess
    )
    classifier.prepare_image(nd.zeros((1, 1), dtype=nd.uint8))  # a model's fault is told once
    failed = bool(failures)
    progress = _terminal.ProgressBar(len(paths))
    for path in paths:
        try:
            with progress.step():
                predictions = classifier.classify_image(path, top_k)
        except _EXPECTED_FAILURES as error:
            _terminal.show_error(error)
            failed = True
            continue
        if as_json:
            print(_json_line(path, predictions), flush=True)
        else:
            _terminal.show_predictions(path, predictions)
    raise typer.Exit(int(failed))


@app.command()
def export(
    model: Annotated[str, typer.Argument(help=_MODEL_HELP)],
    out: Annotated[Path, typer.Argument(help="The .ndb file to write.")],
    dtype: Annotated[
        list[Precision] | None,
        typer.Option(help="Give it twice for both; the first is the file's own."),
    ] = None,
    labels: LabelsOption = None,
    preprocess: PreprocessOption = None,
) -> None:
    """Save a model as one .ndb file, with its labels and preprocessing."""
    if out.suffix != ".ndb":  # also catches swapped arguments, before they overwrite something
        raise ValueError(f"the file to write must end in .ndb, got {str(out)!r}")
    source = Model(model, labels=as_labels(labels), preprocess=preprocess)
    source.save(out, [each.value for each in dtype] if dtype else None)
    _terminal.output.print(
        f"Wrote {_terminal.printable(str(out))} ({out.stat().st_size / 1e6:.1f} MB)", soft_wrap=True
    )


@app.command()
def info() -> None:
    """Show the version, and what of this machine is used."""
    facts = {
        "ndbridge": nd.__version__,
        "Python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "instruction set": f"{nd.isa()} (available: {', '.join(nd.available_isas())})",
        "threads": nd.get_num_threads(),
        "devices": ", ".join(nd.devices()),
        ".ndb version": FORMAT_VERSION,
    }
    for name, value in facts.items():
        _terminal.output.print(f"{name:16} {value}", soft_wrap=True)


def main() -> None:
    # Each failure is one line of ours, without the libraries' retries and remarks around it.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    try:
        app()
    except _EXPECTED_FAILURES as error:
        _terminal.show_error(error)
        sys.exit(1)
