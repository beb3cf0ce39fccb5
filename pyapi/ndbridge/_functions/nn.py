"""The layers of networks. Images have the shape (samples, channels, space...)."""

import math
import operator
from collections.abc import Sequence
from typing import TypeAlias

from numpy.lib.array_utils import normalize_axis_index

from ndbridge._core import NDArray, Operand, apply, apply_to, integers
from ndbridge._functions.creation import asarray
from ndbridge._functions.elementwise import sqrt
from ndbridge._functions.manipulation import broadcast_to

__all__ = ["avg_pool", "batch_norm", "conv", "layer_norm", "log_softmax", "max_pool", "softmax"]

# One number for all spatial axes, or one for each.
PerAxis: TypeAlias = int | Sequence[int]
# As PerAxis, where an axis may also have a pair: before and after.
Padding: TypeAlias = int | Sequence[int | Sequence[int]]


def _spatial_rank(image: NDArray) -> int:
    if image.ndim < 3:
        raise ValueError(f"expected shape (samples, channels, space...), got {image.shape}")
    return image.ndim - 2


def _per_axis(name: str, value: PerAxis, count: int) -> tuple[int, ...]:
    values = integers(value)
    if len(values) not in (1, count):
        raise ValueError(f"{name} needs one number or {count}, got {value}")
    return values * count if len(values) == 1 else values


def window_settings(
    image: NDArray, stride: PerAxis, padding: Padding, dilation: PerAxis
) -> dict[str, tuple[int, ...]]:
    rank = _spatial_rank(image)
    sides = [
        _per_axis("an axis's padding", pad, 2)
        for pad in (padding if isinstance(padding, Sequence) else [padding])
    ]
    return {
        "stride": _per_axis("stride", stride, rank),
        "dilation": _per_axis("dilation", dilation, rank),
        "before": _per_axis("padding", [pair[0] for pair in sides], rank),
        "after": _per_axis("padding", [pair[1] for pair in sides], rank),
    }


def conv(
    x: Operand,
    weight: Operand,
    bias: "Operand | None" = None,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> NDArray:
    """Convolution as networks use it (cross-correlation), over any number of spatial axes.

    `weight` has shape (output channels, input channels / groups, window...). Padding is zeros.
    """
    image = asarray(x)
    operands = [asarray(weight)] if bias is None else [asarray(weight), asarray(bias)]
    window = window_settings(image, stride, padding, dilation)
    return apply("conv", image, *operands, out=None, **window, groups=groups)


def _pool_window(
    image: NDArray,
    size: PerAxis,
    stride: PerAxis | None,
    padding: Padding,
    dilation: PerAxis,
    ceil_mode: bool,
) -> dict[str, tuple[int, ...]]:
    window = {"size": _per_axis("size", size, _spatial_rank(image))}
    window |= window_settings(image, size if stride is None else stride, padding, dilation)
    if ceil_mode and min(window["stride"]) > 0:
        window["overhang"] = tuple(map(_overhang, image.shape[2:], *window.values()))
    return window


def _overhang(length: int, size: int, stride: int, dilation: int, before: int, after: int) -> int:
    """The room that one more, partial window needs, if it would start before the input ends."""
    last_start = length + before + after - ((size - 1) * dilation + 1)
    missing = -last_start % stride
    return missing if last_start + missing < length + before else 0


def max_pool(
    x: Operand,
    size: PerAxis,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> NDArray:
    """The largest value of each window. The stride defaults to the size.

    `ceil_mode` keeps a last window that runs past the end.
    """
    image = asarray(x)
    window = _pool_window(image, size, stride, padding, dilation, ceil_mode)
    return apply("max_pool", image, out=None, **window)


def avg_pool(
    x: Operand,
    size: PerAxis,
    *,
    stride: PerAxis | None = None,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
    count_padding: bool = True,
) -> NDArray:
    """The mean of each window, with the settings of `max_pool`.

    Padding counts as zeros unless `count_padding` is false. What `ceil_mode` adds never counts.
    """
    image = asarray(x)
    window = _pool_window(image, size, stride, padding, dilation, ceil_mode)
    return apply("avg_pool", image, out=None, **window, count_padding=bool(count_padding))


def batch_norm(
    x: Operand,
    mean: Operand,
    variance: Operand,
    weight: "Operand | None" = None,
    bias: "Operand | None" = None,
    *,
    eps: float = 1e-5,
) -> NDArray:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, with one of each for every channel."""
    values = asarray(x)
    if values.ndim < 2:
        raise ValueError(f"batch_norm: expected shape (samples, channels, ...), got {values.shape}")
    channels = values.shape[1]

    def per_channel(name: str, given: Operand) -> NDArray:
        array = asarray(given)
        if array.shape != (channels,):
            raise ValueError(f"batch_norm: {name} must have shape ({channels},), got {array.shape}")
        # Float64 input must not meet a scale that was rounded to float32.
        array = asarray(array, dtype=values.dtype if values.dtype == "float64" else None)
        return array.reshape(channels, *[1] * (values.ndim - 2))

    gain = 1 if weight is None else per_channel("weight", weight)
    scale = gain / sqrt(per_channel("variance", variance) + eps)
    shift = 0 if bias is None else per_channel("bias", bias)
    return apply("normalize", values, per_channel("mean", mean), scale, shift)


def layer_norm(
    x: Operand,
    weight: "Operand | None" = None,
    bias: "Operand | None" = None,
    *,
    axis: int = -1,
    eps: float = 1e-5,
) -> NDArray:
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, over the axes from `axis` on."""
    values = asarray(x)
    first = normalize_axis_index(axis, values.ndim)
    inner = values.shape[first:]
    length = math.prod(inner)
    gain, shift = (
        default if given is None else broadcast_to(given, inner).reshape(length)
        for given, default in ((weight, True), (bias, False))
    )
    return apply(
        "layer_norm", values.reshape(*values.shape[:first], length), gain, shift, eps
    ).reshape(values.shape)


def softmax(x: Operand, /, axis: int = -1) -> NDArray:
    """`exp(x)` divided by its sum along an axis, without overflow."""
    return apply_to("softmax", asarray(x), axis=operator.index(axis))


def log_softmax(x: Operand, /, axis: int = -1) -> NDArray:
    """The logarithm of `softmax`, accurate where that would round to 0 or 1."""
    return apply_to("log_softmax", asarray(x), axis=operator.index(axis))
