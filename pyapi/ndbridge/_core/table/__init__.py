"""The functions of the engine's table. The build writes their types beside these modules."""

from ndbridge._core._array import functions_of

_functions = functions_of("", "ndbridge")
globals().update(_functions)
__all__ = list(_functions)
