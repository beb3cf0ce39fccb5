"""Pooling."""
# ruff: noqa: N802

import functools
import itertools
import math

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import bordered
from ndbridge.infer._importers.onnx.operators.convolution import AutoPad, Window, window_of
from ndbridge.infer._importers.onnx.operators.table import Ints, operator


@operator
def GlobalAveragePool(x: NDArray) -> NDArray:
    return nd.mean(x, range(2, x.ndim), keepdims=True)


@operator
def GlobalMaxPool(x: NDArray) -> NDArray:
    return nd.max(x, range(2, x.ndim), keepdims=True)


def _ceil_mode_padding(window: Window) -> list[tuple[int, int]]:
    """The padding, and enough for the last window that `ceil_mode` may add."""
    sides = zip(window.padding, window.stride, strict=True)
    return [(before, after + step - 1) for (before, after), step in sides]


@operator
def AveragePool(
    x: NDArray,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> NDArray:
    """Whether what `ceil_mode` adds counts as padding is disputed.

    The standard's reference counts it. PyTorch and ONNX Runtime do not, and real files rely on
    that. So they are followed wherever PyTorch can have made the node: for windows with no gaps.
    """
    window = window_of(x, kernel_shape, auto_pad, pads, strides, dilations)
    pool = functools.partial(nd.avg_pool, x, kernel_shape, count_padding=bool(count_include_pad))
    y = pool(ceil_mode=bool(ceil_mode), **window._asdict())
    if not ceil_mode or max(window.dilation) == 1:
        return y
    padded = pool(**window._replace(padding=_ceil_mode_padding(window))._asdict())
    return padded[tuple(map(slice, y.shape))]


def _argmax_indices(
    largest: NDArray, x: NDArray, kernel: Ints, window: Window, column_major: bool
) -> NDArray:
    """Where in the flattened input each window first holds its largest value."""
    samples, channels, *space = x.shape
    if column_major:
        numbers = nd.arange(math.prod(space)).reshape(space[::-1]).T
    else:
        numbers = nd.arange(math.prod(space)).reshape(space)
    widths = _ceil_mode_padding(window)
    values, numbers = bordered(x, [(0, 0), (0, 0), *widths]), bordered(numbers, widths, -1)
    found = nd.asarray(-1)
    for tap in itertools.product(*map(range, kernel)):
        part = [
            slice(at * gap, at * gap + (count - 1) * step + 1, step)
            for at, gap, count, step in zip(
                tap, window.dilation, largest.shape[2:], window.stride, strict=True
            )
        ]
        value = values[(..., *part)]
        matches = (value == largest) | nd.isnan(value)
        found = nd.where((found < 0) & matches, numbers[tuple(part)], found)
    planes = nd.arange(samples * channels).reshape(samples, channels, *[1] * len(space))
    return planes * math.prod(space) + found


@operator
def MaxPool(
    x: NDArray,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints | None = None,
    pads: Ints | None = None,
    storage_order: int = 0,
    strides: Ints | None = None,
    outputs: int = 1,
) -> list[NDArray]:
    window = window_of(x, kernel_shape, auto_pad, pads, strides, dilations)
    pooled = nd.max_pool(x, kernel_shape, ceil_mode=bool(ceil_mode), **window._asdict())
    y = nd.asarray(pooled, dtype=x.dtype)
    if outputs == 1:
        return [y]
    return [y, _argmax_indices(y, x, kernel_shape, window, bool(storage_order))]
