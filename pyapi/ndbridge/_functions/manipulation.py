"""Functions that rearrange arrays. Those that can give a view do."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ndbridge._core import Axes, NDArray, Operand, dispatch, integers
from ndbridge._core.conversion import stack
from ndbridge._functions import creation

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "ravel",
    "reshape",
    "squeeze",
    "stack",
    "swapaxes",
    "transpose",
    "unstack",
]


def reshape(x: Operand, /, shape: int | Sequence[int], *, copy: bool | None = None) -> NDArray:
    """The same elements, in row-major order, under another shape. One length may be -1."""
    array = creation.asarray(x)
    result = dispatch.apply("reshape", array.copy() if copy else array, shape=shape)
    if copy is False and result._handle:
        before, after = array._describe(), result._describe()
        if before.view.data != after.view.data:
            raise ValueError(f"copy=False, but the strides do not allow the shape {result.shape}")
    result._target = "if shared"
    return result


def ravel(x: Operand, /) -> NDArray:
    """The elements as a vector, which is a view if the strides allow."""
    return reshape(x, -1)


def permute_dims(x: Operand, /, axes: Sequence[int]) -> NDArray:
    """A view whose axis i is `axes[i]` of `x`."""
    return dispatch.apply_to("permute", creation.asarray(x), axes=integers(axes))


def transpose(x: Operand, /, axes: Sequence[int] | None = None) -> NDArray:
    """`permute_dims`, by default reversing the axes."""
    array = creation.asarray(x)
    return permute_dims(array, range(array.ndim)[::-1] if axes is None else axes)


def matrix_transpose(x: Operand, /) -> NDArray:
    """A view with the last two axes swapped."""
    return swapaxes(creation.as_matrices(x), -1, -2)


def broadcast_to(x: Operand, /, shape: int | Sequence[int]) -> NDArray:
    """A read-only view that repeats `x` up to `shape`."""
    return dispatch.apply("broadcast", creation.asarray(x), shape=shape)


def expand_dims(x: Operand, /, axis: int | Sequence[int] = 0) -> NDArray:
    """A view with new axes of length 1 at these positions of the result."""
    array = creation.asarray(x)
    rank = array.ndim + (len(axis) if isinstance(axis, Sequence) else 1)
    added = normalize_axis_tuple(axis, rank)
    lengths = iter(array.shape)
    return reshape(array, [1 if position in added else next(lengths) for position in range(rank)])


def concat(arrays: Sequence[Operand], /, axis: int | None = 0) -> NDArray:
    """Joins arrays along an axis that they have, or flattened if `axis` is None."""
    parts = [creation.asarray(array) for array in arrays]
    if not parts:
        raise ValueError("concat needs at least one array")
    if axis is None:
        return concat([reshape(part, -1) for part in parts])
    return dispatch.apply("concat", *parts, axis=axis)


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[NDArray, ...]:
    """Views of the positions along an axis."""
    array = moveaxis(x, axis, 0)
    return tuple(array[position, ...] for position in range(len(array)))


def broadcast_shapes(*shapes: int | Sequence[int]) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_arrays(*arrays: Operand) -> list[NDArray]:
    """Read-only views of one shape."""
    parts = [creation.asarray(array) for array in arrays]
    shape = broadcast_shapes(*(part.shape for part in parts))
    return [broadcast_to(part, shape) for part in parts]


def axes_or_all(array: NDArray, axis: Axes) -> tuple[int, ...]:
    return tuple(range(array.ndim)) if axis is None else normalize_axis_tuple(axis, array.ndim)


def squeeze(x: Operand, /, axis: Axes = None) -> NDArray:
    """A view without these axes, which must have length 1; by default, without all such."""
    array = creation.asarray(x)
    dropped = axes_or_all(array, axis)
    if axis is not None and any(array.shape[each] != 1 for each in dropped):
        raise ValueError(f"cannot squeeze axis {axis} of shape {array.shape}: its length is not 1")
    return reshape(
        array,
        [length for each, length in enumerate(array.shape) if length != 1 or each not in dropped],
    )


def moveaxis(
    x: Operand, source: int | Sequence[int], destination: int | Sequence[int], /
) -> NDArray:
    """A view with some axes in new places, and the others in their old order."""
    array = creation.asarray(x)
    moved, places = (normalize_axis_tuple(axes, array.ndim) for axes in (source, destination))
    if len(moved) != len(places):
        raise ValueError(
            f"moveaxis needs a destination for each axis, got {source} and {destination}"
        )
    order = [axis for axis in range(array.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute_dims(array, order)


def swapaxes(x: Operand, /, axis1: int, axis2: int) -> NDArray:
    """A view with two axes exchanged."""
    array = creation.asarray(x)
    order = list(range(array.ndim))
    first, second = (normalize_axis_index(axis, array.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return permute_dims(array, order)


def flip(x: Operand, /, axis: Axes = None) -> NDArray:
    """A view with the order along these axes, or all, reversed."""
    array = creation.asarray(x)
    flipped = axes_or_all(array, axis)
    return array[
        (*(slice(None, None, -1 if each in flipped else 1) for each in range(array.ndim)), ...)
    ]
