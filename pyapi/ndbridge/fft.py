"""Discrete Fourier transforms of any length, as the array API standard has them."""

from ndbridge._core.table.fft import *
from ndbridge._core.table.fft import __all__ as __all__
