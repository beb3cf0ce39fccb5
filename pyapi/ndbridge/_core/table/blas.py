"""Those of `ndbridge.blas`."""

from ndbridge._core._array import functions_of

globals().update(functions_of("blas", "ndbridge.blas"))
