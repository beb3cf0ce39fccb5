"""NumPy's short ways to join and split arrays."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ndbridge._core import NDArray, Operand, integers
from ndbridge._functions.axes import along
from ndbridge._functions.creation import asarray
from ndbridge._functions.manipulation import concat

__all__ = [
    "append",
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "column_stack",
    "hstack",
    "split",
    "vstack",
]


def _with_rank(x: Operand, rank: int) -> NDArray:
    array = asarray(x)
    return array.reshape((1,) * (rank - array.ndim) + array.shape)


def _each_with_rank(arrays: Sequence[Operand], rank: int) -> Any:
    views = tuple(_with_rank(array, rank) for array in arrays)
    return views[0] if len(views) == 1 else views


def atleast_1d(*arrays: Operand) -> Any:
    """A view with at least one axis; for several arrays, a tuple of those."""
    return _each_with_rank(arrays, 1)


def atleast_2d(*arrays: Operand) -> Any:
    """A view with at least two axes, the new ones first; for several arrays, a tuple of those."""
    return _each_with_rank(arrays, 2)


def hstack(arrays: Sequence[Operand], /) -> NDArray:
    """Joins vectors end to end, and other arrays along their second axis."""
    parts = [_with_rank(array, 1) for array in arrays]
    return concat(parts, axis=1 if parts and parts[0].ndim > 1 else 0)


def vstack(arrays: Sequence[Operand], /) -> NDArray:
    """Joins arrays along their first axis. A vector is a row."""
    return concat([_with_rank(array, 2) for array in arrays])


def column_stack(arrays: Sequence[Operand], /) -> NDArray:
    """Joins arrays along their second axis. A vector is a column."""
    parts = map(asarray, arrays)
    return concat([part if part.ndim > 1 else _with_rank(part, 2).T for part in parts], axis=1)


def append(x: Operand, values: Operand, /, axis: int | None = None) -> NDArray:
    """A new array of `x` and then `values`, along an axis or flattened."""
    return concat([x, values], axis=axis)


def _is_count(sections: Any) -> bool:
    return not isinstance(sections, Iterable) or getattr(sections, "ndim", None) == 0


def array_split(x: Operand, sections: int | Sequence[int], /, axis: int = 0) -> list[NDArray]:
    """Views between these positions of an axis, or so many views of nearly equal length."""
    array, cuts = asarray(x), integers(sections)
    if _is_count(sections):
        (count,) = cuts
        if count < 1:
            raise ValueError(f"an array cannot be split into {count} parts")
        length, longer = divmod(array.shape[normalize_axis_index(axis, array.ndim)], count)
        cuts = tuple(part * length + min(part, longer) for part in range(1, count))
    return [along(array, axis, slice(*ends)) for ends in itertools.pairwise([0, *cuts, None])]


def split(x: Operand, sections: int | Sequence[int], /, axis: int = 0) -> list[NDArray]:
    """`array_split`, but a number of parts must divide the axis evenly."""
    parts = array_split(x, sections, axis)
    if _is_count(sections) and parts[0].shape != parts[-1].shape:
        raise ValueError(f"axis {axis} does not divide into {len(parts)} equal parts")
    return parts
