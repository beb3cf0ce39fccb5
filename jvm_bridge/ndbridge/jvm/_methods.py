"""Lets every Java method or constructor that deals in ndbridge's types take Python's values."""

import functools
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from ndbridge.jvm._arguments import Crossing, needs_fitting, rank
from ndbridge.jvm._handles import java_array, python_array
from ndbridge.jvm._java import (
    ARRAY,
    FUNCTION,
    INTEROP,
    JavaObject,
    java_class,
    jpype,
    refuse_if_forked,
)

import ndbridge as nd

_PACKAGE = "org.ndbridge."
_LEFT_ALONE = ("jdk.internal.", "org.jpype.", "org.ndbridge.internal.", INTEROP)
_DOUBLES = (np.float64, nd.Float64)
# In Java's text for a method or a constructor: its name, and its parameters.
_SIGNATURE = re.compile(r"\b([\w$]+)\(([^)]*)\)")
_UNARY = ["neg", "pos", "abs"]
_BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]


class _Signature(NamedTuple):
    types: tuple[str, ...]
    variadic: bool

    def readings(self, count: int) -> Iterator[tuple[str, ...]]:
        """The types that `count` arguments may have."""
        if count == len(self.types):
            yield self.types
        if self.variadic and count >= len(self.types) - 1:
            yield self.types[:-1] + (self.types[-1][:-2],) * (count - len(self.types) + 1)


def _describe(value: Any) -> str:
    if isinstance(value, nd.NDArray | np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    return type(value).__name__


def _could_round(value: Any) -> bool:
    """JPype gives an int to a `float` or `double` parameter, whatever its digits."""
    return type(value) is int and abs(value) > 2**24


class _Overloads:
    """The methods of one name, or the constructors."""

    def __init__(self, name: str, members: Sequence[JavaObject], *, keeps_nothing: bool) -> None:
        self._name = name
        self._members = members
        self._keeps_nothing = keeps_nothing

    @functools.cached_property
    def _signatures(self) -> list[_Signature]:
        return sorted(
            _Signature(
                tuple(str(kind.getTypeName()) for kind in member.getParameterTypes()),
                bool(member.isVarArgs()),
            )
            for member in self._members
        )

    @functools.cached_property
    def needs_instance(self) -> bool:
        is_static = java_class("java.lang.reflect.Modifier").isStatic
        return not any(is_static(member.getModifiers()) for member in self._members)

    @functools.cached_property
    def _takes_a_flag(self) -> bool:
        return any("boolean" in signature.types for signature in self._signatures)

    def _misleads_jpype(self, value: Any) -> bool:
        # It would read `sum(0, 1)` as an axis and `keepDims`.
        could_be_flag = type(value) is int and self._takes_a_flag
        return could_be_flag or needs_fitting(value) or _could_round(value)

    def _best_types(self, arguments: Sequence[Any]) -> tuple[str, ...]:
        cost, types = min(
            (
                (sum(map(rank, arguments, types)), types)
                for signature in self._signatures
                for types in signature.readings(len(arguments))
            ),
            default=(math.inf, ()),
        )
        if cost == math.inf:
            options = ", ".join(f"({', '.join(each.types)})" for each in self._signatures)
            raise TypeError(
                f"{self._name} cannot take ({', '.join(map(_describe, arguments))}) without loss. "
                f"It takes {options}"
            )
        return types

    def call(self, target: Callable[..., Any], /, *arguments: Any) -> Any:
        refuse_if_forked()
        if not any(map(self._misleads_jpype, arguments)):
            return target(*arguments)
        crossing, result = Crossing(), None
        try:
            result = target(*map(crossing.fitted, arguments, self._best_types(arguments)))
            return result
        finally:
            # Otherwise they would hold Python's memory until Java's next collection.
            for array in crossing.arrays if self._keeps_nothing else ():
                if not (isinstance(result, java_class(ARRAY)) and array.equals(result)):
                    array.close()


class _Doubles:
    """Overloads that have nothing of ndbridge's, but offer both `float` and `double`.

    JPype would pick `float` for any double that is not exactly a Python float.
    """

    needs_instance = False

    def call(self, target: Callable[..., Any], /, *arguments: Any) -> Any:
        return target(*(float(x) if isinstance(x, _DOUBLES) else x for x in arguments))


class _Method:
    """Stands in for JPype's method, static or not."""

    def __init__(self, method: JavaObject, overloads: _Overloads | _Doubles) -> None:
        self._method = method
        self._overloads = overloads

    def __get__(self, instance: JavaObject, owner: type | None = None) -> Callable[..., Any]:
        if instance is None:
            return self
        return functools.partial(self._overloads.call, self._method.__get__(instance, owner))

    def __call__(self, *arguments: Any) -> Any:
        if arguments and self._overloads.needs_instance:  # as in Class.method(instance, x)
            bound = functools.partial(self._method, arguments[0])
            return self._overloads.call(bound, *arguments[1:])
        return self._overloads.call(self._method, *arguments)

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return str(self._method.__doc__)


def _fit_constructors(cls: Any, overloads: _Overloads | _Doubles) -> None:
    if issubclass(cls, BaseException):  # JPype wraps a thrown one by a private use of `__new__`
        return
    construct = cls.__new__

    def new(kind: Any, *arguments: Any) -> Any:
        if kind is not cls:  # a subclass inherits this, but has constructors of its own
            return construct(kind, *arguments)
        return overloads.call(functools.partial(construct, kind), *arguments)

    cls._customize("__new__", staticmethod(new))


def _offering_both_floats(members: str) -> set[str]:
    if "float" not in members:
        return set()
    signatures = [(name, types.split(",")) for name, types in _SIGNATURE.findall(members)]
    with_float = {name for name, types in signatures if "float" in types}
    return {name for name, types in signatures if "double" in types} & with_float


def _fit_class(cls: Any) -> None:
    name = cls.__name__
    if name.startswith(_LEFT_ALONE) or name.endswith("[]") or not hasattr(cls, "class_"):
        return
    ours = name.startswith(_PACKAGE)
    as_text = java_class("java.util.Arrays").toString

    text = str(as_text(constructors := cls.class_.getConstructors()))
    if len(constructors) and (ours or _PACKAGE in text):
        _fit_constructors(cls, _Overloads(name, list(constructors), keeps_nothing=False))
    elif _offering_both_floats(text):
        _fit_constructors(cls, _Doubles())

    text = str(as_text(methods := cls.class_.getMethods()))
    if ours or _PACKAGE in text:
        _fit_methods(cls, methods, ours=ours)
    for key in map(_in_python, _offering_both_floats(text)):
        if isinstance(method := vars(cls).get(key), jpype().JMethod):
            cls._customize(key, _Method(method, _Doubles()))


def _in_python(method_name: JavaObject) -> str:
    """`from` is `from_`."""
    return str(java_class("org.jpype.JPypeKeywords").wrap(method_name))


def _fit_methods(cls: Any, methods: JavaObject, *, ours: bool) -> None:
    by_name: dict[str, list[JavaObject]] = {}
    for method in methods:
        by_name.setdefault(_in_python(method.getName()), []).append(method)
    # An ArrayFunction may be anybody's code.
    keeps_nothing = ours and cls.__name__ != FUNCTION
    for key, members in by_name.items():
        method = vars(cls).get(key)
        if isinstance(method, jpype().JMethod) and (ours or _PACKAGE in "".join(map(str, members))):
            overloads = _Overloads(f"{cls.__name__}.{key}", members, keeps_nothing=keeps_nothing)
            cls._customize(key, _Method(method, overloads))


def _operator(name: str, *, reflected: bool = False) -> Callable[..., JavaObject]:
    def method(*given: Any) -> JavaObject:
        refuse_if_forked()
        operands = given[::-1] if reflected else given
        arrays = [python_array(x) if isinstance(x, java_class(ARRAY)) else x for x in operands]
        return java_array(getattr(operator, name)(*arrays))

    return method


def _as_numpy(self: JavaObject, dtype: Any = None, copy: bool | None = None) -> Any:
    refuse_if_forked()
    return python_array(self).__array__(dtype, copy)


def install() -> None:
    """Applies to the classes that JPype has wrapped already, and to each one that follows."""
    every_class = type("EveryClass", (), {"__jclass_init__": _fit_class})
    jpype().JImplementationFor("java.lang.Object")(every_class)
    _fit_class(java_class(FUNCTION))  # to JPype, an interface does not descend from Object
    array = java_class(ARRAY)
    array._customize("__array__", _as_numpy)
    for name in _UNARY + _BINARY:
        array._customize(f"__{name}__", _operator(name))
    for name in _BINARY:
        array._customize(f"__r{name}__", _operator(name, reflected=True))
