"""The special methods through which other libraries take an NDArray."""

# mypy: disable-error-code="misc"
# `self` is an NDArray, which mypy takes for a subclass of the class below.

from __future__ import annotations

import sys
from collections.abc import Sequence
from pickle import PickleBuffer
from types import ModuleType
from typing import Any, SupportsIndex

from ndbridge._core import NDArray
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

    __array_function__ = numpy_protocols.run_function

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
