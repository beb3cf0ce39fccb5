"""What is known about modules and types: whose they are, and which hold nothing that matters."""

import builtins
import functools
import io
import numbers
import sys
import threading
import types
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import PurePath
from typing import Any

import numpy as np

_STANDARD_LIBRARY = str(PurePath(functools.__file__).parent)


class Origin(Enum):
    ENGINE = auto()  # ours, and it keeps no state that a result depends on
    OUTPUT = auto()  # logs and warnings, which are no part of a result
    IMPORTER = auto()
    LIBRARY = auto()  # the standard library and NumPy
    USER = auto()  # any other, installed or not, and the layers of `ndbridge.train`


class Unwatched:
    """The base of a class whose methods tell the recorder themselves what they read."""

    __slots__ = ()


@functools.cache
def _origin(module: str, file: str | None) -> Origin:
    package = module.partition(".")[0]
    if package == "ndbridge":
        return Origin.USER if module.startswith("ndbridge.train") else Origin.ENGINE
    standard = package in sys.stdlib_module_names and (
        file is None or file.startswith(_STANDARD_LIBRARY)
    )
    if standard and package in ("logging", "warnings", "_py_warnings"):
        return Origin.OUTPUT
    if standard and "_bootstrap" in module:
        return Origin.IMPORTER
    return Origin.LIBRARY if standard or package == "numpy" else Origin.USER


def origin_of(variables: Mapping[str, Any]) -> Origin:
    """Of the module with these globals."""
    file = variables.get("__file__")
    return _origin(str(variables.get("__name__")), None if file is None else str(file))


def class_origin(kind: type) -> Origin:
    module = sys.modules.get(str(kind.__module__))
    return origin_of(vars(module)) if isinstance(module, types.ModuleType) else Origin.USER


PLAIN_TYPES = frozenset([type(None), bool, int, float, complex, str, bytes])
_IMMUTABLE = (
    *PLAIN_TYPES,
    range,
    np.generic,
    np.dtype,
    np.ufunc,
    type(np.concatenate),
    types.CodeType,
    types.EllipsisType,
    types.NotImplementedType,
    types.GenericAlias,
    types.UnionType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    types.ClassMethodDescriptorType,
    types.WrapperDescriptorType,
    type(threading.Lock()),
    type(threading.RLock()),
)
_IMMUTABLE_NAMES = frozenset(
    [
        "Decimal",
        "Pattern",
        "Struct",
        "TypeVar",
        "_abc_data",
        "_tuplegetter",
        "cython_function_or_method",
        "date",
        "datetime",
        "fused_cython_function",
        "time",
        "timedelta",
        "timezone",
    ]
)
# pandas' list of a block's views and its tables for indexes that cannot change; json's parser.
_BOOKKEEPING = frozenset(["BlockValuesRefs", "IndexEngine", "SharedEngine", "_json.Scanner"])
# Their compiled functions depend on nothing but their arguments.
_PURE_EXTENSIONS = frozenset(["ndbridge", "numpy", "pandas", "scipy", "None"])
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def is_fixed(kind: type) -> bool:
    """Whether the class's own attributes cannot be assigned."""
    return bool(kind.__flags__ & _IMMUTABLE_TYPE) or not kind.__flags__ & _HEAP_TYPE


def native_base(kind: type) -> type:
    """The first class written in C, which may hold state that is no attribute."""
    return next(
        base
        for base in kind.__mro__
        if base is object
        or (is_fixed(base) and base.__basicsize__ > object.__basicsize__)
        or isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
    )


def is_immutable(native: type) -> bool:
    """By name too, since their modules need not have been imported."""
    if issubclass(native, np.void):  # a row of a structured array is a view
        return False
    return issubclass(native, _IMMUTABLE) or native.__name__ in _IMMUTABLE_NAMES


def is_bookkeeping(kind: type) -> bool:
    return any(
        base.__name__ in _BOOKKEEPING or f"{base.__module__}.{base.__name__}" in _BOOKKEEPING
        for base in kind.__mro__
    )


def _package_of(named: Any) -> str:
    return str(getattr(named, "__module__", None)).partition(".")[0]


def is_trusted(variables: Mapping[str, Any]) -> bool:
    """Whether the module with these globals is known not to mind which object it is given."""
    return str(variables.get("__name__", "__main__")).partition(".")[0] in _PURE_EXTENSIONS


def is_read_from_c(kind: type) -> bool:
    """Whether compiled code reads its attributes, which no bytecode then names."""
    return any(_package_of(base) == "pandas" for base in kind.__mro__)


def is_foreign_code(value: Any) -> bool:
    """Whether an extension's code runs when it is called, with no event to show that."""
    native = native_base(type(value))
    if native is object or not (callable(value) or hasattr(native, "__get__")):
        return False
    package = _package_of(value if "cython_function" in native.__name__ else native)
    return package not in sys.stdlib_module_names and package not in _PURE_EXTENSIONS


def is_constant(value: object) -> bool:
    """Whether it cannot change, so that an equal one will do."""
    kind = type(value)
    native = native_base(kind)
    return (is_immutable(native) and not getattr(value, "__dict__", None)) or issubclass(
        kind, Enum | type | PurePath | numbers.Number
    )


def is_output(value: object) -> bool:
    if value is sys.stdout or value is sys.stderr:
        return True
    return isinstance(value, io.IOBase) and not value.closed and not value.readable()


_OUTSIDE = frozenset(
    ["time", "posix", "nt", "io", "_io", "_socket", "select", "_sqlite3", "_uuid", "mmap"]
)
_HARMLESS = frozenset(["fspath", "getpid", "sleep", "write", "writelines", "flush"])
_OUTSIDE_NAMES = frozenset(
    ["input", "now", "utcnow", "today", "start_new_thread", "start_joinable_thread", "fork_exec"]
)


def is_printing(function: Any) -> bool:
    return function is builtins.print or (
        function.__module__ == "_warnings" and function.__name__ == "warn"
    )


def outside_name(function: Any) -> str | None:
    """The name of a C function whose result may not follow from its arguments, or else None."""
    owner = function.__self__
    kind = owner if isinstance(owner, type) else type(owner)
    is_method = owner is not None and not issubclass(kind, types.ModuleType)
    module = str(native_base(kind).__module__ if is_method else function.__module__)
    package, name = module.partition(".")[0], function.__name__
    if package in sys.stdlib_module_names:
        outside = (package in _OUTSIDE and name not in _HARMLESS) or name in _OUTSIDE_NAMES
    else:
        outside = name == "fromfile" or package not in _PURE_EXTENSIONS
    return f"{module}.{name}" if outside else None
