"""Those of `ndbridge.linalg`."""

from ndbridge._core._array import functions_of

_functions = functions_of("linalg", "ndbridge.linalg")
globals().update(_functions)
__all__ = list(_functions)
