"""What a classifier and a detector have in common."""

from typing import Any

import ndbridge as nd
from ndbridge._io.images import ImageLike, read_with_alpha
from ndbridge.infer._model.inputs import as_array
from ndbridge.infer._model.model import float_dtype
from ndbridge.infer._model.wrapper import Wrapper
from ndbridge.typing import DTypeLike


class Labeller(Wrapper):
    @property
    def labels(self) -> list[str]:
        """By class index. If there are none, a result's label is its index as text."""
        return self._model.labels()

    def prepare_image(self, image: ImageLike, *, dtype: DTypeLike | None = None) -> nd.NDArray:
        """The sample that the model would be given for this image."""
        return self._model.prepare(read_with_alpha(image), self._model.dtype_for([], dtype))

    def _as_array(self, samples: Any, dtype: DTypeLike | None) -> nd.NDArray:
        if not isinstance(samples, list | tuple):
            return nd.asarray(samples)
        chosen = float_dtype(dtype) or self._model.chosen_dtype
        return as_array(samples, self.inputs[0].name, chosen)
