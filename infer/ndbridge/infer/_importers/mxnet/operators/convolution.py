"""Convolution and its transpose."""
# ruff: noqa: N802

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import full_lengths
from ndbridge.infer._importers.mxnet.operators.axes import Layout, channel_axis, moved
from ndbridge.infer._importers.mxnet.operators.table import Ints, define


def _check_weight(weight: NDArray, filters: int, kernel: Ints, num_filter: int) -> None:
    """Weights that belong to another graph could otherwise run with no error."""
    if (filters, *weight.shape[2:]) != (num_filter, *kernel):
        raise ValueError(
            f"its weight has shape {weight.shape}, which does not suit {num_filter} filters of "
            f"shape {kernel}"
        )


@define("Convolution", "Convolution_v1")
def Convolution(
    data: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    *,
    kernel: Ints,
    num_filter: int,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    num_group: int = 1,
    no_bias: bool = False,
    layout: Layout | None = None,
) -> NDArray:
    channels = channel_axis(layout)
    x, weight = moved(data, channels, 1), moved(weight, channels, 1)
    _check_weight(weight, len(weight), kernel, num_filter)
    y = nd.conv(
        x,
        weight,
        None if no_bias else bias,
        stride=stride or 1,
        padding=pad or 0,
        dilation=dilate or 1,
        groups=num_group,
    )
    return moved(y, 1, channels)


@define("Deconvolution")
def Deconvolution(
    data: NDArray,
    weight: NDArray,
    bias: NDArray | None = None,
    *,
    kernel: Ints,
    num_filter: int,
    stride: Ints = (),
    dilate: Ints = (),
    pad: Ints = (),
    adj: Ints = (),
    target_shape: Ints = (),
    num_group: int = 1,
    no_bias: bool = True,
    layout: Layout | None = None,
) -> NDArray:
    channels, ones, zeros = channel_axis(layout), [1] * len(kernel), [0] * len(kernel)
    strides, dilations = stride or ones, dilate or ones
    x, weight = moved(data, channels, 1), moved(weight, channels, 1)
    _check_weight(weight, weight.shape[1] * num_group, kernel, num_filter)
    if any(target_shape):
        lengths = full_lengths(x, weight, strides, dilations)
        spare = [length - target for length, target in zip(lengths, target_shape, strict=True)]
        if any(each < 0 for each in spare):
            raise ValueError(f"an input of shape {data.shape} is too small to give {target_shape}")
        pad, adj = [(each + 1) // 2 for each in spare], [each % 2 for each in spare]
    y = nd.conv_transpose(
        x,
        weight,
        None if no_bias else bias,
        stride=strides,
        dilation=dilations,
        padding=[
            (each, each - extra) for each, extra in zip(pad or zeros, adj or zeros, strict=True)
        ],
        groups=num_group,
    )
    return moved(y, 1, channels)
