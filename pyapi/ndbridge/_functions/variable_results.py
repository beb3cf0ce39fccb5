"""NumPy's functions whose arguments decide how many results there are."""

from typing import Any, overload

from ndbridge._core import NDArray, Operand, table

__all__ = ["atleast_1d", "atleast_2d", "unique", "where"]


def atleast_1d(*arrays: Operand) -> Any:
    """A view with at least one axis; for several arrays, a tuple of those."""
    return table.atleast_1d(*arrays) if len(arrays) == 1 else tuple(map(table.atleast_1d, arrays))


def atleast_2d(*arrays: Operand) -> Any:
    """A view with at least two axes, the new ones first; for several arrays, a tuple of those."""
    return table.atleast_2d(*arrays) if len(arrays) == 1 else tuple(map(table.atleast_2d, arrays))


def unique(
    x: Operand,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct values, or slices along an axis; in a tuple with whatever else is asked for."""
    asked = return_index, return_inverse, return_counts
    if axis is None and not any(asked):
        return table.unique(x, equal_nan=equal_nan)
    found = table.unique_all(x, axis=axis, equal_nan=equal_nan)
    extras = [extra for extra, wanted in zip(found[1:], asked, strict=True) if wanted]
    return (found.values, *extras) if extras else found.values


@overload
def where(condition: Operand, /) -> tuple[NDArray, ...]: ...
@overload
def where(
    condition: Operand, x1: Operand, x2: Operand, /, *, out: NDArray | None = None
) -> NDArray: ...
def where(
    condition: Operand,
    x1: "Operand | None" = None,
    x2: "Operand | None" = None,
    /,
    *,
    out: NDArray | None = None,
) -> NDArray | tuple[NDArray, ...]:
    """`x1` where the condition holds, and `x2` elsewhere. Without them, `nonzero(condition)`."""
    if x1 is not None and x2 is not None:
        return table.where(condition, x1, x2, out=out)
    if x1 is not None or x2 is not None or out is not None:
        raise TypeError("where takes a condition alone, or a condition and two values")
    return table.nonzero(condition)
