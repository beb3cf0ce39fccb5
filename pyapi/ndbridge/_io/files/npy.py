"""NumPy's .npy: one array. The engine parses the header."""

from typing import IO

from ndbridge._core import NDArray
from ndbridge._core.abi import check, ffi, lib, text
from ndbridge._io.elements import Source, npy_pieces
from ndbridge._io.files.contents import Contents, numbered_names


def read_array(source: Source) -> NDArray:
    """An array stored in Fortran order keeps that layout, which spares a copy."""
    info = ffi.new("ndb_npy_info*")
    header = bytes(source.read(min(lib.NDB_NPY_PREFIX_BYTES, source.size)))
    check(lib.ndb_npy_describe(header, len(header), source.size, info))
    header += source.read(info.header_bytes - len(header))
    check(lib.ndb_npy_describe(header, len(header), source.size, info))
    encoding, shape = text(info.encoding), list(info.shape[0 : info.rank])
    if info.fortran_order:
        return source.read_elements(encoding, shape[::-1]).T
    return source.read_elements(encoding, shape)


def read(source: Source) -> Contents:
    return Contents("array", numbered_names(1), [read_array(source)])


def write(file: IO[bytes], contents: Contents) -> None:
    if contents.form != "array":
        raise ValueError(f"a .npy file holds one array; save a {contents.form} as .npz")
    file.writelines(npy_pieces(contents.arrays[0]))
