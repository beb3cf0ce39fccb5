"""Running a model on arrays."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ndbridge as nd
from ndbridge._compile import text
from ndbridge._core.dtypes import DType, DTypeLike
from ndbridge._core.recording import any_traced
from ndbridge._io.elements import read_npy
from ndbridge._io.images import ImageLike, read_with_alpha
from ndbridge._trace.tree import flatten
from ndbridge.infer._model.adapting import Shapes
from ndbridge.infer._model.export import constant_entry
from ndbridge.infer._model.image_inputs import follows_samples
from ndbridge.infer._model.inputs import converted, in_order
from ndbridge.infer._model.model import DTypes, Model, ModelLike
from ndbridge.infer._model.network import FLOAT64, Network, has_samples, input_dtype, inputs_in
from ndbridge.infer._model.tracing import call, narrows, sample_count
from ndbridge.infer._ndb.archive import Archive
from ndbridge.infer._ndb.native_model import NativeModel
from ndbridge.infer._vision.preprocess import Preprocess
from ndbridge.infer._vision.presets import PreprocessLike


@contextmanager
def _narrowing(inputs: Sequence[nd.NDArray], narrow: bool) -> Iterator[None]:
    """A model keeps its own precision inside another's trace."""
    trace = next(array for array in inputs if any_traced(array))._symbol.trace
    outer, trace.narrow_constants = trace.narrow_constants, narrow
    try:
        yield
    finally:
        trace.narrow_constants = outer


def _index_inputs(source: Network | Archive, dtype: DType) -> Collection[int]:
    """In a file, they are the inputs that a float32 program reads as doubles."""
    if isinstance(source, Network):
        return source.index_inputs
    programs = source.program_texts(dtype) if dtype != FLOAT64 else []
    return {
        at
        for each in programs[:1]
        for at, own in enumerate(text.input_dtypes(each))
        if own == FLOAT64
    }


def replay_saved(
    archive: Archive, model: NativeModel, inputs: list[nd.NDArray]
) -> list[nd.NDArray]:
    """A saved model's ops on traced inputs, split along the sample axis as a native run is."""
    constant = functools.cache(lambda name: read_npy(archive.read(constant_entry(name))))
    batched = [at for at, desc in enumerate(model.inputs) if has_samples(desc)]
    samples = sample_count(inputs, batched)
    if samples == 0:
        return model.run([nd.zeros(array.shape, dtype=array.dtype) for array in inputs])

    pieces, done = [], 0
    for program in sorted(archive.program_texts(model.dtype), key=text.input_shapes, reverse=True):
        shapes = text.input_shapes(program)
        length = shapes[batched[0]][0] if batched else 1
        while samples - done >= length:
            rows = slice(done, done + length)
            parts = [
                array[rows] if at in batched and length < samples else array
                for at, array in enumerate(inputs)
            ]
            if [part.shape for part in parts] != shapes:
                break
            pieces.append(text.replay(program, parts, constant))
            done += length
    if done < samples:
        shapes = [array.shape for array in inputs]
        raise ValueError(f"the model has no program for inputs of shapes {shapes}")
    if len(pieces) == 1:
        return pieces[0]
    return [nd.concat(outputs) for outputs in zip(*pieces, strict=True)]


class Predictor:
    """Runs a model on arrays. One instance serves any number of threads.

    `model` is a hub name, a hub-style folder, an `.onnx` or `.ndb` file, an MXNet checkpoint, or a
    function of arrays whose `inputs` are described. It runs in `dtype` if that is given, or else in
    the wider of its own float dtype and its inputs', where an integer that float32 would round
    counts as float64. `outputs` picks outputs, or a graph's inner values, by name.
    With `device="cuda"`, inputs are copied to the GPU, and the outputs stay there.
    `preprocess` says how to prepare images: a preset, a `Preprocess`, or a dict of changes.
    Any other `options` are those of the model's format.
    """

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
        self._model = Model(
            model,
            dtype=dtype,
            device=device,
            inputs=inputs,
            outputs=outputs,
            preprocess=preprocess,
            predicts=True,
            **options,
        )
        source = self._model.source
        if isinstance(source, Network):
            self._inputs = inputs_in(source, self.dtype)
        else:
            self._inputs = self._model.loaded().inputs
        if self._runs_natively():
            self._model.loaded()

    def _runs_natively(self) -> bool:
        """Otherwise the samples might affect each other, so each shape is compiled whole."""
        source = self._model.source
        return isinstance(source, Archive) or (
            source.samples_independent and not follows_samples(source)
        )

    @property
    def dtype(self) -> DType:
        """The dtype that it runs in, unless an input is wider."""
        return self._model.dtype

    @property
    def device(self) -> str:
        """Where it runs."""
        return self._model.device

    @property
    def inputs(self) -> list[nd.DataDesc]:
        source = self._model.source
        return inputs_in(source, self.dtype) if isinstance(source, Network) else list(self._inputs)

    @property
    def outputs(self) -> list[nd.DataDesc]:
        """With None for a length that follows the inputs'."""
        source = self._model.source
        if isinstance(source, Archive) or self._runs_natively():
            return list(self._model.loaded().outputs)
        if source.outputs is None:
            return self._model.probed_outputs(source)
        if self._model.chosen_dtype is None and self.dtype == source.dtype:
            return list(source.outputs)
        return [
            nd.DataDesc(desc.name, desc.shape, input_dtype(desc, self.dtype))
            for desc in source.outputs
        ]

    @property
    def preprocess(self) -> Preprocess | None:
        """The steps in force."""
        return self._model.preprocess

    def predict(self, /, *inputs: Any, **named: Any) -> list[nd.NDArray]:
        """The outputs for inputs given by position, by name, or as one dict."""
        names = [desc.name for desc in self._inputs]
        arrays = in_order(names, inputs, named, self._model.chosen_dtype)
        dtype = self._model.dtype_for(arrays)
        if self._runs_natively() and not any_traced(*arrays):
            return self._model.loaded(dtype).run(arrays)
        source, descs = self._model.source, self._inputs
        if isinstance(source, Network) and source.tries_any_shape:
            descs = [
                nd.DataDesc(desc.name, array.shape, desc.dtype)
                for desc, array in zip(descs, arrays, strict=True)
            ]
        indices = _index_inputs(source, dtype)
        arrays = [
            converted(array, descs[at], dtype, at in indices) for at, array in enumerate(arrays)
        ]
        if isinstance(source, Archive):
            with _narrowing(arrays, False):
                return replay_saved(source, self._model.loaded(dtype), arrays)
        if any_traced(*arrays):
            outputs: list[Any] = []
            with _narrowing(arrays, narrows(source, dtype)):
                flatten(call(source, dtype, arrays), outputs)
            return [nd.asarray(output) for output in outputs]
        return self._model.runner.run(dtype, arrays)

    __call__ = predict

    def predict_image(self, image: ImageLike) -> list[nd.NDArray]:
        """The outputs for one image, such as its embedding, as for a batch of one."""
        pixels = read_with_alpha(image)
        if len(self._inputs) > 1:  # the native side makes the mask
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

        The file has programs for each of `shapes`, which share the weights. Each is a dict of
        shapes by input name, or one shape for all the inputs that have a free length.
        """
        self._model.save(path, dtype, shapes)
