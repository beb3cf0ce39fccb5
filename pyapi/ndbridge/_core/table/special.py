"""Those of `ndbridge.special`."""

from ndbridge._core._array import functions_of

_functions = functions_of("special", "ndbridge.special")
globals().update(_functions)
__all__ = list(_functions)
