"""What several families do with axes."""

import math
from typing import Literal, TypeAlias

from numpy.lib.array_utils import normalize_axis_index

import ndbridge as nd
from ndbridge import NDArray

Layout: TypeAlias = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"]


def rows(x: NDArray) -> NDArray:
    """One flat row for each sample."""
    return x if x.ndim == 2 else x.reshape(len(x), math.prod(x.shape[1:]))


def moved(x: NDArray, source: int, target: int) -> NDArray:
    """Adds no op if the axis is there already, since passes look for ops that are neighbours."""
    source, target = (normalize_axis_index(axis, x.ndim) for axis in (source, target))
    return x if source == target else nd.moveaxis(x, source, target)


def channel_axis(layout: Layout | None) -> int:
    return -1 if layout and layout.endswith("C") else 1
