"""The transpose of a convolution: an operator of model formats, and the gradient of `conv`.

Each offset within a stride of the result is a plain convolution with the taps that land on it.
Spreading the input or the filter out with zeros would cost more, and turn an infinity into NaN.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ndbridge._core import NDArray, Operand
from ndbridge._functions.axes import bordered, on_axis
from ndbridge._functions.creation import asarray, zeros
from ndbridge._functions.manipulation import broadcast_to, concat, moveaxis
from ndbridge._functions.nn import Padding, PerAxis, conv, window_settings

__all__ = ["conv_transpose"]


class _Phase(NamedTuple):
    """Neighbouring offsets whose taps read the same inputs, and so share one convolution."""

    offsets: int
    taps: int = 0  # for each offset
    first_tap: int = 0
    lag: int = 0  # in strides, between an input and where its first tap lands


class _Axis:
    def __init__(self, length: int, size: int, step: int, gap: int, crop: tuple[int, int]) -> None:
        self.length, self.step = length, step
        # Taps a period apart land on the same offset, `spacing` strides apart.
        self.period = min(step // math.gcd(step, gap), size)
        self.spacing = gap // math.gcd(step, gap)
        self.phases = self._phases(size, gap)
        # Whole strides that would be cropped are not computed.
        (before, after), reach = crop, (size - 1) * gap // step
        whole = (length - 1) * step + (size - 1) * gap + 1
        self.first = min(max(before // step, 0), reach)
        self.end = min(max(-((after - whole) // step), length, self.first + 1), length + reach)
        self.border = (self.first * step - before, whole - after - self.end * step)

    def _phases(self, size: int, gap: int) -> list[_Phase]:
        phases, covered = [_Phase(0)], 0
        for tap in sorted(range(self.period), key=lambda tap: tap * gap % self.step):
            lag, offset = divmod(tap * gap, self.step)
            taps = len(range(tap, size, self.period))
            if offset > covered:
                phases.append(_Phase(offset - covered))
            last = phases[-1]
            if (last.taps, last.first_tap + last.offsets, last.lag) == (taps, tap, lag):
                phases[-1] = last._replace(offsets=last.offsets + 1)
            else:
                phases.append(_Phase(1, taps, tap, lag))
            covered = offset + 1
        return [phase for phase in (*phases, _Phase(self.step - covered)) if phase.offsets]

    def padding(self, phase: _Phase) -> tuple[int, int]:
        """It is negative where the phase's convolution gives more than is wanted."""
        last_lag = phase.lag + (phase.taps - 1) * self.spacing
        return last_lag - self.first, self.end - phase.lag - self.length


def _by_period(weight: NDArray, axes: Sequence[_Axis], groups: int) -> NDArray:
    """Of shape (periods..., inputs of a group, groups, taps in a period..., outputs of a group)."""
    inputs, outputs, *kernel = weight.shape
    pairs = [
        (-(-size // axis.period), axis.period) for size, axis in zip(kernel, axes, strict=True)
    ]
    spare = [(0, -size % axis.period) for size, axis in zip(kernel, axes, strict=True)]
    split = bordered(weight, [(0, 0), (0, 0), *spare]).reshape(
        groups, inputs // groups, outputs, *itertools.chain(*pairs)
    )
    return split.transpose(*range(3, split.ndim, 2), 1, 0, *range(4, split.ndim, 2), 2)


def _convolved(
    x: NDArray, weight: NDArray, axes: Sequence[_Axis], phases: Sequence[_Phase]
) -> NDArray:
    """Of shape (samples, strides..., groups, offsets..., outputs of a group)."""
    rank = len(axes)
    inputs, groups, outputs = *weight.shape[rank : rank + 2], weight.shape[-1]
    channels = (groups, *(phase.offsets for phase in phases), outputs)
    shape = (x.shape[0], *(axis.end - axis.first for axis in axes), *channels)
    if not all(phase.taps for phase in phases):
        return broadcast_to(zeros((), dtype=x.dtype, device=x.device), shape)
    backwards = [slice(phase.taps - 1, None, -1) for phase in phases]
    own = [slice(phase.first_tap, phase.first_tap + phase.offsets) for phase in phases]
    taps = weight[(*backwards, ..., *own, slice(None))]
    # The reshape may copy, which is fastest with channels innermost.
    filters = taps.reshape(*taps.shape[:rank], inputs, math.prod(channels))
    padding = [axis.padding(phase) for axis, phase in zip(axes, phases, strict=True)]
    y = conv(
        x,
        moveaxis(filters, (-1, -2), (0, 1)),
        padding=[(max(before, 0), max(after, 0)) for before, after in padding],
        dilation=[axis.spacing for axis in axes],
        groups=groups,
    )
    excess = [(min(before, 0), min(after, 0)) for before, after in padding]
    return bordered(moveaxis(y, 1, -1), [(0, 0), *excess]).reshape(shape)


def _joined(x: NDArray, weight: NDArray, axes: Sequence[_Axis], *chosen: _Phase) -> NDArray:
    """`_convolved` for every phase of the axes that have none chosen."""
    if len(chosen) == len(axes):
        return _convolved(x, weight, axes, chosen)
    parts = [_joined(x, weight, axes, *chosen, phase) for phase in axes[len(chosen)].phases]
    return concat(parts, axis=len(axes) + 2 + len(chosen)) if len(parts) > 1 else parts[0]


def conv_transpose(
    x: Operand,
    weight: Operand,
    bias: "Operand | None" = None,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> NDArray:
    """The transpose of `conv` with these settings, which is its gradient for the image.

    `weight` has shape (input channels, output channels / groups, window...). `padding` is cropped
    from the result. A negative one adds zeros, as PyTorch's `output_padding` does.
    """
    x, weight = asarray(x), asarray(weight)
    window = window_settings(x, stride, padding, dilation)
    strides, dilations = window["stride"], window["dilation"]
    crops = zip(window["before"], window["after"], strict=True)
    rank = len(full_lengths(x, weight, strides, dilations))
    if groups < 1 or len(weight) != x.shape[1] or len(weight) % groups:
        raise ValueError(
            f"conv_transpose: a weight of shape {weight.shape} in {groups} groups does not suit "
            f"an input of {x.shape}"
        )
    settings = zip(x.shape[2:], weight.shape[2:], strides, dilations, crops, strict=True)
    axes = list(itertools.starmap(_Axis, settings))
    y = _joined(x, _by_period(weight, axes, groups), axes)
    # Each offset goes beside its stride. Channels stay innermost in memory.
    pixels = moveaxis(y, range(rank + 2, 2 * rank + 2), range(2, 2 * rank + 1, 2))
    lengths = [(axis.end - axis.first) * axis.step for axis in axes]
    y = moveaxis(pixels.reshape(x.shape[0], *lengths, groups * weight.shape[1]), -1, 1)
    y = bordered(y, [(0, 0), (0, 0), *(axis.border for axis in axes)])
    return y if bias is None else y + on_axis(asarray(bias), 1, y.ndim)


def full_lengths(
    x: NDArray, weight: NDArray, strides: Sequence[int], dilations: Sequence[int]
) -> list[int]:
    """The spatial lengths of the result before cropping."""
    if not x.ndim == weight.ndim == len(strides) + 2 == len(dilations) + 2:
        raise ValueError(
            f"a window of shape {weight.shape[2:]} with strides {tuple(strides)} and dilations "
            f"{tuple(dilations)} does not suit an input of {x.shape}"
        )
    if min(*weight.shape[2:], *strides, *dilations) < 1:
        raise ValueError(
            f"a window's shape {weight.shape[2:]}, strides {tuple(strides)} and dilations "
            f"{tuple(dilations)} must be positive"
        )
    return [
        (length - 1) * step + (size - 1) * gap + 1
        for length, size, step, gap in zip(
            x.shape[2:], weight.shape[2:], strides, dilations, strict=True
        )
    ]
