"""Operators that read shapes or rearrange elements."""
# ruff: noqa: N802

import itertools
import math
from typing import Literal

from numpy.lib.array_utils import normalize_axis_index

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import any_traced, example_of, maximum, minimum
from ndbridge._functions.axes import along, bordered, for_all_axes, reshape_or_keep
from ndbridge.infer._importers.onnx.operators.table import (
    Ints,
    Lengths,
    Listed,
    count_of,
    lengths_of,
    only,
    operator,
)
from ndbridge.infer._importers.shared_operators import depth_to_space, space_to_depth


def distinct_axes(x: NDArray, axes: Ints | None) -> list[int]:
    """A file may name an axis twice."""
    return sorted({normalize_axis_index(axis, x.ndim) for axis in axes or ()})


@operator
def Shape(x: NDArray, *, start: int = 0, end: int | None = None) -> Listed:
    lengths = list(x.shape[start:end])
    return Listed((len(lengths),), lengths)


@operator
def Size(x: NDArray) -> Listed:
    return Listed((), [x.size])


@operator
def Reshape(x: NDArray, shape: Lengths, *, allowzero: int = 0) -> NDArray:
    """Unless zeros are allowed, one keeps the length that its axis had."""
    count = count_of(shape)
    # The guess keeps the last axes, which weights are likeliest to meet.
    guesses = [-1, *([1] * count + list(x.shape[1:]))[x.ndim :]]
    return (nd.reshape if allowzero else reshape_or_keep)(x, lengths_of(shape, guesses))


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
def Expand(x: NDArray, shape: Lengths) -> NDArray:
    guesses = ([1] * count_of(shape) + list(x.shape))[x.ndim :]
    return nd.broadcast_to(x, nd.broadcast_shapes(x.shape, lengths_of(shape, guesses)))


@operator
def Tile(x: NDArray, repeats: Lengths) -> NDArray:
    pairs = list(zip(for_all_axes(x.ndim, None, lengths_of(repeats), 1), x.shape, strict=True))
    if all(any(not any_traced(each) and each == 1 for each in pair) for pair in pairs):
        return nd.broadcast_to(x, [count * length for count, length in pairs])
    return nd.tile(x, [count for count, _ in pairs])


@operator
def Concat(*parts: NDArray, axis: int) -> NDArray:
    return parts[0] if len(parts) == 1 else nd.concat(parts, axis=axis)


@operator
def Split(
    x: NDArray, split: Lengths = (), *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> list[NDArray]:
    """Without lengths, the parts are equal but for a shorter last one."""
    length, count = x.shape[axis], num_outputs or outputs
    share = example_of(length) // count
    sizes = lengths_of(split, [example_of(length) - share * (count - 1), *[share] * count])
    if sizes and (sum(sizes) != length or any(size < 0 for size in sizes)):
        raise ValueError(f"an axis of length {length} cannot be split into {sizes}")
    cuts = itertools.accumulate(sizes or [-(-length // count)] * count, initial=0)
    return [along(x, axis, slice(start, end)) for start, end in itertools.pairwise(cuts)]


@operator
def Slice(
    x: NDArray, starts: Lengths, ends: Lengths, axes: Ints | None = None, steps: Lengths = ()
) -> NDArray:
    count = count_of(starts)
    chosen = range(count) if axes is None else axes
    strides = lengths_of(steps, [1] * count) or [1] * count
    parts = []
    for axis, start, end, step in zip(
        chosen, lengths_of(starts, [0] * count), lengths_of(ends), strides, strict=True
    ):
        # Going backwards, Python takes nothing from a start before the axis, and ONNX one element.
        may_go_back = any_traced(step) or step < 0
        parts.append(slice(maximum(start, -x.shape[axis]) if may_go_back else start, end, step))
    return x[(*for_all_axes(x.ndim, chosen, parts, slice(None)), ...)]


@operator
def Pad(
    x: NDArray,
    pads: Lengths,
    value: NDArray | float = 0,
    axes: Ints | None = None,
    *,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
) -> NDArray:
    """A negative width crops."""
    given, half = lengths_of(pads, [0] * count_of(pads)), count_of(pads) // 2
    widths = for_all_axes(x.ndim, axes, list(zip(given[:half], given[half:], strict=True)), (0, 0))
    if mode == "constant":
        return bordered(x, widths, value)
    cropped = bordered(x, [(minimum(before, 0), minimum(after, 0)) for before, after in widths])
    borders = [(maximum(before, 0), maximum(after, 0)) for before, after in widths]
    return nd.pad(cropped, borders, mode)


@operator
def Trilu(x: NDArray, k: Lengths = 0, *, upper: int = 1) -> NDArray:
    return (nd.triu if upper else nd.tril)(x, only(lengths_of(k)))


@operator
def DepthToSpace(x: NDArray, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> NDArray:
    return depth_to_space(x, blocksize, mode)


@operator
def SpaceToDepth(x: NDArray, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> NDArray:
    return space_to_depth(x, blocksize, mode)
