"""Our zips, against Python's zipfile."""

import io
import zipfile

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._io.files import zip_writer
from support import npy


def test_the_bytes_are_zipfiles():
    entries = {"a.txt": b"text", "größe/b.npy": np.arange(6.0).reshape(2, 3)[::-1], "empty": b""}
    ours, theirs = io.BytesIO(), io.BytesIO()
    contents = [each if isinstance(each, bytes) else nd.asarray(each) for each in entries.values()]
    zip_writer.write_zip(ours, zip(entries, contents, strict=True), b"comment")
    with zipfile.ZipFile(theirs, "w") as archive:
        archive.comment = b"comment"
        for name, content in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content if isinstance(content, bytes) else npy(content))
    assert ours.getvalue() == theirs.getvalue()


@pytest.mark.parametrize("offset", [2**31 - 2**20 - 100, 2**32 + 5])
def test_entries_past_the_reach_of_32_bits(tmp_path, offset):
    """The hole before them takes no room on the disk."""
    entries = {"first": b"1" * 50, "second": b"2" * 100}
    with (tmp_path / "a.zip").open("w+b") as file:
        file.seek(offset)
        zip_writer.write_zip(file, entries.items())
        with zipfile.ZipFile(file) as archive:
            assert {name: archive.read(name) for name in archive.namelist()} == entries
            assert archive.getinfo("first").header_offset == offset


def test_more_entries_than_16_bits_count():
    file, names = io.BytesIO(), list(map(str, range(2**16 + 1)))
    zip_writer.write_zip(file, [(name, b"") for name in names])
    assert zipfile.ZipFile(file).namelist() == names
    assert file.getvalue()[-66:-58] == len(names).to_bytes(8, "little")
