"""The attributes that convolution and pooling share."""

from typing import Literal, NamedTuple, TypeAlias

from ndbridge import NDArray
from ndbridge._functions.axes import for_all_axes
from ndbridge.infer._importers.onnx.operators.table import Ints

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
