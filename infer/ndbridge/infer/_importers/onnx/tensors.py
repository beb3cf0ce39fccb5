"""Tensors as a file stores them."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

import numpy as np
from onnx import SparseTensorProto, TensorProto

import ndbridge as nd
from ndbridge._compile.interface import freeze
from ndbridge._io.elements import Source, decode, stored_bytes
from ndbridge._io.files.limits import UNPACKED_ARRAY_BYTES, check_unpacked
from ndbridge.infer._importers.onnx.parsing import TOKEN_BYTES, Place
from ndbridge.typing import DType

# Each element type's encoding as bytes, and the list that may hold its elements instead.
_STORAGE: dict[int, tuple[str, str]] = {
    TensorProto.BOOL: ("|b1", "int32_data"),
    TensorProto.INT8: ("<i1", "int32_data"),
    TensorProto.INT16: ("<i2", "int32_data"),
    TensorProto.INT32: ("<i4", "int32_data"),
    TensorProto.INT64: ("<i8", "int64_data"),
    TensorProto.UINT8: ("<u1", "int32_data"),
    TensorProto.UINT16: ("<u2", "int32_data"),
    TensorProto.UINT32: ("<u4", "uint64_data"),
    TensorProto.UINT64: ("<u8", "uint64_data"),
    TensorProto.FLOAT16: ("<f2", "int32_data"),
    TensorProto.BFLOAT16: ("<bf2", "int32_data"),
    TensorProto.FLOAT: ("<f4", "float_data"),
    TensorProto.DOUBLE: ("<f8", "double_data"),
}
_HALVES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


def dtype_of(element_type: int) -> DType:
    """The 16-bit floats count as float32."""
    if element_type not in _STORAGE:
        names = {number: name for name, number in TensorProto.DataType.items()}
        raise ValueError(
            f"elements of type {names.get(element_type, element_type)} are not supported"
        )
    return np.dtype(np.float32 if element_type in _HALVES else _STORAGE[element_type][0])


def _cache_stores(model: Path) -> list[Path]:
    """In the hub's cache, files link into their repository's store, and on into the cache's."""
    if not model.is_symlink():
        return []
    store = (model.parent / model.readlink()).parent.resolve()
    return [store, store.parent.parent / "blobs"] if store.name == "blobs" else []


def _read(place: Place, encoding: str, shape: list[int]) -> nd.NDArray:
    if (needed := stored_bytes(encoding, shape)) != place.size:
        raise ValueError(f"its shape {shape} needs {needed} bytes, but there are {place.size}")
    place.source.seek(place.offset)
    return place.source.read_elements(encoding, shape)


class Tensors:
    """Reads the tensors of one model. `fetch` downloads a file that belongs beside it."""

    def __init__(
        self, model: Path, places: Mapping[bytes, Place], fetch: Callable[[str], object] | None
    ) -> None:
        self._places = places
        self.files = {model.resolve(): model.stat().st_size}  # those read so far, and their sizes
        self._unpacked = 0
        self._folder = model.parent
        self._fetch = fetch
        self._fetched: set[str] = set()
        self._allowed = [model.parent.resolve(), *_cache_stores(model)]

    def _external_file(self, location: str) -> Path:
        relative = PurePosixPath(location)
        outside = ValueError(f"its data is said to be in {location!r}, outside the model's folder")
        if relative.is_absolute() or ".." in relative.parts:
            raise outside
        if self._fetch and location not in self._fetched:
            self._fetch(location)
            self._fetched.add(location)
        if not (self._folder / relative).is_file():
            raise FileNotFoundError(
                f"the model keeps weights in {location!r}, which is not in {str(self._folder)!r}"
            )
        path = (self._folder / relative).resolve()
        if not any(map(path.is_relative_to, self._allowed)):
            raise outside
        self.files[path] = path.stat().st_size
        return path

    def _count(self, size: int) -> None:
        """Sparse tensors, and many that name the same bytes, can be far larger than the files."""
        self._unpacked += size
        if self._unpacked > UNPACKED_ARRAY_BYTES:
            check_unpacked(self._unpacked, sum(self.files.values()), UNPACKED_ARRAY_BYTES)

    def _external(self, tensor: TensorProto, encoding: str, shape: list[int]) -> nd.NDArray:
        size = stored_bytes(encoding, shape)
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location, offset = entries.get("location", ""), int(entries.get("offset", 0))
        path = self._external_file(location)
        if int(entries.get("length", size)) != size:
            raise ValueError(f"it needs {size} bytes, but is given {entries['length']!r}")
        if not 0 <= offset <= self.files[path] - size:
            raise ValueError(f"{location!r} is cut short: it has no {size} bytes at {offset}")
        self._count(size)
        with path.open("rb") as file:
            return _read(Place(Source(file, self.files[path]), offset, size), encoding, shape)

    def _dense(self, tensor: TensorProto) -> nd.NDArray:
        dtype, shape = dtype_of(tensor.data_type), list(tensor.dims)
        encoding, listed = _STORAGE[tensor.data_type]
        if min(shape, default=0) < 0:
            raise ValueError(f"its shape {shape} has a negative length")
        if tensor.data_location == TensorProto.EXTERNAL:
            return self._external(tensor, encoding, shape)
        if tensor.HasField("raw_data"):
            data = tensor.raw_data
            if len(data) == TOKEN_BYTES and data in self._places:
                return _read(self._places[data], encoding, shape)
        else:  # a 16-bit float is listed as its bits
            stored = np.uint16 if tensor.data_type in _HALVES else dtype
            data = np.asarray(getattr(tensor, listed)).astype(stored).tobytes()
        return decode(encoding, shape, data)

    def _sparse(self, tensor: SparseTensorProto) -> nd.NDArray:
        values, indices = self._dense(tensor.values), self._dense(tensor.indices)
        self._count(abs(math.prod(tensor.dims)) * values.dtype.itemsize)
        dense = nd.zeros(list(tensor.dims), dtype=values.dtype)
        if indices.ndim == 1:
            dense.reshape(-1)[indices] = values
        else:
            dense[nd.unstack(indices, axis=1)] = values
        return dense

    def read(self, tensor: TensorProto | SparseTensorProto) -> nd.NDArray:
        """As a snapshot, so that tracing needs no copy of it."""
        if isinstance(tensor, SparseTensorProto):
            return freeze(self._sparse(tensor))
        return freeze(self._dense(tensor))
