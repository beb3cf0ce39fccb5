"""Functions that rearrange arrays. Those that can give a view do."""

from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ndbridge import _creation, _dispatch
from ndbridge._array import NDArray, Operand

__all__ = [
    "broadcast_to",
    "concat",
    "expand_dims",
    "matrix_transpose",
    "permute_dims",
    "reshape",
    "stack",
]


def reshape(x: Operand, /, shape: int | Sequence[int], *, copy: bool | None = None) -> NDArray:
    """The same elements, in row-major order, under another shape. One length may be -1."""
    array = _creation.asarray(x)
    result = _dispatch.apply("reshape", array.copy() if copy else array, shape=shape)
    if (
        copy is False
        and result._handle
        and result._describe().view.data != array._describe().view.data
    ):
        raise ValueError(f"copy=False, but the strides do not allow the shape {result.shape}")
    return result


def permute_dims(x: Operand, /, axes: Sequence[int]) -> NDArray:
    """A view whose axis i is `axes[i]` of `x`."""
    return _dispatch.apply("permute", _creation.asarray(x), axes=axes)


def matrix_transpose(x: Operand, /) -> NDArray:
    """A view with the last two axes swapped."""
    array = _creation.asarray(x)
    if array.ndim < 2:
        raise ValueError(f"a matrix has two axes, but this array has shape {array.shape}")
    return permute_dims(array, (*range(array.ndim - 2), -1, -2))


def broadcast_to(x: Operand, /, shape: int | Sequence[int]) -> NDArray:
    """A read-only view that repeats `x` up to `shape`."""
    return _dispatch.apply("broadcast", _creation.asarray(x), shape=shape)


def expand_dims(x: Operand, /, axis: int | Sequence[int] = 0) -> NDArray:
    """A view with new axes of length 1 at these positions of the result."""
    array = _creation.asarray(x)
    rank = array.ndim + (len(axis) if isinstance(axis, Sequence) else 1)
    added = normalize_axis_tuple(axis, rank)
    lengths = iter(array.shape)
    return reshape(array, [1 if position in added else next(lengths) for position in range(rank)])


def concat(arrays: Sequence[Operand], /, *, axis: int | None = 0) -> NDArray:
    """Joins arrays along an axis that they have, or flattened if `axis` is None."""
    parts = [_creation.asarray(array) for array in arrays]
    if axis is None:
        return concat([reshape(part, -1) for part in parts])
    return _dispatch.apply("concat", *parts, axis=axis)


def stack(arrays: Sequence[Operand], /, *, axis: int = 0) -> NDArray:
    """Joins arrays of one shape along a new axis."""
    parts = [_creation.asarray(array) for array in arrays]
    shapes = list(dict.fromkeys(part.shape for part in parts))
    if len(shapes) != 1:
        raise ValueError(f"stack needs arrays of one shape, got {shapes or 'none'}")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return concat([expand_dims(part, axis) for part in parts], axis=axis)
