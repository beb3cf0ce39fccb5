"""NumPy's functions that ndbridge has under another name, or with other arguments.

Each has NumPy's name, with `linalg_` before one of that module, and NumPy's names for parameters.
"""

import functools
from collections.abc import Sequence
from typing import Any

from ndbridge._core import DTypeLike, NDArray, Operand, table
from ndbridge._core.conversion import asarray
from ndbridge._core.table import linalg, special

amax = table.max
amin = table.min


def rint(x: Operand) -> NDArray:
    return table.round(table.multiply(x, 1.0))


def real(val: NDArray) -> NDArray:
    return val.real


def imag(val: NDArray) -> NDArray:
    return val.imag


def fabs(x: Operand) -> NDArray:
    return table.abs(table.multiply(x, 1.0))


def float_power(x1: Operand, x2: Operand) -> NDArray:
    return table.pow(table.multiply(x1, table.ones(())), x2)


def fix(x: Operand) -> NDArray:
    return table.trunc(x)


def divmod(x1: Operand, x2: Operand) -> tuple[NDArray, NDArray]:
    return table.floor_divide(x1, x2), table.remainder(x1, x2)


def isposinf(x: Operand) -> NDArray:
    return table.equal(x, float("inf"))


def isneginf(x: Operand) -> NDArray:
    return table.equal(x, -float("inf"))


def matvec(x1: Operand, x2: Operand) -> NDArray:
    return table.matmul(x1, asarray(x2)[..., None])[..., 0]


def iscomplex(x: NDArray) -> NDArray:
    return table.not_equal(table.imag(x), 0)


def isreal(x: NDArray) -> NDArray:
    return table.equal(table.imag(x), 0)


i0 = special.i0

# ---- Shapes ----


def reshape(a: Operand, shape: Any, order: str = "C") -> NDArray:
    if order == "F":
        return table.transpose(table.reshape(table.transpose(a), _as_tuple(shape)[::-1]))
    if order != "C":
        raise NotImplementedError(f"order={order!r}, which depends on the layout")
    return table.reshape(a, shape)


def _as_tuple(lengths: Any) -> tuple[Any, ...]:
    return (lengths,) if isinstance(lengths, int) else tuple(lengths)


def ravel(a: Operand, order: str = "C") -> NDArray:
    return reshape(a, -1, order)


def fliplr(m: Operand) -> NDArray:
    return table.flip(m, 1)


def flipud(m: Operand) -> NDArray:
    return table.flip(m, 0)


def hsplit(ary: NDArray, indices_or_sections: Any) -> list[NDArray]:
    return table.split(ary, indices_or_sections, min(1, ary.ndim - 1))


def vsplit(ary: NDArray, indices_or_sections: Any) -> list[NDArray]:
    return table.split(ary, indices_or_sections, 0)


def full_like(
    a: Operand, fill_value: Any, dtype: DTypeLike | None = None, shape: Any = None
) -> NDArray:
    model = asarray(a)
    shape, dtype = model.shape if shape is None else shape, model.dtype if dtype is None else dtype
    return table.full(shape, fill_value, dtype, device=model.device)


def zeros_like(a: Operand, dtype: DTypeLike | None = None, shape: Any = None) -> NDArray:
    return full_like(a, 0, dtype, shape)


def ones_like(a: Operand, dtype: DTypeLike | None = None, shape: Any = None) -> NDArray:
    return full_like(a, 1, dtype, shape)


def empty_like(prototype: Operand, dtype: DTypeLike | None = None, shape: Any = None) -> NDArray:
    return full_like(prototype, 0, dtype, shape)


def diff(
    a: Operand, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None
) -> NDArray:
    """A number at either end has a dtype of its own."""
    first, last = (None if x is None else asarray(x) for x in (prepend, append))
    return table.diff(a, n, axis, prepend=first, append=last)


def ediff1d(ary: Operand) -> NDArray:
    return table.diff(table.ravel(ary))


def diag_indices_from(arr: NDArray) -> tuple[NDArray, ...]:
    return (table.arange(arr.shape[0]),) * arr.ndim


def tril_indices_from(arr: NDArray, k: int = 0) -> tuple[NDArray, ...]:
    return table.tril_indices(arr.shape[-2], k, arr.shape[-1])


def triu_indices_from(arr: NDArray, k: int = 0) -> tuple[NDArray, ...]:
    return table.triu_indices(arr.shape[-2], k, arr.shape[-1])


def diagflat(v: Operand, k: int = 0) -> NDArray:
    return table.diag(table.ravel(v), k)


def ix_(*args: Operand) -> tuple[NDArray, ...]:
    vectors = [table.flatnonzero(x) if x.dtype == bool else x for x in map(asarray, args)]
    return tuple(
        x[(*[None] * at, ..., *[None] * (len(args) - 1 - at))] for at, x in enumerate(vectors)
    )


def extract(condition: Operand, arr: Operand) -> NDArray:
    return table.take(arr, table.flatnonzero(condition))


# ---- Writes ----


def copyto(dst: NDArray, src: Operand, where: Operand = True) -> None:
    dst[...] = src if where is True else table.where(where, src, dst)


def fill_diagonal(a: NDArray, val: Operand) -> None:
    a[(table.arange(min(a.shape)),) * a.ndim] = val


# ---- Linear algebra ----


def einsum(subscripts: str, *operands: Operand, optimize: Any = True) -> NDArray:
    """Where NumPy gives a view, a write to this copy would be lost, so it is read-only."""
    result = table.einsum(subscripts, *operands)
    given, arrow, kept = subscripts.replace(" ", "").partition("->")
    sums = set(given) - set(kept) if arrow else len(set(given)) < len(given.replace("...", "."))
    return result if operands[1:] or sums else table.broadcast_to(result, result.shape)


def cross(a: Operand, b: Operand, axis: int | None = None) -> NDArray:
    return linalg.cross(a, b, axis=-1 if axis is None else axis)


def linalg_multi_dot(arrays: Sequence[Operand]) -> NDArray:
    return functools.reduce(table.matmul, map(asarray, arrays))
