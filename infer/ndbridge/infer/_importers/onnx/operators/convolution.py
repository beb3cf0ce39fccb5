"""Convolution, its transpose, and the attributes that pooling shares with them."""
# ruff: noqa: N802

from typing import Literal, NamedTuple, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import any_traced, maximum
from ndbridge._functions.axes import bordered, for_all_axes, full_lengths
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


def _same_padding(length: int, size: int, step: int, gap: int) -> int:
    """Enough for a window to start at every stride."""
    if step == 1 or (not any_traced(size) and size == 1):  # the length then has no say
        return (size - 1) * gap
    total: int = maximum((size - 1) * gap - (length - 1) % step, 0)
    return total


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
        totals = map(_same_padding, x.shape[2:], kernel, stride, dilation)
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
    if any_traced(*(width for pair in window.padding for width in pair)):
        # A convolution with fixed settings is packed once, and takes in its batch norm.
        x = bordered(x, [(0, 0), (0, 0), *window.padding])
        window = window._replace(padding=[(0, 0)] * len(window.padding))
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
    extra = output_padding or [0] * len(window.padding)
    crops = [(before, after - extra[axis]) for axis, (before, after) in enumerate(window.padding)]
    if output_shape or auto_pad.startswith("SAME"):
        for axis, full in enumerate(full_lengths(x, weight, window.stride, window.dilation)):
            same = x.shape[axis + 2] * window.stride[axis]
            length = output_shape[axis + 2 - x.ndim] if output_shape else same
            before = halves(maximum(full + extra[axis] - length, 0), auto_pad == "SAME_UPPER")[0]
            crops[axis] = before, full - before - length
    return nd.conv_transpose(
        x, weight, bias, stride=window.stride, dilation=window.dilation, padding=crops, groups=group
    )
