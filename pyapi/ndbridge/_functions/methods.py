"""The methods of an NDArray, each described by the function of its name."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

from ndbridge._core import NDArray, Operand, conversion, table
from ndbridge._core.array import attach
from ndbridge._core.table import array


class Methods:
    copy = array.copy
    flatten = array.flatten
    set = array.set

    all = table.all
    any = table.any
    argmax = table.argmax
    argmin = table.argmin
    argsort = table.argsort
    astype = table.astype
    clip = table.clip
    cumprod = table.cumprod
    cumsum = table.cumsum
    dot = table.dot
    max = table.max
    mean = table.mean
    min = table.min
    nonzero = table.nonzero
    prod = table.prod
    ravel = table.ravel
    repeat = table.repeat
    round = table.round
    squeeze = table.squeeze
    std = table.std
    sum = table.sum
    swapaxes = table.swapaxes
    take = table.take
    var = table.var

    def to_device(self: NDArray, device: str, /, *, stream: None = None) -> NDArray:
        """The array on `device`: this very one, if it is there already."""
        if stream is not None:
            raise ValueError("to_device takes no stream: each device has one of its own")
        return self if device == self.device else conversion.moved(self, device)

    def __contains__(self: NDArray, value: Operand) -> bool:
        return bool(table.any(self == value))


attach(Methods)
