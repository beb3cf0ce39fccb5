"""`jacobian` and `hessian`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ndbridge._control.leaves import Kind
from ndbridge._core import NDArray, any_traced, integers, is_float
from ndbridge._core.conversion import asarray
from ndbridge._core.table import internal
from ndbridge._grad.functions import positions_of, with_dtype
from ndbridge._trace.tree import flatten, unflatten
from ndbridge._vectorize.tracing import trace_with_draws

__all__ = ["hessian", "jacobian"]


def jacobian(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0
) -> Callable[..., Any]:
    """The derivatives of each element of a function's result, as a function of the same arguments.

    They are taken with respect to the positional argument `argnums`, or to each of several. For
    one array and one result, the shape is the result's and then the argument's. If they are nested,
    each leaf of the result is replaced by a nest like the argument's.
    """
    if not callable(function):
        raise TypeError(f"a Jacobian needs a function, got {type(function).__name__}")
    numbers, several = integers(argnums), isinstance(argnums, Sequence)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        positions = positions_of(numbers, len(args))
        leaves: list[Any] = []
        structure = flatten(tuple(args[position] for position in positions), leaves)
        floats = [with_dtype(leaf)[0] for leaf in leaves if leaf is not None]
        arrays = list(map(asarray, floats))

        def nested(values: Any) -> Any:
            return unflatten(structure, (None if leaf is None else next(values) for leaf in leaves))

        def on_arrays(*given: NDArray) -> Any:
            for array, leaf in zip(given, floats, strict=True):
                array._symbol.is_plain_number = Kind.of(leaf).is_plain
            chosen = dict(zip(positions, nested(iter(given)), strict=True))
            return function(*[chosen.get(at, arg) for at, arg in enumerate(args)], **kwargs)

        types = [(array.dtype, array.shape) for array in arrays]
        body, draws = trace_with_draws(on_arrays, types, "jacobian")
        for dtype, _ in filter(None, body.types):
            if not is_float(dtype):
                raise TypeError(f"a Jacobian needs floats as the results, got {dtype}")
        inputs = [generator._claim(count) for generator, count in draws] + arrays
        chosen = list(range(len(draws), len(inputs)))
        found = internal.jacobian(body.script, inputs + body.captured, body.lengths, chosen)
        blocks = (block.copy() if any_traced(block) else block for block in found)
        trees = (kind and nested(blocks) for kind in body.types)
        return unflatten(body.structure, (tree if several else tree and tree[0] for tree in trees))

    return call


def hessian(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0
) -> Callable[..., Any]:
    """The second derivatives of a function: the Jacobian of its Jacobian. See `jacobian`."""
    return jacobian(jacobian(function, argnums), argnums)
