"""The commands that go through images."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import typer

import ndbridge as nd
from ndbridge._io.images import read_pixels, read_with_alpha
from ndbridge.infer._classifier import Classifier, Prediction
from ndbridge.infer._cli import terminal
from ndbridge.infer._cli.drawing import Gallery
from ndbridge.infer._cli.options import MODEL_HELP, JsonOption, Loading, Precision
from ndbridge.infer._detector import Detection, ObjectDetector

Result = TypeVar("Result")

_IMAGE_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpeg", ".jpg", ".jxl", ".pgm"),
    *(".png", ".ppm", ".tif", ".tiff", ".webp"),
}

ImagesArgument = Annotated[list[str], typer.Argument(help="Image files, and folders to search.")]
ModelOption = Annotated[str, typer.Option(help=MODEL_HELP)]
DTypeOption = Annotated[Precision | None, typer.Option(help="By default, the model's own.")]
DeviceOption = Annotated[str, typer.Option(help="Where the model runs: cpu, cuda, cuda:1...")]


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


class _Images:
    """Found before the model is loaded, so that a mistyped name costs no download."""

    def __init__(self, arguments: list[str]) -> None:
        found = list(_expand(arguments))
        self.paths = [path for path in found if isinstance(path, str)]
        self._failed = len(self.paths) < len(found)
        for failure in found:
            if isinstance(failure, OSError):
                terminal.show_error(failure)
        if not self.paths:
            raise typer.Exit(1)

    def go_through(self, run: Callable[[str], Result], show: Callable[[str, Result], None]) -> None:
        """A bad image does not stop the others, but it sets the exit status."""
        progress = terminal.ProgressBar(len(self.paths))
        for path in self.paths:
            try:
                with progress.step():
                    result = run(path)
            except terminal.EXPECTED_FAILURES as error:
                terminal.show_error(error)
                self._failed = True
            else:
                show(path, result)
        raise typer.Exit(int(self._failed))


def _check_takes_images(model: Classifier | ObjectDetector) -> None:
    """So that a fault of the model is told once, and not for each image."""
    model.prepare_image(nd.zeros((1, 1), dtype=nd.uint8))


def classify(
    loading: Loading,
    images: ImagesArgument,
    model: ModelOption = "microsoft/resnet-50",
    dtype: DTypeOption = None,
    device: DeviceOption = "cpu",
    top_k: Annotated[int, typer.Option(min=1, help="How many classes to show.")] = 5,
    as_json: JsonOption = False,
) -> None:
    """Show the likeliest classes of each image."""
    found = _Images(images)
    classifier = Classifier(model, dtype=dtype and dtype.value, device=device, **loading)
    _check_takes_images(classifier)

    def show(path: str, predictions: list[Prediction]) -> None:
        if as_json:
            rows = [each._asdict() for each in predictions]
            terminal.show_json({"image": path, "predictions": rows})
        else:
            terminal.show_predictions(path, predictions)

    found.go_through(lambda path: classifier.classify_image(path, top_k), show)


def detect(
    loading: Loading,
    images: ImagesArgument,
    model: ModelOption = "facebook/detr-resnet-50",
    dtype: DTypeOption = None,
    device: DeviceOption = "cpu",
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The least score to show.")] = 0.5,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the pictures here, with their boxes.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the objects in each image, with their boxes in pixels."""
    found = _Images(images)
    detector = ObjectDetector(model, dtype=dtype and dtype.value, device=device, **loading)
    _check_takes_images(detector)
    gallery = None if draw is None else Gallery(draw, found.paths)

    def run(path: str) -> tuple[list[Detection], str | None]:
        pixels = read_with_alpha(path)
        detections = detector.detect_objects(pixels, threshold)
        return detections, gallery.save(path, read_pixels(pixels), detections) if gallery else None

    def show(path: str, result: tuple[list[Detection], str | None]) -> None:
        detections, drawing = result
        if as_json:
            rows = [each._asdict() for each in detections]
            extra = {"drawing": drawing} if drawing else {}
            terminal.show_json({"image": path, "detections": rows, **extra})
            return
        terminal.show_detections(path, detections, threshold)
        if drawing:
            terminal.show_line(f"  drawn in {drawing}")

    found.go_through(run, show)
