"""The rules for convolution and pooling."""

import math
from typing import Any, NamedTuple

from ndbridge._core import NDArray, Shape
from ndbridge._core.recording import stopped
from ndbridge._functions import namespace as nd
from ndbridge._functions.axes import full_lengths, on_axis
from ndbridge._grad.indexing import ungathered
from ndbridge._grad.rules import Piece, define


class _Window(NamedTuple):
    """The attributes of a convolution or a pooling."""

    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape
    groups: Shape = (1,)
    size: Shape = ()
    overhang: Shape = ()
    count_padding: Shape = (0,)

    def padding_read(self, g: NDArray, x: NDArray, weight: NDArray) -> list[tuple[int, int]]:
        """On each side of each axis. It is negative where no window reaches the last elements."""
        spans = full_lengths(g, weight, self.stride, self.dilation)
        return [
            (before, span - before - length)
            for before, span, length in zip(self.before, spans, x.shape[2:], strict=True)
        ]

    def skips_pixels(self, weight: NDArray) -> bool:
        """Whether it is a plain 1 by 1 convolution of a strided slice, as a ResNet's shortcut."""
        unpadded = not any(self.before + self.after)
        return unpadded and max(weight.shape[2:]) == 1 and max(self.stride) > 1

    def unstrided(self) -> "_Window":
        return self._replace(stride=(1,) * len(self.stride))


def _of_image(
    g: NDArray, y: NDArray, x: NDArray, weight: NDArray, *_bias: NDArray, **settings: Shape
) -> NDArray:
    window = _Window(**settings)
    if not window.skips_pixels(weight):
        return _transposed(g, x, weight, window)
    read = nd.moveaxis(_transposed(g, y, weight, window.unstrided()), 1, -1)
    piece = Piece(read, (0,) * x.ndim, (1, *window.stride, 1))
    return nd.moveaxis(piece.among_zeros(nd.moveaxis(x, 1, -1).shape), -1, 1)


def _transposed(g: NDArray, x: NDArray, weight: NDArray, window: _Window) -> NDArray:
    return nd.conv_transpose(
        g,
        weight,
        None,
        stride=window.stride,
        dilation=window.dilation,
        padding=window.padding_read(g, x, weight),
        groups=window.groups[0],
    )


def _of_weight(
    g: NDArray, _y: NDArray, x: NDArray, weight: NDArray, *_bias: NDArray, **settings: Shape
) -> NDArray:
    """A convolution too: samples and channels change places, and `g` is the window."""
    window = _Window(**settings)
    if window.skips_pixels(weight):
        x = x[(..., *(slice(None, None, step) for step in window.stride))]
        window = window.unstrided()
    (groups,), padding = window.groups, window.padding_read(g, x, weight)
    read = [max(length + after, 1) for length, (_, after) in zip(x.shape[2:], padding, strict=True)]
    x, samples, channels = x[(..., *map(slice, read))], x.shape[0], weight.shape[1]
    grouped = nd.swapaxes(x.reshape(samples, groups, channels, *x.shape[2:]), 0, 2)
    spread = nd.conv(
        grouped.reshape(channels, groups * samples, *x.shape[2:]),
        nd.swapaxes(g, 0, 1),
        stride=window.dilation,
        dilation=window.stride,
        padding=[(before, max(after, 0)) for before, after in padding],
        groups=groups,
    )
    return nd.swapaxes(spread, 0, 1)[(..., *map(slice, weight.shape[2:]))]


def _of_bias(g: NDArray, *_values: NDArray, **_settings: Shape) -> NDArray:
    return g.sum((0, *range(2, g.ndim)))


define("conv", _of_image, _of_weight, _of_bias)


class _Taps(NamedTuple):
    """Tables with a row for each tap of a pooling and a column for each of its windows."""

    pixels: NDArray  # for a tap in the padding, any pixel
    real: NDArray
    counted: NDArray  # by an average


def _taps(x: NDArray, y: NDArray, window: _Window) -> _Taps:
    rank = x.ndim - 2
    pixels: Any = 0
    real: Any = True
    counted: Any = True
    for axis, length in enumerate(x.shape[2:]):
        taps = on_axis(nd.arange(window.size[axis], device=x.device), axis, 2 * rank)
        windows = on_axis(nd.arange(y.shape[2 + axis], device=x.device), axis, rank)
        at = windows * window.stride[axis] + taps * window.dilation[axis] - window.before[axis]
        inside, padded = (at >= 0) & (at < length), at < length + window.after[axis]
        pixels = pixels * length + nd.clip(at, 0, length - 1)
        real = real & inside
        counted = counted & (padded if window.count_padding[0] else inside)
    shape = math.prod(window.size), -1
    return _Taps(pixels.reshape(shape), real.reshape(*shape, 1), counted.reshape(*shape, 1))


def _by_pixel(image: NDArray) -> NDArray:
    """Shaped (samples, pixels, channels), which is how a network's images lie in memory."""
    return nd.moveaxis(image, 1, -1).reshape(image.shape[0], -1, image.shape[1])


def _returned(shares: NDArray, taps: _Taps, x: NDArray) -> NDArray:
    """Adds up (samples, taps, windows, channels) at the pixels of `x` that they came from."""
    samples, channels, *space = x.shape
    pixels = ungathered(shares, (samples, math.prod(space), channels), taps.pixels, axis=1)
    return nd.moveaxis(pixels.reshape(samples, *space, channels), -1, 1)


def _of_max_pool(g: NDArray, y: NDArray, x: NDArray, **settings: Shape) -> NDArray:
    """All goes to the first tap that holds the window's result."""
    taps = _taps(x, y, _Window(**settings))
    image, largest = (_by_pixel(stopped(each)) for each in (x, y))
    values = nd.take(image, taps.pixels, axis=1)
    count = len(taps.pixels)
    numbers = nd.arange(count, dtype="int32", device=x.device)[:, None, None]
    chosen = (values == largest[:, None]) | nd.isnan(values)
    first = nd.where(chosen if taps.real.all() else chosen & taps.real, numbers, count)
    shares = nd.where(numbers == first.min(1, keepdims=True), _by_pixel(g)[:, None], 0)
    return _returned(shares, taps, x)


def _of_avg_pool(g: NDArray, y: NDArray, x: NDArray, **settings: Shape) -> NDArray:
    taps = _taps(x, y, _Window(**settings))
    means = _by_pixel(g) / nd.maximum(taps.counted.sum(0), 1).astype(g.dtype)
    return _returned(nd.where(taps.real, means[:, None], 0), taps, x)


define("max_pool", _of_max_pool)
define("avg_pool", _of_avg_pool)
