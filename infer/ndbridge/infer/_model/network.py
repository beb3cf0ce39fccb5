"""What an importer is asked for, and what it gives: a function of arrays, and facts about it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ndbridge import DataDesc
from ndbridge.infer._ndb.text import Boxes, Scores
from ndbridge.infer._vision.preprocess import Preprocess
from ndbridge.typing import DType, Shape

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class NeedsExamplesError(ValueError):
    """The inputs' values decide more than lengths, so only a trace with examples can go on."""


@dataclass(frozen=True)
class Request:
    """The model that the user named, and the options that they gave."""

    model: str | os.PathLike[str]
    inputs: Sequence[DataDesc] | None = None  # applied afterwards, so an importer may ignore them
    outputs: Sequence[str] | None = None
    dtype: DType | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # those of one format


@dataclass(frozen=True)
class GraphFile:
    """What only an ONNX or MXNet graph has. Inputs are given by position."""

    # Those that it and its weights were read from.
    paths: Collection[Path] = ()
    # Whether the inputs' lengths are built in, but for a batch of one, or are only the likeliest.
    lengths: Literal["built in", "guessed"] | None = None
    # Inputs of which the graph takes a single sample, so a batch is split.
    one_at_a_time: frozenset[int] = frozenset()
    # For each input, the name that the file gives each of its lengths. Those of one name agree.
    length_names: Sequence[tuple[str | None, ...]] = ()
    # Shapes that its inputs have had in a run, to trace at if it takes none that can be guessed.
    seen_shapes: Sequence[Shape] = ()
    # Float inputs that only pick elements. Either dtype reads them as doubles.
    index_inputs: frozenset[int] = frozenset()
    # Outputs whose rows are the boxes that were kept, and not samples.
    box_outputs: frozenset[str] = frozenset()
    # How many labels a file beside it has. The network has them only if they fit.
    labels_beside: int = 0


@dataclass(frozen=True)
class Network:
    # Gives an array, or a list, tuple or dict of them. It computes in the dtype of its inputs, but
    # a graph file's has a `dtype` keyword, which integer inputs need.
    function: Callable[..., Any]
    inputs: Sequence[DataDesc]
    labels: Sequence[str] = ()
    preprocess: Preprocess | None = None
    boxes: Boxes | None = None
    # An importer may know these. Otherwise they are found by tracing the function.
    scores: Scores | None = None
    dtype: DType | None = None
    samples_independent: bool = False
    outputs: Sequence[DataDesc] | None = None
    # The height and width that it was trained at, if its input leaves them free.
    trained_sides: Sequence[int | None] = (None, None)
    # Whether it would take the padding around a picture for a part of it.
    needs_bare_pictures: bool = False
    graph_file: GraphFile = GraphFile()
    # The user's own function, if that is the model. What it reads may change.
    python: Callable[..., Any] | None = None


def is_double(dtype: DType) -> bool:
    return dtype in (np.float64, np.complex128)


def widest_float(dtypes: Sequence[DType]) -> DType:
    """A complex dtype counts as its parts do."""
    return FLOAT64 if any(map(is_double, dtypes)) else FLOAT32


def input_dtype(desc: DataDesc, dtype: DType) -> DType:
    """What an input is converted to when the model runs in `dtype`."""
    if desc.dtype.kind == "c":
        return np.promote_types(dtype, np.complex64)
    return dtype if desc.dtype.kind == "f" else desc.dtype


def inputs_in(network: Network, dtype: DType) -> list[DataDesc]:
    return [
        DataDesc(desc.name, desc.shape, input_dtype(desc, dtype), desc.layout)
        for desc in network.inputs
    ]


def tied_axes(network: Network) -> dict[str, list[tuple[int, int]]]:
    """The free axes that share each name, as an input's position and one of its axes."""
    axes: dict[str, list[tuple[int, int]]] = {}
    for at, names in enumerate(network.graph_file.length_names):
        for axis, name in enumerate(names):
            if name and network.inputs[at].shape[axis] is None:
                axes.setdefault(name, []).append((at, axis))
    return {name: each for name, each in axes.items() if each[1:]}


def has_samples(desc: DataDesc) -> bool:
    return desc.shape[:1] == (None,)


def batch_advice(desc: DataDesc, shape: Sequence[int | None]) -> str:
    """What to add to the refusal of a shape, if only a first length of 1 stands in its way."""
    if len(shape) < 2 or desc.shape[:1] != (1,) or not desc.accepts((1, *shape[1:])):
        return ""
    return (
        ". If its first axis holds samples, and each output's does, give it in inputs= a first "
        "length of None and a layout that starts with N"
    )


def reshaped(desc: DataDesc, shape: Sequence[int | None]) -> DataDesc:
    return DataDesc(desc.name, shape, desc.dtype, desc.layout)


def as_its_graph_takes(network: Network) -> Network:
    """With one sample in each input of which the graph takes no more."""
    singles = network.graph_file.one_at_a_time
    inputs = [
        reshaped(desc, (1, *desc.shape[1:])) if at in singles else desc
        for at, desc in enumerate(network.inputs)
    ]
    return replace(network, inputs=inputs)
