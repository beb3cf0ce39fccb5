"""Sparse storage made dense. Indices come from a file, so they are checked first."""

from ndbridge._core import NDArray, Shape
from ndbridge._core.table import arange, repeat, unique_values, zeros


def _check(valid: object) -> None:
    if not valid:
        raise ValueError("it is damaged: the indices of a sparse array do not fit its shape")


def _positions(indices: NDArray, count: int, limit: int) -> NDArray:
    """`count` integers below `limit`, as int64."""
    _check(indices.dtype.kind in "iu" and indices.shape == (count,))
    _check(((indices >= 0) & (indices < limit)).all())
    return indices.astype("int64", copy=False)


def _scattered(shape: Shape, positions: NDArray, values: NDArray) -> NDArray:
    _check(unique_values(positions).size == positions.size)
    dense = zeros(shape, dtype=values.dtype)
    dense[positions] = values
    return dense


def from_rows(shape: Shape, values: NDArray, indices: NDArray) -> NDArray:
    """`values` holds the rows that `indices` names. The others are zero."""
    _check(values.ndim == len(shape) > 0 and values.shape[1:] == shape[1:])
    return _scattered(shape, _positions(indices, len(values), shape[0]), values)


def from_compressed_rows(
    shape: Shape, values: NDArray, starts: NDArray, indices: NDArray
) -> NDArray:
    """Row r has `values[starts[r] : starts[r + 1]]`, in the columns that `indices` names."""
    _check(len(shape) == 2 and values.ndim == 1)
    height, width = shape
    bounds = _positions(starts, height + 1, values.size + 1)
    counts = bounds[1:] - bounds[:-1]
    _check(bounds[0] == 0 and bounds[-1] == values.size and (counts >= 0).all())
    positions = repeat(arange(height), counts) * width + _positions(indices, values.size, width)
    return _scattered((height * width,), positions, values).reshape(shape)
