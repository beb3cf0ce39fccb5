"""dtypes, constants and the array API standard's ways of asking about them."""

import builtins
from dataclasses import dataclass
from math import e, inf, nan, pi
from typing import Any

import numpy as np
from numpy import (
    bool,
    complex64,
    complex128,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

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
    "complex64",
    "complex128",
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
_PLAIN = (builtins.bool, int, float, complex)

# The usual questions are looked up, by a dtype or its scalar type. All but the kinds are filled in
# as they are first asked.
_DTYPES: dict[Any, DType] = {key: dtype for dtype in CODES for key in (dtype, dtype.type)}
_IS_OF_KIND = {
    kind: {key: dtype.kind in letters for key, dtype in _DTYPES.items()}
    for kind, letters in _KINDS.items()
}
_PROMOTED: dict[Any, dict[Any, DType]] = {dtype: {} for dtype in CODES}
_PROMOTED |= {dtype.type: row for dtype, row in _PROMOTED.items()}
_FLOAT_INFO: dict[Any, "FloatInfo"] = {}
_INTEGER_INFO: dict[Any, "IntegerInfo"] = {}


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
    """The limits of a float dtype, of a complex dtype's parts, or of an array's."""
    try:
        return _FLOAT_INFO[type]
    except (KeyError, TypeError):
        dtype = _dtype_of(type)
    if dtype not in _FLOAT_INFO:
        info = np.finfo(dtype)
        eps, most, least, tiny = map(float, (info.eps, info.max, info.min, info.smallest_normal))
        limits = FloatInfo(info.bits, eps, most, least, tiny, info.dtype)
        _FLOAT_INFO[dtype] = _FLOAT_INFO[dtype.type] = limits
    return _FLOAT_INFO[dtype]


def iinfo(type: DTypeLike | NDArray, /) -> IntegerInfo:
    """The limits of an integer dtype, or of an array's."""
    try:
        return _INTEGER_INFO[type]
    except (KeyError, TypeError):
        dtype = _dtype_of(type)
    if dtype not in _INTEGER_INFO:
        info = np.iinfo(dtype)
        limits = IntegerInfo(info.bits, info.max, info.min, dtype)
        _INTEGER_INFO[dtype] = _INTEGER_INFO[dtype.type] = limits
    return _INTEGER_INFO[dtype]


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether `dtype` is a dtype, of a kind such as "real floating", or any of a tuple of those."""
    try:
        return _IS_OF_KIND[kind][dtype]
    except (KeyError, TypeError):
        return _is_of_kind(dtype, kind)


def _is_of_kind(dtype: DTypeLike, kind: Any) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return np.dtype(dtype) == np.dtype(kind)  # type: ignore[no-any-return]
    if kind not in _KINDS:
        raise ValueError(f"{kind!r} is not a kind of dtype; use one of {list(_KINDS)}")
    return np.dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that these arrays, dtypes and numbers promote to."""
    try:
        x, y = arrays_and_dtypes
        return _PROMOTED[x.dtype if type(x) is NDArray else x][y.dtype if type(y) is NDArray else y]
    except (KeyError, TypeError, ValueError):
        return _promoted(arrays_and_dtypes)


def _promoted(given: tuple[Any, ...]) -> DType:
    typed = [_dtype_of(each) for each in given if type(each) not in _PLAIN]
    dtype = as_dtype(np.result_type(*typed, *[each for each in given if type(each) in _PLAIN]))
    if len(typed) == len(given) == 2:
        x, y = typed
        _PROMOTED[x][y] = _PROMOTED[x][y.type] = dtype
    return dtype


def can_cast(from_: DTypeLike | NDArray, to: DTypeLike, /) -> builtins.bool:
    """Whether promotion alone would take the first dtype to the second."""
    try:
        return _PROMOTED[from_][to] is _DTYPES[to]
    except (KeyError, TypeError):
        return result_type(from_, to) is as_dtype(to)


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
            "complex floating": np.dtype(complex128),
            "integral": np.dtype(int64),
            "indexing": np.dtype(int64),
        }

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, DType]:
        device_code(device)
        return {dtype.name: dtype for dtype in CODES if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:  # noqa: N807
    """What this namespace supports, as the standard asks it."""
    return NamespaceInfo()
