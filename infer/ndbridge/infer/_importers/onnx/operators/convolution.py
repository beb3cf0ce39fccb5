"""Convolution and its transpose."""
# ruff: noqa: N802

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.transposed_conv import full_lengths
from ndbridge.infer._importers.onnx.operators.table import Ints, operator
from ndbridge.infer._importers.onnx.operators.windows import AutoPad, halves, window_of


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
    crops = []
    for axis, full in enumerate(full_lengths(x, weight, window.stride, window.dilation)):
        before, after = window.padding[axis]
        whole = full + (output_padding[axis] if output_padding else 0)
        length = whole - before - after
        if output_shape or auto_pad.startswith("SAME"):
            same = x.shape[axis + 2] * window.stride[axis]
            length = output_shape[axis + 2 - x.ndim] if output_shape else same
            before = halves(max(whole - length, 0), auto_pad == "SAME_UPPER")[0]
        crops.append((before, full - before - length))
    return nd.conv_transpose(
        x, weight, bias, stride=window.stride, dilation=window.dilation, padding=crops, groups=group
    )
