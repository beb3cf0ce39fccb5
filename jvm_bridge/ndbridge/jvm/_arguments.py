"""Fits Python's values to Java's parameter types.

Left to itself, JPype gives a NumPy float64 to `float` rather than `double`, reads an array as a
number, and splits one into rows for `NDArray...`. So the bridge ranks the types that each value
can become without loss, and hands JPype values of exactly the best.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ndbridge.jvm._handles import java_array, java_primitive
from ndbridge.jvm._java import ARRAY, PRIMITIVE, JavaObject, java_class, jpype

import ndbridge as nd
from ndbridge.typing import as_dtype

_OBJECT = "java.lang.Object"
_DTYPE = "org.ndbridge.DType"
_LISTS = ["java.util.List", "java.util.Collection", "java.lang.Iterable"]
_ELEMENTS = {
    "bool": ["boolean"],
    "int8": ["byte"],
    "int16": ["short"],
    "int32": ["int", "long"],
    "int64": ["long", "int"],
    "float16": ["float", "double"],
    "float32": ["float", "double"],
    "float64": ["double"],
}
NUMBERS = {names[0] for names in _ELEMENTS.values()}
# The rank of a conversion that is left to JPype, behind each of the bridge's own.
_BY_JPYPE = 10
_MOST_NUMBER_TYPES = 5
_FLOAT_DIGITS = {"float": 24, "double": 53}

_ARRAYS = (nd.NDArray, np.ndarray)
_TYPED_FLOATS = (nd.Primitive, np.floating)
_OURS = (*_ARRAYS, nd.Primitive, np.number, np.bool_, np.dtype, list, tuple, dict)


def needs_fitting(value: Any) -> bool:
    return isinstance(value, _OURS) or _is_dtype(value)


def _is_dtype(value: Any) -> bool:
    return isinstance(value, np.dtype) or (type(value) is type and issubclass(value, np.generic))


def _on_host(array: Any) -> Any:
    return np.asarray(array.to_device("cpu") if isinstance(array, nd.NDArray) else array)


def _types_of_array(array: Any) -> list[str]:
    if array.ndim == 0:
        return [ARRAY, *_types_of(_on_host(array)[()])]
    return [ARRAY, *(each + "[]" * array.ndim for each in _ELEMENTS.get(array.dtype.name, []))]


def _types_of(value: Any) -> list[str]:
    """Those that the bridge can turn it into, best first."""
    if isinstance(value, _ARRAYS):
        return _types_of_array(value)
    if isinstance(value, _TYPED_FLOATS):
        if value.dtype.itemsize <= 4:
            return ["org.ndbridge.Float32", PRIMITIVE, "float", "double"]
        return ["org.ndbridge.Float64", PRIMITIVE, "double"]
    if isinstance(value, bool | np.bool_):
        return ["boolean", "long", "double"]
    if type(value) is int or isinstance(value, np.integer):
        sizes = {"long": 63, "int": 31, "short": 15, "byte": 7}
        fitting = [name for name, bits in sizes.items() if -(2**bits) <= int(value) < 2**bits]
        return [*fitting, "double"] if fitting else []
    if type(value) is float:
        return ["double"]
    if _is_dtype(value):
        return [_DTYPE]
    if isinstance(value, dict):
        return ["java.util.Map"]
    return _LISTS if isinstance(value, list | tuple) else []


def rank(value: Any, target: str) -> float:
    """How well a value fits a type: 0 is best, and infinity is not at all."""
    if isinstance(value, list | tuple) and target.endswith("[]"):
        empty = min(rank(0.0, target[:-2]), _BY_JPYPE)
        return max((rank(item, target[:-2]) for item in value), default=empty)
    if target in (types := _types_of(value)):
        # Rows of numbers are an array of arrays, where one is taken, and no list of NDArrays.
        has_rows = target in _LISTS and any(isinstance(item, list | tuple) for item in value)
        return types.index(target) + has_rows * _MOST_NUMBER_TYPES
    if needs_fitting(value):
        return _BY_JPYPE if target == _OBJECT else math.inf
    try:
        fit = java_class(target)._canConvertToJava(value)
    except TypeError:  # only another class loader has a class of this name
        return _BY_JPYPE
    return {"exact": 0, "implicit": _BY_JPYPE}.get(fit, math.inf)


def _check_integers(items: Sequence[Any], element: str) -> None:
    for item in items if element in _FLOAT_DIGITS else ():
        if isinstance(item, int | np.integer):
            digits = len(f"{abs(int(item)):b}".rstrip("0"))
            if digits > _FLOAT_DIGITS[element]:
                raise TypeError(f"a {element}[] would round the integer {item}; pass an array")


class Crossing:
    """Converts the arguments of one call, and remembers the Java arrays that it made."""

    def __init__(self) -> None:
        self.arrays: list[JavaObject] = []

    def fitted(self, value: Any, target: str) -> Any:
        """The value as a type that has a finite `rank` for it."""
        if isinstance(value, list | tuple) and target.endswith("[]"):
            _check_integers(value, target[:-2])
            return java_class(target)([self.fitted(item, target[:-2]) for item in value])
        if target not in _types_of(value):
            return self.natural(value) if needs_fitting(value) else value
        if target.endswith("[]"):
            if target.startswith("int"):  # JPype would wrap a buffer's numbers that do not fit
                return java_class(target)(value.tolist())
            elements = np.ascontiguousarray(nd.asarray(value, device="cpu"))
            return jpype().JArray.of(elements, java_class(target.rstrip("[]")))
        if target in NUMBERS:
            return java_class(target)(value if type(value) in (int, float, bool) else _item(value))
        if target.startswith((PRIMITIVE, "org.ndbridge.Float")):
            return java_primitive(_on_host(value)[()] if isinstance(value, _ARRAYS) else value)
        return self.natural(value)

    def natural(self, value: Any) -> Any:
        """The value where no declared type guides the choice."""
        if isinstance(value, _ARRAYS):
            self.arrays.append(array := java_array(nd.asarray(value)))
            return array
        if isinstance(value, nd.Primitive):
            return java_primitive(value)
        if isinstance(value, list | tuple):
            items = java_class("java.util.ArrayList")()
            for item in value:
                items.add(self.natural(item))
            return items
        if isinstance(value, Mapping) and not isinstance(value, java_class(_OBJECT)):
            entries = java_class("java.util.LinkedHashMap")()
            for key, item in value.items():
                entries.put(self.natural(key), self.natural(item))
            return entries
        if _is_dtype(value):
            return java_class(_DTYPE).valueOf(as_dtype(value).name.upper())
        if number := next((name for name in _types_of(value) if name in NUMBERS), None):
            return self.fitted(value, number)
        if type(value) is int or isinstance(value, np.integer):
            raise OverflowError(f"{value} does not fit in a Java long")
        if isinstance(value, np.number | complex):
            raise TypeError(f"Java has no form of a {type(value).__name__}")
        return value


def _item(number: Any) -> Any:
    return number.data if isinstance(number, nd.Primitive) else nd.asarray(number).item()
