"""Names for annotating code that uses ndbridge, and `as_dtype`, which checks a `DTypeLike`."""

from ndbridge._core.array import Shape
from ndbridge._core.dtypes import DType, DTypeLike, as_dtype
from ndbridge._core.publishing import publish as _publish
from ndbridge._core.table.records import (
    EighResult,
    EigResult,
    Histogram,
    LstsqResult,
    LUFactors,
    QRResult,
    SlogdetResult,
    SVDResult,
    TopK,
    UniqueAll,
    UniqueCounts,
    UniqueInverse,
)
from ndbridge._interop.array_api import FloatInfo, IntegerInfo, NamespaceInfo

__all__ = [
    "DType",
    "DTypeLike",
    "EigResult",
    "EighResult",
    "FloatInfo",
    "Histogram",
    "IntegerInfo",
    "LUFactors",
    "LstsqResult",
    "NamespaceInfo",
    "QRResult",
    "SVDResult",
    "Shape",
    "SlogdetResult",
    "TopK",
    "UniqueAll",
    "UniqueCounts",
    "UniqueInverse",
    "as_dtype",
]

_publish(globals())
