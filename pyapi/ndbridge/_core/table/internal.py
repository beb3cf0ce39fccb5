"""Those that only the package itself calls."""

from ndbridge._core._array import functions_of

globals().update(functions_of("internal", __name__))
