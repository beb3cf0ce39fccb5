"""`grad`, `value_and_grad` and `stop_gradient`."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ndbridge._core import (
    DType,
    NDArray,
    TracedNumber,
    TraceError,
    integers,
    is_float,
    is_inexact,
    settled,
)
from ndbridge._core.conversion import asarray
from ndbridge._core.recording import active, needs_scripts, stopped
from ndbridge._grad.scripts import through_script
from ndbridge._grad.tape import on_tape
from ndbridge._trace.arguments import Copied, any_compared_by_identity, as_argument
from ndbridge._trace.guards import recorder
from ndbridge._trace.guards.bytecode import usage_of
from ndbridge._trace.tree import containers_in, flatten, unflatten

__all__ = ["grad", "stop_gradient", "value_and_grad"]

Tree = TypeVar("Tree")

_NUMERIC = NDArray | np.ndarray | np.generic | int | float | complex


def with_dtype(leaf: Any) -> tuple[Any, DType]:
    dtype = as_argument(leaf).dtype if isinstance(leaf, _NUMERIC) else None
    if dtype is None or not is_inexact(dtype):
        raise TypeError(
            "a gradient is taken with respect to floats, but an argument in argnums holds "
            f"{type(leaf).__name__ if dtype is None else dtype}; convert it, or pass it separately"
        )
    return settled(leaf), dtype


def positions_of(argnums: Sequence[int], count: int) -> list[int]:
    if not all(-count <= number < count for number in argnums):
        raise TypeError(
            f"argnums is {argnums}, but the function was given {count} positional arguments"
        )
    positions = [number % count for number in argnums]
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums names an argument twice: {argnums}")
    return positions


def _described(result: Any) -> str:
    if isinstance(result, tuple | list):
        return f"a {type(result).__name__} of length {len(result)}"
    return f"a value of type {type(result).__name__}"


def _scalar_in(result: Any, has_aux: bool) -> NDArray:
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError(
            f"with has_aux, the function must return a pair (value, aux), got {_described(result)}"
        )
    value = result[0] if has_aux else result
    if not isinstance(value, _NUMERIC):
        hint = "" if has_aux else "; to return more beside it, pass has_aux=True"
        raise TypeError(f"a gradient needs one float as the result, got {_described(value)}{hint}")
    array = asarray(value)
    if array.shape or not is_float(array.dtype):
        raise TypeError(
            f"a gradient needs one float as the result, got {array.dtype} of shape {array.shape}"
        )
    return array


def _refuse_type(function: Callable[..., Any], args: Sequence[Any]) -> None:
    if code := getattr(function, "__code__", None):
        names = code.co_varnames[inspect.ismethod(function) : code.co_argcount]
        recorder.refuse_type_tests(usage_of(code), dict(zip(names, args, strict=False)))


def _called(
    function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any], originals: Any
) -> Any:
    """The function gets copies of the differentiated containers, and must not look for those."""
    _refuse_type(function, args)
    containers = containers_in(originals)
    if recorder.current() or not any_compared_by_identity(containers):
        return function(*args, **kwargs)
    watching = recorder.Recorder({"the function": function, "an argument": (args, kwargs)})
    result = watching.run(lambda: function(*args, **kwargs))
    if not watching.members(()).isdisjoint(map(id, containers)):
        raise TraceError(
            "a differentiated function gets copies of its arguments, which a set, a dict or `in` "
            "would not find; look up one of their fields, such as a name, instead"
        )
    return result


def _with_numbers(tree: Any) -> Any:
    """With floats in place of those that were followed."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    if any(type(leaf) is TracedNumber for leaf in leaves):
        return unflatten(structure, map(settled, leaves))
    return tree


def value_and_grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives `(value, gradient)`, or with `has_aux`, `((value, aux), gradient)`.

    See `grad`.
    """
    if not callable(function):
        raise TypeError(f"a gradient needs a function, got {type(function).__name__}")
    numbers, several = integers(argnums), isinstance(argnums, Sequence)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        positions = positions_of(numbers, len(args))
        leaves: list[Any] = []
        given = tuple(args[position] for position in positions)
        structure = flatten(given, leaves)

        followed = [with_dtype(leaf) for leaf in leaves if leaf is not None]
        copies: list[Copied] = []

        def in_places(values: Iterable[Any]) -> list[Any]:
            rest = iter(values)
            return [None if leaf is None else next(rest) for leaf in leaves]

        def objective(stand_ins: list[Any]) -> tuple[NDArray, Any]:
            copies.append(Copied(structure, in_places(stand_ins)))
            chosen = dict(zip(positions, copies[-1].tree, strict=True))
            own_args = [chosen.get(at, arg) for at, arg in enumerate(args)]
            result = _called(function, own_args, kwargs, given)
            active.traces[-1].raise_refusal()
            return _scalar_in(result, has_aux), result[1] if has_aux else None

        outcome = None if needs_scripts() else on_tape(objective, followed)
        value, aux, found = outcome or through_script(objective, followed)
        copies[-1].write_back(given, leaves)
        trees = unflatten(structure, iter(in_places(found)))
        gradient = trees if several else trees[0]
        return ((value, _with_numbers(aux)) if has_aux else value), gradient

    return call


def grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """The gradient of a function that returns one float, as a function of the same arguments.

    It is taken with respect to the positional argument `argnums`, or to each of several. That is a
    float, a float array, or nested lists, tuples, dicts and dataclasses of them, and its gradient
    has the same structure, shapes and dtypes. With `has_aux`, `function` returns `(value, aux)`
    and the result is `(gradient, aux)`.

    For a complex argument, the gradient's parts are the derivatives by its parts.
    """
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        result, gradient = both(*args, **kwargs)
        return (gradient, result[1]) if has_aux else gradient

    return call


def stop_gradient(tree: Tree, /) -> Tree:
    """The same values, which every gradient treats as constants. They may be nested."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    constants: Tree = unflatten(structure, map(stopped, leaves))
    return constants
