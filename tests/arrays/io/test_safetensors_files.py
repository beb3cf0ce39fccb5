""".safetensors, against the format's own library."""

import json

import numpy as np
import pytest
import safetensors.numpy

import ndbridge as nd
from support import DTYPES, assert_same


@pytest.fixture
def arrays(rng):
    values = {dtype: rng.integers(0, 100, (1, 3)).astype(dtype) for dtype in DTYPES}
    return values | {"scalar": np.array(0.1), "empty": np.zeros((2, 0)), "é": np.ones(1)}


def file_of(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def tensor(dtype="U8", shape=(2,), offsets=(0, 2)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


def test_the_library_reads_ours(tmp_path, arrays):
    nd.save(tmp_path / "a.safetensors", arrays)
    loaded = safetensors.numpy.load_file(tmp_path / "a.safetensors")
    assert loaded.keys() == arrays.keys()
    for name, values in arrays.items():
        assert_same(nd.asarray(values), loaded[name])


def test_we_read_the_librarys(tmp_path, arrays):
    path = tmp_path / "a.safetensors"
    safetensors.numpy.save_file(arrays, path, metadata={"format": "pt"})
    loaded = nd.load(path)
    assert loaded.keys() == arrays.keys()
    for name, values in arrays.items():
        assert_same(loaded[name], values)


def test_a_list_survives_being_rewritten_by_the_library(tmp_path):
    path = tmp_path / "a.safetensors"
    nd.save(path, [nd.full(1, number, dtype=DTYPES[1 + number % 10]) for number in range(12)])
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    path.write_bytes(safetensors.numpy.save(safetensors.numpy.load_file(path), metadata))
    assert [array.item() for array in nd.load(path)] == list(range(12))


def test_every_array_is_aligned_in_the_file(tmp_path, arrays):
    nd.save(tmp_path / "a.safetensors", arrays)
    data = (tmp_path / "a.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, fields in json.loads(data[8:start]).items():
        assert (start + fields["data_offsets"][0]) % arrays[name].itemsize == 0


def test_every_16_bit_float_widens_exactly(tmp_path):
    bits = np.arange(2**16, dtype=np.uint16)
    header = {
        "brain": tensor("BF16", [2**16], [0, 2**17]),
        "half": tensor("F16", [2**16], [2**17, 2**18]),
    }
    (tmp_path / "a").write_bytes(file_of(header, bits.tobytes() * 2))
    loaded = nd.load(tmp_path / "a")
    assert np.asarray(loaded["brain"]).tobytes() == (bits.astype(np.uint32) << 16).tobytes()
    with np.errstate(invalid="ignore"):
        assert_same(loaded["half"], bits.view(np.float16).astype(np.float32))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"a": tensor("F8_E4M3")}, "'a' has elements of type 'F8_E4M3'"),
        ({"a": tensor(shape=[3])}, "description of 'a'"),
        ({"a": tensor(shape=[-1, -2])}, "description of 'a'"),
        ({"a": tensor(shape=[2.0])}, "description of 'a'"),
        ({"a": tensor(shape=[2] + [1] * 40)}, "description of 'a'"),
        ({"a": tensor(shape="2")}, "description of 'a'"),
        ({"a": None}, "description of 'a'"),
        ({"a": tensor(), "b": tensor()}, "'b' does not start where"),
        ({"a": tensor(shape=[1], offsets=[1, 2])}, "'a' does not start where"),
        ({"a": tensor(shape=[1], offsets=[0, 1])}, "1 more bytes"),
        ({"a": tensor(), "b": tensor(shape=[0, 2**62, 2**62], offsets=[2, 2])}, "too large"),
        ({"a": tensor(), "__metadata__": [1]}, "metadata"),
        ({"a": tensor(), "__metadata__": {"ndbridge.form": "set"}}, "claims to hold a 'set'"),
        (b'{"a": 1, "a": 2}', "'a' occurs twice"),
        (b'{"\xff": 1}', "utf-8"),
        pytest.param(b'{"a":' + b"[" * 200_000, "not a whole safetensors", id="deep"),
    ],
)
def test_invalid_headers(tmp_path, header, message):
    (tmp_path / "a").write_bytes(file_of(header, b"\1\2"))
    with pytest.raises(ValueError, match=message):
        nd.load(tmp_path / "a")


@pytest.mark.parametrize("padding", [b" ", b"\t\r\n "])
def test_a_header_may_be_padded_on_both_sides(tmp_path, padding):
    path = tmp_path / "a.safetensors"
    path.write_bytes(file_of(padding + json.dumps({"a": tensor()}).encode() + padding, b"\1\2"))
    assert_same(nd.load(path)["a"], safetensors.numpy.load_file(path)["a"])
