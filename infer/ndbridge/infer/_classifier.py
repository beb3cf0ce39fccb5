"""Naming what is in an image or a sample."""

import itertools
import operator
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import ndbridge as nd
from ndbridge._io.images import ImageLike, is_one_image
from ndbridge._io.images.batches import in_groups
from ndbridge.infer._importers.opening import ModelLike, open_model
from ndbridge.infer._model.model import DTypes
from ndbridge.infer._model.wrapper import Labeller
from ndbridge.infer._ndb.native_model import NativeModel
from ndbridge.infer._ndb.text import Scores
from ndbridge.infer._vision.labels import Labels, as_labels
from ndbridge.infer._vision.presets import MISSING, PreprocessLike
from ndbridge.typing import DTypeLike


class Prediction(NamedTuple):
    label: str
    probability: float
    index: int  # type: ignore[assignment]


def _ranked(model: NativeModel, batch: nd.NDArray, top_k: int | None) -> list[list[Prediction]]:
    count = sys.maxsize if top_k is None else operator.index(top_k)
    indices, probabilities = model.classify(batch, max(-sys.maxsize, min(count, sys.maxsize)))
    labels = model.labels
    return [
        [
            Prediction(labels[index] if labels else str(index), share, index)
            for index, share in zip(*row, strict=True)
        ]
        for row in zip(indices.tolist(), probabilities.tolist(), strict=True)
    ]


class Classifier(Labeller):
    """Gives the likeliest classes, best first. One instance serves any number of threads.

    `labels` (a list, or a file with one per line) replace the model's own. `scores` says what its
    output holds, for a model whose graph does not show that. The other arguments are as for
    `Predictor`. Without `top_k`, a call gives every class.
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
        scores: Scores | None = None,
        preprocess: PreprocessLike | None = None,
        **options: Any,
    ) -> None:
        self._model = open_model(
            model,
            dtype=dtype,
            device=device,
            inputs=inputs,
            outputs=outputs,
            labels=as_labels(labels),
            scores=scores,
            preprocess=preprocess,
            winograd=True,
            **options,
        )
        file = self._model.graph_file
        if self._model.declared_boxes:
            raise ValueError("the model is a detector; use ObjectDetector, or `ndbridge detect`")
        if file.labels_beside and not self.labels:
            raise ValueError(
                f"there are {file.labels_beside} labels beside the model, but it gives scores of "
                f"shape {self.outputs[0].shape}; give the right ones with labels="
            )
        if loaded := self._model.loaded_for_any_size():  # or else a sample's size will check it
            loaded.check_classifier()
        elif self.preprocess is None and file.lengths == "guessed":
            raise ValueError(f"{MISSING}. To classify arrays, give their shape with inputs=")

    def classify(
        self, sample: Any, top_k: int | None = None, *, dtype: DTypeLike | None = None
    ) -> list[Prediction]:
        """Classifies one prepared sample, which has no sample axis."""
        array, desc = self._as_array(sample, dtype), self.inputs[0]
        if not desc.accepts((desc.shape[0] or 1, *array.shape)):
            raise ValueError(
                f"one sample has shape {desc.shape[1:]}, got {array.shape}; give a batch to "
                "classify_batch"
            )
        return self.classify_batch(array.reshape(1, *array.shape), top_k, dtype=dtype)[0]

    def classify_batch(
        self, samples: Any, top_k: int | None = None, *, dtype: DTypeLike | None = None
    ) -> list[list[Prediction]]:
        """Classifies prepared samples: an array with a sample axis, or a list of samples."""
        if isinstance(samples, list | tuple) and not samples:
            return []
        batch = self._as_array(samples, dtype)
        model = self._model.loaded_for(batch.shape[1:], self._model.dtype_for([batch], dtype))
        ranked = _ranked(model, batch, top_k)
        self._model.take_effect(model, lambda: batch)
        return ranked

    def classify_image(
        self, image: ImageLike, top_k: int | None = None, *, dtype: DTypeLike | None = None
    ) -> list[Prediction]:
        """Classifies a path, the bytes of a file, a Pillow image, or an array of pixels."""
        return self.classify(self.prepare_image(image, dtype=dtype), top_k, dtype=dtype)

    def classify_image_batch(
        self,
        images: Iterable[ImageLike],
        top_k: int | None = None,
        *,
        dtype: DTypeLike | None = None,
    ) -> list[list[Prediction]]:
        """As `classify_image` for each, to the bit."""
        if is_one_image(images):
            raise TypeError("classify_image_batch takes several images; give one to classify_image")
        if top_k is not None and operator.index(top_k) < 1:  # here, so that no image is blamed
            raise ValueError(f"top_k must be at least 1, got {top_k}")
        self._model.dtype_for([], dtype)  # refuses a bad one
        results = []
        for group in in_groups(images, lambda image: self.prepare_image(image, dtype=dtype)):
            for shape, alike in itertools.groupby(group, lambda placed: placed[1].shape):
                places, samples = zip(*alike, strict=True)
                # Preprocessing may keep a picture's shape, and the model may refuse that one.
                with nullcontext() if shape == self.inputs[0].shape[1:] else places[0].blamed():
                    results += self.classify_batch(nd.stack(samples), top_k, dtype=dtype)
        return results

    def save(self, path: str | os.PathLike[str], *, dtype: DTypes = None) -> None:
        """Writes a `.ndb` file with the labels and preprocessing. `dtype` is as for `Predictor`."""
        self._model.save(path, dtype)
