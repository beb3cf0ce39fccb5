"""NumPy's .npz: a zip of .npy files. Its comment says if they stand for a list or one array."""

import zipfile
from typing import IO

from ndbridge._core import NDArray
from ndbridge._io.elements import Source
from ndbridge._io.files import npy
from ndbridge._io.files.contents import Contents, form_named, shown
from ndbridge._io.files.limits import UNPACKED_ARRAY_BYTES
from ndbridge._io.files.zip_writer import write_zip
from ndbridge._io.files.zips import open_entry, open_zip

_FORM_PREFIX = "ndbridge.form="


def _name_of(entry: zipfile.ZipInfo) -> str:
    name = shown(entry.filename)
    if entry.filename.endswith(".pkl"):
        raise ValueError(f"it holds a pickle, {name}, and nothing is unpickled; use safetensors")
    if not entry.filename.endswith(".npy"):
        raise ValueError(f"it is a zip, but not a .npz file: {name} is not a .npy file")
    return entry.filename.removesuffix(".npy")


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> NDArray:
    try:
        with open_entry(archive, entry) as source:
            return npy.read_array(source)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{shown(entry.filename)}: {error}") from None


def read(source: Source) -> Contents:
    with open_zip(source, UNPACKED_ARRAY_BYTES) as archive:
        entries = [
            entry
            for entry in archive.infolist()
            if entry.file_size or not entry.filename.endswith("/")
        ]
        _, marked, form = archive.comment.decode("latin-1").partition(_FORM_PREFIX)
        return Contents(
            form_named(form if marked else "dict"),
            list(map(_name_of, entries)),
            [_read_entry(archive, entry) for entry in entries],
        )


def write(file: IO[bytes], contents: Contents) -> None:
    """Uncompressed, as by `numpy.savez`."""
    comment = "" if contents.form == "dict" else _FORM_PREFIX + contents.form
    names = [f"{name}.npy" for name in contents.names]
    write_zip(file, zip(names, contents.arrays, strict=True), comment.encode())
