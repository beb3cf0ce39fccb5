"""What a saved model and a traced model both offer."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import ndbridge as nd
from ndbridge._compile.interface import Graph
from ndbridge.infer._model.adapting import Shapes
from ndbridge.infer._model.network import (
    FLOAT32,
    FLOAT64,
    GraphFile,
    input_dtype,
    widest_float,
)
from ndbridge.infer._ndb.archive import Contents, write_archive
from ndbridge.infer._ndb.native_model import NativeModel, Reader
from ndbridge.infer._vision.preprocess import Preprocess, prepare
from ndbridge.infer._vision.presets import MISSING
from ndbridge.typing import DType, DTypeLike, Shape, as_dtype

DTypes: TypeAlias = DTypeLike | Sequence[DTypeLike] | None
ShapesToSave: TypeAlias = Sequence[Shapes] | None


def float_dtype(given: DTypeLike | None) -> DType | None:
    dtype = None if given is None else as_dtype(given)
    if dtype is not None and dtype.kind != "f":
        raise TypeError(f"a model runs in float32 or float64, not {dtype}")
    return dtype


class Model(ABC):
    device: str
    chosen_dtype: DType | None
    preprocess: Preprocess | None
    # As they were declared, so a float one's dtype may not be the one in force.
    declared_inputs: Sequence[nd.DataDesc]
    graph_file = GraphFile()
    # Those that its source names, which are known without loading it.
    declared_boxes: str | None = None

    @property
    @abstractmethod
    def dtype(self) -> DType: ...

    @abstractmethod
    def loaded(self, dtype: DType | None = None) -> NativeModel: ...

    @abstractmethod
    def run(self, inputs: list[nd.NDArray]) -> list[nd.NDArray]:
        """On traced inputs, its ops join their trace, in its own precision."""

    @abstractmethod
    def graph(self, dtype: DType, shapes: Sequence[Shape]) -> Graph: ...

    @abstractmethod
    def reader(self, dtype: DType, shapes: ShapesToSave) -> Reader:
        """Gives the entries that it would be saved as."""

    @abstractmethod
    def entries(self, dtypes: Sequence[DType], shapes: ShapesToSave) -> Contents:
        """Those of a file that is known to load. With no `dtypes`, it has the model's own."""

    @abstractmethod
    def _rounds_integers(self, inputs: Sequence[nd.NDArray]) -> bool:
        """Whether a run in float32 would."""

    def state(self) -> dict[str, Any]:
        """What a pickle holds. Stored pickles have these keys, so they keep their meanings."""
        dtype = self.chosen_dtype and self.chosen_dtype.name
        return {"version": 1, "dtype": dtype, "device": self.device}

    def dtypes(self) -> list[DType]:
        """Those that it can run in, its own first."""
        return list(dict.fromkeys([self.dtype, FLOAT32, FLOAT64]))

    def inputs(self) -> list[nd.DataDesc]:
        return list(self.declared_inputs)

    def outputs(self) -> list[nd.DataDesc]:
        return list(self.loaded().outputs)

    def labels(self) -> list[str]:
        return list(self.loaded().labels)

    def dtype_for(self, inputs: Sequence[nd.NDArray], asked: DTypeLike | None = None) -> DType:
        """The dtype asked for, or else the model's own, or float64 if that would round an input."""
        if fixed := float_dtype(asked) or self.chosen_dtype:
            return fixed
        dtypes = [array.dtype for array in inputs]
        dtype = widest_float([self.dtype, *dtypes])
        if dtype == FLOAT64 or all(each.kind in "fc" for each in dtypes):
            return dtype
        return FLOAT64 if self._rounds_integers(inputs) else dtype

    def save(
        self,
        path: str | os.PathLike[str],
        dtype: DTypes,
        shapes: ShapesToSave = None,
    ) -> None:
        asked: list[Any] = list(dtype) if isinstance(dtype, list | tuple) else [dtype]
        dtypes = list(dict.fromkeys(float_dtype(each) or self.dtype for each in asked or [None]))
        write_archive(path, self.entries([] if dtype is None else dtypes, shapes))

    def loaded_for_any_size(self, dtype: DType | None = None) -> NativeModel | None:
        """None if no script serves, as when a function needs a sample's lengths as numbers."""
        return self.loaded(dtype)

    def loaded_for(self, sample: tuple[int | None, ...], dtype: DType) -> NativeModel:
        """For a first input whose samples have this shape."""
        return self.loaded(dtype)

    def loaded_for_image(self, pixels: nd.NDArray, dtype: DType) -> NativeModel:
        return self.loaded_for_any_size(dtype) or self.loaded_for(
            self._steps().sample_shape(pixels.shape), dtype
        )

    def take_effect(self, model: NativeModel, batch: Callable[[], nd.NDArray]) -> None:  # noqa: B027
        """After `model` has run on the batch, changes what a call of its function would change."""

    def prepare(self, pixels: nd.NDArray, dtype: DType) -> nd.NDArray:
        return prepare(self._steps(), pixels, input_dtype(self.declared_inputs[0], dtype))

    def _steps(self) -> Preprocess:
        if self.preprocess is None:
            raise ValueError(MISSING)
        return self.preprocess
