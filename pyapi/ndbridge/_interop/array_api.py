"""dtypes, constants and the array API standard's ways of asking about them."""

import builtins
from dataclasses import dataclass
from math import e, inf, nan, pi
from typing import Any

import numpy as np
from numpy import bool, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64

from ndbridge._core import DType, DTypeLike, NDArray, as_dtype
from ndbridge._core.abi import lib
from ndbridge._core.devices import device_code, devices
from ndbridge._core.dtypes import CODES
from ndbridge._core.primitives import Primitive

__all__ = [
    "__array_api_version__",
    "__array_namespace_info__",
    "bool",
    "can_cast",
    "e",
    "finfo",
    "float32",
    "float64",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

__array_api_version__ = "2024.12"
newaxis = None

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(given: Any) -> DType:
    return (
        given.dtype
        if isinstance(given, NDArray | Primitive)
        else as_dtype(
            getattr(given, "dtype", given) if isinstance(given, np.ndarray | np.generic) else given
        )
    )


def finfo(type: DTypeLike | NDArray, /) -> FloatInfo:
    """The limits of a float dtype, or of an array's."""
    info = np.finfo(_dtype_of(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo(info.bits, *limits, info.dtype)  # type: ignore[call-arg, arg-type]


def iinfo(type: DTypeLike | NDArray, /) -> IntegerInfo:
    """The limits of an integer dtype, or of an array's."""
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether `dtype` is a dtype, of a kind such as "real floating", or any of a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return np.dtype(dtype) == np.dtype(kind)  # type: ignore[no-any-return]
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is not a kind of dtype; use one of {list(_KINDS)}")
    return np.dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that these arrays, dtypes and numbers promote to."""
    plain = [each for each in arrays_and_dtypes if type(each) in (builtins.bool, int, float)]
    typed = [
        _dtype_of(each)
        for each in arrays_and_dtypes
        if type(each) not in (builtins.bool, int, float)
    ]
    return as_dtype(np.result_type(*typed, *plain))


def can_cast(from_: DTypeLike | NDArray, to: DTypeLike, /) -> builtins.bool:
    """Whether promotion alone would take the first dtype to the second."""
    return result_type(from_, to) == as_dtype(to)


class NamespaceInfo:
    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": lib.NDB_MAX_RANK,
        }

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> list[str]:
        return devices()

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        device_code(device)
        return {
            "real floating": np.dtype(float64),
            "integral": np.dtype(int64),
            "indexing": np.dtype(int64),
        }

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, DType]:
        device_code(device)
        return {dtype.name: dtype for dtype in CODES if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:  # noqa: N807
    """What this namespace supports, as the standard asks it."""
    return NamespaceInfo()
