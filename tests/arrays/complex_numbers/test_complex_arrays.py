"""Complex arrays as data: making them, their dtypes, and exchanging them."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndbridge as nd

both = pytest.mark.parametrize("dtype", [np.complex64, np.complex128])


def sample(dtype, shape=(3, 4)):
    rng = np.random.default_rng(0)
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)


def same(got, wanted):
    assert_array_equal(np.asarray(got), wanted, strict=True)


@both
def test_memory_is_shared_with_numpy(dtype):
    source = sample(dtype)
    for view in (source, source.T, source[::-1, 1::2], source[1, 2, ...]):
        array = nd.asarray(view)
        same(array, view)
        assert np.shares_memory(np.asarray(array), source)
        assert array.nbytes == view.nbytes
        assert array.tolist() == view.tolist()


@both
def test_memory_that_cannot_be_shared_is_copied(dtype):
    records = np.zeros(5, [("z", dtype), ("x", np.dtype(dtype).char.lower())])
    records["z"] = sample(dtype, 5)
    same(nd.asarray(records["z"]), records["z"])
    with pytest.raises(ValueError, match="copy=False"):
        nd.asarray(records["z"], copy=False)
    swapped = sample(dtype).astype(np.dtype(dtype).newbyteorder())
    same(nd.asarray(swapped), sample(dtype))


@both
def test_memory_aligned_only_as_a_part_is_shared(dtype):
    shifted = sample(dtype, 9).view(np.dtype(dtype).char.lower())[1:-1].view(dtype)
    same(nd.asarray(shifted, copy=False) * 2, shifted * 2)
    assert np.shares_memory(np.asarray(nd.from_dlpack(nd.asarray(shifted))), shifted)


def test_python_numbers():
    same(nd.asarray([[1, 2.5j], [True, 3]]), np.array([[1, 2.5j], [1, 3]]))
    same(nd.asarray([0.1j], dtype=nd.complex64), np.array([0.1j], np.complex64))
    same(nd.asarray([1, 2], dtype=complex), np.array([1, 2], complex))
    same(nd.asarray(np.complex64(2j)), np.array(2j, np.complex64))
    one = nd.asarray(1 - 2j)
    assert one.item() == complex(one) == 1 - 2j
    assert f"{one:.1f}" == "1.0-2.0j"
    assert repr(one) == "NDArray(1.-2.j, dtype=complex128)"
    assert one
    with pytest.raises(TypeError):
        float(one)


@pytest.mark.parametrize("left", ["bool", "int8", "int64", "float32", "float64", "complex64"])
@pytest.mark.parametrize(
    "right", [1j, 2.5, 3, np.complex64(1j), np.complex128(1j), np.float64(2), np.ones(2, "F")]
)
def test_promotion_is_numpys(left, right):
    given = np.ones(2, left)
    wanted = given * right
    for function in (lambda x: x * right, lambda x: nd.multiply(right, x)):
        same(function(nd.asarray(given)), wanted)
        same(nd.compile(function)(nd.asarray(given)), wanted)
    assert nd.result_type(given.dtype, right) == wanted.dtype


@both
def test_dtype_functions(dtype):
    assert nd.finfo(dtype).dtype == np.finfo(dtype).dtype
    assert nd.finfo(dtype).eps == np.finfo(dtype).eps
    assert nd.isdtype(dtype, "complex floating")
    assert not nd.isdtype(dtype, "real floating")
    assert nd.can_cast(nd.float32, dtype)
    assert not nd.can_cast(dtype, nd.float64)
    info = nd.__array_namespace_info__()
    assert np.dtype(dtype) in info.dtypes(kind="complex floating").values()
    assert info.default_dtypes()["complex floating"] == nd.complex128


@both
def test_creation(dtype):
    for name, arguments in [
        ("zeros", [(2, 300)]),
        ("ones", [3]),
        ("full", [(700,), 1 - 2j]),
        ("eye", [3]),
        ("arange", [4]),
        ("linspace", [1j, 3, 5]),
        ("linspace", [0.5, 3, 6]),
    ]:
        same(getattr(nd, name)(*arguments, dtype=dtype), getattr(np, name)(*arguments, dtype=dtype))
    assert nd.empty(2, dtype=dtype).dtype == dtype
    assert nd.full(2, 1j).dtype == nd.linspace(0, 1j, 2).dtype == nd.complex128


@both
def test_a_cast_to_real_is_refused(dtype):
    z = nd.asarray([0, 1j, 2], dtype=dtype)
    assert z.astype(nd.bool).tolist() == [False, True, True]
    target = nd.zeros(3)
    for lose in (
        lambda: z.astype(nd.float64),
        lambda: nd.asarray([np.complex64(1j)], dtype=nd.int32),
        lambda: nd.compile(lambda x: x.astype(nd.float32))(z),
        lambda: target.set(z),
        lambda: target.__setitem__(0, 1j),
        lambda: target.__setitem__([0, 1, 2], z),
    ):
        with pytest.raises(TypeError, match="real, imag or abs"):
            lose()
    with pytest.raises(TypeError, match="does not fit"):
        target += z
    assert not target.any()


@both
def test_parts_are_views(dtype):
    wanted = sample(dtype)
    z = nd.array(wanted)
    for each in (z, wanted):
        each.real[0] = 7
        each.imag *= 2
        each[1:].real = 3
    same(z, wanted)
    same(z.conj(), wanted.conj())
    same(z.T.conjugate(), wanted.T.conj())
    x = nd.ones(2)
    assert x.real is x
    same(x.imag, np.zeros(2))
    with pytest.raises(TypeError, match="no imaginary part"):
        x.imag = 1


def edited(z):
    z = z.copy()
    z[0, 1] = 2
    z[1] = 1j
    z[:, [3, 0]] = z[:, :2] * 2
    z[abs(z) > 1.5] = -1j
    z[2, ::2] = nd.real(z[0, :2])
    z *= 2 - 1j
    z += 0.5j
    z.imag = z.real * 2
    return z


@both
def test_assignment(dtype):
    wanted = edited(sample(dtype))
    got = edited(nd.asarray(sample(dtype)))
    np.testing.assert_allclose(got, wanted, rtol=1e-6)
    same(nd.compile(edited)(nd.asarray(sample(dtype))), np.asarray(got))


@both
@pytest.mark.parametrize("length", [5, 1000])
def test_operands_may_overlap_the_result(dtype, length):
    source = sample(dtype, length).round(0)
    for change in (
        lambda xp, z: xp.multiply(z[:-1], z[1:], out=z[1:]),
        lambda xp, z: xp.add(z[::-1], z, out=z),
        lambda xp, z: xp.multiply(z.imag, 1j, out=z),
        lambda xp, z: xp.add(z.real, z.imag, out=z),
        lambda xp, z: xp.abs(z.real + 0j, out=z.imag),
        lambda xp, z: xp.conj(z[::-1], out=z),
    ):
        ours, theirs = nd.array(source), source.copy()
        change(nd, ours)
        change(np, theirs)
        same(ours, theirs)


@both
def test_files_and_pickles(dtype, tmp_path):
    wanted = sample(dtype).T
    z = nd.asarray(wanted)
    nd.save(tmp_path / "z.npy", z)
    same(np.load(tmp_path / "z.npy"), wanted)
    np.savez(tmp_path / "z.npz", a=wanted, b=wanted.astype(wanted.dtype.newbyteorder()))
    for each in nd.load(tmp_path / "z.npz").values():
        same(each, wanted)
    for protocol in (2, 5):
        same(pickle.loads(pickle.dumps(z, protocol)), wanted)
    same(copy.deepcopy(z), wanted)


def test_formats_that_lack_a_dtype(tmp_path):
    nd.save(tmp_path / "z.safetensors", {"z": sample("F")})
    same(nd.load(tmp_path / "z.safetensors")["z"], sample("F"))
    for name in ("z.safetensors", "z.params"):
        with pytest.raises(ValueError, match="cannot hold complex128"):
            nd.save(tmp_path / name, {"z": sample("D")})


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@both
def test_dlpack(dtype):
    source = sample(dtype)[:, ::2]
    for exchanged in (nd.from_dlpack(Foreign(source)), np.from_dlpack(nd.asarray(source))):
        same(exchanged, source)
        assert np.shares_memory(np.asarray(exchanged), source)


def test_a_compiled_function_sees_a_captured_array_change():
    captured = nd.asarray(1 + 2j)
    function = nd.compile(lambda x: x * captured.real + captured)
    assert function(nd.ones(())).item() == 2 + 2j
    captured.imag = 5
    assert function(nd.ones(())).item() == 2 + 5j
