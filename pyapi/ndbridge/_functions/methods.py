"""The methods of an NDArray, each described by the function of its name."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

from ndbridge._core import DTypeLike, NDArray, Operand, conversion, dispatch
from ndbridge._core.abi import lib
from ndbridge._core.array import attach
from ndbridge._functions import (
    elementwise,
    formulas,
    indexing,
    manipulation,
    products,
    reductions,
    repetition,
    sorting,
)

_REVERSED_AXES = [tuple(reversed(range(rank))) for rank in range(lib.NDB_MAX_RANK + 1)]


class Methods:
    @property
    def T(self: NDArray) -> NDArray:  # noqa: N802
        """A view with the axes reversed."""
        return dispatch.apply_to("permute", self, axes=_REVERSED_AXES[self.ndim])

    @property
    def mT(self: NDArray) -> NDArray:  # noqa: N802
        """A view with the last two axes swapped."""
        return manipulation.matrix_transpose(self)

    # ---- Copies and writes ----

    def set(self: NDArray, value: Operand, /) -> NDArray:
        """Overwrites every element with `value`, broadcast and converted. Returns this array."""
        return dispatch.assign(self, value)

    def copy_to(self: NDArray, target: NDArray, /) -> NDArray:
        """Writes these values into `target`, converted to its dtype. Returns `target`."""
        return dispatch.assign(target, self)

    def copy(self: NDArray) -> NDArray:
        """A new row-major array with the same values."""
        if not self._handle:
            return self.astype(self.dtype)
        return conversion.kept_as_target(self, dispatch.unary("copy", self, None))

    def astype(self: NDArray, dtype: DTypeLike, /, *, copy: bool = True) -> NDArray:
        return conversion.astype(self, dtype, copy=copy)

    def to_device(self: NDArray, device: str, /, *, stream: None = None) -> NDArray:
        """The array on `device`: this very one, if it is there already."""
        if stream is not None:
            raise ValueError("to_device takes no stream: each device has one of its own")
        return conversion.moved(self, device)

    # ---- NumPy's everyday methods ----

    def reshape(self: NDArray, *shape: Any) -> NDArray:
        return manipulation.reshape(self, shape[0] if len(shape) == 1 else shape)

    def transpose(self: NDArray, *axes: Any) -> NDArray:
        return manipulation.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self: NDArray) -> NDArray:
        return self.copy().reshape(-1)

    def fill(self: NDArray, value: Operand) -> None:
        self.set(value)

    def take(self: NDArray, indices: Operand, axis: int | None = None) -> NDArray:
        return indexing.take(self, indices, axis)

    def repeat(self: NDArray, repeats: Operand, axis: int | None = None) -> NDArray:
        return repetition.repeat(self, repeats, axis)

    def sort(self: NDArray, axis: int = -1) -> None:
        """Sorts in place."""
        self.set(sorting.sort(self, operator.index(axis)))

    swapaxes = manipulation.swapaxes
    squeeze = manipulation.squeeze
    ravel = manipulation.ravel
    clip = elementwise.clip
    round = formulas.round
    dot = products.dot
    nonzero = indexing.nonzero
    argsort = sorting.argsort
    cumsum = reductions.cumsum
    cumprod = reductions.cumprod
    sum = reductions.sum
    prod = reductions.prod
    mean = reductions.mean
    var = reductions.var
    std = reductions.std
    max = reductions.max
    min = reductions.min
    any = reductions.any
    all = reductions.all
    argmax = sorting.argmax
    argmin = sorting.argmin

    # ---- Indexing ----

    def __getitem__(self: NDArray, key: Any) -> NDArray:
        return indexing.get(self, key)

    def __setitem__(self: NDArray, key: Any, value: Operand) -> None:
        indexing.put(self, key, value)

    def __len__(self: NDArray) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self: NDArray) -> Iterator[NDArray]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self: NDArray, value: Operand) -> bool:
        return bool(reductions.any(self == value))

    def __matmul__(self: NDArray, other: Operand) -> NDArray:
        return products.matmul(self, other) if dispatch.is_operand(other) else NotImplemented

    def __rmatmul__(self: NDArray, other: Operand) -> NDArray:
        return products.matmul(other, self) if dispatch.is_operand(other) else NotImplemented

    def __imatmul__(self: NDArray, other: Operand) -> NDArray:
        return dispatch.apply("matmul", self, other, out=self)


attach(Methods)
