"""All the functions under their public names, for the package and for the layers within it."""

# ruff: noqa: F403
from ndbridge._core.conversion import array as array
from ndbridge._core.conversion import asarray as asarray
from ndbridge._core.table import *
from ndbridge._functions.aliases import *
from ndbridge._functions.signatures import *  # type: ignore[assignment]
from ndbridge._functions.variable_results import *
