"""The special methods through which other libraries take an NDArray."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

import sys
from collections.abc import Sequence
from pickle import PickleBuffer
from types import ModuleType
from typing import Any, SupportsIndex

import numpy as np

from ndbridge._core import DTypeLike, NDArray, numpy_views
from ndbridge._core.array import attach
from ndbridge._core.table import empty
from ndbridge._interop import dlpack, numpy_protocols
from ndbridge._io.elements import decode, element_bytes


class Protocols:
    def __array_namespace__(self: NDArray, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", "2024.12"):
            raise ValueError(
                f"array API version {api_version!r} is not supported; ndbridge follows 2024.12"
            )
        return sys.modules["ndbridge"]

    def __array__(
        self: NDArray, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        return np.asarray(numpy_views.view_of(self, "given to NumPy"), dtype=dtype, copy=copy)

    def __array_ufunc__(
        self: NDArray, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any
    ) -> Any:
        return numpy_protocols.run_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self: NDArray, function: Any, types: Sequence[type], args: Any, options: dict[str, Any]
    ) -> Any:
        return numpy_protocols.run(function, types, args, options)

    def __dlpack__(
        self: NDArray,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule over this array's memory, for another library's `from_dlpack`."""
        return dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: NDArray) -> tuple[int, int]:
        """The device's type and number, as DLPack counts them."""
        return dlpack.location_of(self.device)

    def __copy__(self: NDArray) -> NDArray:
        return self.copy()

    def __deepcopy__(self: NDArray, _memo: dict[int, Any]) -> NDArray:
        return self.__copy__()

    def __reduce_ex__(self: NDArray, protocol: SupportsIndex) -> tuple[Any, ...]:
        elements = element_bytes(self, "pickled")
        # From protocol 5 on, pickle reads the array's own memory.
        data = PickleBuffer(elements) if int(protocol) >= 5 else bytes(elements)
        return empty, (0,), (self.dtype.str, self.shape, data)

    def __setstate__(self: NDArray, state: tuple[str, Sequence[int], bytes]) -> None:
        self._become(decode(*state))


attach(Protocols)
