"""The table of operators, each a function whose signature describes it.

Inputs are positional and attributes are keywords, so a parameter serves both the opsets in which it
was an attribute and those in which it is an input. An input annotated as anything but an array is
static: its value decides a shape, an axis or a branch, and must be known while tracing. A function
with an `outputs` keyword is told how many its node has.
"""

import inspect
import math
import struct
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias, TypeVar, get_args

from ndbridge import NDArray

Ints: TypeAlias = Sequence[int]
Floats: TypeAlias = Sequence[float]
# A static input that stays an array, because its dtype matters.
Static: TypeAlias = Annotated[NDArray, "static"]

Function = TypeVar("Function", bound=Callable[..., Any])
Reader: TypeAlias = Callable[[NDArray], Any]


def as_float32(number: float) -> float:
    """Rounded to float32, as every float attribute is, and so every default."""
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


def _static_reader(annotation: Any) -> Reader | None:
    kinds = {annotation, *get_args(annotation)}
    if Static in kinds:
        return lambda array: array
    if NDArray in kinds:
        return None
    if kinds & {Ints, Floats}:
        return lambda array: array.reshape(-1).tolist()
    return NDArray.item


class Operator:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature = inspect.signature(function)
        self.counts_outputs = "outputs" in self.signature.parameters
        # By the position of each static input.
        self.static_inputs: dict[int, Reader] = {
            position: reader
            for position, parameter in enumerate(self.signature.parameters.values())
            if parameter.kind is not parameter.KEYWORD_ONLY
            and (reader := _static_reader(parameter.annotation))
        }


# By name, and then by the first opset that it no longer serves.
_OPERATORS: dict[str, dict[float, Operator]] = {}


def define(name: str, *, before: float = math.inf) -> Callable[[Function], Function]:
    """Enters a function under another name than its own, or for older opsets only."""

    def enter(function: Function) -> Function:
        _OPERATORS.setdefault(name, {})[before] = Operator(function)
        return function

    return enter


def operator(function: Function) -> Function:
    return define(function.__name__)(function)


def find_operator(name: str, opset: int) -> Operator | None:
    forms = _OPERATORS.get(name, {})
    return next((forms[end] for end in sorted(forms) if opset < end), None)
