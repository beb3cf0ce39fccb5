"""Arrays to and from the bytes that files hold."""

import math
from collections.abc import Iterator, Sequence
from typing import IO, Any

from ndbridge._core import NDArray
from ndbridge._core.abi import ffi, lib
from ndbridge._core.array import result_of
from ndbridge._core.numpy_views import values_of, view_of
from ndbridge._core.table import empty

Bytes = bytes | bytearray | memoryview

# How much is converted at once. Lower pays Python's overhead more often; higher leaves the cache.
PIECE_BYTES = 2**20


def decode(encoding: str, shape: Sequence[int], data: Bytes) -> NDArray:
    """A copy of row-major elements. The 16-bit floats widen exactly to float32."""
    buffer = ffi.from_buffer(data)
    return result_of(
        lib.ndb_array_decode, encoding.encode(), list(shape), len(shape), buffer, len(buffer)
    )


def element_bytes(array: NDArray, use: str = "saved") -> Any:
    """The row-major elements as a buffer, copied only if they do not lie that way."""
    view = values_of(array, use)
    dense = view if view.flags.c_contiguous else view_of(array.copy(), use)
    return dense.reshape(-1).view("u1").data


def stored_bytes(encoding: str, shape: Sequence[int]) -> int:
    """An encoding ends in the size of one element."""
    return math.prod(shape) * int(encoding.lstrip("<>|=bfiuc"))


class Source:
    """A stream of known size. Nothing is allocated for more than it has left."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self.stream: Any = stream
        self.size = size
        self.position = 0

    @property
    def left(self) -> int:
        return self.size - self.position

    def require(self, count: int) -> None:
        if count > self.left:
            raise ValueError(
                f"it is cut short or damaged: {count} bytes should follow byte {self.position}, "
                f"but there are {self.left}"
            )

    def seek(self, position: int) -> None:
        self.require(position - self.position)
        self.stream.seek(position)
        self.position = position

    def _fill(self, buffer: memoryview) -> None:
        for start in range(0, len(buffer), PIECE_BYTES):
            piece = buffer[start : start + PIECE_BYTES]
            if self.stream.readinto(piece) != len(piece):
                raise ValueError("it is cut short")
        self.position += len(buffer)

    def read(self, count: int) -> bytearray:
        self.require(count)
        data = bytearray(count)
        self._fill(memoryview(data))
        return data

    def read_elements(self, encoding: str, shape: Sequence[int]) -> NDArray:
        """As `decode`, with no more than a piece in memory besides the result."""
        self.require(stored_bytes(encoding, shape))
        array = empty(shape, dtype=decode(encoding, [0], b"").dtype)
        if encoding == array.dtype.str:
            self._fill(element_bytes(array))
            return array
        flat, step = array.reshape(-1), PIECE_BYTES // array.dtype.itemsize
        for start in range(0, flat.size, step):
            part = flat[start : start + step]
            part.set(decode(encoding, part.shape, self.read(stored_bytes(encoding, part.shape))))
        return array


def _pieces(array: NDArray) -> Iterator[Bytes]:
    """In row-major order. Any other layout, or a GPU's array, is copied a piece at a time."""
    whole = array.device == "cpu" and view_of(array, "saved").flags.c_contiguous
    if whole or array.nbytes <= PIECE_BYTES:
        yield element_bytes(array)
        return
    rows = PIECE_BYTES * len(array) // array.nbytes
    for start in range(0, len(array), rows or 1):
        yield from _pieces(array[start : start + rows] if rows else array[start])


def write_elements(file: IO[bytes], array: NDArray) -> None:
    file.writelines(_pieces(array))


def read_npy(data: Bytes) -> NDArray:
    buffer = ffi.from_buffer(data)
    return result_of(lib.ndb_npy_read, buffer, len(buffer))


def npy_pieces(array: NDArray) -> Iterator[Bytes]:
    yield element_bytes(result_of(lib.ndb_npy_header, array._concrete("saved")))
    yield from _pieces(array)
