"""The table of operators, each a function whose signature describes it.

Inputs are positional. Settings are keywords, with MXNet's names and defaults, and are read from
their text by their annotations. A `precision` keyword is given the float dtype of the run.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from ndbridge.typing import DType

Ints: TypeAlias = Sequence[int]
Floats: TypeAlias = Sequence[float]
Bounds: TypeAlias = Sequence[int | None]

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]
    signature: inspect.Signature
    keeps_axes: bool  # each axis of the result means what it did in the inputs
    ignores_label: bool  # only training reads the inputs after the first


OPERATORS: dict[str, Operator] = {}


def define(
    *names: str, keeps_axes: bool = False, ignores_label: bool = False
) -> Callable[[Function], Function]:
    """Enters a function under every name that a release of MXNet wrote for it."""

    def enter(function: Function) -> Function:
        entry = Operator(function, inspect.signature(function), keeps_axes, ignores_label)
        OPERATORS.update(dict.fromkeys(names, entry))
        return function

    return enter


def in_precision(dtype: DType | None, precision: DType) -> DType:
    """Every float that a graph names is the run's own, so nothing is narrowed on the way."""
    return precision if dtype is None or dtype.kind == "f" else dtype
