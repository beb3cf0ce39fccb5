"""What Predictor and Classifier share: finding a model, choosing its dtype, and saving it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import ndbridge as nd
from ndbridge._compile.cache import BuildCache
from ndbridge._dtypes import DType, DTypeLike, as_dtype, is_float
from ndbridge.infer._adapting import (
    Shapes,
    checked_inputs,
    checked_outputs,
    for_shapes,
    with_inputs,
    with_outputs,
    with_preprocess,
)
from ndbridge.infer._archive import Archive, write_archive
from ndbridge.infer._export import export
from ndbridge.infer._importers import check_options, import_model
from ndbridge.infer._native_model import NativeModel
from ndbridge.infer._network import Network, Request, widest_float
from ndbridge.infer._preprocess import Preprocess
from ndbridge.infer._tracing import own_dtype

ModelLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]
DTypes: TypeAlias = DTypeLike | Sequence[DTypeLike] | None

_FIXED = "a .ndb file fixes its inputs and outputs; export the original model with others"


def float_dtype(given: DTypeLike | None) -> DType | None:
    dtype = None if given is None else as_dtype(given)
    if dtype is not None and not is_float(dtype):
        raise TypeError(f"a model runs in float32 or float64, not {dtype}")
    return dtype


def _open(
    model: ModelLike,
    request: Request,
    labels: Sequence[str] | None,
    preprocess: Preprocess | None,
) -> Network | Archive:
    if callable(model):
        check_options(request, ())
        network = with_outputs(Network(model, checked_inputs(request.inputs)), request.outputs)
    elif (imported := import_model(request)) is None:
        check_options(request, ())
        if request.inputs is not None or request.outputs is not None:
            raise ValueError(_FIXED)
        return Archive(Path(model), labels, preprocess)
    elif request.inputs is not None:
        network = with_inputs(imported, request.inputs)
    else:
        network = imported
    network = replace(network, labels=labels or network.labels)
    if preprocess is None:
        return network
    if callable(model) or request.inputs is not None:
        return replace(network, preprocess=preprocess)
    return with_preprocess(network, preprocess)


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
        preprocess: Preprocess | None = None,
        **options: Any,
    ) -> None:
        """`options` are those of one format. None stands for one that was not given."""
        nd.empty((), device=device)  # refuses a device that is not there
        self.chosen_dtype = float_dtype(dtype)
        if not callable(model) and not isinstance(model, str | os.PathLike):
            kind = type(model).__name__
            raise TypeError(f"a model is a hub name, a path or a function, not {kind}")
        request = Request(
            "" if callable(model) else model,
            None if inputs is None else checked_inputs(inputs),
            None if outputs is None else checked_outputs(outputs),
            self.chosen_dtype,
            {name: value for name, value in options.items() if value is not None},
        )
        self.source = _open(model, request, labels, preprocess)
        self._preprocess_was_chosen = preprocess is not None
        self._loaded: BuildCache[NativeModel] = BuildCache(2)
        if isinstance(self.source, Network):
            self.dtype = self.chosen_dtype or own_dtype(self.source)
        else:
            loaded = NativeModel(self.source.read, self.chosen_dtype)
            self.dtype = self._loaded.get(loaded.dtype, lambda: loaded).dtype

    def dtype_for(self, inputs: Sequence[nd.NDArray], asked: DTypeLike | None = None) -> DType:
        """The dtype asked for, or else the wider of the model's own and the inputs'."""
        dtypes = [self.dtype, *(array.dtype for array in inputs)]
        return float_dtype(asked) or self.chosen_dtype or widest_float(dtypes)

    def loaded(self, dtype: DType | None = None) -> NativeModel:
        wanted = dtype or self.dtype

        def load() -> NativeModel:
            if isinstance(self.source, Archive):
                return NativeModel(self.source.read, wanted)
            return NativeModel(export([self.source], [wanted]).__getitem__, wanted)

        return self._loaded.get(wanted, load)

    def save(
        self, path: str | os.PathLike[str], dtype: DTypes, shapes: Sequence[Shapes] | None = None
    ) -> None:
        asked: list[Any] = list(dtype) if isinstance(dtype, list | tuple) else [dtype]
        dtypes = list(dict.fromkeys(float_dtype(each) or self.dtype for each in asked or [None]))
        if isinstance(self.source, Network):
            forms = [self.source] if shapes is None else for_shapes(self.source, shapes)
            suited = self._preprocess_was_chosen or any(form.preprocess for form in forms)
            kept = self.source.preprocess if suited else None
            entries = export([replace(form, preprocess=kept) for form in forms], dtypes)
            for each in dtypes:  # what cannot be loaded must not replace a good file
                NativeModel(entries.__getitem__, each)
            write_archive(path, entries.items())
            return
        if shapes is not None:
            raise ValueError(_FIXED)
        if dtype is None and self.chosen_dtype is None:
            dtypes = [np.dtype(held) for held in dict(self.source.programs())]
        for each in dtypes:
            self.loaded(each)
        write_archive(path, self.source.entries(dtypes))
