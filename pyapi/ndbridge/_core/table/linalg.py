"""Those of `ndbridge.linalg`."""

from ndbridge._core._array import functions_of

globals().update(functions_of("linalg", "ndbridge.linalg"))
