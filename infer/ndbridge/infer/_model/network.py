"""What an importer is asked for, and what it gives: a function of arrays, and facts about it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ndbridge import DataDesc, TraceError
from ndbridge._core.dtypes import DType, is_float
from ndbridge.infer._vision.preprocess import Preprocess

# What a classifier's output holds. Independent logits are those of classes that may all apply.
Scores = Literal["logits", "independent_logits", "log_probabilities", "probabilities"]
# The forms of a detector's outputs.
Boxes = Literal["detr", "gluoncv", "multibox"]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class DataDependentError(TraceError, ValueError):
    """A shape depends on the inputs' values, so the model can only be run op by op."""

    def __str__(self) -> str:
        return f"the model cannot be compiled or saved, because {self.args[0]}"


@dataclass(frozen=True)
class Request:
    """The model that the user named, and the options that they gave."""

    model: str | os.PathLike[str]
    inputs: Sequence[DataDesc] | None = None  # applied afterwards, so an importer may ignore them
    outputs: Sequence[str] | None = None
    dtype: DType | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # those of one format


@dataclass(frozen=True)
class Network:
    # Gives an array, or a list, tuple or dict of them. It computes in the dtype of its inputs.
    function: Callable[..., Any]
    inputs: Sequence[DataDesc]
    labels: Sequence[str] = field(default_factory=list)
    preprocess: Preprocess | None = None
    boxes: Boxes | None = None
    # For padded images, the function can take a second argument that is true on the pictures.
    takes_mask: bool = False
    # An importer may know these. Otherwise they are found by tracing the function.
    scores: Scores | None = None
    dtype: DType | None = None
    samples_independent: bool = False
    outputs: Sequence[DataDesc] | None = None
    # The function has a `dtype` keyword, and alone sees to its precision. Integer inputs need this.
    takes_dtype: bool = False
    # The lengths in `inputs` are built into the function, but for a batch of one.
    keeps_lengths: bool = False
    # `inputs` are only the likeliest shapes, and the function itself refuses what it cannot take.
    tries_any_shape: bool = False
    # The positions of inputs of which the function takes a single sample, so a batch is split.
    one_at_a_time: frozenset[int] = frozenset()
    # The positions of inputs whose values set a shape, an axis or a branch.
    setting_inputs: frozenset[int] = frozenset()
    # The positions of float inputs that only pick elements. Either dtype reads them as doubles.
    index_inputs: frozenset[int] = frozenset()
    # For each output that a trace pads, the output that says how many of its rows are meant.
    counts: Mapping[str, str] = field(default_factory=dict)
    # How many labels lay beside a model that did not fit them, and so may be no classifier.
    unfit_labels: int = 0
    # The labels merely lay beside the model, so a map of pixels is saved without them.
    labels_were_found: bool = False
    # The files that a graph and its weights were read from.
    files: Collection[Path] = ()
    # The user's own function, if that is the model. What it reads may change.
    python: Callable[..., Any] | None = None


def widest_float(dtypes: Sequence[DType]) -> DType:
    return np.dtype(np.float64 if np.float64 in dtypes else np.float32)


def input_dtype(desc: DataDesc, dtype: DType) -> DType:
    """What an input is converted to when the model runs in `dtype`."""
    return dtype if is_float(desc.dtype) else desc.dtype


def inputs_in(network: Network, dtype: DType) -> list[DataDesc]:
    return [
        DataDesc(desc.name, desc.shape, input_dtype(desc, dtype), desc.layout)
        for desc in network.inputs
    ]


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
