""".params: files that MXNet 1.9.1 wrote, and older layouts built byte by byte."""

import struct
from pathlib import Path

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same

FIXTURES = Path(__file__).parent / "fixtures"
GRID = np.array([[0, 1, 0], [0, 0, 0], [2, 0, 3], [0, 0, 0]])
CODES = ["f4", "f8", "f2", "u1", "i4", "i1", "i8", "b1", "i2", "u2", "u4", "u8"]
V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA


def shape_of(shape):
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def code_of(values):
    return struct.pack("<i", CODES.index(values.dtype.str[1:]))


def dense(values, version=V2):
    start = {
        "rank": struct.pack(f"<I{values.ndim}I", values.ndim, *values.shape),
        V1: struct.pack("<I", V1) + shape_of(values.shape),
        V2: struct.pack("<Ii", V2, 0) + shape_of(values.shape),
        V3: struct.pack("<Ii", V3, 0) + shape_of(values.shape),
    }[version]
    return start + struct.pack("<ii", 2, 3) + code_of(values) + values.tobytes()  # from GPU 3


def sparse(shape, values, *indices):
    values, indices = np.float32(values), list(map(np.asarray, indices))
    parts = [struct.pack("<Ii", V2, len(indices)), shape_of(values.shape), shape_of(shape)]
    parts += [struct.pack("<ii", 1, 0), code_of(values)]
    parts += [code_of(index) + shape_of(index.shape) for index in indices]
    return b"".join(parts + [each.tobytes() for each in (values, *indices)])


@pytest.fixture
def load(tmp_path):
    def load_records(*records, names=()):
        start = struct.pack("<QQQ", 0x112, 0, len(records))
        end = [struct.pack("<Q", len(name)) + name for name in names]
        data = b"".join([start, *records, struct.pack("<Q", len(names)), *end])
        (tmp_path / "a.params").write_bytes(data)
        return nd.load(tmp_path / "a.params")

    return load_records


def test_dense_arrays_from_mxnet():
    loaded = nd.load(FIXTURES / "dense.params")
    dtypes = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64"]
    assert list(loaded) == [*(f"arg:{dtype}" for dtype in dtypes), "aux:bfloat16"]
    for name, array in loaded.items():
        assert_same(array, GRID.astype("float32" if name.endswith("16") else name[4:]))


def test_sparse_arrays_from_mxnet():
    expected = [np.float32(GRID), np.float64(GRID), np.float32(GRID * 0)] * 2
    for array, values in zip(nd.load(FIXTURES / "sparse.params"), expected, strict=True):
        assert_same(array, values)


def test_numpy_mode_is_read_and_written_as_by_mxnet(tmp_path):
    loaded = nd.load(FIXTURES / "numpy_mode.params")
    assert_same(loaded["scalar"], np.float64(0.1))
    assert_same(loaded["empty"], np.zeros((0, 3), np.float32))
    assert_same(loaded["mask"], GRID > 0)
    nd.save(tmp_path / "a.params", loaded)
    assert (tmp_path / "a.params").read_bytes() == (FIXTURES / "numpy_mode.params").read_bytes()


def test_dense_arrays_are_written_as_by_mxnet(tmp_path):
    nd.save(tmp_path / "a.params", [GRID.astype("float32"), GRID.astype("float64")])
    ours, theirs = (tmp_path / "a.params").read_bytes(), (FIXTURES / "dense.params").read_bytes()
    assert ours == theirs[:16] + struct.pack("<Q", 2) + theirs[24 : len(ours) - 8] + bytes(8)


@pytest.mark.parametrize("version", ["rank", V1, V2, V3])
@pytest.mark.parametrize("code", CODES)
def test_every_version_and_dtype(load, version, code):
    values = (GRID > 0) if code == "b1" else GRID.astype(code)
    loaded = load(dense(values, version), dense(values[0], version), names=[b"b", "é".encode()])
    expected = values.astype("f4") if code == "f2" else values
    assert list(loaded) == ["b", "é"]
    assert_same(loaded["b"], expected)
    assert_same(loaded["é"], expected[0])


@pytest.mark.parametrize(
    "absent",
    [
        struct.pack("<I", 0),
        struct.pack("<Ii", V1, 0),
        struct.pack("<Iii", V2, 0, 0),
        struct.pack("<Iii", V2, -1, 0),
        struct.pack("<Iii", V3, -1, -1),
        struct.pack("<Iiiqq", V3, 0, 2, 3, -1),
    ],
)
def test_an_absent_array_keeps_its_place(load, absent):
    first, second = load(absent, dense(GRID))
    assert_same(first, np.zeros(0, np.float32))
    assert_same(second, GRID)


def test_sparse_rows_of_any_rank_and_order(load):
    values = np.arange(1, 9, dtype=np.float32).reshape(2, 2, 2)
    expected = np.zeros((3, 2, 2), np.float32)
    expected[[2, 0]] = values
    assert_same(load(sparse((3, 2, 2), values, np.int32([2, 0])))[0], expected)


@pytest.mark.parametrize(
    "record",
    [
        sparse((3, 1), [[1]], [3]),
        sparse((3, 1), [[1]], [-1]),
        sparse((3, 1), [[1]], [0.0]),
        sparse((3, 1), [[1], [2]], [1, 1]),
        sparse((3, 1), [[1], [2]], [1]),
        sparse((3, 2), [[1]], [0]),
        sparse((2, 2), [1], [0, 1, 1], [2]),
        sparse((2, 2), [1], [0, 1], [0]),
        sparse((2, 2), [1], [0, 0, 0], [0]),
        sparse((2, 2), [1], [1, 1, 1], [0]),
        sparse((3, 2), [1, 2], [0, 2, 1, 2], [0, 1]),
        sparse((2, 2), [1, 2], [0, 2, 2], [1, 1]),
        sparse((2,), [1], [0, 1, 1], [0]),
    ],
    ids=range(13),
)
def test_sparse_indices_are_checked(load, record):
    with pytest.raises(ValueError, match="indices of a sparse array"):
        load(record)


def test_a_sparse_array_too_large_to_make_dense(load):
    with pytest.raises(ValueError, match=r"a\.params.*would unpack to"):
        load(sparse((2**50, 1), [[1]], [0]))


@pytest.mark.parametrize(
    ("record", "names", "message"),
    [
        (struct.pack("<Ii", V2, 3), [], "no storage type numbered 3"),
        (struct.pack("<Iii", V2, 0, 99), [], "99 axes"),
        (struct.pack("<Iiiqiii", V2, 0, 1, 1, 1, 0, 13), [], "no dtype numbered 13"),
        (struct.pack("<Iiiqiii", V2, 0, 1, -5, 1, 0, 0), [], "negative length"),
        (dense(GRID), [b"a"], "1 names for 2 arrays"),
        (dense(GRID), [b"a", b"a"], "'a' occurs twice"),
        (dense(GRID), [b"a", b"\xff"], "utf-8"),
    ],
    ids=range(7),
)
def test_damage_is_named(load, record, names, message):
    with pytest.raises(ValueError, match=message):
        load(dense(GRID), record, names=names)
