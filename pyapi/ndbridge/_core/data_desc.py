"""The description of a model's input or output."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ndbridge._core.dtypes import DType, DTypeLike, as_dtype


@dataclass(frozen=True, init=False)
class DataDesc:
    """A name, a shape, a dtype and a layout such as "NCHW". None is a length that may vary."""

    name: str
    shape: tuple[int | None, ...]
    dtype: DType
    layout: str | None

    def __init__(
        self,
        name: str,
        shape: Sequence[int | None],
        dtype: DTypeLike = np.float32,
        layout: str | None = None,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a DataDesc needs a name, got {name!r}")
        if not isinstance(shape, Iterable) or not isinstance(layout, str | None):
            raise TypeError(f"{name!r}: give a shape such as (None, 3), and a layout such as 'NC'")
        lengths = tuple(None if length is None else operator.index(length) for length in shape)
        if any(length is not None and length < 0 for length in lengths):
            raise ValueError(f"{name!r}: shape {lengths} has a negative length; use None for any")
        if layout is not None and len(layout) != len(lengths):
            raise ValueError(f"{name!r}: layout {layout!r} does not name the axes of {lengths}")
        vars(self).update(name=name, shape=lengths, dtype=as_dtype(dtype), layout=layout)

    def accepts(self, shape: Sequence[int | None]) -> bool:
        """Whether an array of this shape fits the description."""
        return len(shape) == len(self.shape) and all(
            wanted in (None, given) for wanted, given in zip(self.shape, shape, strict=True)
        )
