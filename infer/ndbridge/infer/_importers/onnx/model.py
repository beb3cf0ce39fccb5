"""An ONNX file as a network."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from onnx import GraphProto, ModelProto, ValueInfoProto

import ndbridge as nd
from ndbridge._io.elements import Source
from ndbridge.infer._importers.index_arithmetic import Twin, as_precision
from ndbridge.infer._importers.onnx import dependence
from ndbridge.infer._importers.onnx.batches import with_free_batch
from ndbridge.infer._importers.onnx.functions import Functions, Scope, opsets_of
from ndbridge.infer._importers.onnx.graph import Graph
from ndbridge.infer._importers.onnx.interpreter import Run
from ndbridge.infer._importers.onnx.parsing import parse
from ndbridge.infer._importers.onnx.reader import Reader, stored_in
from ndbridge.infer._importers.onnx.roles import Plans
from ndbridge.infer._importers.onnx.tensors import Tensors, dtype_of
from ndbridge.infer._model.network import GraphFile, Network, Request, widest_float
from ndbridge.typing import DType

_COLOUR_CHANNELS = (1, 3)
_PLACEHOLDER = re.compile(r"[\W\d]*|none|unk|unknown|dynamic|.*\0.*", re.IGNORECASE | re.DOTALL)


def _element_dtype(value: ValueInfoProto) -> DType:
    if not value.type.HasField("tensor_type"):
        raise ValueError(
            f"{value.name!r} is not a tensor; sequences, maps and optionals are not supported"
        )
    try:
        return dtype_of(value.type.tensor_type.elem_type)
    except ValueError as error:
        raise ValueError(f"{value.name!r}: {error}") from None


def _shape(value: ValueInfoProto) -> list[int | None] | None:
    """Exporters write a free length as a name, as nothing, or as -1."""
    if not value.type.tensor_type.HasField("shape"):
        return None
    return [
        axis.dim_value if axis.HasField("dim_value") and axis.dim_value >= 0 else None
        for axis in value.type.tensor_type.shape.dim
    ]


def _length_names(value: ValueInfoProto) -> tuple[str | None, ...]:
    """Without those that exporters give to every length that they do not know."""
    names = [axis.dim_param for axis in value.type.tensor_type.shape.dim]
    return tuple(
        name if isinstance(name, str) and not _PLACEHOLDER.fullmatch(name) else None
        for name in names
    )


def _image_layout(shape: Sequence[int | None]) -> str | None:
    """Where the channels are, if just one end of a sample could hold them."""
    if len(shape) != 4 or (shape[1] in _COLOUR_CHANNELS) == (shape[3] in _COLOUR_CHANNELS):
        return None
    return "NCHW" if shape[1] in _COLOUR_CHANNELS else "NHWC"


def _inputs(
    values: Sequence[ValueInfoProto], given: Sequence[nd.DataDesc] | None
) -> list[nd.DataDesc]:
    descs = []
    for position, value in enumerate(values):
        dtype = _element_dtype(value)
        shape: Sequence[int | None] | None = _shape(value)
        if shape is None and given and position < len(given):
            shape = [None] * len(given[position].shape)
        if shape is None:
            raise ValueError(
                f"it does not say how many axes {value.name!r} has; describe its inputs with "
                "inputs=[DataDesc(name, shape, dtype), ...]"
            )
        descs.append(nd.DataDesc(value.name, shape, dtype, _image_layout(shape)))
    return descs


def _check_names(graph: GraphProto, names: Sequence[str]) -> None:
    known = {value.name for value in graph.input}.union(
        stored_in(graph), *(node.output for node in graph.node)
    )
    for name in names:
        if name not in known:
            like = difflib.get_close_matches(name, known) or [each.name for each in graph.output]
            raise ValueError(f"it has no value named {name!r}; it has, for instance, {like}")


class _Function:
    """Runs as the file says in the model's own dtype, unless the user chose that dtype."""

    def __init__(
        self,
        graph: Graph,
        inputs: dict[str, DType],
        declared: dict[str, DType],
        verbatim_in: DType | None,
    ) -> None:
        self._graph = graph
        self._inputs = inputs
        self._declared = declared
        self._verbatim_in = verbatim_in
        self.plans = Plans(graph, inputs)

    def __call__(self, *inputs: nd.NDArray, dtype: DType) -> dict[str, nd.NDArray]:
        precision = None if self._verbatim_in is not None and dtype == self._verbatim_in else dtype
        run = Run(precision, self.plans)
        twins = map(Twin.of, inputs, self._inputs.values())
        results = run.outputs_of(self._graph, dict(zip(self._inputs, twins, strict=True)))
        return {
            name: as_precision(result.array, precision or self._declared.get(name))
            for name, result in zip(self._graph.outputs, results, strict=True)
        }


def _network(model: ModelProto, tensors: Tensors, request: Request) -> Network:
    proto = model.graph
    names = list(dict.fromkeys(request.outputs or [value.name for value in proto.output]))
    functions = Functions(model.functions)
    functions.check_size(proto.node)
    _check_names(proto, names)
    reader = Reader(tensors, functions)
    graph = reader.graph(proto, Scope(opsets_of(model.opset_import)), names)
    reader.check()

    weights = stored_in(proto)
    taken = [
        value
        for value in proto.input
        if value.name not in weights and (value.name in graph.needs or not request.outputs)
    ]
    inputs = _inputs(taken, request.inputs)
    if unmade := set(graph.needs).difference(desc.name for desc in inputs):
        raise ValueError(f"nothing makes the value {min(unmade)!r}")
    typed = {value.name: value for value in proto.output if value.type.WhichOneof("value")}
    declared = {name: _element_dtype(typed[name]) for name in names if name in typed}
    shapes = {name: shape for name in declared if (shape := _shape(typed[name])) is not None}
    dtype = widest_float([*declared.values(), *(desc.dtype for desc in inputs)])

    def function_for(outputs: Sequence[str]) -> _Function:
        return _Function(
            replace(graph, outputs=outputs),
            {desc.name: desc.dtype for desc in inputs},
            {name: each for name, each in declared.items() if each.kind == "f"},
            dtype if request.dtype is None else None,
        )

    function = function_for(graph.outputs)
    file = GraphFile(
        tensors.files,
        "built in",
        length_names=() if request.inputs else list(map(_length_names, taken)),
        index_inputs=function.plans.index_inputs(),
        box_outputs=dependence.box_outputs(graph),
    )
    network = Network(
        function,
        inputs,
        dtype=dtype,
        outputs=[nd.DataDesc(name, shapes[name], declared[name]) for name in names]
        if len(shapes) == len(names)
        else None,
        graph_file=file,
    )
    return with_free_batch(network, graph, function_for, request.inputs)


def read_model(
    path: Path, request: Request, fetch: Callable[[str], object] | None = None
) -> Network:
    try:
        with path.open("rb") as file:
            model, places = parse(Source(file, path.stat().st_size))
            network = _network(model, Tensors(path, places, fetch), request)
        places.clear()  # the network may be pickled, which an open file cannot be
        return network
    except ValueError as error:
        raise ValueError(f"cannot load {str(path)!r}: {error}") from None
