"""Operators that read shapes or rearrange elements."""
# ruff: noqa: N802

import itertools
import math
from typing import Literal

from numpy.lib.array_utils import normalize_axis_index

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import along, bordered, for_all_axes
from ndbridge.infer._importers.onnx.operators.table import Ints, operator
from ndbridge.infer._importers.shared_operators import depth_to_space, space_to_depth


def distinct_axes(x: NDArray, axes: Ints | None) -> list[int]:
    """A file may name an axis twice."""
    return sorted({normalize_axis_index(axis, x.ndim) for axis in axes or ()})


@operator
def Shape(x: NDArray, *, start: int = 0, end: int | None = None) -> NDArray:
    return nd.asarray(x.shape[start:end], dtype=nd.int64)


@operator
def Size(x: NDArray) -> NDArray:
    return nd.asarray(x.size, dtype=nd.int64)


@operator
def Reshape(x: NDArray, shape: Ints, *, allowzero: int = 0) -> NDArray:
    """Unless zeros are allowed, one keeps the length that its axis had."""
    return nd.reshape(
        x, [length if length or allowzero else x.shape[axis] for axis, length in enumerate(shape)]
    )


@operator
def Flatten(x: NDArray, *, axis: int = 1) -> NDArray:
    if abs(axis) > x.ndim:
        raise ValueError(f"axis {axis} is out of range for shape {x.shape}")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@operator
def Squeeze(x: NDArray, axes: Ints | None = None) -> NDArray:
    return nd.squeeze(x, distinct_axes(x, axes) or None)


@operator
def Unsqueeze(x: NDArray, axes: Ints) -> NDArray:
    return nd.expand_dims(x, axes)


@operator
def Transpose(x: NDArray, *, perm: Ints | None = None) -> NDArray:
    return x.T if perm is None else nd.permute_dims(x, perm)


@operator
def Expand(x: NDArray, shape: Ints) -> NDArray:
    return nd.broadcast_to(x, nd.broadcast_shapes(x.shape, shape))


@operator
def Tile(x: NDArray, repeats: Ints) -> NDArray:
    counts = for_all_axes(x.ndim, None, repeats, 1)
    if all(1 in pair for pair in zip(counts, x.shape, strict=True)):
        return nd.broadcast_to(x, [a * b for a, b in zip(counts, x.shape, strict=True)])
    return nd.tile(x, counts)


@operator
def Concat(*parts: NDArray, axis: int) -> NDArray:
    return parts[0] if len(parts) == 1 else nd.concat(parts, axis=axis)


@operator
def Split(
    x: NDArray, split: Ints | None = None, *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> list[NDArray]:
    """Without lengths, the parts are equal but for a shorter last one."""
    length, count = x.shape[axis], num_outputs or outputs
    if split and (sum(split) != length or min(split) < 0):
        raise ValueError(f"an axis of length {length} cannot be split into {split}")
    cuts = itertools.accumulate(split or [-(-length // count)] * count, initial=0)
    return [along(x, axis, slice(start, end)) for start, end in itertools.pairwise(cuts)]


@operator
def Slice(
    x: NDArray, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None
) -> NDArray:
    chosen = range(len(starts)) if axes is None else axes
    # Going backwards, Python takes nothing from a start before the axis, and ONNX one element.
    parts = [
        slice(max(start, -x.shape[axis]), end, step)
        for axis, start, end, step in zip(
            chosen, starts, ends, steps or [1] * len(starts), strict=True
        )
    ]
    return x[(*for_all_axes(x.ndim, chosen, parts, slice(None)), ...)]


@operator
def Pad(
    x: NDArray,
    pads: Ints,
    value: NDArray | float = 0,
    axes: Ints | None = None,
    *,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
) -> NDArray:
    """A negative width crops."""
    half = len(pads) // 2
    widths = for_all_axes(x.ndim, axes, list(zip(pads[:half], pads[half:], strict=True)), (0, 0))
    if mode == "constant":
        return bordered(x, widths, value)
    cropped = bordered(x, [(min(before, 0), min(after, 0)) for before, after in widths])
    return nd.pad(cropped, [(max(before, 0), max(after, 0)) for before, after in widths], mode)


@operator
def Trilu(x: NDArray, k: int = 0, *, upper: int = 1) -> NDArray:
    return nd.triu(x, k) if upper else nd.tril(x, k)


@operator
def DepthToSpace(x: NDArray, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> NDArray:
    return depth_to_space(x, blocksize, mode)


@operator
def SpaceToDepth(x: NDArray, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> NDArray:
    return space_to_depth(x, blocksize, mode)
