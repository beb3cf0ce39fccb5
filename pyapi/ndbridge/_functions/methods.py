"""The methods of an NDArray, each described by the function of its name."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

from ndbridge._core import NDArray, Operand, apply, conversion, recording, table
from ndbridge._core.array import attach
from ndbridge._core.table import array


def _set_part(x: NDArray, position: int, values: Operand) -> None:
    if x.dtype.kind == "c" and recording.innermost() is None:
        (x.real, x.imag)[position].set(values)
    elif x.dtype.kind == "c":  # a trace cannot write to a view
        parts = [table.real(x), table.imag(x)]
        parts[position].set(values)
        x.set(apply("from_parts", *parts))
    elif position == 0:
        x.set(values)
    else:
        raise TypeError(f"a {x.dtype} array has no imaginary part to set")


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
    conj = table.conj
    conjugate = table.conj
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

    @property
    def real(self: NDArray) -> NDArray:
        """A view of the real parts, or this very array if it is real."""
        return apply("real_part", self) if self.dtype.kind == "c" else self

    @real.setter
    def real(self: NDArray, values: Operand) -> None:
        _set_part(self, 0, values)

    @property
    def imag(self: NDArray) -> NDArray:
        """A view of the imaginary parts, or new zeros if the array is real."""
        return apply("imag_part", self) if self.dtype.kind == "c" else table.imag(self)

    @imag.setter
    def imag(self: NDArray, values: Operand) -> None:
        _set_part(self, 1, values)

    def to_device(self: NDArray, device: str, /, *, stream: None = None) -> NDArray:
        """The array on `device`: this very one, if it is there already."""
        if stream is not None:
            raise ValueError("to_device takes no stream: each device has one of its own")
        return self if device == self.device else conversion.moved(self, device)

    def __contains__(self: NDArray, value: Operand) -> bool:
        return bool(table.any(self == value))


attach(Methods)
