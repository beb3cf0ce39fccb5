"""The rules for ops that only move elements: views, joining, indexing and sorting."""

from functools import partial
from typing import Any

from ndbridge._core import NDArray, Shape, apply
from ndbridge._functions import namespace as nd
from ndbridge._functions.axes import along, on_axis
from ndbridge._grad.rules import RULES, Piece, define, zeros

# The values of a scatter's `merge`.
REPLACE, ADD, MULTIPLY = (0,), (1,), (2,)

define("reshape", lambda g, y, x, shape: g.reshape(x.shape))
define("permute", lambda g, y, x, axes: nd.moveaxis(g, range(g.ndim), axes))
define("broadcast", lambda g, y, x, shape: g)
define("slice", lambda g, y, x, start, step, count: Piece(g, start, step))
define(
    "update",
    lambda g, y, x, values, **where: apply("update", g, 0, **where),
    lambda g, y, x, values, **where: apply("slice", g, **where),
)


def _of_part(position: int, g: NDArray, _y: NDArray, *parts: NDArray, axis: Shape) -> NDArray:
    start = sum(part.shape[axis[0]] for part in parts[:position])
    return along(g, axis[0], slice(start, start + parts[position].shape[axis[0]]))


RULES["concat"] = lambda position: partial(_of_part, position)


def ungathered(g: NDArray, shape: Shape, *indices: NDArray, axis: Shape | int) -> NDArray:
    """Adds each element of `g` to the position that a gather read it from."""
    return apply("scatter", zeros(shape, g), g, *indices, axis=axis, merge=ADD)


def _along_lines(chosen: NDArray, x: NDArray, axis: int) -> list[NDArray]:
    """The indices with which a gather takes these positions from each line along an axis."""
    indices = [
        on_axis(nd.arange(length, device=x.device), each, x.ndim)
        for each, length in enumerate(x.shape)
    ]
    indices[axis] = chosen
    return indices


def _untaken(g: NDArray, _y: NDArray, x: NDArray, chosen: NDArray, axis: Shape) -> NDArray:
    if chosen.shape[axis[0]] == 1:  # as a label is: this fuses, and plainly keeps samples apart
        length = x.shape[axis[0]]
        positions = on_axis(nd.arange(length, device=x.device), axis[0] % x.ndim, x.ndim)
        return nd.where(positions == nd.astype(chosen, "int64", device=x.device) % length, g, 0)
    return ungathered(g, x.shape, *_along_lines(chosen, x, axis[0]), axis=0)


def _unsorted(g: NDArray, y: NDArray, x: NDArray, **order: Any) -> NDArray:
    return _untaken(g, y, x, apply("argsort", x, **order), order["axis"])


def _shared_by_ties(g: NDArray, y: NDArray, x: NDArray, **order: Shape) -> NDArray:
    """For a sort along the last axis. Each run of equal values gets the mean of its gradients."""
    runs = nd.cumulative_sum(y[..., 1:] != y[..., :-1], -1, include_initial=True)
    sums, sizes = (
        ungathered(each, x.shape, *_along_lines(runs, x, -1), axis=0)
        for each in (g, zeros((), g) + 1)
    )
    return _unsorted(nd.take_along_axis(sums / nd.maximum(sizes, 1), runs), y, x, **order)


define("gather", lambda g, y, x, *indices, axis: ungathered(g, x.shape, *indices, axis=axis))
define("take_along", _untaken)
define("sort", _unsorted)
define("top_k", lambda g, y, x, axis, **_: _untaken(g[0], y[0], x, y[1], axis))
define("order_statistics", _shared_by_ties)


def _of_scatter(
    position: int, g: NDArray, y: NDArray, *operands: NDArray, axis: Shape, merge: Shape = REPLACE
) -> NDArray:
    x, values, *indices = operands

    def read(array: NDArray) -> NDArray:
        return apply("gather", array, *indices, axis=axis)

    def written(array: NDArray, new: Any, how: Shape) -> NDArray:
        return apply("scatter", array, new, *indices, axis=axis, merge=how)

    if merge == ADD:
        return read(g) if position else g
    if merge == REPLACE:
        if not position:
            return written(g, 0, REPLACE)
        # Of the values that went to one position, only the last has any effect.
        shares = read(g)
        numbers = nd.arange(shares.size, device=x.device).reshape(shares.shape)
        last = written(zeros(x.shape, numbers), numbers, REPLACE)
        return nd.where(read(last) == numbers, shares, 0)
    if merge == MULTIPLY:
        if not position:
            return written(g, values, MULTIPLY)
        raise NotImplementedError("`scatter` has no gradient rule for values that it multiplies")
    kept, chosen = x == y, values == read(y)
    share = g / nd.maximum(written(kept.astype(g.dtype), chosen, ADD), 1)
    return nd.where(chosen, read(share), 0) if position else nd.where(kept, share, 0)


RULES["scatter"] = lambda position: partial(_of_scatter, position)
