"""Functions that make regular arrays: ranges, grids and triangles."""

import math
import operator
from typing import Literal

import numpy as np

from ndbridge._core import DTypeLike, NDArray, Operand, as_dtype, is_float
from ndbridge._functions.creation import arange, as_matrices, asarray, astype, range_dtype, zeros
from ndbridge._functions.elementwise import floor, where
from ndbridge._functions.indexing import take
from ndbridge._functions.manipulation import broadcast_arrays, moveaxis, reshape

__all__ = ["eye", "identity", "linspace", "logspace", "meshgrid", "one_hot", "tril", "triu"]


def linspace(
    start: float,
    stop: float,
    /,
    num: int = 50,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    endpoint: bool = True,
) -> NDArray:
    """`num` evenly spaced values, worked out in float64. Both ends are exact."""
    count = operator.index(num)
    if count < 0:
        raise ValueError(f"linspace: num cannot be negative, got {num}")
    wanted = range_dtype(start, stop, 0.0) if dtype is None else as_dtype(dtype)
    first, last = float(start), float(stop)
    positions = arange(count, dtype=np.float64, device=device)
    intervals = max(count - bool(endpoint), 1)
    step = (last - first) / intervals
    if step == 0:  # it may have underflowed
        values = positions / intervals * (last - first) + first
    elif math.isinf(step):  # the span overflowed
        values = positions / intervals * last + (1 - positions / intervals) * first
    else:
        values = positions * step + first
    if endpoint and count > 1:
        values[-1] = last
    return astype(values if is_float(wanted) else floor(values), wanted, copy=False)


def logspace(
    start: float,
    stop: float,
    /,
    num: int = 50,
    *,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> NDArray:
    """`base ** linspace(start, stop, num)`, worked out in float64."""
    exponents = linspace(start, stop, num, dtype=np.float64, device=device, endpoint=endpoint)
    wanted = range_dtype(start, stop, 0.0) if dtype is None else dtype
    return astype(base**exponents, wanted, copy=False)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    k: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> NDArray:
    """Ones on diagonal `k`, and zeros elsewhere; float64 by default."""
    matrix = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype=dtype, device=device)
    corner = matrix[max(-k, 0) :, max(k, 0) :]
    positions = arange(min(corner.shape))
    corner[positions, positions] = 1
    return matrix


def identity(n: int, /, dtype: DTypeLike | None = None, *, device: str | None = None) -> NDArray:
    """The identity matrix; float64 by default."""
    return eye(n, dtype=dtype, device=device)


def _up_to_diagonal(matrices: NDArray, k: int) -> NDArray:
    rows, columns = matrices.shape[-2:]
    offset = max(-rows, min(operator.index(k), columns))
    device = matrices.device
    return arange(columns, device=device) <= arange(offset, offset + rows, device=device)[:, None]


def tril(x: Operand, /, k: int = 0) -> NDArray:
    """Each matrix with zeros above diagonal `k`."""
    matrices = as_matrices(x)
    return where(_up_to_diagonal(matrices, k), matrices, False)


def triu(x: Operand, /, k: int = 0) -> NDArray:
    """Each matrix with zeros below diagonal `k`."""
    matrices = as_matrices(x)
    return where(_up_to_diagonal(matrices, k - 1), False, matrices)


def meshgrid(*arrays: Operand, indexing: Literal["xy", "ij"] = "xy") -> list[NDArray]:
    """Coordinate arrays, one for each vector. With "xy" the first two axes are swapped."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', got {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    vectors = [
        reshape(array, (-1, *[1] * (len(axes) - 1 - axis)))
        for array, axis in zip(arrays, axes, strict=True)
    ]
    return [grid.copy() for grid in broadcast_arrays(*vectors)]


def one_hot(
    x: Operand, /, num_classes: int, *, dtype: DTypeLike | None = None, axis: int = -1
) -> NDArray:
    """A new axis that is 1 at each index and 0 elsewhere; float64 by default.

    An index outside `range(num_classes)` is an error.
    """
    indices = asarray(x)
    if indices.dtype.kind not in "iu":
        raise TypeError(f"one_hot needs integers, got {indices.dtype}")
    if num_classes < 0:
        raise ValueError(f"one_hot: num_classes cannot be negative, got {num_classes}")
    classes = arange(operator.index(num_classes), device=indices.device)
    # The gather checks the range, in a compiled program too. Unsigned, no index can wrap around.
    try:
        checked = take(classes, astype(indices, np.uint64))
    except IndexError:
        raise IndexError(f"one_hot: an index is outside range({num_classes})") from None
    hot = moveaxis(checked[..., None] == classes, -1, axis)
    return astype(hot, np.float64 if dtype is None else dtype)
