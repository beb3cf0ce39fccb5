"""Whether two arrays agree."""

from typing import Any

from ndbridge._core import NDArray, Operand
from ndbridge._functions.creation import as_floats, asarray
from ndbridge._functions.elementwise import equal, isfinite, isnan, subtract

__all__ = ["allclose", "array_equal", "isclose"]


def isclose(
    x1: Operand, x2: Operand, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> NDArray:
    """Whether `abs(x1 - x2) <= atol + rtol * abs(x2)`, or both are the same infinity."""
    # Integers must not wrap, and a plain number still takes the other's float dtype.
    target: Any = float(x2) if type(x2) is int else x2
    if target.__class__ is not float:
        target = as_floats(target)
    near: NDArray = abs(subtract(x1, target)) <= atol + rtol * abs(target)
    close = (near & isfinite(target)) | equal(x1, target)
    return close | (isnan(x1) & isnan(target)) if equal_nan else close


def allclose(
    x1: Operand, x2: Operand, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(x1, x2, rtol, atol, equal_nan).all())


def array_equal(x1: Operand, x2: Operand, /, equal_nan: bool = False) -> bool:
    """Whether the shapes are the same and the elements are equal."""
    left, right = asarray(x1), asarray(x2)
    if left.shape != right.shape:
        return False
    same = left == right
    return bool((same | (isnan(left) & isnan(right)) if equal_nan else same).all())
