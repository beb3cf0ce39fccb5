"""The ops of any kind of model, for the commands that look inside it."""

from collections.abc import Sequence

import numpy as np

import ndbridge as nd
from ndbridge._compile.traced import Input, trace_function
from ndbridge._core.array import Shape
from ndbridge._core.dtypes import DType
from ndbridge._trace.graph import Graph
from ndbridge.infer._cli.options import parse_shapes, shape_text
from ndbridge.infer._model.adapting import for_shapes
from ndbridge.infer._model.model import Model
from ndbridge.infer._model.network import Network, input_dtype
from ndbridge.infer._model.tracing import trace_network
from ndbridge.infer._ndb.archive import Archive
from ndbridge.infer._predictor import replay_saved


def check_fixed(inputs: Sequence[nd.DataDesc]) -> None:
    for desc in inputs:
        if None in desc.shape[1:]:
            raise ValueError(
                f"input {desc.name!r} has shape {shape_text(desc.shape)}; fix all but its first "
                "length with --shape"
            )


def source_for(model: Model, shape: str | None) -> Network | Archive:
    if shape is None:
        return model.source
    if isinstance(model.source, Archive):
        raise ValueError("a .ndb file fixes its shapes, so --shape is for the original model")
    return for_shapes(model.source, [parse_shapes(shape)])[0]


def dtypes_of(model: Model) -> list[DType]:
    """Those that it can run in, its own first."""
    if isinstance(model.source, Archive):
        return model.source.dtypes()
    return list(dict.fromkeys([model.dtype, np.dtype(np.float32), np.dtype(np.float64)]))


def graph_of(
    model: Model,
    source: Network | Archive,
    dtype: DType,
    shapes: Sequence[Shape],
) -> Graph:
    if isinstance(source, Network):
        return trace_network(source, dtype, shapes).graph
    loaded = model.loaded(dtype)
    inputs = [
        Input(input_dtype(desc, dtype), shape)
        for desc, shape in zip(loaded.inputs, shapes, strict=True)
    ]
    return trace_function(lambda *arrays: replay_saved(source, loaded, list(arrays)), inputs).graph
