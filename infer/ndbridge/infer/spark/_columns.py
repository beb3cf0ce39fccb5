"""The driver's side of a call: checking the columns that feed a model, and adding its results."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_type

import ndbridge as nd
from ndbridge.infer import Predictor
from ndbridge.infer._model.network import has_samples
from ndbridge.infer._vision.presets import MISSING
from ndbridge.infer.spark._rows import Feed
from ndbridge.infer.spark._shipping import Runnable
from ndbridge.infer.spark._task import Task
from ndbridge.typing import DType

ColumnLike: TypeAlias = str | Column

_NUMBERS = {
    types.BooleanType: np.bool,
    types.ByteType: np.int8,
    types.ShortType: np.int16,
    types.IntegerType: np.int32,
    types.LongType: np.int64,
    types.FloatType: np.float32,
    types.DoubleType: np.float64,
}


def _named(name: str) -> Column:
    """The column of just this name, which may hold dots."""
    return functions.col("`" + name.replace("`", "``") + "`")


def in_order(
    descs: Sequence[nd.DataDesc],
    columns: ColumnLike | Sequence[ColumnLike] | Mapping[str, ColumnLike] | None,
) -> list[ColumnLike]:
    names = [desc.name for desc in descs]
    if columns is None:
        return list(map(_named, names))
    if not isinstance(columns, Mapping):
        return [columns] if isinstance(columns, str | Column) else list(columns)
    if set(columns) != set(names):
        raise TypeError(f"the model takes the inputs {names}; got columns for {list(columns)}")
    return [columns[name] for name in names]


def _resolved(frame: DataFrame, given: ColumnLike) -> tuple[Column, types.StructField]:
    column = functions.col(given) if isinstance(given, str) else given
    (field,) = frame.select(column).schema
    if field.dataType.simpleString() != "vector":
        return column, field
    from pyspark.ml.functions import vector_to_array  # slow to import

    # It fails on a null.
    doubles = functions.when(column.isNotNull(), vector_to_array(column))
    return doubles, types.StructField(field.name, types.ArrayType(types.DoubleType()))


def _elements(field: types.StructField) -> tuple[DType, int]:
    """Their dtype, and how many arrays lie around them."""
    kind, depth = field.dataType, 0
    while isinstance(kind, types.ArrayType):
        kind, depth = kind.elementType, depth + 1
    if type(kind) not in _NUMBERS:
        raise TypeError(
            f"column {field.name!r} is {field.dataType.simpleString()}, but a model takes "
            "integers, floats or doubles, or arrays or vectors of them; or else one column of "
            "images: paths, or the content that the binaryFile source gives"
        )
    return np.dtype(_NUMBERS[type(kind)]), depth


def _feed(field: types.StructField, desc: nd.DataDesc, sample_axis: bool) -> Feed:
    (dtype, depth), shape = _elements(field), desc.shape[sample_axis:]
    mismatch = f"column {field.name!r} is {field.dataType.simpleString()}, but the model takes"
    if dtype.kind == "f" and desc.dtype.kind != "f":
        raise TypeError(f"{mismatch} {desc.name!r} as {desc.dtype}")
    can_be_flat = shape.count(None) <= 1 if depth == 1 else depth == 0 and set(shape) == {1}
    if depth != len(shape) and not can_be_flat:
        raise TypeError(f"{mismatch} {desc.name!r} of shape {shape} from each row")
    return Feed(field.name, shape, sample_axis)


class Inputs:
    """The columns that feed a model, and the dtype that it runs in for them."""

    def __init__(self, frame: DataFrame, model: Runnable, given: Sequence[ColumnLike]) -> None:
        resolved = [_resolved(frame, column) for column in given]
        self.columns = [column for column, _ in resolved]
        self._fields = fields = [field for _, field in resolved]
        self.are_images = len(fields) == 1 and isinstance(
            fields[0].dataType, types.BinaryType | types.StringType
        )
        self._labels = not isinstance(model, Predictor)
        self._descs = (
            model.inputs[:1] if self._labels else model.inputs
        )  # a detector makes its mask
        if self.are_images and model.preprocess is None:
            raise ValueError(MISSING)
        if not self.are_images and (len(fields) != len(self._descs) or not fields):
            names = [desc.name for desc in self._descs]
            raise TypeError(f"the model takes the inputs {names}; got {len(fields)} columns")
        examples = [] if self.are_images else [nd.empty(0, dtype=_elements(x)[0]) for x in fields]
        self.dtype: DType = model._model.dtype_for(examples)

    def feeds(self, *, whole_arrays: bool = False) -> list[Feed]:
        """With `whole_arrays`, columns that are deep enough hold each input's first axis too."""
        if self.are_images:
            return [Feed(self._fields[0].name, None, True)]
        pairs = list(zip(self._fields, self._descs, strict=True))
        is_whole = whole_arrays and all(
            _elements(field)[1] == len(desc.shape) for field, desc in pairs if has_samples(desc)
        )
        return [
            _feed(field, desc, self._labels or (has_samples(desc) and not is_whole))
            for field, desc in pairs
        ]


def add_columns(frame: DataFrame, task: Task, inputs: Sequence[Column], prefix: str) -> DataFrame:
    names = [prefix + field.name for field in task.fields] + [f"{prefix}error"]
    taken = {name.lower() for name in frame.columns}  # as Spark compares them
    for name in names:
        if name.lower() in taken:
            raise ValueError(
                f"there would be two columns named {name!r}; give a prefix= for the new ones"
            )
        taken.add(name.lower())

    # Spark reads the annotations, and shows the name in query plans.
    def ndbridge(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        return task.answers(batches)

    # Or the optimiser would copy the call into each filter on a result, and run the model again.
    udf = functions.arrow_udf(ndbridge, from_arrow_type(task.answer_type)).asNondeterministic()
    row = functions.struct(*[column.alias(f"input{at}") for at, column in enumerate(inputs)])
    answer = f"ndbridge_{uuid.uuid4().hex}"
    answered = frame.withColumn(answer, udf(row))
    parts = [functions.col(answer)[field.name] for field in task.answer_type]
    return answered.withColumns(dict(zip(names, parts, strict=True))).drop(answer)
