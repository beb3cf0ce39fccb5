"""A Python function for Java to call."""

from collections.abc import Callable
from typing import Any

from ndbridge.jvm._handles import java_array, python_array
from ndbridge.jvm._java import ARRAY, FUNCTION, JavaObject, java_class
from ndbridge.jvm._proxies import proxy
from ndbridge.jvm._start import require_bridge

import ndbridge as nd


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
