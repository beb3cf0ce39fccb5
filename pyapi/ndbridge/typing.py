"""Names for annotating code that uses ndbridge, and `as_dtype`, which checks a `DTypeLike`."""

from ndbridge._core.array import Shape
from ndbridge._core.dtypes import DType, DTypeLike, as_dtype

__all__ = ["DType", "DTypeLike", "Shape", "as_dtype"]
