"""The dtypes, which are NumPy's objects, and their numbers in the ABI."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ndbridge._core.abi import lib

__all__ = ["BY_CODE", "CODES", "DType", "DTypeLike", "as_dtype", "is_float", "is_inexact"]

DType: TypeAlias = np.dtype[Any]

_NAMES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
)
CODES: dict[DType, int] = {
    np.dtype(name): getattr(lib, f"NDB_{name.upper()}") for name in _NAMES.split()
}
BY_CODE: dict[int, DType] = {code: dtype for dtype, code in CODES.items()}


def as_dtype(given: DTypeLike) -> DType:
    """The supported dtype that `given` names. A primitive's class names its dtype."""
    code = CODES.get(np.dtype(given))
    if code is not None:
        return BY_CODE[code]
    dtype = np.dtype(given).newbyteorder("=")
    if dtype not in CODES:
        raise TypeError(f"dtype {dtype} is not supported; use one of: {_NAMES}")
    return BY_CODE[CODES[dtype]]


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f"


def is_inexact(dtype: DType) -> bool:
    return dtype.kind in "fc"
