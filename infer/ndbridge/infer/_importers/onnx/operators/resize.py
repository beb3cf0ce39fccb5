"""Resizing, one axis after another.

Source coordinates are exact fractions, so that no rounding picks the wrong neighbour and float64
gets weights of its own precision.
"""
# ruff: noqa: N802

import functools
import math
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import for_all_axes, on_axis
from ndbridge.infer._importers.onnx.operators.table import (
    Floats,
    Ints,
    as_float32,
    define,
    operator,
)

Mode: TypeAlias = Literal["nearest", "linear", "cubic"]
Policy: TypeAlias = Literal["stretch", "not_larger", "not_smaller"]
Rounding: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
Coordinates: TypeAlias = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]

_HALF = Fraction(1, 2)


class _Target(NamedTuple):
    length: int
    scale: Fraction


def _targets(
    shape: Ints, axes: Ints | None, scales: Floats | None, sizes: Ints | None, policy: Policy
) -> list[_Target | None]:
    lengths = shape if axes is None else [shape[axis] for axis in axes]
    given = sizes or scales or []
    # An empty batch stays empty.
    positive = all(x > 0 or x == length == 0 for x, length in zip(given, lengths, strict=False))
    if len(given) != len(lengths) or not positive:
        raise ValueError(f"it needs {len(lengths)} positive scales or sizes, got {sizes or scales}")
    targets: list[_Target | None]
    if not sizes:
        # The product is rounded as exporters expect: 10 times the float32 nearest 0.7 is 7.
        targets = [
            _Target(int(as_float32(length * scale)), Fraction(scale))
            for length, scale in zip(lengths, scales or (), strict=True)
        ]
    elif policy == "stretch":
        targets = [
            _Target(size, Fraction(size, length)) if size else None
            for size, length in zip(sizes, lengths, strict=True)
        ]
    else:
        common = (min if policy == "not_larger" else max)(map(Fraction, sizes, lengths))
        targets = [_Target(math.floor(length * common + _HALF), common) for length in lengths]
    return for_all_axes(len(shape), axes, targets, None)


def _source_coordinates(
    mode: Coordinates, length: int, target: _Target, region: tuple[float, float]
) -> NDArray:
    """Where in the input each output position lies."""
    count, step = target.length, 1 / target.scale
    first = (step - 1) / 2
    if mode in ("align_corners", "tf_crop_and_resize"):
        low, high = (Fraction(end) * (length - 1) for end in region)
        middle = (low + high) / 2 if mode == "tf_crop_and_resize" else low
        first, step = (low, (high - low) / (count - 1)) if count > 1 else (middle, step)
    elif mode == "asymmetric" or (mode == "pytorch_half_pixel" and count == 1):
        first = Fraction(0)
    elif mode == "tf_half_pixel_for_nn":
        first = step / 2
    elif mode == "half_pixel_symmetric":
        first += (length - count * step) / 2
    unit = math.lcm(first.denominator, step.denominator)
    numerators = nd.arange(count, dtype=nd.float64) * float(step * unit) + float(first * unit)
    return numerators / float(unit)


def _nearest(
    x: NDArray, axis: int, sources: NDArray, places: Coordinates, rounding: Rounding
) -> NDArray:
    # A scale such as a third is rounded in the file, and 1 / scale falls just short of 3. Exporters
    # count on float32 to round such quotients back.
    offset = 0.5 if "half_pixel" in places else 0
    near = (sources + offset).astype(nd.float32).astype(nd.float64) - offset
    shifted = near + {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
    whole = nd.ceil(shifted) if rounding in ("round_prefer_floor", "ceil") else nd.floor(shifted)
    return nd.take(x, nd.clip(whole, 0, x.shape[axis] - 1).astype(nd.int64), axis)


class _Filter(NamedTuple):
    cubic: float | None  # its coefficient, or None if it is linear
    width: float  # above 1 to smooth what is shrunk
    exclude_outside: bool

    def taps(self, sources: NDArray, length: int) -> tuple[NDArray, NDArray]:
        """Positions and weights, each of shape (taps, output length)."""
        reach = math.ceil((1 if self.cubic is None else 2) * self.width)
        positions = nd.floor(sources) + nd.arange(1 - reach, 1 + reach)[:, None]
        distance = nd.abs(positions - sources) / self.width
        if self.cubic is None:
            weights = nd.relu(1 - distance)
        else:
            inner = ((self.cubic + 2) * distance - (self.cubic + 3)) * distance * distance + 1
            outer = (((distance - 5) * distance + 8) * distance - 4) * self.cubic
            weights = nd.where(distance <= 1, inner, nd.where(distance < 2, outer, 0))
        inside = nd.clip(positions, 0, length - 1)
        if self.exclude_outside:
            weights = nd.where(inside == positions, weights, 0)
        if self.exclude_outside or self.width > 1:
            weights = weights / nd.sum(weights, 0)
        return inside.astype(nd.int64), weights

    def apply(self, x: NDArray, axis: int, sources: NDArray) -> NDArray:
        positions, weights = self.taps(sources, x.shape[axis])
        terms = (
            nd.take(x, chosen, axis) * on_axis(weight, axis, x.ndim)
            for chosen, weight in zip(positions, weights.astype(x.dtype), strict=True)
        )
        return functools.reduce(nd.add, terms)


@operator
def Resize(
    x: NDArray,
    roi: Floats | None = None,
    scales: Floats | None = None,
    sizes: Ints | None = None,
    *,
    antialias: int = 0,
    axes: Ints | None = None,
    coordinate_transformation_mode: Coordinates = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Policy = "stretch",
    mode: Mode = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
) -> NDArray:
    axes, regions = axes or None, [(0.0, 1.0)] * x.ndim
    if roi and coordinate_transformation_mode == "tf_crop_and_resize":
        ends = list(zip(roi[: len(roi) // 2], roi[len(roi) // 2 :], strict=True))
        regions = for_all_axes(x.ndim, axes, ends, (0.0, 1.0))
    y = x if mode == "nearest" or x.dtype.kind == "f" else x.astype(nd.float64)
    outside = []
    for axis, target in enumerate(_targets(x.shape, axes, scales, sizes, keep_aspect_ratio_policy)):
        length = x.shape[axis]
        if target is None or (target == _Target(length, Fraction(1)) and regions[axis] == (0, 1)):
            continue
        sources = _source_coordinates(coordinate_transformation_mode, length, target, regions[axis])
        if mode == "nearest":
            y = _nearest(y, axis, sources, coordinate_transformation_mode, nearest_mode)
        else:
            width = max(float(1 / target.scale), 1) if antialias else 1
            cubic = cubic_coeff_a if mode == "cubic" else None
            y = _Filter(cubic, width, bool(exclude_outside)).apply(y, axis, sources)
        if regions[axis] != (0, 1):
            outside.append(on_axis((sources < 0) | (sources > length - 1), axis, x.ndim))
    for beyond in outside:
        y = nd.where(beyond, nd.asarray(extrapolation_value).astype(y.dtype), y)
    return y if y.dtype == x.dtype else nd.round(y).astype(x.dtype)


@define("Resize", before=11)
@operator
def Upsample(
    x: NDArray, scales: Floats, *, mode: Literal["nearest", "linear", "bilinear"] = "nearest"
) -> NDArray:
    """These opsets leave the rounding open. It is ONNX Runtime's: up along an axis that shrinks."""
    for axis, scale in enumerate(for_all_axes(x.ndim, None, scales, 1.0)):
        x = Resize(
            x,
            scales=[scale],
            axes=[axis],
            coordinate_transformation_mode="asymmetric",
            mode="nearest" if mode == "nearest" else "linear",
            nearest_mode="ceil" if scale < 1 else "floor",
        )
    return x
