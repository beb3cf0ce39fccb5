"""Operators that choose values or pass them on."""
# ruff: noqa: N802

from collections.abc import Callable
from typing import TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import any_traced
from ndbridge.infer._importers.onnx.operators.table import define, operator

Branch: TypeAlias = Callable[[], list[NDArray]]

TRAINING_MODE = "it is in training mode; export the model for inference"


@operator
def If(condition: bool, *, then_branch: Branch, else_branch: Branch) -> list[NDArray]:
    return then_branch() if condition else else_branch()


@operator
def Identity(x: NDArray) -> NDArray:
    return x


@operator
def Dropout(
    x: NDArray, ratio: NDArray | float = 0.5, training_mode: bool = False, *, seed: int = 0
) -> list[NDArray]:
    if training_mode and (any_traced(ratio) or ratio != 0):
        raise ValueError(TRAINING_MODE)
    return [x, nd.broadcast_to(True, x.shape)]


@define("Dropout", before=10)
def dropout_with_float_mask(x: NDArray, *, ratio: float = 0.5) -> list[NDArray]:
    return [x, nd.broadcast_to(nd.ones((), dtype=x.dtype), x.shape)]
