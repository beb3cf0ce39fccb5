"""Arrays to and from the bytes that files hold."""

from collections.abc import Sequence
from typing import IO, Any

from ndbridge._abi import ffi, lib
from ndbridge._array import NDArray, wrap
from ndbridge._numpy import view_of

Bytes = bytes | bytearray | memoryview

# How safetensors names the element types, as NumPy type strings.
SAFETENSORS_ENCODINGS = {
    "BOOL": "|b1",
    "BF16": "<bf2",
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
}


def decode(encoding: str, shape: Sequence[int], data: Bytes) -> NDArray:
    """A copy of row-major elements. The 16-bit floats widen exactly to float32."""
    buffer = ffi.from_buffer(data)
    return wrap(
        lib.ndb_array_decode(encoding.encode(), list(shape), len(shape), buffer, len(buffer))
    )


def read_npy(data: Bytes) -> NDArray:
    buffer = ffi.from_buffer(data)
    return wrap(lib.ndb_npy_read(buffer, len(buffer)))


def element_bytes(array: NDArray) -> Any:
    """The row-major elements as a buffer, copied only if they do not lie that way."""
    view = view_of(array, "saved")
    dense = view if view.flags.c_contiguous else view_of(array.copy(), "saved")
    return dense.reshape(-1).view("u1").data


def write_npy(file: IO[bytes], array: NDArray) -> None:
    file.write(element_bytes(wrap(lib.ndb_npy_header(array._concrete("saved")))))
    file.write(element_bytes(array))


def read_safetensors(data: bytes) -> dict[str, NDArray]:
    import safetensors  # not on import of ndbridge, which must stay quick

    try:
        stored = safetensors.deserialize(data)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise ValueError(f"this is not a whole safetensors file ({error})") from None
    del data
    arrays = {}
    while stored:  # each tensor's bytes go as soon as they are copied
        name, tensor = stored.pop()
        if tensor["dtype"] not in SAFETENSORS_ENCODINGS:
            raise TypeError(
                f"{name!r} has elements of type {tensor['dtype']}, which are not supported"
            )
        arrays[name] = decode(
            SAFETENSORS_ENCODINGS[tensor["dtype"]], tensor["shape"], tensor["data"]
        )
    return dict(sorted(arrays.items()))
