"""Running a model on arrays."""

import os
from collections.abc import Sequence
from typing import Any

import ndbridge as nd
from ndbridge._io.images import ImageLike, read_with_alpha
from ndbridge.infer._importers.opening import ModelLike, open_model
from ndbridge.infer._model.adapting import Shapes
from ndbridge.infer._model.inputs import in_order
from ndbridge.infer._model.model import DTypes
from ndbridge.infer._model.wrapper import Wrapper
from ndbridge.infer._vision.presets import PreprocessLike
from ndbridge.typing import DTypeLike


class Predictor(Wrapper):
    """Runs a model on arrays. One instance serves any number of threads.

    `model` is a hub name, a hub-style folder, an `.onnx` or `.ndb` file, an MXNet checkpoint, or a
    function of arrays whose `inputs` are described. It runs in `dtype` if that is given, or else in
    the wider of its own float dtype and its inputs', where an integer that float32 would round
    counts as float64. `outputs` picks outputs, or a graph's inner values, by name.
    With `device="cuda"`, inputs are copied to the GPU, and the outputs stay there.
    `preprocess` says how to prepare images: a preset, a `Preprocess`, or a dict of changes.
    Any other `options` are those of the model's format.
    """

    _predicts = True

    def __init__(
        self,
        model: ModelLike,
        *,
        inputs: Sequence[nd.DataDesc] | None = None,
        outputs: str | Sequence[str] | None = None,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        preprocess: PreprocessLike | None = None,
        **options: Any,
    ) -> None:
        self._model = open_model(
            model,
            dtype=dtype,
            device=device,
            inputs=inputs,
            outputs=outputs,
            preprocess=preprocess,
            predicts=True,
            **options,
        )
        self._model.inputs()  # a function whose dtype cannot be found is refused now

    def predict(self, /, *inputs: Any, **named: Any) -> list[nd.NDArray]:
        """The outputs for inputs given by position, by name, or as one dict."""
        model = self._model
        names = [desc.name for desc in model.declared_inputs]
        return model.run(in_order(names, inputs, named, model.chosen_dtype))

    __call__ = predict

    def predict_image(self, image: ImageLike) -> list[nd.NDArray]:
        """The outputs for one image, such as its embedding, as for a batch of one."""
        pixels = read_with_alpha(image)
        if len(self._model.declared_inputs) > 1:  # the native side makes the mask
            return self._model.loaded_for_image(pixels, self.dtype).run_image(pixels)
        return self.predict(self._model.prepare(pixels, self.dtype)[None])

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        dtype: DTypes = None,
        shapes: Sequence[Shapes] | None = None,
    ) -> None:
        """Writes a `.ndb` file. `dtype` is one dtype, or both with the file's own first.

        A free length stays free. With `shapes`, the file takes only those: each is a dict of
        shapes by input name, or one shape for all the inputs that have a free length.
        """
        self._model.save(path, dtype, shapes)
