"""What predictors, classifiers and detectors share: a model, its dtype, its images and saving."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, get_args

import ndbridge as nd
from ndbridge._compile.cache import BuildCache
from ndbridge._core.dtypes import DType, DTypeLike, as_dtype, is_float
from ndbridge._core.recording import any_traced
from ndbridge._trace.guards.guards import Guards
from ndbridge.infer._importers.registry import check_options, import_model
from ndbridge.infer._model.adapting import (
    Shapes,
    checked_inputs,
    checked_outputs,
    for_shapes,
    with_inputs,
    with_outputs,
)
from ndbridge.infer._model.export import Entries, export, export_for_labels
from ndbridge.infer._model.image_inputs import fits, follows_samples, for_sample, with_preprocess
from ndbridge.infer._model.inputs import has_large_integers
from ndbridge.infer._model.network import (
    FLOAT64,
    Boxes,
    Network,
    Request,
    Scores,
    input_dtype,
    inputs_in,
    widest_float,
)
from ndbridge.infer._model.rehearsal import rehearsed
from ndbridge.infer._model.running import Runner
from ndbridge.infer._model.tracing import own_dtype, probed_outputs
from ndbridge.infer._ndb.archive import Archive, write_archive
from ndbridge.infer._ndb.native_model import NativeModel
from ndbridge.infer._vision.preprocess import Preprocess, prepare
from ndbridge.infer._vision.presets import MISSING, PreprocessLike, resolve

ModelLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]
DTypes: TypeAlias = DTypeLike | Sequence[DTypeLike] | None
Canvas: TypeAlias = int | tuple[int, int] | None

_FIXED = "a .ndb file fixes its inputs and outputs; export the original model with others"
# Programs kept for a model whose input follows each picture. They share its weights.
_MOST_SHAPES = 16
_TITLE = "the model's function"


def float_dtype(given: DTypeLike | None) -> DType | None:
    dtype = None if given is None else as_dtype(given)
    if dtype is not None and not is_float(dtype):
        raise TypeError(f"a model runs in float32 or float64, not {dtype}")
    return dtype


def _check_choice(option: str, given: str | None, choices: Sequence[str]) -> None:
    if given is not None and given not in choices:
        raise ValueError(f"{option} must be one of {', '.join(choices)}; got {given!r}")


def _open(
    model: ModelLike,
    request: Request,
    labels: Sequence[str] | None,
    boxes: Boxes | None,
    scores: Scores | None,
) -> Network | Archive:
    if callable(model):
        check_options(request, ())
        network = with_outputs(
            Network(model, checked_inputs(request.inputs), python=model), request.outputs
        )
    elif (imported := import_model(request)) is None:
        check_options(request, ())
        if request.inputs is not None or request.outputs is not None:
            raise ValueError(_FIXED)
        archive = Archive(Path(model), labels, boxes)
        if scores:
            archive.set_scores(scores)
        return archive
    else:
        network = imported if request.inputs is None else with_inputs(imported, request.inputs)
    if labels:
        network = replace(network, labels=labels, labels_were_found=False)
    return replace(network, boxes=boxes or network.boxes, scores=scores or network.scores)


def _chosen_steps(
    source: Network | Archive, given: PreprocessLike | None, canvas: Canvas
) -> Preprocess | None:
    """None if the model's own stay as they are."""
    if given is None and canvas is None:
        return None
    if isinstance(source, Archive):
        steps, first = source.preprocess(), source.first_input()
    else:
        steps, first = source.preprocess, next(iter(source.inputs), None)
    if given is not None:
        steps = resolve(given, steps, first)
    return steps if canvas is None else resolve({"canvas": canvas}, steps, first)


class Model:
    def __init__(
        self,
        model: ModelLike,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        inputs: Sequence[nd.DataDesc] | None = None,
        outputs: str | Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        preprocess: PreprocessLike | None = None,
        canvas: Canvas = None,
        boxes: Boxes | None = None,
        scores: Scores | None = None,
        winograd: bool = False,
        predicts: bool = False,
        **options: Any,
    ) -> None:
        """`options` are those of one format. None stands for one that was not given.

        A model that only `predicts` is never saved for fewer samples than its inputs describe.
        """
        self.device = nd.empty((), device=device).device  # this refuses one that is not there
        self.chosen_dtype = float_dtype(dtype)
        if not callable(model) and not isinstance(model, str | os.PathLike):
            kind = type(model).__name__
            raise TypeError(f"a model is a hub name, a path or a function, not {kind}")
        _check_choice("boxes", boxes, get_args(Boxes))
        _check_choice("scores", scores, get_args(Scores))
        request = Request(
            "" if callable(model) else model,
            None if inputs is None else checked_inputs(inputs),
            None if outputs is None else checked_outputs(outputs),
            self.chosen_dtype,
            {name: value for name, value in options.items() if value is not None},
        )
        source = _open(model, request, labels, boxes, scores)
        steps = _chosen_steps(source, preprocess, canvas)
        self._preprocess_was_chosen = steps is not None
        self._winograd = winograd
        self._export = export if predicts else export_for_labels
        self._loaded: BuildCache[NativeModel] = BuildCache(2, _TITLE)
        self._by_shape: BuildCache[NativeModel] = BuildCache(_MOST_SHAPES, _TITLE)
        self._own_dtype: BuildCache[DType] = BuildCache(1)
        self._inputs: dict[DType, list[nd.DataDesc]] = {}
        self._dtype: DType | None = None  # of a function, it follows what that captures
        if isinstance(source, Network):
            if steps is not None:
                source = with_preprocess(source, steps, fixed=inputs is not None)
            if not source.python:
                self._dtype = self.chosen_dtype or own_dtype(source)
            self.runner = Runner(source, self.device, _TITLE if predicts else None)
            self.preprocess = source.preprocess
        else:
            source.set_preprocess(steps)
            loaded = self._load(source.read, self.chosen_dtype)
            source.check_unread()
            self._dtype = self._loaded.get(loaded.dtype, lambda: loaded).dtype
            self.preprocess = source.preprocess()
        self.source = source
        # A network that is compiled for each shape of sample, and so cannot be loaded as a whole.
        self.free = source if isinstance(source, Network) and follows_samples(source) else None

    @property
    def dtype(self) -> DType:
        return self._dtype or self.chosen_dtype or self._own_dtype.get_guarded(0, self._find_dtype)

    def _find_dtype(self) -> tuple[DType, Guards]:
        network = self.source
        assert isinstance(network, Network)
        dtype, guards = rehearsed(network, lambda: own_dtype(network))
        return dtype, guards.without_elements()

    def inputs(self) -> list[nd.DataDesc]:
        dtype = self.dtype
        if self.free:
            return inputs_in(self.free, dtype)
        if dtype not in self._inputs:
            self._inputs[dtype] = self.loaded(dtype).inputs
        return list(self._inputs[dtype])

    def outputs(self) -> list[nd.DataDesc]:
        return self.probed_outputs(self.free) if self.free else list(self.loaded().outputs)

    def probed_outputs(self, network: Network) -> list[nd.DataDesc]:
        dtype = self.dtype
        return rehearsed(network, lambda: probed_outputs(network, dtype))[0]

    def labels(self) -> list[str]:
        return list(
            self.source.labels if isinstance(self.source, Network) else self.loaded().labels
        )

    def dtype_for(self, inputs: Sequence[nd.NDArray], asked: DTypeLike | None = None) -> DType:
        """The dtype asked for, or else the model's own, or float64 if that would round an input."""
        if fixed := float_dtype(asked) or self.chosen_dtype:
            return fixed
        dtypes = [array.dtype for array in inputs]
        dtype = widest_float([self.dtype, *dtypes])
        if dtype == FLOAT64 or all(map(is_float, dtypes)):
            return dtype
        if isinstance(self.source, Network):
            return FLOAT64 if has_large_integers(self.source, inputs) else dtype
        known = [nd.empty(0, dtype=dtype) if any_traced(array) else array for array in inputs]
        return self.loaded().dtype_for(known)

    def _load(self, read: Callable[[str], bytes | nd.NDArray], dtype: DType | None) -> NativeModel:
        return NativeModel(read, dtype, winograd=self._winograd, device=self.device)

    def _compiled(self, network: Network, dtype: DType) -> tuple[NativeModel, Guards]:
        entries, guards = rehearsed(network, lambda: self._export([network], [dtype]))
        model = self._load(entries.__getitem__, dtype)
        model.has_effects = guards.obstacle is not None
        return model, guards

    def loaded(self, dtype: DType | None = None) -> NativeModel:
        wanted, source = dtype or self.dtype, self.source
        if isinstance(source, Archive):
            return self._loaded.get(wanted, lambda: self._load(source.read, wanted))
        return self._loaded.get_guarded(wanted, lambda: self._compiled(source, wanted))

    def take_effect(self, model: NativeModel, batch: Callable[[], nd.NDArray]) -> None:
        """After `model` has run on the batch, changes what a call of its function would change."""
        if model.has_effects and isinstance(self.source, Network):
            dtype = input_dtype(self.source.inputs[0], model.dtype)
            self.runner.run(model.dtype, [nd.asarray(batch(), dtype=dtype)])

    def loaded_for(self, sample: tuple[int | None, ...], dtype: DType) -> NativeModel:
        """For a first input whose samples have this shape."""
        network = self.free
        if network is None:
            return self.loaded(dtype)
        if not fits(first := network.inputs[0], sample):
            raise ValueError(f"one sample has shape {first.shape[1:]}, got {sample}")
        return self._by_shape.get_guarded(
            (dtype, sample), lambda: self._compiled(for_sample(network, sample), dtype)
        )

    def loaded_for_image(self, pixels: nd.NDArray, dtype: DType) -> NativeModel:
        if self.free is None:
            return self.loaded(dtype)
        return self.loaded_for(self._steps().sample_shape(pixels.shape), dtype)

    def _steps(self) -> Preprocess:
        if self.preprocess is None:
            raise ValueError(MISSING)
        return self.preprocess

    def prepare(self, pixels: nd.NDArray, dtype: DType) -> nd.NDArray:
        source = self.source if isinstance(self.source, Network) else self.loaded(dtype)
        return prepare(self._steps(), pixels, input_dtype(source.inputs[0], dtype))

    def _forms(
        self, network: Network, shapes: Sequence[Shapes] | None, canvas: Canvas
    ) -> list[Network]:
        if steps := _chosen_steps(network, None, canvas):
            network = with_preprocess(network, steps)
        if shapes is None:
            if network.preprocess and follows_samples(network):
                raise ValueError(
                    "the model's input follows each picture, but a file has fixed shapes. Give a "
                    "canvas to pad pictures to, such as 800 by 1333"
                )
            return [network]
        forms = for_shapes(network, shapes)
        suited = steps or self._preprocess_was_chosen or any(form.preprocess for form in forms)
        return [replace(form, preprocess=network.preprocess if suited else None) for form in forms]

    def entries(
        self, dtypes: Sequence[DType], shapes: Sequence[Shapes] | None = None, canvas: Canvas = None
    ) -> Entries:
        """Those of the file that a network would be saved as."""
        assert isinstance(self.source, Network)
        forms = self._forms(self.source, shapes, canvas)
        entries, guards = rehearsed(self.source, lambda: self._export(forms, dtypes))
        if guards.obstacle:
            raise ValueError(
                f"the model cannot be saved, because its function {guards.obstacle}, which a file "
                "cannot do. Make that an input or an output"
            )
        return entries

    def save(
        self,
        path: str | os.PathLike[str],
        dtype: DTypes,
        shapes: Sequence[Shapes] | None = None,
        canvas: Canvas = None,
    ) -> None:
        asked: list[Any] = list(dtype) if isinstance(dtype, list | tuple) else [dtype]
        dtypes = list(dict.fromkeys(float_dtype(each) or self.dtype for each in asked or [None]))
        if isinstance(self.source, Network):
            entries = self.entries(dtypes, shapes, canvas)
            for each in dtypes:  # what cannot be loaded must not replace a good file
                NativeModel(entries.__getitem__, each)
            write_archive(path, entries.items())
            return
        if shapes is not None or canvas is not None:
            raise ValueError(_FIXED)
        if dtype is None and self.chosen_dtype is None:
            dtypes = self.source.dtypes()
        for each in dtypes:
            self.loaded(each)
        write_archive(path, self.source.entries(dtypes))
