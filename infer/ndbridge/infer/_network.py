"""What an importer gives: a function of arrays, and what is known about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ndbridge import DataDesc
from ndbridge._dtypes import DType, is_float
from ndbridge.infer._preprocess import Preprocess

# What a classifier's output holds. Independent logits are those of classes that may all apply.
Scores = Literal["logits", "independent_logits", "probabilities"]


@dataclass(frozen=True)
class Network:
    # Gives an array, or a list, tuple or dict of them. It computes in the dtype of its inputs.
    function: Callable[..., Any]
    inputs: Sequence[DataDesc]
    labels: Sequence[str] = field(default_factory=list)
    preprocess: Preprocess | None = None
    # An importer may know these. Otherwise they are found by tracing the function.
    scores: Scores | None = None
    dtype: DType | None = None
    samples_independent: bool = False


def widest_float(dtypes: Sequence[DType]) -> DType:
    return np.dtype(np.float64 if np.float64 in dtypes else np.float32)


def input_dtype(desc: DataDesc, dtype: DType) -> DType:
    """What an input is converted to when the model runs in `dtype`."""
    return dtype if is_float(desc.dtype) else desc.dtype
