"""Models over the rows of an Apache Spark DataFrame.

Each function gives the frame with more columns: the results, and `error`. A row has either. Its
results have the bits that the model gives for that row alone in one process.

`model` is an instance of the class that does the job, or else the class's first argument, with its
other arguments as `options`. Only the driver needs to have it. `prefix` starts each new column's
name.
"""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

try:
    import pyarrow as pa
    from pyspark.sql import DataFrame
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"ndbridge.infer.spark needs {missing.name}; install it with: pip install "
        "'pyspark[sql]>=4.1', or for Spark Connect alone: pip install 'pyspark-client>=4.1'"
    ) from missing

from ndbridge.infer import Classifier, ObjectDetector, Predictor
from ndbridge.infer._importers.opening import ModelLike
from ndbridge.infer._model.network import has_samples
from ndbridge.infer.spark import _results
from ndbridge.infer.spark._columns import ColumnLike, Inputs, add_columns, in_order
from ndbridge.infer.spark._samples import refuse_interacting_rows, sample_axes
from ndbridge.infer.spark._shipping import Runnable, ship
from ndbridge.infer.spark._task import Task

__all__ = ["classify", "detect", "predict"]

# Rows whose results are held as Python objects at one time.
_LABELLED_ROWS = 256


def _opened(
    kind: type[Runnable], model: Runnable | ModelLike, options: Mapping[str, Any]
) -> Runnable:
    if not isinstance(model, Classifier | ObjectDetector | Predictor):
        return kind(model, **options)
    if not isinstance(model, kind):
        raise TypeError(f"expected a {kind.__name__} or a model, got a {type(model).__name__}")
    if options:
        raise TypeError(f"give {', '.join(options)} to {kind.__name__}(...) when you make it")
    return model


def classify(
    frame: DataFrame,
    model: Classifier | ModelLike,
    column: ColumnLike = "content",
    *,
    top_k: int | None = 5,
    prefix: str = "",
    **options: Any,
) -> DataFrame:
    """Adds `predictions`: structs of `label`, `probability` and `index`, best first.

    `column` holds the bytes of image files, their paths, or prepared samples.
    """
    if top_k is not None and operator.index(top_k) < 1:
        raise ValueError(f"top_k must be at least 1, or None for every class; got {top_k}")
    classifier = _opened(Classifier, model, options)
    inputs = Inputs(frame, classifier, [column])
    shipped = ship(frame.sparkSession, classifier, inputs.dtype)
    run = functools.partial(_results.classified, images=inputs.are_images, top_k=top_k)
    fields = pa.struct({"predictions": _results.PREDICTIONS})
    together = has_samples(classifier.inputs[0])
    task = Task(shipped, inputs.feeds(), run, fields, _LABELLED_ROWS, together)
    return add_columns(frame, task, inputs.columns, prefix)


def detect(
    frame: DataFrame,
    model: ObjectDetector | ModelLike,
    column: ColumnLike = "content",
    *,
    threshold: float = 0.5,
    prefix: str = "",
    **options: Any,
) -> DataFrame:
    """Adds `detections`: structs of `label`, `score`, `box` and `index`, best first.

    `column` is as for `classify`.
    """
    if not 0 <= threshold <= 1:
        raise ValueError(f"threshold must be from 0 to 1, got {threshold}")
    detector = _opened(ObjectDetector, model, options)
    inputs = Inputs(frame, detector, [column])
    shipped = ship(frame.sparkSession, detector, inputs.dtype)
    run = functools.partial(_results.detected, images=inputs.are_images, threshold=threshold)
    fields = pa.struct({"detections": _results.DETECTIONS})
    task = Task(shipped, inputs.feeds(), run, fields, _LABELLED_ROWS, together=False)
    return add_columns(frame, task, inputs.columns, prefix)


def predict(
    frame: DataFrame,
    model: Predictor | ModelLike,
    columns: ColumnLike | Sequence[ColumnLike] | Mapping[str, ColumnLike] | None = None,
    *,
    prefix: str = "",
    **options: Any,
) -> DataFrame:
    """Adds a column for each of the model's outputs, under the output's name.

    `columns` feed the inputs, by position or by name; by default, those named as the inputs do.
    A row holds one sample: a number, nested arrays, a flat array or an ML vector. A single column
    may hold images instead, as for `classify`. If the model's samples affect each other, as a
    portfolio's trades do, a row holds all those that belong together.
    """
    predictor = _opened(Predictor, model, options)
    inputs = Inputs(frame, predictor, in_order(predictor.inputs, columns))
    shipped = ship(frame.sparkSession, predictor, inputs.dtype)
    feeds = inputs.feeds(whole_arrays=not shipped.has_samples)
    batched = any(feed.sample_axis for feed in feeds) and any(map(has_samples, predictor.inputs))
    descs = predictor.outputs
    axes = [batched] * len(descs)
    if batched and not shipped.has_samples:
        axes = sample_axes(predictor, descs, inputs.dtype)
        if shipped.is_saved and not inputs.are_images:
            refuse_interacting_rows(predictor, inputs.dtype)
    outputs = _results.outputs_of(descs, inputs.dtype, axes)
    fields = pa.struct({output.name: output.type for output in outputs})
    together = shipped.has_samples and not inputs.are_images and all(x.sample_axis for x in feeds)
    run = (
        functools.partial(_results.predicted_together, outputs=outputs)
        if together
        else functools.partial(_results.predicted, images=inputs.are_images, outputs=outputs)
    )
    rows = _results.rows_at_once(outputs)
    task = Task(shipped, feeds, run, fields, rows, together)
    return add_columns(frame, task, inputs.columns, prefix)
