"""The ABI, dtypes, devices, the array, and the way from Python to an op."""

from ndbridge._core import slow_paths
from ndbridge._core.array import Axes, NDArray, Operand, Shape
from ndbridge._core.dispatch import apply, apply_all
from ndbridge._core.dtypes import DType, DTypeLike, as_dtype, is_float, is_inexact
from ndbridge._core.lengths import Length
from ndbridge._core.op_table import OPS, integers
from ndbridge._core.recording import TraceError, any_traced
from ndbridge._core.traced_numbers import TracedNumber, settled
