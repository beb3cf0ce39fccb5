"""The table of operators, each a function whose signature describes it.

Inputs are positional and attributes are keywords, so a parameter serves both the opsets in which it
was an attribute and those in which it is an input. An input annotated as anything but an array is
static. `Lengths` and `Static` may be free; any other, such as an axis, must be known while tracing.
A function with an `outputs` keyword is told how many its node has.
"""

import inspect
import math
import struct
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar, get_args

from ndbridge import NDArray
from ndbridge._compile.interface import example_of, is_constant, lengths_in
from ndbridge.infer._importers.index_arithmetic import Twin
from ndbridge.infer._model.network import NeedsExamplesError

Ints: TypeAlias = Sequence[int]
Floats: TypeAlias = Sequence[float]
# A static input that stays an array, because its dtype matters.
Static: TypeAlias = Annotated[NDArray, "static"]
# One that is read with `lengths_of`.
Lengths: TypeAlias = Annotated[NDArray | Ints | int, "lengths"]

Function = TypeVar("Function", bound=Callable[..., Any])
Reader: TypeAlias = Callable[[NDArray | list[int]], Any]


class Listed(NamedTuple):
    """A small array of int64, some of which are free lengths."""

    shape: tuple[int, ...]
    items: list[int]  # in row-major order


def as_float32(number: float) -> float:
    """Rounded to float32, as every float attribute is, and so every default."""
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


def lengths_of(given: Lengths, guesses: Sequence[int] = ()) -> list[Any]:
    """Where the data decides them, a trace goes on with the `guesses` for examples."""
    if isinstance(given, NDArray):
        return lengths_in(given, list(map(example_of, guesses)))
    return list(given) if isinstance(given, Sequence) else [given]


def count_of(given: Lengths) -> int:
    """How many there are, which the ranks decide."""
    return int(given.size) if isinstance(given, NDArray) else len(lengths_of(given))


def _fixed(given: NDArray | list[int]) -> list[Any]:
    if not is_constant(given):
        raise NeedsExamplesError("its axes or its mode depend on the inputs' values")
    return [each.__class__(each) for each in lengths_of(given)]


def only(numbers: Sequence[Any]) -> Any:
    if len(numbers) != 1:
        raise ValueError(f"it needs one number, got {len(numbers)}")
    return numbers[0]


def _static_reader(annotation: Any) -> Reader | None:
    kinds = {annotation, *get_args(annotation)}
    if kinds & {Static, Lengths}:
        return lambda given: given
    if kinds & {NDArray, Twin}:
        return None
    return _fixed if kinds & {Ints, Floats} else lambda given: only(_fixed(given))


class Operator:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature = inspect.signature(function)
        self.counts_outputs = "outputs" in self.signature.parameters
        self._parameters = list(self.signature.parameters.values())
        # By the position of each static input.
        self.static_inputs: dict[int, Reader] = {
            position: reader
            for position, parameter in enumerate(self._parameters)
            if parameter.kind is not parameter.KEYWORD_ONLY
            and (reader := _static_reader(parameter.annotation))
        }

    def takes_list(self, position: int) -> bool:
        """Whether this input may be given as its elements."""
        if position not in self.static_inputs:
            return False
        annotation = self._parameters[position].annotation
        return Static not in (annotation, *get_args(annotation))

    def arguments(self, operands: Sequence[Any]) -> list[Any]:
        arguments = list(operands)
        for position, operand in enumerate(operands):
            if operand is None:
                arguments[position] = self._parameters[position].default
            elif position in self.static_inputs:
                arguments[position] = self.static_inputs[position](operand)
        return arguments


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
