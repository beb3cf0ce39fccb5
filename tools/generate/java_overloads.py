"""The overloads that stand in Java for one function's optional arguments and unions of types."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from table import Function, Parameter

_PLAIN_TYPES = {
    "array": "NDArray",
    "target": "NDArray",
    "arrays": "List<NDArray>",
    "number": "double",
    "real": "double",
    "flag": "boolean",
    "text": "String",
    "dtype": "DType",
    "device": "Device",
}
_NUMBERS = ("long", "double", "Primitive")
# The numbers that make sense, by the start of a function's name or by a parameter's name.
_ONLY = {
    "bitwise": ("long",),
    "logical": (),
    **dict.fromkeys(("integers", "permutation", "choice"), ("long",)),
    "condition": (),
    **dict.fromkeys(("repeats", "bins", "obj"), ("long",)),
    "q": ("double",),
}
_AXES = ("axis", "axes", "source", "destination")
_SHAPES = ("shape", "shapes", "size")
_WHOLE = ("integer", "integers", "lists")


class Slot(NamedTuple):
    parameter: Parameter
    type: str


Overload = tuple[Slot, ...]


def _is_option(function: Function, parameter: Parameter) -> bool:
    """Some are there only because NumPy has them, and change nothing or repeat another."""
    names = {each.name for each in function.parameters}
    repeats = parameter.name == "ddof" and "correction" in names
    return not repeats and parameter.name not in ("out", "stable", "optimize")


def _in_order(parameters: list[Parameter]) -> list[Parameter]:
    """`keepdims` comes first of the keywords, since it is the one most used."""
    keywords = [each for each in parameters if each.passed == "by_name"]
    if any(each.name == "axis" for each in keywords):
        return parameters
    others = [each for each in parameters if each not in keywords]
    return others + sorted(keywords, key=lambda each: each.name != "keepdims")


def _selections(parameters: list[Parameter], *, makes: bool) -> Iterator[list[Parameter]]:
    """Which parameters each overload has. A maker's device and dtype come before its shape."""
    leading = [p for takes in ("device", "dtype") for p in parameters if makes and p.takes == takes]
    required = [each for each in parameters if each.default is None]
    optional = [each for each in _in_order(parameters) if each not in required + leading]
    for count in range(len(optional) + 1):
        if count and count < len(optional) and optional[count].takes == "target":
            continue  # such as a `beta` with nothing to scale
        yield required + optional[:count]
        if leading and leading[-1].takes == "dtype":
            yield leading[-1:] + required + optional[:count]
    yield leading + required + optional
    # An option that its type identifies needs none of those before it.
    kinds = [each.takes for each in optional]
    for each in optional:
        if each.takes in ("array", "text", "dtype", "device") and kinds.count(each.takes) == 1:
            yield [*required, each]


def _numbers_for(function: Function, parameter: Parameter, number: str) -> Sequence[str]:
    """What it may be besides an array, in the overloads for that type of number."""
    usual = ("double",) if function.group == "random" else _NUMBERS
    allowed = _ONLY.get(function.name.split("_")[0], usual)
    return _ONLY.get(parameter.name, [number] if number in allowed else [])


def _operand_types(function: Function, chosen: list[Parameter]) -> Iterator[dict[str, str]]:
    """Each operand is an array or a number. One overload's numbers are all of one type, but for
    those whose name fixes theirs."""
    operands = [p for p in chosen if p.takes in ("operand", "fill") or p.name == "q"]
    is_range = not function.group and function.parameters[0].takes == "number"
    bounds = [each for each in chosen if is_range and each.takes == "number"]
    has_options = any(p.default is not None and p not in operands + bounds for p in chosen)
    numbers = _NUMBERS[:2] if has_options else _NUMBERS
    if bounds:
        yield from ({each.name: number for each in bounds} for number in numbers)
        return
    yield {each.name: "NDArray" for each in operands}
    for number in numbers:
        choices = [("NDArray", *_numbers_for(function, p, number)) for p in operands]
        for types in itertools.product(*choices):
            lacks_array = function.parameters[0] in operands and "NDArray" not in types
            # A null would fit both an array and a Primitive.
            takes_null = number == "Primitive" and any(each.takes_none for each in operands)
            if not lacks_array and not (takes_null and "NDArray" in types):
                yield {each.name: kind for each, kind in zip(operands, types, strict=True)}


def _type(function: Function, parameter: Parameter, depth: int, either: str) -> str:
    """Lists of integers are single numbers at depth 0, and as deep as they may be at depth 2."""
    if parameter.takes not in _WHOLE:
        return _PLAIN_TYPES.get(parameter.takes, either)
    element = "int" if parameter.name.startswith(_AXES) else "long"
    deepest = _WHOLE.index(parameter.takes)
    is_shape = parameter.name in _SHAPES and not function.name.endswith("pool")
    is_order = parameter.name == "axes" and parameter.takes == "integers"
    return element + "[]" * (deepest if is_shape or is_order else min(depth, deepest))


def _variadic(overloads: list[Overload]) -> Iterator[Overload]:
    """A last array becomes varargs, unless a second number there has another meaning."""
    for overload in overloads:
        if not overload:
            yield overload
            continue
        *others, (parameter, kind) = overload
        followers = [
            after.parameter.takes
            for each in overloads
            for before, after in itertools.pairwise(each)
            if before.parameter == parameter
        ]
        is_free = not any(takes in (*_WHOLE, "operand", "fill") for takes in followers)
        is_list = parameter.takes == "integers" or parameter.passed == "variadic"
        is_alone = not any(each.type.endswith("[]") for each in others)
        if kind == "List<NDArray>":
            yield overload
            yield (*others, Slot(parameter, "NDArray..."))
        elif kind.endswith("[]") and is_list and is_free and is_alone:
            yield (*others, Slot(parameter, kind[:-2] + "..."))
        else:
            yield overload


def _nullable(overloads: list[Overload]) -> Iterator[Overload]:
    """A length before an axis may be null, since an axis in its place would read as a length."""
    for overload in overloads:
        yield overload
        for at, ((parameter, kind), after) in enumerate(itertools.pairwise(overload)):
            is_length = parameter.takes == "integer" and parameter.takes_none and kind == "long"
            if is_length and after.parameter.name == "axis":
                yield (*overload[:at], Slot(parameter, "Long"), *overload[at + 1 :])


def options_of(function: Function, *, skip: int) -> list[Parameter]:
    """The parameters that Java has, after the first `skip`."""
    return [each for each in function.parameters[skip:] if _is_option(function, each)]


def typed(function: Function, chosen: list[Parameter]) -> list[Overload]:
    found = (
        tuple(Slot(p, given.get(p.name) or _type(function, p, depth, either)) for p in chosen)
        for given in _operand_types(function, chosen)
        for depth in range(3)
        for either in ("double", "String")
    )
    return list(dict.fromkeys(found))


def overloads_of(function: Function, *, skip: int) -> list[Overload]:
    parameters = options_of(function, skip=skip)
    makes = function.group == "random" or function.parameters[0].takes not in ("array", "operand")
    selections = _selections(parameters, makes=makes)
    found = [overload for chosen in selections for overload in typed(function, chosen)]
    return list(_variadic(list(_nullable(list(dict.fromkeys(found))))))
