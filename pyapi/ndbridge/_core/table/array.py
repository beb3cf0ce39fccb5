"""Those that are only methods of NDArray."""

from ndbridge._core._array import functions_of

globals().update(functions_of("array", __name__))
