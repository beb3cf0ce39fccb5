"""Values and functions that cross between the languages when asked to."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ndbridge.jvm._arguments import NUMBERS, Crossing
from ndbridge.jvm._handles import java_array, python_array
from ndbridge.jvm._java import ARRAY, FUNCTION, PRIMITIVE, JavaObject, java_class
from ndbridge.jvm._proxies import proxy
from ndbridge.jvm._start import require_bridge

import ndbridge as nd
from ndbridge.typing import as_dtype

_PLAIN: dict[str, Any] = {
    "boolean": bool,
    "java.lang.Boolean": bool,
    "float": np.float32,
    "java.lang.Float": np.float32,
    "java.lang.String": str,
}


def to_java(value: Any, /) -> JavaObject:
    """The Java form of a value, whose exact type picks among overloaded methods.

    An NDArray or a NumPy array becomes a Java `NDArray` over the same memory. A primitive becomes
    a Java primitive of its name, any other number a `double`, `float`, `long` or `boolean`, and a
    dtype a `DType`. A list, tuple or dict becomes a `List` or `Map` of such values.
    """
    require_bridge()
    return Crossing().natural(value)


def from_java(value: JavaObject, /) -> Any:
    """The reverse of `to_java`. An array shares its memory, and outlives the Java one's closing."""
    require_bridge()
    if value is None:
        return None
    if isinstance(value, java_class(ARRAY)):
        return python_array(value)
    if isinstance(value, java_class(PRIMITIVE)):
        single = isinstance(value, java_class("org.ndbridge.Float32"))
        return (nd.Float32 if single else nd.Float64)(value.data())
    if isinstance(value, java_class("org.ndbridge.DType")):
        return as_dtype(str(value))
    if isinstance(value, java_class("java.util.Map")):
        return {from_java(key): from_java(item) for key, item in value.items()}
    if isinstance(value, java_class("java.util.List") | java_class("java.lang.Object[]")):
        return [from_java(item) for item in value]
    if any(isinstance(value, java_class(f"{name}[]")) for name in NUMBERS):
        return nd.asarray(np.array(value))
    for name, convert in _PLAIN.items():
        if isinstance(value, java_class(name)):
            return convert(value)
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(
        "from_java takes a Java NDArray, primitive, DType, number or string, or a List, Map or "
        f"array of them; got {type(value).__name__}"
    )


def _as_array(value: Any) -> nd.NDArray:
    return python_array(value) if isinstance(value, java_class(ARRAY)) else nd.asarray(value)


def function(f: Callable[..., Any], /) -> JavaObject:
    """An `org.ndbridge.ArrayFunction` that any Java thread may call.

    `f` takes NDArrays, and returns an array or a number, or a tuple or list of them. If it raises,
    Java gets a `RuntimeException` with the error's text and traceback.
    """
    require_bridge()
    if not callable(f):
        raise TypeError(f"jvm.function takes a callable, not {type(f).__name__}")
    name = getattr(f, "__name__", type(f).__name__)

    def results(inputs: JavaObject) -> list[nd.NDArray]:
        if inputs is None or any(array is None for array in inputs):
            raise TypeError(f"an input of {name} is null")
        result = f(*map(python_array, inputs))
        if result is None:
            raise TypeError(f"{name} returned None, not an array")
        return list(map(_as_array, result if isinstance(result, tuple | list) else [result]))

    def apply(inputs: JavaObject) -> JavaObject:
        arrays = results(inputs)
        if len(arrays) != 1:
            raise ValueError(f"{name} has {len(arrays)} results; call applyAll")
        return java_array(arrays[0])

    def apply_all(inputs: JavaObject) -> JavaObject:
        return java_class(f"{ARRAY}[]")([java_array(array) for array in results(inputs)])

    return proxy(FUNCTION, "java.lang.RuntimeException", apply=apply, applyAll=apply_all)
