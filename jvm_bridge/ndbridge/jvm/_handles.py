"""An array crosses as one more reference to its native handle."""

from typing import Any

from ndbridge.jvm._java import INTEROP, JavaObject, java_class

import ndbridge as nd
from ndbridge._core.abi import check, ffi, lib
from ndbridge._core.array import wrap


def _address(pointer: Any) -> int:
    return int(ffi.cast("intptr_t", pointer))


def require_one_core() -> None:
    """A second copy of the engine would free this one's handles into its own pools."""
    first_op = ffi.new("ndb_op_info*")
    check(lib.ndb_op_describe(0, first_op))
    if java_class(INTEROP).coreAddress() != _address(first_op.name):
        raise RuntimeError(
            "Java has loaded its own copy of ndbridge's engine, so arrays cannot be shared. Put "
            "the jar that `ndbridge-java --print-jar` names first on the class path"
        )


def java_array(array: nd.NDArray) -> JavaObject:
    adopt = java_class(INTEROP).adopt
    handle = array._concrete("given to Java")
    lib.ndb_array_retain(handle)
    return adopt(_address(handle))


def python_array(array: JavaObject) -> nd.NDArray:
    return wrap(ffi.cast("ndb_array*", int(java_class(INTEROP).retain(array))))


def java_primitive(number: Any) -> JavaObject:
    """Of a Python primitive or a NumPy float."""
    single = nd.asarray(number).dtype == nd.float32
    return java_class("org.ndbridge.Float32" if single else "org.ndbridge.Float64")(float(number))
