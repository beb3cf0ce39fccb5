"""The draws of `ndbridge.random`, each at a state that it is given."""

from ndbridge._core._array import functions_of

globals().update(functions_of("random", __name__))
