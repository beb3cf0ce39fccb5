""".npy and .npz, against NumPy."""

import io
import zipfile

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._io.elements import read_npy
from support import DTYPES, assert_same


@pytest.fixture(params=["streamed", "whole"])
def load_npy(request):
    """The two ways into the engine's reader."""
    return nd.load if request.param == "streamed" else lambda path: read_npy(path.read_bytes())


def npy_bytes(header, data):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


@pytest.mark.parametrize("dtype", DTYPES)
def test_numpy_reads_ours(tmp_path, rng, dtype):
    values = rng.integers(0, 100, (2, 3)).astype(dtype)
    nd.save(tmp_path / "a.npy", nd.asarray(values))
    nd.save(tmp_path / "dict.npz", {"z": values, "é": values.T})
    nd.save(tmp_path / "list.npz", [values, values[0, 0, ...]])
    assert_same(nd.asarray(values), np.load(tmp_path / "a.npy", mmap_mode="r"))
    with np.load(tmp_path / "dict.npz") as named, np.load(tmp_path / "list.npz") as numbered:
        assert (named.files, numbered.files) == (["z", "é"], ["arr_0", "arr_1"])
        assert_same(nd.asarray(values.T), named["é"])
        assert_same(nd.asarray(values[0, 0]), numbered["arr_1"])


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_byte_and_axis_orders(tmp_path, rng, load_npy, dtype, byte_order, order):
    values = (rng.random((2, 3, 4)) * 100).astype(dtype)
    np.save(tmp_path / "a.npy", values.astype(values.dtype.newbyteorder(byte_order), order=order))
    expected = values.astype(np.float32) if dtype == "float16" else values
    assert_same(load_npy(tmp_path / "a.npy"), expected)


@pytest.mark.parametrize("encoding", ["<f2", ">f2"])
def test_every_float16_widens_exactly(tmp_path, load_npy, encoding):
    values = np.tile(np.arange(2**16, dtype=np.uint16), 5).view(np.float16)
    np.save(tmp_path / "a.npy", values.astype(encoding))
    with np.errstate(invalid="ignore"):
        assert_same(load_npy(tmp_path / "a.npy"), values.astype(np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (5,)])
def test_header_versions(tmp_path, rng, load_npy, version, shape):
    values = np.asarray(rng.random(shape))
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, values, version)
    assert_same(load_npy(tmp_path / "a.npy"), values)


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L), }\n",
        '{"shape":(1,2),"fortran_order":False,"descr":"<i2"}',
    ],
)
def test_headers_from_other_writers(tmp_path, load_npy, header):
    (tmp_path / "a.npy").write_bytes(npy_bytes(header, b"\1\0\2\0"))
    assert_same(load_npy(tmp_path / "a.npy"), np.int16([[1, 2]]))


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i4', 'descr': '<i4', 'fortran_order': False}",
        "{'descr': '<i4', 'fortran_order': False}",
        "{'descr': '<i4', 'fortran_order': 0, 'shape': ()}",
        "{'descr': '<i4', 'fortran_order': False, 'shape': (), 'more': 1}",
        "{'descr': '<i4', 'fortran_order': False, 'shape': ()} and more",
        "{'descr': '<i4', 'fortran_order': False, 'shape': (1.0,)}",
        "{'descr': '<i4",
        "",
    ],
)
def test_damaged_headers(tmp_path, load_npy, header):
    (tmp_path / "a.npy").write_bytes(npy_bytes(header, bytes(4)))
    with pytest.raises(ValueError, match="header is damaged"):
        load_npy(tmp_path / "a.npy")


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_npz_from_numpy(tmp_path, rng, savez):
    large = rng.random((400, 700))
    savez(tmp_path / "a.npz", np.arange(3), z=large, a=large.T.astype(">f8"), zeros=np.zeros(10**6))
    loaded = nd.load(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as expected:
        assert list(loaded) == expected.files
        for name, array in loaded.items():
            assert_same(array, expected[name].astype(expected[name].dtype.newbyteorder("=")))


def test_npz_made_by_zipping_a_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.comment = b"weights"
        archive.mkdir("layer")
        with archive.open("layer/w.npy", "w") as entry:
            np.save(entry, np.arange(2))
    loaded = nd.load(tmp_path / "a.zip")
    assert {name: array.tolist() for name, array in loaded.items()} == {"layer/w": [0, 1]}


def test_mxnet_2_writes_npz_under_a_params_name(tmp_path):
    header = "{'descr': [('bfloat16', '<u2')], 'fortran_order': False, 'shape': (2,), }\n"
    plain = io.BytesIO()
    np.save(plain, np.float32([1, 2]))
    with zipfile.ZipFile(tmp_path / "net.params", "w") as archive:
        archive.writestr("0.weight.npy", plain.getvalue())
        archive.writestr("0.bias.npy", npy_bytes(header, b"\x80\x3f\x20\xc0"))
    loaded = nd.load(tmp_path / "net.params")
    assert_same(loaded["0.weight"], np.float32([1, 2]))
    assert_same(loaded["0.bias"], np.float32([1, -2.5]))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones(2, np.clongdouble), "<c32"),
        (np.array(["text"]), "<U4"),
        (np.zeros(2, "datetime64[s]"), "M8"),
        (np.zeros(2, [("x", "f4")]), "structured"),
    ],
)
def test_unsupported_dtypes_are_named(tmp_path, values, message):
    np.savez(tmp_path / "a.npz", fine=np.ones(1), odd=values)
    with pytest.raises(ValueError, match=rf"a\.npz.*odd\.npy.*{message}"):
        nd.load(tmp_path / "a.npz")


def test_several_arrays_in_one_npy_are_not_cut_to_the_first(tmp_path, load_npy):
    with (tmp_path / "a.npy").open("wb") as file:
        np.save(file, np.ones(2))
        np.save(file, np.ones(2))
    with pytest.raises(ValueError, match="several arrays"):
        load_npy(tmp_path / "a.npy")
