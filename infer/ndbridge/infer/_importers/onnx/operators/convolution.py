"""Convolution, its transpose, and the attributes that pooling shares with them."""
# ruff: noqa: N802

from typing import Literal, NamedTuple, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import for_all_axes, full_lengths
from ndbridge.infer._importers.onnx.operators.table import Ints, operator

AutoPad: TypeAlias = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]


class Window(NamedTuple):
    """By spatial axis. The names are those of `nd.conv`'s keywords."""

    stride: Ints
    dilation: Ints
    padding: list[tuple[int, int]]


def halves(total: int, larger_last: bool) -> tuple[int, int]:
    smaller, larger = total // 2, total - total // 2
    return (smaller, larger) if larger_last else (larger, smaller)


def window_of(
    x: NDArray,
    kernel: Ints,
    auto_pad: AutoPad,
    pads: Ints | None,
    strides: Ints | None,
    dilations: Ints | None,
) -> Window:
    rank = len(kernel)
    if x.ndim != rank + 2:
        raise ValueError(f"a window of shape {tuple(kernel)} does not suit an input of {x.shape}")
    stride, dilation = (
        for_all_axes(rank, None, given or [1] * rank, 1) for given in (strides, dilations)
    )
    if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        # Enough for a window to start at every stride.
        totals = [
            max((size - 1) * gap - (length - 1) % step, 0)
            for length, size, step, gap in zip(x.shape[2:], kernel, stride, dilation, strict=True)
        ]
        return Window(stride, dilation, [halves(each, auto_pad == "SAME_UPPER") for each in totals])
    widths = pads if pads and auto_pad != "VALID" else [0] * 2 * rank
    if len(widths) != 2 * rank:
        raise ValueError(f"{rank} spatial axes need {2 * rank} pads, got {pads}")
    return Window(stride, dilation, list(zip(widths[:rank], widths[rank:], strict=True)))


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
