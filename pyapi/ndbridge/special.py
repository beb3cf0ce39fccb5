"""Special functions, named as in `scipy.special`."""

from ndbridge._core.table.special import *
from ndbridge._core.table.special import __all__ as __all__
