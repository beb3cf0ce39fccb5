"""Does a call of one of NumPy's functions, or of a ufunc, with ndbridge's own.

A function, a method or a keyword that has no counterpart raises NotImplementedError.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Container, Mapping
from inspect import Parameter
from typing import Any

import numpy as np

from ndbridge._core import NDArray, apply, table
from ndbridge._core.conversion import asarray
from ndbridge._interop import numpy_adapters

Function = Callable[..., Any]

# Where their functions are in ndbridge.
_GROUPS = {
    "numpy": "",
    "numpy.fft": "fft",
    "numpy.lib.stride_tricks": "",
    "numpy.linalg": "linalg",
    "scipy.special": "special",
}
_NOT_THE_SAME = ("load", "save")
_RENAMED = {"a_min": "min", "a_max": "max"}
# These choose an algorithm or allow a short cut, and so change no value.
_HINTS = {"assume_unique", "casting", "hermitian", "kind", "overwrite_input", "stable", "subok"}
# Here, as in a ufunc, `order` only chooses a layout.
_LAID_OUT = ("copy", "einsum", "empty_like", "full_like", "ones_like", "zeros_like")
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
    "logaddexp": "logsumexp",
}
_UFUNCS = {"amax": "maximum", "amin": "minimum"} | {b: a for a, b in _REDUCTIONS.items()}
_IDENTITIES = {"add": 0, "multiply": 1, "logical_and": True, "logical_or": False}
_ADD = 1  # how `scatter` merges


def public_name(module: str, name: str) -> str | None:
    """As in "linalg.solve", if ndbridge has a function of this name that does the same."""
    group = _GROUPS.get(module)
    if group is None or name in _NOT_THE_SAME:
        return None
    # SciPy has its own `expm1` and the like.
    for each in (group, "") if module == "scipy.special" else (group,):
        if hasattr(_module(each), name):
            return f"{each}.{name}".lstrip(".")
    return None


def _module(group: str) -> Any:
    return sys.modules[f"ndbridge.{group}".rstrip(".")]


def origin_of(function: Any) -> tuple[str, str]:
    """Its module and its name. A ufunc need not know its own module."""
    name = getattr(function, "__name__", "")
    if not isinstance(function, np.ufunc):
        return str(getattr(function, "__module__", "")), name
    homes = (x for x in _GROUPS if getattr(sys.modules.get(x), name, None) is function)
    return next(homes, "a library"), name


@functools.cache
def _counterpart(module: str, name: str) -> Function:
    adapter = f"{module}.{name}".removeprefix("numpy.").replace(".", "_")
    if callable(found := getattr(numpy_adapters, adapter, None)):
        return found  # type: ignore[no-any-return]
    if (public := public_name(module, name)) is None:
        raise NotImplementedError(f"{module}.{name}")
    group, _, own = public.rpartition(".")
    return getattr(_module(group), own)  # type: ignore[no-any-return]


@functools.cache
def _parameters(function: Function) -> Mapping[str, Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # older releases of NumPy do not describe their C functions
        return {}


def _positional(function: Function) -> list[str]:
    parameters = _parameters(function).values()
    return [each.name for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]


@functools.cache
def _our_names(theirs: Function, ours: Function) -> dict[str, str]:
    """A parameter whose name only one side has is the one in the same place."""
    pairs = zip(_positional(theirs), _positional(ours), strict=False)
    return _RENAMED | {
        their: our
        for their, our in pairs
        if their not in _parameters(ours) and our not in _parameters(theirs)
    }


def _is_default(value: Any, parameter: Parameter | None) -> bool:
    if parameter is None:
        return False
    is_simple = type(value) in (bool, int, str) and type(value) is type(parameter.default)
    return value is parameter.default or (is_simple and value == parameter.default)


def _rebound(
    theirs: Function, ours: Function, args: tuple[Any, ...], options: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The arguments as `ours` takes them, without those that are at NumPy's defaults."""
    described = _parameters(theirs)
    names = _positional(theirs)
    keeps_places = len(args) > len(names)
    given = options if keeps_places else dict(zip(names, args, strict=False)) | options
    renamed = _our_names(theirs, ours)
    named = {
        renamed.get(name, name): value
        for name, value in given.items()
        if not _is_default(value, described.get(name))
    }
    placed = list(args) if keeps_places else []
    for name in _positional(ours)[len(placed) :]:
        if name not in named:
            break
        placed.append(named.pop(name))
    return placed, named


def _cast(x: Any, dtype: Any) -> NDArray:
    return asarray(x).astype(dtype, copy=False)


def _reduced(name: str, ours: Function, x: Any, options: dict[str, Any]) -> Any:
    """With NumPy's `where` and `initial`."""
    mask, initial = options.pop("where", None), options.pop("initial", None)
    x = asarray(x)
    if name == "mean":
        counted = {key: value for key, value in options.items() if key != "dtype"}
        count = table.sum(table.broadcast_to(mask, x.shape), **counted)
        total = table.sum(table.where(mask, x * 1.0, 0), **options)
        return total / count.astype(total.dtype)
    ufunc = _UFUNCS[name]
    if mask is not None:
        if (filler := _IDENTITIES.get(ufunc, initial)) is None:
            raise ValueError(f"{name}: `where` needs `initial`")
        x = table.where(mask, x, _cast(filler, x.dtype))
    if initial is None:
        return ours(x, **options)
    if ufunc in ("maximum", "minimum"):  # so that an empty axis has a value
        axes = options.get("axis")
        axes = (
            range(x.ndim) if axes is None else np.lib.array_utils.normalize_axis_tuple(axes, x.ndim)
        )
        widths = [(0, int(axis in axes)) for axis in range(x.ndim)]
        x = table.pad(x, widths, constant_values=initial) if x.ndim else x
    result = ours(x, **options)
    return _counterpart("numpy", ufunc)(result, _cast(initial, result.dtype))


def _written(result: Any, out: Any, mask: Any = True) -> Any:
    if out is None:
        return result
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"a {result.dtype} result cannot be written to a {out.dtype} array")
    numpy_adapters.copyto(out, result, mask)
    return out


def _refuse_others(title: str, options: Mapping[str, Any], known: Container[str]) -> None:
    for name in options:
        if name not in known:
            raise NotImplementedError(f"`{name}=` in {title}")


def _call(name: str, title: str, ours: Function, args: list[Any], options: dict[str, Any]) -> Any:
    """It does what `ours` has no parameter for."""
    known, out = _parameters(ours), options.pop("out", None)
    hints = _HINTS | {"order"} if name in _LAID_OUT else _HINTS
    options = {key: x for key, x in options.items() if key in known or key not in hints}
    dtype = None if "dtype" in known else options.pop("dtype", None)
    if dtype is not None and isinstance(args[0], NDArray):
        args[0] = _cast(args[0], dtype)
    if name in (*_UFUNCS, "mean") and not options.keys().isdisjoint(["where", "initial"]):
        _refuse_others(title, options, [*known, "where", "initial"])
        options |= dict(zip(_positional(ours)[1:], args[1:], strict=False))
        result = _reduced(name, ours, args[0], options)
    else:
        _refuse_others(title, options, known)
        result = ours(*args, **options)
    return _written(result if dtype is None else _cast(result, dtype), out)


def call_function(function: Function, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    module, name = origin_of(function)
    ours = _counterpart(module, name)
    return _call(name, f"{module}.{name}", ours, *_rebound(function, ours, args, options))


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    module, name = origin_of(ufunc)
    title = f"{module}.{name}" + f".{method}" * (method != "__call__")
    options = {key: value for key, value in options.items() if key not in _HINTS | {"order"}}
    out, *more = options.pop("out", [None])
    if more:
        raise NotImplementedError(f"`out=` in {title}")
    if method in ("reduce", "accumulate") and module == "numpy" and name in _REDUCTIONS:
        own = "cumulative_" * (method == "accumulate") + _REDUCTIONS[name]
        if public_name(module, own):
            options = {"axis": 0, **options, "out": out}
            options = {key: x for key, x in options.items() if key != "where" or x is not True}
            return _call(own, title, _counterpart(module, own), list(inputs), options)
    if method == "at" and ufunc in (np.add, np.subtract):
        return _add_at(ufunc, *inputs)
    if method == "outer":
        left, right = map(asarray, inputs)
        inputs = left[(..., *[None] * right.ndim)], right
    elif method != "__call__":
        raise NotImplementedError(title)
    ours, mask = _counterpart(module, name), options.pop("where", True)
    if (dtype := options.pop("dtype", None)) is not None and np.dtype(dtype) != np.bool_:
        inputs = tuple(_cast(each, dtype) for each in inputs)
    _refuse_others(title, options, _parameters(ours))
    return _written(ours(*inputs, **options), out, mask)


def _add_at(ufunc: np.ufunc, target: NDArray, key: Any, amounts: Any) -> None:
    places = table.arange(target.size).reshape(target.shape)[key]
    terms = table.broadcast_to(_cast(amounts, target.dtype), places.shape).ravel()
    terms = -terms if ufunc is np.subtract else terms
    totals = apply("scatter", target.flatten(), terms, places.ravel(), axis=0, merge=_ADD)
    target[...] = totals.reshape(target.shape)
