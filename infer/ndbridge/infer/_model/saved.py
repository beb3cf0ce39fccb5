"""A model that was loaded from a `.ndb` file."""

import functools
import operator
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import ndbridge as nd
from ndbridge._compile import interface
from ndbridge._compile.interface import BuildCache, Graph, Node
from ndbridge._io.elements import decode, read_npy
from ndbridge.infer._model.inputs import converted
from ndbridge.infer._model.model import Model, ShapesToSave
from ndbridge.infer._model.network import FLOAT64, has_samples
from ndbridge.infer._model.tracing import mapped
from ndbridge.infer._ndb.archive import Archive, Contents
from ndbridge.infer._ndb.native_model import NativeModel, Reader
from ndbridge.typing import DType, Shape

FIXED = "a .ndb file fixes its inputs and outputs; export the original model with others"


def _rows(node: Node, first: int, count: int) -> Node:
    shape, rank = (count, *node.shape[1:]), len(node.shape)
    attributes = {"start": (first, *[0] * (rank - 1)), "step": (1,) * rank, "count": shape}
    return Node("slice", node.dtype, shape, (node,), attributes)


def _joined(parts: tuple[Node, ...]) -> Node:
    shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
    return Node("concat", parts[0].dtype, shape, parts, {"axis": (0,)})


class SavedModel(Model):
    def __init__(self, archive: Archive, dtype: DType | None, device: str, winograd: bool) -> None:
        self.archive, self.chosen_dtype, self.device = archive, dtype, device
        self.preprocess = archive.manifest.preprocess
        self._dtype = dtype or archive.manifest.dtypes[0]
        self._winograd = winograd
        self._loaded: BuildCache[NativeModel] = BuildCache(2)

    @property
    def dtype(self) -> DType:
        return self._dtype

    @functools.cached_property
    def declared_inputs(self) -> list[nd.DataDesc]:  # type: ignore[override]
        return self.loaded().inputs

    def dtypes(self) -> list[DType]:
        return self.archive.manifest.dtypes

    def state(self) -> dict[str, Any]:
        return super().state() | self.archive.__getstate__()

    def loaded(self, dtype: DType | None = None) -> NativeModel:
        wanted = dtype or self._dtype
        return self._loaded.get(
            wanted, lambda: NativeModel(self.archive.read, wanted, self._winograd, self.device)
        )

    def _rounds_integers(self, inputs: Sequence[nd.NDArray]) -> bool:
        known = [nd.empty(0, dtype=self._dtype) if interface.any_traced(x) else x for x in inputs]
        return self.loaded().dtype_for(known) == FLOAT64

    def prepare(self, pixels: nd.NDArray, dtype: DType) -> nd.NDArray:
        self.loaded(dtype)  # which refuses one that the file lacks
        return super().prepare(pixels, dtype)

    def run(self, inputs: list[nd.NDArray]) -> list[nd.NDArray]:
        dtype = self.dtype_for(inputs)
        loaded = self.loaded(dtype)
        if not interface.any_traced(*inputs):
            return loaded.run(inputs)
        # A float32 program reads only indices as doubles.
        read_as = next(self.archive.graphs(dtype)).input_dtypes
        arrays = [
            nd.asarray(converted(array, desc, dtype, own == FLOAT64 != dtype), dtype=own)
            for array, desc, own in zip(inputs, loaded.inputs, read_as, strict=True)
        ]
        with interface.narrowing(False):
            return self._joined_to_trace(dtype, arrays)

    def _joined_to_trace(self, dtype: DType, arrays: Sequence[nd.NDArray]) -> list[nd.NDArray]:
        loaded, first = self.loaded(dtype), next(self.archive.graphs(dtype))
        loaded.split([tuple(map(interface.example_of, x.shape)) for x in arrays])  # it checks them
        pairs = zip(loaded.inputs, first.input_shapes, strict=True)
        batched = [has_samples(desc) and shape[0] is not None for desc, shape in pairs]
        counts = [array.shape[0] for array, has in zip(arrays, batched, strict=True) if has]
        if any(interface.any_traced(n) or (first.script and n != 1) for n in counts):
            outputs: list[nd.NDArray] = mapped(
                functools.partial(self._joined_to_trace, dtype), arrays, batched
            )
            return outputs
        if first.script:
            return self._applied(dtype, arrays, is_whole=True)
        shapes = [tuple(map(operator.index, array.shape)) for array in arrays]
        return interface.inlined(self.graph(dtype, shapes), arrays)

    def _applied(
        self, dtype: DType, arrays: Sequence[nd.NDArray], is_whole: bool
    ) -> list[nd.NDArray]:
        """The first script that suits these arrays, as one node or else as its ops."""
        errors = []
        for saved in self.archive.graphs(dtype):
            script = (interface.Script if is_whole else str)(saved.script)
            given = [*arrays, *(read_npy(self.archive.read(name)) for name in saved.constants)]
            try:
                return interface.apply_script(script, given, ())
            except interface.GuardError as error:
                errors.append(error)
        raise errors[0]

    def _script_graph(self, dtype: DType, inputs: Sequence[interface.Input]) -> Graph:
        def traced(is_whole: bool) -> Graph:
            return interface.trace_function(
                lambda *arrays: self._applied(dtype, arrays, is_whole), inputs
            ).graph

        with suppress(ValueError):  # a loop's body cannot leave the engine
            return traced(is_whole=False)
        return traced(is_whole=True)

    def graph(self, dtype: DType, shapes: Sequence[Shape]) -> Graph:
        """The file's graphs side by side, one for each part that the engine splits a batch into."""
        loaded, graphs = self.loaded(dtype), list(self.archive.graphs(dtype))
        constant = functools.cache(self._constant)
        types = list(zip(graphs[0].input_dtypes, shapes, strict=True))
        if graphs[0].script:
            return self._script_graph(dtype, [interface.Input(*each) for each in types])
        inputs, lengths = [Node("input", *each) for each in types], loaded.split(shapes)
        if not lengths:
            empty = loaded.run([nd.zeros(shape, dtype=own) for own, shape in types])
            return Graph(inputs, [Node("constant", x.dtype, x.shape, value=x) for x in empty])
        pieces, first = [], 0
        for length in lengths:
            parts = [
                _rows(node, first, length) if has_samples(desc) and lengths[1:] else node
                for node, desc in zip(inputs, loaded.inputs, strict=True)
            ]
            saved = next(each for each in graphs if each.input_shapes == [x.shape for x in parts])
            pieces.append(saved.outputs(parts, constant))
            first += length
        outputs = list(map(_joined, zip(*pieces, strict=True))) if lengths[1:] else pieces[0]
        return interface.merge_duplicates(Graph(inputs, outputs))

    def _constant(self, dtype: DType, source: str | int) -> Node:
        if isinstance(source, str):
            value = read_npy(self.archive.read(source))
        else:
            value = decode(dtype.str, (), source.to_bytes(dtype.itemsize, "little"))
        return Node("constant", dtype, value.shape, value=value)

    def reader(self, dtype: DType, shapes: ShapesToSave) -> Reader:
        if shapes is not None:
            raise ValueError("a .ndb file fixes its shapes; export the original model with others")
        return self.archive.read

    def entries(self, dtypes: Sequence[DType], shapes: ShapesToSave) -> Contents:
        if shapes is not None:
            raise ValueError(FIXED)
        kept = dtypes or ([self.chosen_dtype] if self.chosen_dtype else self.dtypes())
        return self.archive.entries([self.loaded(each).dtype for each in kept])
