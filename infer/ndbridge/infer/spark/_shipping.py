"""Getting a model from the driver to the workers."""

import functools
import hashlib
import os
import pickle
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from pyspark import TaskContext, cloudpickle
from pyspark.sql import SparkSession

import ndbridge as nd
from ndbridge._compile.interface import BuildCache
from ndbridge.infer import Classifier, ObjectDetector, Predictor
from ndbridge.infer._model.network import NeedsExamplesError
from ndbridge.infer._ndb.archive import Archive
from ndbridge.typing import DType

Runnable = TypeVar("Runnable", Classifier, ObjectDetector, Predictor)

_added: WeakKeyDictionary[SparkSession, set[Path]] = WeakKeyDictionary()
# A worker outlives its job, so it keeps only the models that it used last.
_loaded: BuildCache[Any] = BuildCache(4)


class Shipped(NamedTuple):
    """What a task carries in place of the model. The file is named after its contents."""

    kind: type
    file: str
    dtype: DType
    device: str
    has_samples: bool  # it is saved, and its rows seemed independent then

    @property
    def is_saved(self) -> bool:
        return self.file.endswith(".ndb")

    def load(self) -> Any:
        """In a task: this worker's one instance, with a thread for each of the task's cores."""
        if not os.environ.get("NDBRIDGE_NUM_THREADS"):
            nd.set_num_threads(TaskContext.get().cpus())
        return _loaded.get(self, self._read)

    def _read(self) -> Any:
        from pyspark import SparkFiles  # a worker has it, and a driver with pyspark-client has not

        path = Path(SparkFiles.get(self.file))
        if self.is_saved:
            return self.kind(path, dtype=self.dtype, device=self.device)
        with path.open("rb") as file:
            model = pickle.load(file)
        # The result's columns have this dtype already, so a row's large integer cannot widen it.
        model._model.chosen_dtype = self.dtype
        return model


@functools.cache
def _outbox() -> tempfile.TemporaryDirectory[str]:
    """Lasts as long as the driver, which serves its files to executors that join later."""
    return tempfile.TemporaryDirectory(prefix="ndbridge-spark-")


def _write(model: Runnable, dtype: DType, path: Path) -> str:
    """Gives the suffix. A `.ndb` file needs no tracing to load, but holds no methods or Python."""
    if type(model) in (Classifier, ObjectDetector, Predictor):
        # A worker can still trace what cannot be saved for every size.
        is_free = any(None in desc.shape[1:] for desc in model.inputs)
        with suppress(nd.TraceError, NeedsExamplesError, *[ValueError, IndexError] * is_free):
            model.save(path, dtype=dtype)
            return ".ndb"
    with path.open("wb") as file:
        cloudpickle.dump(model, file)
    return ".pickle"


def ship(session: SparkSession, model: Runnable, dtype: DType) -> Shipped:
    """Adds the model to the session's files, which each executor fetches once."""
    draft = Path(_outbox().name, uuid.uuid4().hex)
    try:
        suffix = _write(model, dtype, draft)
        with draft.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        path = draft.replace(draft.with_name(f"ndbridge-{digest}{suffix}"))
    finally:
        draft.unlink(missing_ok=True)
    if path not in _added.setdefault(session, set()):
        session.addArtifacts(str(path), file=True)
        _added[session].add(path)
    has_samples = suffix == ".ndb" and Archive(path).manifest.has_samples
    return Shipped(type(model), path.name, dtype, model._model.device, has_samples)
