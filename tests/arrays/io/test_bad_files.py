"""A truncated, damaged or foreign file is a ValueError that names it."""

import io
import os
import pickle
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ndbridge as nd

VALUES = {"a": np.float32([[1, 2]]), "b": np.int16([3])}
WRITERS = {
    "a.npy": lambda path: nd.save(path, VALUES["a"]),
    "list.npz": lambda path: nd.save(path, list(VALUES.values())),
    "deflated.npz": lambda path: np.savez_compressed(path, **VALUES),
    "a.safetensors": lambda path: nd.save(path, list(VALUES.values())),
    "a.params": lambda path: nd.save(path, VALUES),
    "sparse.params": lambda path: path.write_bytes(
        (Path(__file__).parent / "fixtures/sparse.params").read_bytes()
    ),
}


@pytest.fixture(params=WRITERS)
def path(tmp_path, request):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "|u1", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def zip_of(entries, compression=zipfile.ZIP_STORED, **claims):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
        for field, value in claims.items():
            setattr(archive.filelist[0], field, value)
    return file.getvalue()


def test_every_truncation_is_refused(path):
    before = nd.live_bytes()
    for length in reversed(range(path.stat().st_size)):
        os.truncate(path, length)
        with pytest.raises(ValueError, match=f"cannot load .*{path.name}"):
            nd.load(path)
    assert nd.live_bytes() <= before


def test_any_damaged_byte_loads_or_is_refused_by_name(path):
    """Only a zip has checksums, so only there must the values be right."""
    whole, messages = path.read_bytes(), []
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(whole):
            os.pwrite(file.fileno(), bytes([byte ^ (0x01, 0xFF)[at % 2]]), at)
            # A high byte of a sparse array's shape could validly ask for gigabytes.
            if path.name != "sparse.params" or byte:
                try:
                    loaded = nd.load(path)
                except (ValueError, MemoryError) as error:
                    messages.append(str(error))
                else:
                    if path.suffix == ".npz":
                        arrays = loaded.values() if isinstance(loaded, dict) else loaded
                        assert [array.tolist() for array in arrays] == [[[1, 2]], [3]]
            os.pwrite(file.fileno(), bytes([byte]), at)
    assert messages
    assert all(path.name in text and text.isprintable() for text in messages)


def test_an_entry_lost_from_a_zips_directory(tmp_path):
    np.savez(tmp_path / "a.npz", **VALUES)
    data = bytearray((tmp_path / "a.npz").read_bytes())
    data[data.index(b"PK\1\2") + 32] = 200  # its comment now swallows the next entry
    (tmp_path / "a.npz").write_bytes(data)
    with pytest.raises(ValueError, match="should have 2 entries, but has 1"):
        nd.load(tmp_path / "a.npz")


CLAIM = 2**30
HEADER = npy_header((CLAIM,))
JSON = b'{"a":{"dtype":"U8","shape":[%d],"data_offsets":[0,%d]}}' % (CLAIM, CLAIM)
PARAMS = struct.pack("<QQ", 0x112, 0)
CLAIMS = {
    "npy elements": HEADER,
    "npy header": b"\x93NUMPY\2\0" + struct.pack("<I", CLAIM),
    "npz elements": zip_of({"a.npy": HEADER}),
    "npz stored": zip_of({"a.npy": HEADER}, file_size=CLAIM + len(HEADER)),
    "npz deflated": zip_of({"a.npy": HEADER}, zipfile.ZIP_DEFLATED, file_size=CLAIM + len(HEADER)),
    "npz both sizes": zip_of({"a.npy": HEADER}, file_size=CLAIM + len(HEADER), compress_size=CLAIM),
    "safetensors header": struct.pack("<Q", 99_000_000) + b"{}",
    "safetensors elements": struct.pack("<Q", len(JSON)) + JSON,
    "params count": PARAMS + struct.pack("<Q", 2**62),
    "params elements": PARAMS + struct.pack("<QIiiqiii", 1, 0xF993FAC9, 0, 1, CLAIM, 1, 0, 3),
    "params name": PARAMS + struct.pack("<QIQQ", 1, 0, 1, CLAIM),
}


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_mere_claim_allocates_nothing(tmp_path, monkeypatch, claim):
    (tmp_path / "a").write_bytes(CLAIMS[claim])
    monkeypatch.setattr("ndbridge._io.elements.empty", lambda *_, **__: pytest.fail("allocated"))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"cut short|damaged"):
            nd.load(tmp_path / "a")
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


ONE = npy_header((1,)) + b"\1"
FOREIGN = {
    "is empty": b"",
    "is not a .npy, .npz": b"\x89PNG\r\n\x1a\n" + bytes(40),
    "starts with b'<!DOCTYPE": b"<!DOCTYPE html><html>Not found</html>",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "not a .npz file: 'notes.txt'": zip_of({"a.npy": ONE, "notes.txt": "hello"}),
    "holds a pickle": zip_of({"model/data.pkl": pickle.dumps(1)}),
    "other than deflate": zip_of({"a.npy": ONE}, compress_type=zipfile.ZIP_BZIP2),
    "encrypted": zip_of({"a.npy": ONE}, flag_bits=1),
    "'b.npy' occurs twice": zip_of({"a.npy": ONE, "b.npy": ONE}, filename="b.npy"),
    "version 9": b"\x93NUMPY\x09\0" + bytes(120),
}


@pytest.mark.parametrize("message", FOREIGN)
def test_foreign_files(tmp_path, message):
    (tmp_path / "a.npz").write_bytes(FOREIGN[message])
    with pytest.raises(ValueError, match=rf"a\.npz.*{message}"):
        nd.load(tmp_path / "a.npz")


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", np.array([Trap()]))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(Trap()))
    for name, message in [("a.npy", "unpickled"), ("a.npz", "unpickled"), ("a.pkl", "not a")]:
        with pytest.raises(ValueError, match=message):
            nd.load(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing\.npy"):
        nd.load(tmp_path / "missing.npy")
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        nd.load(tmp_path)
    os.mkfifo(tmp_path / "pipe.npy")
    with pytest.raises(OSError, match="not a regular file"):
        nd.load(tmp_path / "pipe.npy")
    with pytest.raises(OSError, match="not a regular file"):
        nd.save(tmp_path / "pipe.npy", nd.ones(1))
