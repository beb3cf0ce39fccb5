import time
import weakref

import jpype
import numpy as np
import pytest

import ndbridge as nd
from jvm.bridge.in_jvm.java import DType, JavaArray, Probe, Scope, lang, nothing_leaks
from ndbridge import jvm
from support import DTYPES, FLOATS, LAYOUTS, assert_same, assert_same_bits, laid_out, special_values


def address(array):
    return np.asarray(array).__array_interface__["data"][0]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_crosses_both_ways_in_place(dtype):
    values = special_values(dtype)
    crossed = jvm.to_java(values)
    assert (str(crossed.dtype()), list(crossed.shape())) == (dtype, [len(values)])
    back = jvm.from_java(crossed)
    assert_same_bits(back, values)
    assert address(back) == address(crossed) == address(values)
    assert jvm.from_java(jvm.to_java(values.dtype)) == values.dtype


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_each_side_sees_the_other_s_writes(dtype, layout, rng):
    values = rng.standard_normal((2, 3, 4)).astype(dtype)
    array = laid_out(values, layout)
    crossed = jvm.to_java(array)
    array += 1
    assert list(crossed.toFloat64Array()) == (values + 1).ravel().tolist()
    crossed.multiplyInplace(2)
    assert_same_bits(array, (values + 1) * 2)


def test_a_compiled_function_sees_java_s_writes():
    weights = nd.ones(2)
    compiled, crossed = nd.compile(lambda x: x * weights), jvm.to_java(weights)
    assert compiled(1.0).tolist() == [1, 1]
    crossed.write(1, jpype.JClass("java.nio.DoubleBuffer").wrap(jpype.JDouble[:]([3])))
    assert compiled(1.0).tolist() == [1, 3]
    crossed.multiplyInplace(2)
    assert compiled(1.0).tolist() == [2, 6]


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_arrays_with_no_axes_or_no_elements(shape):
    assert_same(jvm.from_java(jvm.to_java(nd.ones(shape))), np.ones(shape))


def test_read_only_stays_read_only():
    values = np.arange(3.0)
    values.flags.writeable = False
    crossed = jvm.to_java(values)
    assert not crossed.isWritable()
    with pytest.raises(lang.IllegalArgumentException, match="read-only"):
        crossed.set(1.0)
    for array in [crossed, JavaArray.ones(1).broadcastTo(3)]:
        with pytest.raises(ValueError, match="read-only"):
            jvm.from_java(array).set(5)
        assert not np.asarray(array).flags.writeable
    assert values.tolist() == [0, 1, 2]


@pytest.mark.parametrize("writable", [True, False])
def test_python_s_memory_lives_until_a_java_thread_lets_go(writable):
    values = np.arange(1e5)
    values.flags.writeable = writable
    alive, crossed = weakref.ref(values), jvm.to_java(values)
    del values
    assert alive() is not None
    assert crossed.sum().toFloat64Scalar() == 99_999 * 50_000
    Probe.closeOnThread(crossed)
    assert alive() is None


def test_java_s_collector_releases_what_nobody_closed():
    values = np.arange(5.0)
    alive = weakref.ref(values)
    jvm.to_java(values)
    del values
    for _ in range(600):
        lang.System.gc()
        if alive() is None:
            break
        time.sleep(0.05)
    assert alive() is None


def test_python_s_array_outlives_java_s():
    with nothing_leaks():
        with Scope.open():
            made = JavaArray.full(DType.FLOAT32, [1000], 0.5)
            array = jvm.from_java(made)
        assert_same(array, np.full(1000, 0.5, "float32"))
        with pytest.raises(lang.IllegalStateException, match="closed"):
            jvm.from_java(made)
        del array


def test_five_gibibytes_cross_whole(tmp_path):
    count = 5 * 2**30 // 8
    values = np.memmap(tmp_path / "sparse", np.float64, "w+", shape=count)
    crossed = jvm.to_java(values)
    assert crossed.size() == count
    crossed.at(count - 1).set(0.1)
    assert values[-1] == jvm.from_java(crossed)[-1].item() == 0.1
    (tmp_path / "sparse").unlink()


def test_containers_and_numbers_cross_back():
    given = {"p": [nd.Float32(0.1), nd.Float64(0.1)], "n": (0.1, 2**62, True, np.float32(0.1))}
    back = jvm.from_java(jvm.to_java(given))
    assert repr(back) == repr({key: list(items) for key, items in given.items()})
    (array,) = jvm.from_java(jvm.to_java([nd.arange(3)]))
    assert_same(array, np.arange(3))


def test_null_and_java_s_own_arrays_cross_back():
    assert jvm.from_java(jvm.to_java({"absent": None})) == {"absent": None}
    for dtype in ["bool", "int8", "int16", "int32", "int64", "float32", "float64"]:
        values = np.arange(6).reshape(2, 3).astype(dtype)
        assert_same(nd.stack(jvm.from_java(jpype.JArray.of(values))), values)
    assert_same(jvm.from_java(jpype.JArray(jpype.JFloat)(0)), np.zeros(0, "float32"))


def test_java_arrays_have_operators():
    values = np.array([[0.1, 2], [3, 4]], "float32")
    crossed = jvm.to_java(values)
    result = 1 - crossed * nd.Float64(0.1) / crossed + nd.asarray(values)
    assert isinstance(result, JavaArray)
    assert_same_bits(nd.asarray(result), 1 - values * np.float64(0.1) / values + values)
    assert_same_bits(nd.asarray(+abs(-crossed) * -crossed), values * -values)


def test_complex_arrays_cross():
    values = np.array([1 + 2j, -3j], np.complex64)
    crossed = jvm.to_java(values)
    assert str(crossed.dtype()) == "complex64"
    assert list(crossed.toInterleavedFloatArray()) == values.view(np.float32).tolist()
    assert jvm.from_java(crossed.multiply(values).conj()).tolist() == [-3 - 4j, -9]


def test_what_cannot_cross_is_named():
    with pytest.raises(TypeError, match="no form of a complex"):
        jvm.to_java(1j)
    with pytest.raises(TypeError, match="float128 is not supported"):
        jvm.to_java(np.longdouble(1))
    with pytest.raises(OverflowError, match="long"):
        jvm.to_java(2**63)
    for value in [nd.ones(2), lang.Object()]:
        with pytest.raises(TypeError, match="from_java takes"):
            jvm.from_java(value)
    with pytest.raises(ValueError, match="is null"):
        jvm.from_java(jpype.JObject(None, JavaArray))
    with pytest.raises(nd.TraceError, match="given to Java"):
        nd.compile(jvm.to_java)(nd.ones(2))
