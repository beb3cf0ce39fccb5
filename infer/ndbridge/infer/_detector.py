"""Finding objects in an image or a sample."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import ndbridge as nd
from ndbridge._io.images import ImageLike, is_one_image, read_with_alpha
from ndbridge._io.images.batches import for_each
from ndbridge.infer._importers.opening import ModelLike, open_model
from ndbridge.infer._model.model import DTypes
from ndbridge.infer._model.wrapper import Labeller
from ndbridge.infer._ndb.native_model import NativeModel
from ndbridge.infer._ndb.text import Boxes
from ndbridge.infer._vision.labels import Labels, as_labels
from ndbridge.infer._vision.presets import PreprocessLike
from ndbridge.typing import DTypeLike


class Box(NamedTuple):
    """In pixels, from the top left corner of the upright image."""

    left: float
    top: float
    right: float
    bottom: float


class Detection(NamedTuple):
    label: str
    score: float
    box: Box
    index: int  # type: ignore[assignment]


def _found(
    model: NativeModel, image: nd.NDArray, threshold: float, *, prepared: bool
) -> list[Detection]:
    detections = []
    for number, score, *sides in model.detect(image, threshold, prepared=prepared).tolist():
        index = int(number)
        label = model.labels[index] if model.labels else str(index)
        detections.append(Detection(label, score, Box(*sides), index))
    return detections


class ObjectDetector(Labeller):
    """Gives the objects that score at least a threshold, best first.

    The arguments are as for `Classifier`. `boxes` names the form of the outputs, for a model that
    does not show it. One instance serves any number of threads.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        inputs: Sequence[nd.DataDesc] | None = None,
        outputs: str | Sequence[str] | None = None,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        labels: Labels | None = None,
        preprocess: PreprocessLike | None = None,
        boxes: Boxes | None = None,
        **options: Any,
    ) -> None:
        self._model = open_model(
            model,
            dtype=dtype,
            device=device,
            inputs=inputs,
            outputs=outputs,
            labels=as_labels(labels),
            preprocess=preprocess,
            boxes=boxes,
            winograd=True,
            **options,
        )
        if (loaded := self._model.loaded_for_any_size()) and not loaded.boxes:
            shapes = ", ".join(f"{desc.name!r} {desc.shape}" for desc in self.outputs)
            raise ValueError(
                f"the model does not say how its outputs ({shapes}) describe boxes. If it is a "
                "detector, pick its boxes with the outputs option, or name their form with the "
                "boxes option: detr, gluoncv or multibox"
            )

    def detect(
        self, sample: Any, threshold: float = 0.5, *, dtype: DTypeLike | None = None
    ) -> list[Detection]:
        """Searches one prepared sample, which has no sample axis. Boxes are in its pixels."""
        array, wanted = self._as_array(sample, dtype), self.inputs[0].shape[1:]
        if array.ndim != len(wanted):
            raise ValueError(
                f"one sample has shape {wanted}, got {array.shape}; give a batch to detect_batch"
            )
        model = self._model.loaded_for(array.shape, self._model.dtype_for([array], dtype))
        found = _found(model, array, threshold, prepared=True)
        self._model.take_effect(model, lambda: array[None])
        return found

    def detect_batch(
        self, samples: Iterable[Any], threshold: float = 0.5, *, dtype: DTypeLike | None = None
    ) -> list[list[Detection]]:
        """As `detect` for each row of an array, or for each of several samples of any sizes."""
        return [self.detect(sample, threshold, dtype=dtype) for sample in samples]

    def detect_objects(
        self, image: ImageLike, threshold: float = 0.5, *, dtype: DTypeLike | None = None
    ) -> list[Detection]:
        """Searches a path, the bytes of a file, a Pillow image, or an array of pixels."""
        pixels = read_with_alpha(image)
        model = self._model.loaded_for_image(pixels, self._model.dtype_for([], dtype))
        found = _found(model, pixels, threshold, prepared=False)
        self._model.take_effect(model, lambda: self._model.prepare(pixels, model.dtype)[None])
        return found

    def detect_objects_batch(
        self, images: Iterable[ImageLike], threshold: float = 0.5, *, dtype: DTypeLike | None = None
    ) -> list[list[Detection]]:
        """As `detect_objects` for each, to the bit."""
        if is_one_image(images):
            raise TypeError("detect_objects_batch takes several images; give one to detect_objects")
        if not 0 <= threshold <= 1:  # here, so that no image is blamed
            raise ValueError("threshold must be from 0 to 1")
        self._model.dtype_for([], dtype)  # refuses a bad one
        return for_each(images, lambda image: self.detect_objects(image, threshold, dtype=dtype))

    def save(self, path: str | os.PathLike[str], *, dtype: DTypes = None) -> None:
        """Writes a `.ndb` file with the labels and preprocessing. `dtype` is as for `Predictor`."""
        self._model.save(path, dtype)
