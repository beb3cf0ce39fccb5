"""A model whose programs are traced from a network: a Python function, or an importer's."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import ndbridge as nd
from ndbridge._compile.interface import BuildCache, Graph, Guards, any_traced, flatten, narrowing
from ndbridge.infer._model import adapting
from ndbridge.infer._model.export import Entries, described_outputs, export, export_for_labels
from ndbridge.infer._model.inputs import converted_for, has_large_integers
from ndbridge.infer._model.model import Model, ShapesToSave
from ndbridge.infer._model.network import Network, input_dtype, inputs_in
from ndbridge.infer._model.rehearsal import rehearsed
from ndbridge.infer._model.running import Runner
from ndbridge.infer._model.tracing import call, narrows, own_dtype, trace_network
from ndbridge.infer._ndb.archive import Contents
from ndbridge.infer._ndb.native_model import NativeModel, Reader
from ndbridge.typing import DType, Shape

# Programs kept for a model that must be traced for each size. They share its weights.
_MOST_SHAPES = 16
_REFUSALS = nd.TraceError, ValueError, IndexError
_TITLE = "the model's function"


class TracedModel(Model):
    def __init__(
        self,
        network: Network,
        dtype: DType | None,
        device: str,
        winograd: bool,
        predicts: bool,
        preprocess_was_chosen: bool = True,
    ) -> None:
        """A model that only `predicts` is never saved for fewer samples than its inputs have."""
        self.network, self.chosen_dtype, self.device = network, dtype, device
        self.preprocess, self.graph_file = network.preprocess, network.graph_file
        self.declared_inputs, self.declared_boxes = network.inputs, network.boxes
        self._traces_each_size = False
        self._winograd, self._predicts = winograd, predicts
        self._preprocess_was_chosen = preprocess_was_chosen
        # If samples might affect each other, a batch is run whole.
        self.splits_batches = network.samples_independent
        self._runner = Runner(network, device, _TITLE if predicts else None)
        self._loaded: BuildCache[NativeModel] = BuildCache(2, _TITLE)
        self._by_shape: BuildCache[NativeModel] = BuildCache(_MOST_SHAPES, _TITLE)
        self._own_dtype: BuildCache[DType] = BuildCache(1)
        self._seen_shapes: Sequence[Shape] = ()
        self._inputs: dict[DType, list[nd.DataDesc]] = {}
        # That of a Python function follows what it captures.
        self._dtype = None if network.python else dtype or own_dtype(network)

    @property
    def dtype(self) -> DType:
        return self._dtype or self.chosen_dtype or self._own_dtype.get_guarded(0, self._find_dtype)

    def _find_dtype(self) -> tuple[DType, Guards]:
        dtype, guards = rehearsed(self.network, lambda: own_dtype(self.network))
        return dtype, guards.without_elements()

    def state(self) -> dict[str, Any]:
        network = self.network
        if network.python is None:
            chosen = self._preprocess_was_chosen
            return super().state() | {"network": network, "preprocess_was_chosen": chosen}
        picked = network.function
        return super().state() | {
            "function": network.python,
            "inputs": [(x.name, x.shape, x.dtype.name, x.layout) for x in network.inputs],
            "outputs": list(picked.names) if isinstance(picked, adapting.Picked) else None,
            "labels": list(network.labels),
            "preprocess": network.preprocess and asdict(network.preprocess),
            "boxes": network.boxes,
            "scores": network.scores,
        }

    def inputs(self) -> list[nd.DataDesc]:
        dtype = self.dtype
        if dtype not in self._inputs:
            loaded = None if self._predicts else self.loaded_for_any_size(dtype)
            self._inputs[dtype] = loaded.inputs if loaded else inputs_in(self.network, dtype)
        return list(self._inputs[dtype])

    def outputs(self) -> list[nd.DataDesc]:
        if self.splits_batches or (not self._predicts and self.loaded_for_any_size()):
            return super().outputs()
        network, dtype = self.network, self.dtype
        if network.outputs is None or not self._predicts:
            return rehearsed(network, lambda: described_outputs(network, dtype))[0]
        if self.chosen_dtype is None and dtype == network.dtype:
            return list(network.outputs)
        return [nd.DataDesc(x.name, x.shape, input_dtype(x, dtype)) for x in network.outputs]

    def labels(self) -> list[str]:
        return list(self.network.labels)

    def _rounds_integers(self, inputs: Sequence[nd.NDArray]) -> bool:
        return has_large_integers(self.network, inputs)

    def _export(self, forms: Sequence[Network], dtypes: Sequence[DType]) -> Entries:
        """What will not take any size is given the one that its preprocessing makes."""
        try:
            if self._predicts:
                return export(forms, dtypes)
            return export_for_labels(forms, dtypes, needs_samples=self._winograd)
        except _REFUSALS:
            if not any(map(adapting.can_fix_sides, forms)):
                raise
        return self._export(list(map(adapting.with_fixed_sides, forms)), dtypes)

    def _compiled(self, network: Network, dtype: DType) -> tuple[NativeModel, Guards]:
        try:
            entries, guards = rehearsed(network, lambda: self._export([network], [dtype]))
        except _REFUSALS:
            self._traces_each_size |= adapting.follows_samples(adapting.with_fixed_sides(network))
            raise
        model = NativeModel(entries.__getitem__, dtype, self._winograd, self.device)
        model.has_effects = guards.obstacle is not None
        return model, guards

    def loaded(self, dtype: DType | None = None) -> NativeModel:
        wanted = dtype or self.dtype
        return self._loaded.get_guarded(wanted, lambda: self._compiled(self.network, wanted))

    def loaded_for_any_size(self, dtype: DType | None = None) -> NativeModel | None:
        try:
            return None if self._traces_each_size else self.loaded(dtype)
        except _REFUSALS:
            if not self._traces_each_size:
                raise
        return None

    def loaded_for(self, sample: tuple[int | None, ...], dtype: DType) -> NativeModel:
        if loaded := self.loaded_for_any_size(dtype):
            return loaded
        if not adapting.fits(first := self.network.inputs[0], sample):
            raise ValueError(f"one sample has shape {first.shape[1:]}, got {sample}")
        return self._by_shape.get_guarded(
            (dtype, sample),
            lambda: self._compiled(adapting.for_sample(self.network, sample), dtype),
        )

    def take_effect(self, model: NativeModel, batch: Callable[[], nd.NDArray]) -> None:
        if model.has_effects:
            dtype = input_dtype(self.network.inputs[0], model.dtype)
            self._runner.run(model.dtype, [nd.asarray(batch(), dtype=dtype)])

    def run(self, inputs: list[nd.NDArray]) -> list[nd.NDArray]:
        network, dtype = self.network, self.dtype_for(inputs)
        if any_traced(*inputs):
            arrays = converted_for(network, inputs, dtype)
            outputs: list[Any] = []
            with narrowing(narrows(network, dtype)):
                flatten(call(network, dtype, arrays), outputs)
            return [nd.asarray(output) for output in outputs]
        if self.splits_batches:
            return self.loaded(dtype).run(inputs)
        results = self._runner.run(dtype, converted_for(network, inputs, dtype))
        self._seen_shapes = [array.shape for array in inputs]
        return results

    def graph(self, dtype: DType, shapes: Sequence[Shape]) -> Graph:
        return trace_network(self.network, dtype, shapes).graph

    def _forms(self, shapes: ShapesToSave) -> list[Network]:
        network = self.network
        if network.graph_file.paths:
            file = replace(network.graph_file, seen_shapes=self._seen_shapes)
            network = replace(network, graph_file=file)
        if shapes is None:
            return [network]
        forms = adapting.for_shapes(network, shapes)
        suited = self._preprocess_was_chosen or any(form.preprocess for form in forms)
        return [replace(form, preprocess=network.preprocess if suited else None) for form in forms]

    def _traced(self, dtypes: Sequence[DType], forms: Sequence[Network]) -> Entries:
        entries, guards = rehearsed(self.network, lambda: self._export(forms, dtypes))
        if guards.obstacle:
            raise ValueError(
                f"the model cannot be saved, because its function {guards.obstacle}, which a file "
                "cannot do. Take that out of the function, or make it an input or an output"
            )
        return entries

    def reader(self, dtype: DType, shapes: ShapesToSave) -> Reader:
        return self._traced([dtype], self._forms(shapes)).__getitem__

    def entries(self, dtypes: Sequence[DType], shapes: ShapesToSave) -> Contents:
        dtypes = dtypes or [self.dtype]
        entries = self._traced(dtypes, self._forms(shapes))
        for each in dtypes:  # what cannot be loaded must not replace a good file
            NativeModel(entries.__getitem__, each)
        return entries.items()
