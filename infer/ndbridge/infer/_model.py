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
from ndbridge.infer._archive import Archive, write_archive
from ndbridge.infer._export import export
from ndbridge.infer._hub import import_hub_model
from ndbridge.infer._hub.files import NO_PICKLES, PICKLE_SUFFIXES
from ndbridge.infer._native_model import NativeModel
from ndbridge.infer._network import Network, input_dtype, widest_float
from ndbridge.infer._preprocess import Preprocess
from ndbridge.infer._tracing import own_dtype

ModelLike: TypeAlias = str | os.PathLike[str] | Callable[..., Any]
DTypes: TypeAlias = DTypeLike | Sequence[DTypeLike] | None


def float_dtype(given: DTypeLike | None) -> DType | None:
    dtype = None if given is None else as_dtype(given)
    if dtype is not None and not is_float(dtype):
        raise TypeError(f"a model runs in float32 or float64, not {dtype}")
    return dtype


def _checked(inputs: Sequence[nd.DataDesc] | None) -> list[nd.DataDesc]:
    if not isinstance(inputs, Sequence) or not all(
        isinstance(desc, nd.DataDesc) for desc in inputs
    ):
        raise TypeError("describe the inputs as inputs=[DataDesc(name, shape, dtype), ...]")
    if len({desc.name for desc in inputs}) < len(inputs):
        raise ValueError("two inputs have the same name")
    return list(inputs)


def _sized_for(network: Network, preprocess: Preprocess) -> Network:
    """A hub model's convolutions take any size, so its input follows the preprocessing."""
    desc = network.inputs[0]
    if desc.layout != f"N{preprocess.layout}":
        return network
    shape = (None, *preprocess.sample_shape())
    return replace(network, inputs=[nd.DataDesc(desc.name, shape, desc.dtype, desc.layout)])


def _with_inputs(network: Network, inputs: Sequence[nd.DataDesc]) -> Network:
    """An imported model for other shapes. It keeps its preprocessing if that still fits."""

    def kinds(descs: Sequence[nd.DataDesc]) -> list[tuple[int, DType]]:
        return [(len(desc.shape), input_dtype(desc, np.dtype(np.float32))) for desc in descs]

    if kinds(inputs) != kinds(network.inputs):
        raise ValueError(
            f"inputs may change only the names, lengths and float dtypes of {network.inputs}"
        )
    own = network.preprocess
    fits = own is not None and inputs[0].shape[1:] == own.sample_shape()
    return replace(network, inputs=inputs, preprocess=own if fits else None)


def _open(
    model: ModelLike,
    inputs: Sequence[nd.DataDesc] | None,
    labels: Sequence[str] | None,
    preprocess: Preprocess | None,
) -> Network | Archive:
    if callable(model):
        network = Network(model, _checked(inputs))
    elif not isinstance(model, str | os.PathLike):
        raise TypeError(f"a model is a hub name, a path or a function, not {type(model).__name__}")
    elif Path(model).is_file():
        if Path(model).suffix in PICKLE_SUFFIXES:
            raise ValueError(f"cannot load {os.fspath(model)!r}. {NO_PICKLES}")
        if inputs is not None:
            raise ValueError("a .ndb file fixes its inputs; export the original model with others")
        return Archive(Path(model), labels, preprocess)
    else:
        network = import_hub_model(model)
        if inputs is not None:
            network = _with_inputs(network, _checked(inputs))
        elif preprocess is not None:
            network = _sized_for(network, preprocess)
    return replace(
        network, labels=labels or network.labels, preprocess=preprocess or network.preprocess
    )


class Model:
    def __init__(
        self,
        model: ModelLike,
        *,
        dtype: DTypeLike | None = None,
        device: str | None = None,
        inputs: Sequence[nd.DataDesc] | None = None,
        labels: Sequence[str] | None = None,
        preprocess: Preprocess | None = None,
    ) -> None:
        nd.empty((), device=device)  # refuses a device that is not there
        self.chosen_dtype = float_dtype(dtype)
        self.source = _open(model, inputs, labels, preprocess)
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
            return NativeModel(export(self.source, [wanted]).__getitem__, wanted)

        return self._loaded.get(wanted, load)

    def save(self, path: str | os.PathLike[str], dtype: DTypes) -> None:
        asked: list[Any] = list(dtype) if isinstance(dtype, list | tuple) else [dtype]
        dtypes = list(dict.fromkeys(float_dtype(each) or self.dtype for each in asked or [None]))
        if isinstance(self.source, Network):
            entries = export(self.source, dtypes)
            for each in dtypes:  # what cannot be loaded must not replace a good file
                NativeModel(entries.__getitem__, each)
            write_archive(path, entries.items())
            return
        if dtype is None and self.chosen_dtype is None:
            dtypes = [np.dtype(held) for held in dict(self.source.programs())]
        for each in dtypes:
            self.loaded(each)
        write_archive(path, self.source.entries(dtypes))
