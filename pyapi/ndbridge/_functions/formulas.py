"""Functions of each element that are a few others."""

import math
import operator

import numpy as np

from ndbridge._core import NDArray, Operand, apply, is_float
from ndbridge._core.conversion import as_arrays
from ndbridge._core.dispatch import unary
from ndbridge._functions import elementwise
from ndbridge._functions.creation import asarray, full
from ndbridge._functions.elementwise import clip, isfinite, isnan, multiply, where
from ndbridge._functions.indexing import take
from ndbridge._functions.sorting import searchsorted
from ndbridge._functions.surrogates import is_differentiated, slope_between, with_gradient_of

__all__ = ["around", "deg2rad", "exp2", "interp", "nan_to_num", "rad2deg", "round"]


def _narrowest_floats(x: Operand) -> NDArray:
    array = asarray(x)
    return asarray(array, dtype=np.promote_types(array.dtype, np.float32))


def exp2(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """2 to the power `x`."""
    return elementwise.pow(2.0, _narrowest_floats(x), out=out)


def deg2rad(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Degrees as radians."""
    return multiply(_narrowest_floats(x), math.pi / 180, out=out)


def rad2deg(x: Operand, /, *, out: NDArray | None = None) -> NDArray:
    """Radians as degrees."""
    return multiply(_narrowest_floats(x), 180 / math.pi, out=out)


def _rounded_to_multiple(integers: NDArray, unit: int) -> NDArray:
    if unit // 2 > np.iinfo(integers.dtype).max:
        return full(integers.shape, 0, dtype=integers.dtype, device=integers.device)
    # The unit itself may not fit the dtype, so this counts in halves of it.
    halves, rest = divmod(integers, unit // 2)
    up = (halves % 2 == 1) & ((rest > 0) | (halves % 4 == 3))
    return (halves // 2 + up) * 2 * (unit // 2)


def _rounded_to_places(array: NDArray, places: int) -> NDArray:
    if not is_float(array.dtype):
        if places >= 0:
            return array.copy()
        if array.dtype == np.bool_:
            raise TypeError("round: bool cannot be rounded to tens")
        return _rounded_to_multiple(array, 10 ** min(-places, 20))
    scale = float(f"1e{abs(places)}")
    if places < 0:
        units = round(array / scale)
        return where(isfinite(array), where(units == 0, units, units * scale), array)
    scaled = array * scale
    return where(isfinite(scaled), round(scaled) / scale, array)


def round(x: Operand, /, decimals: int = 0, *, out: NDArray | None = None) -> NDArray:
    """`x` rounded to so many decimal places, or to tens and more if that is negative.

    A tie goes to the even neighbour. Floats are scaled, rounded and scaled back, as in NumPy.
    """
    places = operator.index(decimals)
    if not places:
        return unary("round", x, out)
    rounded = _rounded_to_places(asarray(x), places)
    return rounded if out is None else apply("copy", rounded, out=out)


around = round


def nan_to_num(
    x: Operand, /, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> NDArray:
    """A copy with NaN and the infinities replaced; by default with 0 and the extreme floats."""
    array = asarray(x)
    if not is_float(array.dtype):
        return array.copy()
    largest = float(np.finfo(array.dtype).max)
    result = where(isnan(array), asarray(nan, dtype=array.dtype), array)
    for sign, given in ((1, posinf), (-1, neginf)):
        value = asarray(sign * largest if given is None else given, dtype=array.dtype)
        result = where(array == sign * math.inf, value, result)
    return result


def _tangent(
    at: NDArray, knots: NDArray, values: NDArray, left: "Operand | None", right: "Operand | None"
) -> NDArray:
    """`interp` between its ends, as one line through each point. A jump has no slope."""
    widths = knots[1:] - knots[:-1]
    slopes = full(knots.size + 1, 0.0, device=knots.device)
    slopes[1:-1] = (values[1:] - values[:-1]) / where(widths == 0, 1, widths)
    first, last = searchsorted(knots, at), searchsorted(knots, at, side="right")
    jumps_before, jumps_after = last - first > 1, full((), False)
    if left is not None:
        jumps_before = jumps_before | ((first == 0) & (values[0] != left))
    if right is not None:
        jumps_after = (last == knots.size) & (values[-1] != right)
    slope = slope_between(
        where(jumps_before, math.nan, take(slopes, first)),
        where(jumps_after, math.nan, take(slopes, last)),
    )
    start = clip(last - 1, 0)
    endless = at - take(knots, start) == math.inf  # then the line is known only from its other end
    start = where(endless, clip(last, None, knots.size - 1), start)
    return take(values, start) + slope * where(isfinite(at), at - take(knots, start), 0)


def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: "Operand | None" = None,
    right: "Operand | None" = None,
) -> NDArray:
    """At each `x`, the float64 value of the polyline through the points (`xp`, `fp`).

    `xp` must increase. Beyond its ends the result is `left` or `right`; by default the end's value.
    """
    at, knots, values = as_arrays([x, xp, fp], np.float64)
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(
            f"interp needs xp and fp of one length above 0, got {knots.shape} and {values.shape}"
        )
    low = clip(searchsorted(knots, at, side="right") - 1, 0)
    high = clip(low + 1, None, knots.size - 1)
    x0, x1, y0, y1 = take(knots, low), take(knots, high), take(values, low), take(values, high)
    slope = (y1 - y0) / (x1 - x0)
    inside = slope * (at - x0) + y0
    # Beside an infinite value, the line is defined only from its other end.
    inside = where(isnan(inside), slope * (at - x1) + y1, inside)
    inside = where((at == x0) | ((y0 == y1) & ~isnan(at)), y0, inside)
    if is_differentiated(inside):
        inside = with_gradient_of(inside, _tangent(at, knots, values, left, right))
    inside = where(at < knots[0], values[0] if left is None else left, inside)
    return where(at > knots[-1], values[-1] if right is None else right, inside)
