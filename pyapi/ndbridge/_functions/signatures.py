"""NumPy's functions whose signatures the engine's table cannot spell."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import NDArray, Operand, table
from ndbridge._core.conversion import asarray
from ndbridge._core.table import internal

__all__ = ["gradient", "polyfit", "select"]


def gradient(
    f: Operand,
    /,
    *spacings: Operand,
    axis: int | Sequence[int] | None = None,
    edge_order: int = 1,
) -> Any:
    """The slopes of samples by central differences; for several axes, a tuple of those.

    The spacings are one number for all the axes, or for each a number or the coordinates. At the
    ends the differences are one-sided, of order `edge_order`.
    """
    slopes = table.gradient(f, spacings, axis=axis, edge_order=edge_order)
    return slopes[0] if len(slopes) == 1 else slopes


def polyfit(
    x: Operand,
    y: Operand,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: "Operand | None" = None,
    cov: bool | str = False,
) -> Any:
    """The coefficients, highest power first, of the polynomial that fits `y` or its columns best.

    `w` multiplies the residuals before they are squared. Singular values below `rcond` times the
    largest count as zero. With `full`, the residuals, rank, singular values and `rcond` follow.
    With `cov`, the coefficients' covariance does: scaled by the residuals, unless it is "unscaled".
    """
    if full:
        points = asarray(x)
        if rcond is None:
            rcond = points.size * float(np.finfo(np.result_type(points.dtype, 0.0)).eps)
        return *internal.polyfit_full(points, y, deg, rcond, w), rcond
    if cov:
        return internal.polyfit_cov(x, y, deg, rcond, w, cov != "unscaled")
    return table.polyfit(x, y, deg, rcond, w)


def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> NDArray:
    """For each element, the choice of the first condition that holds, or else `default`."""
    given = [x if type(x) in (int, float, complex) else asarray(x) for x in (*choicelist, default)]
    # Python's numbers take their dtype from the arrays.
    dtype = np.result_type(*(getattr(x, "dtype", x) for x in given))
    *choices, otherwise = (asarray(x, dtype=dtype) for x in given)
    return table.select(condlist, choices, otherwise)
