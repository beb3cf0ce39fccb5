"""Running a model on some rows, with its results as Arrow arrays."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import ndbridge as nd
from ndbridge.infer import Box, Classifier, ObjectDetector, Predictor
from ndbridge.infer._model.network import widest_float
from ndbridge.typing import DType

_BOX = pa.struct(dict.fromkeys(Box._fields, pa.float64()))
PREDICTIONS = pa.list_(
    pa.struct({"label": pa.string(), "probability": pa.float64(), "index": pa.int32()})
)
DETECTIONS = pa.list_(
    pa.struct({"label": pa.string(), "score": pa.float64(), "box": _BOX, "index": pa.int32()})
)

# Spark has no unsigned types.
_WIDENED = {
    "uint8": pa.int16(),
    "uint16": pa.int32(),
    "uint32": pa.int64(),
    "uint64": pa.decimal128(20),
}
# Outputs go back to Spark in pieces of about this many elements, taking a free length as so long.
_PIECE_ELEMENTS = 1 << 22
_FREE_LENGTH = 256


class Output(NamedTuple):
    name: str
    shape: tuple[int | None, ...]  # of a row
    sample_axis: bool  # whether the model gives an axis before those
    type: pa.DataType


def outputs_of(
    descs: Sequence[nd.DataDesc], dtype: DType, sample_axes: Sequence[bool]
) -> list[Output]:
    outputs = []
    for desc, sample_axis in zip(descs, sample_axes, strict=True):
        shape = desc.shape[sample_axis:]
        held = widest_float([desc.dtype, dtype]) if desc.dtype.kind == "f" else desc.dtype
        kind = _WIDENED.get(held.name, pa.from_numpy_dtype(held))
        for _ in shape:
            kind = pa.list_(kind)
        outputs.append(Output(desc.name, shape, sample_axis, kind))
    return outputs


def rows_at_once(outputs: Sequence[Output]) -> int:
    sizes = [math.prod(length or _FREE_LENGTH for length in each.shape) for each in outputs]
    return max(_PIECE_ELEMENTS // sum(sizes), 1)


def _as_column(result: nd.NDArray, output: Output) -> pa.Array:
    values = np.asarray((result if output.sample_axis else result[None]).to_device("cpu"))
    column = pa.array(values.ravel())
    for axis in reversed(range(1, values.ndim)):
        offsets = np.arange(math.prod(values.shape[:axis]) + 1) * values.shape[axis]
        column = pa.ListArray.from_arrays(offsets, column)
    return column.cast(output.type)


def _must_run_apart(predictor: Predictor, inputs: Sequence[Any]) -> bool:
    """Saving only tried a few values, so a batch needs the engine's proof for its shapes."""
    return len(inputs[0]) > 1 and not predictor._model.loaded().has_independent_rows(
        [each.shape for each in inputs]
    )


def predicted_together(
    predictor: Predictor, *inputs: Any, outputs: Sequence[Output]
) -> list[pa.Array]:
    """For a saved model, and several rows of each input."""
    if not _must_run_apart(predictor, inputs):
        return predicted(predictor, *inputs, images=False, outputs=outputs)
    rows = [
        predicted(predictor, *row, images=False, outputs=outputs)
        for row in zip(*(each[:, None] for each in inputs), strict=True)
    ]
    return [pa.concat_arrays(column) for column in zip(*rows, strict=True)]


def predicted(
    predictor: Predictor, *inputs: Any, images: bool, outputs: Sequence[Output]
) -> list[pa.Array]:
    results = predictor.predict_image(*inputs[0]) if images else predictor.predict(*inputs)
    return [_as_column(*pair) for pair in zip(results, outputs, strict=True)]


def classified(
    classifier: Classifier, rows: Any, *, images: bool, top_k: int | None
) -> list[pa.Array]:
    if images and len(rows) == 1:  # its error is the row's own, with no position in a batch
        return [pa.array([classifier.classify_image(rows[0], top_k)], PREDICTIONS)]
    run = classifier.classify_image_batch if images else classifier.classify_batch
    return [pa.array(run(rows, top_k), PREDICTIONS)]


def detected(
    detector: ObjectDetector, rows: Any, *, images: bool, threshold: float
) -> list[pa.Array]:
    run = detector.detect_objects if images else detector.detect
    return [pa.array([run(row, threshold) for row in rows], DETECTIONS)]
