"""Convolution and its transpose."""
# ruff: noqa: N802

import itertools
import math

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._onnx.operators.axes import along, bordered, on_axis
from ndbridge.infer._onnx.operators.table import Ints, operator
from ndbridge.infer._onnx.operators.windows import AutoPad, Window, halves, window_of


@operator
def Conv(
    x: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> NDArray:
    window = window_of(x, weight.shape[2:], auto_pad, pads, strides, dilations)
    return nd.conv(x, weight, bias, groups=group, **window._asdict())


def _dilated(weight: NDArray, axis: int, gap: int) -> NDArray:
    before, size, after = weight.shape[:axis], weight.shape[axis], weight.shape[axis + 1 :]
    spaced = bordered(nd.expand_dims(weight, axis + 1), [(0, 0)] * (axis + 1) + [(0, gap - 1)])
    return along(spaced.reshape(*before, size * gap, *after), axis, slice((size - 1) * gap + 1))


def _uncropped_transpose(x: NDArray, weight: NDArray, window: Window, groups: int) -> NDArray:
    """One plain convolution, which has a set of output channels for each offset within a stride.

    Spreading the input out with zeros would instead multiply the work by the strides.
    """
    for axis, gap in enumerate(window.dilation, 2):
        weight = _dilated(weight, axis, gap)
    inputs, outputs, *kernel = weight.shape
    strides, rank = window.stride, len(kernel)
    taps = [-(-size // step) for size, step in zip(kernel, strides, strict=True)]
    spare = [(0, -size % step) for size, step in zip(kernel, strides, strict=True)]
    by_offset = bordered(weight, [(0, 0), (0, 0), *spare]).reshape(
        groups, inputs // groups, outputs, *itertools.chain(*zip(taps, strides, strict=True))
    )
    tap_axes, offset_axes = range(3, 3 + 2 * rank, 2), range(4, 4 + 2 * rank, 2)
    filters = nd.flip(by_offset, tap_axes).transpose(0, 2, *offset_axes, 1, *tap_axes)
    y = nd.conv(
        x,
        filters.reshape(groups * outputs * math.prod(strides), inputs // groups, *taps),
        padding=[count - 1 for count in taps],
        groups=groups,
    )
    samples, _, *steps = y.shape
    split = y.reshape(samples, groups * outputs, *strides, *steps)
    interleaved = nd.moveaxis(split, range(2, 2 + rank), range(3, 3 + 2 * rank, 2))
    lengths = [count * step for count, step in zip(steps, strides, strict=True)]
    return interleaved.reshape(samples, groups * outputs, *lengths)


@operator
def ConvTranspose(
    x: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints | None = None,
    group: int = 1,
    kernel_shape: Ints | None = None,
    output_padding: Ints | None = None,
    output_shape: Ints | None = None,
    pads: Ints | None = None,
    strides: Ints | None = None,
) -> NDArray:
    window = window_of(x, weight.shape[2:], auto_pad, pads, strides, dilations)
    y = _uncropped_transpose(x, weight, window, group)
    borders = [(0, 0), (0, 0)]
    for axis, (step, gap, (before, after)) in enumerate(zip(*window, strict=True), 2):
        whole = (x.shape[axis] - 1) * step + (weight.shape[axis] - 1) * gap + 1
        whole += output_padding[axis - 2] if output_padding else 0
        length = whole - before - after
        if output_shape or auto_pad.startswith("SAME"):
            length = output_shape[axis - x.ndim] if output_shape else x.shape[axis] * step
            before = halves(max(whole - length, 0), auto_pad == "SAME_UPPER")[0]
        borders.append((-before, before + length - y.shape[axis]))
    y = bordered(y, borders)
    return y if bias is None else y + on_axis(bias, 1, y.ndim)
