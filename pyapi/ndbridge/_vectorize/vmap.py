"""`vmap`."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge._core import NDArray, any_traced
from ndbridge._core.table import internal
from ndbridge._functions import namespace as nd
from ndbridge._trace.arguments import as_argument
from ndbridge._trace.tree import Structure, flatten, parts_of, unflatten
from ndbridge._vectorize.tracing import trace_with_draws
from ndbridge.random import Generator

__all__ = ["vmap"]


def _check_axes(axes: Any, name: str) -> None:
    leaves: list[Any] = []
    flatten(axes, leaves)
    for axis in leaves:
        if axis is not None and (isinstance(axis, bool) or not isinstance(axis, int | np.integer)):
            raise TypeError(f"vmap: {name} must hold only integers and None, got {axis!r}")


def _described(keys: Sequence[Any] | None, count: int) -> str:
    return f"the keys {list(keys)}" if keys is not None else f"{count} item{'s' * (count != 1)}"


def _axes_of_leaves(axes: Any, tree: Structure, name: str, path: str) -> list[tuple[Any, str]]:
    """Each leaf's axis, and its path for messages. An axis serves all the leaves below it."""
    parts = parts_of(axes)
    if tree is None:
        if parts is not None:
            raise ValueError(f"vmap: {path} is one value, but {name} has {axes!r} for it")
        return [(axes, path)]
    _, keys, children = tree
    places = range(len(children)) if keys is None else keys
    by_place = dict.fromkeys(places, axes)
    if parts is not None:
        names, items = parts
        by_place = dict(enumerate(items) if names is None else zip(names, items, strict=True))
        if by_place.keys() != set(places):
            raise ValueError(
                f"vmap: {path} has {_described(keys, len(children))}, "
                f"but {name} has {_described(parts[0], len(parts[1]))} for it"
            )
    return [
        leaf
        for place, child in zip(places, children, strict=True)
        for leaf in _axes_of_leaves(by_place[place], child, name, f"{path}[{place!r}]")
    ]


def _checked_axis(axis: int, rank: int, name: str, path: str) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"vmap: {name} has {axis} for {path}, which has {rank} axes")
    return operator.index(axis) % rank


def _rows_of(leaf: Any, axis: int, path: str) -> NDArray:
    """With the mapped axis first."""
    if isinstance(leaf, Generator):
        raise TypeError(
            f"vmap: {path} is a generator, which has no rows. Give None for it in in_axes, or "
            "map over an array of seeds"
        )
    if not isinstance(leaf, NDArray | np.ndarray):
        raise TypeError(
            f"vmap: {path} is mapped, so it must be an array, not {type(leaf).__name__}. Give None "
            "in in_axes for what the rows share, and convert a list with asarray"
        )
    array = as_argument(leaf)
    axis = _checked_axis(axis, array.ndim, "in_axes", path)
    return nd.moveaxis(array, axis, 0) if axis else array


def _check_lengths(mapped: Sequence[NDArray], paths: Sequence[str]) -> None:
    """The engine compares those that are free."""
    pairs = zip((rows.shape[0] for rows in mapped), paths, strict=True)
    fixed = [(length, path) for length, path in pairs if type(length) is int]
    for length, path in fixed:
        if length != fixed[0][0]:
            raise ValueError(
                f"vmap: the mapped axes must have one length, but that of {fixed[0][1]} is "
                f"{fixed[0][0]} and that of {path} is {length}"
            )


def _states_of_rows(generator: Generator, draws: int, rows: int) -> NDArray:
    """Each row starts where the one before it has left the generator, as in a loop."""
    step = internal.generator_state(0, draws)
    if any_traced(rows):
        first = generator._claim(0)
        generator._source()._skip(first, first + step * nd.astype(rows, np.uint64))
    else:
        first = generator._claim(draws * rows)
    return first + nd.arange(rows, dtype=np.uint64)[:, None] * step


def _placed(result: NDArray, axis: int | None, path: str) -> NDArray:
    if axis is not None and (axis := _checked_axis(axis, result.ndim, "out_axes", path)):
        result = nd.moveaxis(result, 0, axis)
    return result.copy() if any_traced(result) else result  # it may be a view of an argument


def vmap(
    function: Callable[..., Any], /, in_axes: Any = 0, out_axes: Any = 0
) -> Callable[..., Any]:
    """A function that applies `function` to each row of its arguments, and stacks the results.

    `in_axes` is the axis to map over, or a tuple with an entry for each positional argument. An
    entry is an axis, None for an argument that the rows share, or a nest of those that follows the
    argument's own. Keyword arguments are mapped over axis 0. Likewise `out_axes` says where the
    mapped axis goes in the results. Each row has the bits that `function` gives it alone.
    """
    if not callable(function):
        raise TypeError(f"vmap needs a function, got {type(function).__name__}")
    _check_axes(in_axes, "in_axes")
    _check_axes(out_axes, "out_axes")

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        leaves: list[Any] = []
        positional, named = flatten(args, leaves), flatten(kwargs, leaves)
        axes = _axes_of_leaves(in_axes, positional, "in_axes", "args")
        axes += _axes_of_leaves(0, named, "in_axes", "kwargs")
        places = [
            at for at, leaf in enumerate(leaves) if leaf is not None and axes[at][0] is not None
        ]
        if not places:
            raise ValueError("vmap: in_axes maps no array, so there are no rows")
        mapped = [_rows_of(leaves[at], *axes[at]) for at in places]
        _check_lengths(mapped, [axes[at][1] for at in places])

        def on_row(*row: NDArray) -> Any:
            by_place = dict(zip(places, row, strict=True))
            given = (by_place.get(at, leaf) for at, leaf in enumerate(leaves))
            return function(*unflatten(positional, given), **unflatten(named, given))

        types = [(rows.dtype, rows.shape[1:]) for rows in mapped]
        body, draws = trace_with_draws(on_row, types, "vmap")
        wanted = _axes_of_leaves(out_axes, body.structure, "out_axes", "the result")
        wanted = [each for each, kind in zip(wanted, body.types, strict=True) if kind is not None]
        shared = [at for at, (axis, _) in enumerate(wanted) if axis is None]
        states = [_states_of_rows(*each, mapped[0].shape[0]) for each in draws]
        results = internal.vmap(body.script, states + mapped, body.captured, body.lengths, shared)
        placed = (_placed(result, *each) for result, each in zip(results, wanted, strict=True))
        return unflatten(body.structure, (kind and next(placed) for kind in body.types))

    return call
