"""What a classifier and a detector have in common."""

from typing import Any

import ndbridge as nd
from ndbridge._core.dtypes import DType, DTypeLike
from ndbridge._io.images import ImageLike, read_with_alpha
from ndbridge.infer._model.inputs import as_array
from ndbridge.infer._model.model import Model, float_dtype
from ndbridge.infer._vision.preprocess import Preprocess


class Labeller:
    _model: Model

    @property
    def dtype(self) -> DType:
        """The dtype that it runs in, unless an input is wider or a call asks for another."""
        return self._model.dtype

    @property
    def labels(self) -> list[str]:
        """By class index. If there are none, a result's label is its index as text."""
        return self._model.labels()

    @property
    def device(self) -> str:
        """Where it runs."""
        return self._model.device

    @property
    def inputs(self) -> list[nd.DataDesc]:
        return self._model.inputs()

    @property
    def outputs(self) -> list[nd.DataDesc]:
        return self._model.outputs()

    @property
    def preprocess(self) -> Preprocess | None:
        """The steps in force."""
        return self._model.preprocess

    def prepare_image(self, image: ImageLike, *, dtype: DTypeLike | None = None) -> nd.NDArray:
        """The sample that the model would be given for this image."""
        return self._model.prepare(read_with_alpha(image), self._model.dtype_for([], dtype))

    def _as_array(self, samples: Any, dtype: DTypeLike | None) -> nd.NDArray:
        if not isinstance(samples, list | tuple):
            return nd.asarray(samples)
        chosen = float_dtype(dtype) or self._model.chosen_dtype
        return as_array(samples, self.inputs[0].name, chosen)
