"""Those of `ndbridge.fft`."""

from ndbridge._core._array import functions_of

_functions = functions_of("fft", "ndbridge.fft")
globals().update(_functions)
__all__ = list(_functions)
