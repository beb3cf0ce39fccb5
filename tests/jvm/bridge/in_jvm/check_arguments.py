import jpype
import numpy as np
import pytest

import ndbridge as nd
from jvm.bridge.in_jvm.java import Float32, Float64, JavaArray, Probe, lang, nothing_leaks
from ndbridge import jvm
from support import FLOATS, assert_same, assert_same_bits

VALUES = [0.1, 2.7, -3e7]
OPERANDS = [
    *(0.1, 2**24 + 1, nd.Float32(0.1), nd.Float64(0.1), np.float32(0.1), np.float64(0.1)),
    *(np.float16(0.1), np.array(0.1), np.array([0.1]), np.array(VALUES, "float32")),
    *(nd.asarray(0.1), nd.asarray([0.1]), nd.asarray(VALUES), nd.asarray([VALUES] * 2)),
]


def in_numpy(operand):
    if isinstance(operand, nd.Primitive):
        return operand.dtype.type(operand.data)
    return np.asarray(operand) if isinstance(operand, nd.NDArray) else operand


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("operand", OPERANDS, ids=repr)
def test_operands_promote_as_in_numpy(dtype, operand):
    values = np.array(VALUES, dtype)
    result = jvm.to_java(values).multiply(operand)
    assert_same_bits(jvm.from_java(result), values * in_numpy(operand))
    result = JavaArray.maximum(operand, nd.asarray(values))
    assert_same_bits(jvm.from_java(result), np.maximum(in_numpy(operand), values))


def test_numbers_reach_plain_parameters_whole():
    def made(array):
        return jvm.from_java(array)

    for tenth in [0.1, np.float64(0.1), nd.Float64(0.1), nd.asarray(0.1)]:
        assert_same(made(JavaArray.full(nd.float64, (2,), tenth)), np.full(2, 0.1))
        assert Float64(tenth).data() == 0.1
        assert_same(made(JavaArray.arange(0, 0.15, tenth)), np.array([0, 0.1]))
    assert_same(made(JavaArray.scalar(np.int64(2**62 + 1))), np.int64(2**62 + 1))
    assert_same(made(JavaArray.scalar(nd.Float32(0.1))), np.float32(0.1))
    assert_same(
        made(JavaArray.ones(np.float32, np.int32(2), 3).sum(np.int64(1))), np.float32([3, 3])
    )
    assert_same(made(JavaArray.ones(1).add(np.True_)), np.array([2.0]))
    assert Float32(0.1).compareTo(nd.Float32(0.1)) == 0


@pytest.mark.parametrize("dtype", [*FLOATS, "bool", "int8", "int16", "int32", "int64"])
def test_a_numpy_array_picks_the_java_array_of_its_dtype(dtype):
    values = np.array([0.1, 0, 100, 7, 3, 0]).astype(dtype)[::-1]
    for given in [values, nd.asarray(values), values.astype(values.dtype.newbyteorder())]:
        assert_same_bits(jvm.from_java(JavaArray.array(given, 2, 3)), values.reshape(2, 3))
    assert_same(jvm.from_java(JavaArray.array(values[:0])), values[:0])
    if dtype in FLOATS:
        matrix = values.reshape(2, 3).T
        assert_same_bits(jvm.from_java(JavaArray.array(matrix)), matrix)


def test_lists_keep_their_precision():
    for given, expected in [
        ([0.1, 2], np.array([0.1, 2])),
        ([[0.1], [np.float32(2)]], np.array([[0.1], [2]])),
        ([nd.Float32(0.1)], np.float32([0.1])),
        ([1, 2**40], np.array([1, 2**40])),
        ([], np.array([])),
    ]:
        assert_same_bits(jvm.from_java(JavaArray.array(given)), expected)


def test_an_array_is_one_argument_and_not_its_rows():
    a = nd.arange(6.0).reshape(3, 2)
    assert_same(jvm.from_java(JavaArray.concatenate(a)), a)
    assert_same(jvm.from_java(JavaArray.concatenate(a, jvm.to_java(a))), np.concatenate([a, a]))
    assert_same(jvm.from_java(JavaArray.concatenate([a, a], 1)), np.concatenate([a, a], 1))
    assert [Probe.count(a), Probe.count(a, a), Probe.count([a] * 4), Probe.count()] == [1, 2, 4, 0]
    (held,) = Probe(a).held
    assert_same(jvm.from_java(held), a)


def test_many_elements_never_become_a_number():
    for many in [nd.asarray([1.0, 2.0]), np.array([1.0, 2.0]), nd.asarray([1, 2])]:
        with pytest.raises(TypeError, match=r"scalar cannot take \(a \w+ array of shape \(2,\)\)"):
            JavaArray.scalar(many)
        assert Probe.kind(many) == "array"
        for call in [Probe.number, Probe.boxed, lang.Math.sqrt, Float64]:
            with pytest.raises((TypeError, ValueError)):
                call(many)
    assert Probe.kind(nd.asarray([1.0])) == Probe.kind(nd.asarray(1.0)) == "array"


def test_to_java_picks_among_a_user_s_overloads():
    assert Probe.number(jvm.to_java(np.float64(0.1))) == "double 0.1"
    assert Probe.number(jvm.to_java(0.1)) == "double 0.1"
    assert Probe.number(jvm.to_java(np.float32(0.1))) == "float 0.1"
    values = [nd.ones(1), 0.1, nd.Float64(0.1)]
    assert [Probe.kind(jvm.to_java(each)) for each in values] == ["array", "double", "primitive"]
    assert [Probe.boxed(jvm.to_java(each)) for each in values] == ["NDArray", "Double", "Float64"]


@pytest.mark.parametrize("tenth", [np.float64(0.1), nd.Float64(0.1)], ids=repr)
def test_a_double_picks_double_over_float_in_any_class(tenth):
    assert Probe.number(tenth) == "double 0.1"
    assert lang.Math.abs(tenth) == 0.1
    assert lang.StringBuilder().append(tenth).append("a").toString() == "0.1a"
    assert lang.Float(tenth) == lang.Float(jpype.JFloat(0.1)) == np.float32(0.1)


def test_an_integer_is_never_a_flag():
    a = JavaArray.ones(2, 3, 4)
    assert [list(each.shape()) for each in (a.sum(0, 1), a.sum(0, True))] == [[4], [1, 3, 4]]


def test_keys_take_python_s_values():
    values = np.arange(6.0).reshape(2, 3)
    a = jvm.to_java(values.copy())
    assert_same(jvm.from_java(a.get(values > 2)), values[values > 2])
    assert_same(jvm.from_java(a.get(":", [2, 0])), values[:, [2, 0]])
    assert_same(jvm.from_java(a.get(1)), values[1])
    assert a.set("0, 1", np.float64(0.1)).getDouble(0, 1) == 0.1


def test_narrowing_is_refused():
    assert_same(jvm.from_java(Probe.scaled(nd.ones(1), nd.Float32(2))), np.array([2.0]))
    with pytest.raises(TypeError, match="without loss"):
        Probe.scaled(nd.ones(1), np.float64(0.1))
    with pytest.raises(TypeError, match="uint8 array"):
        JavaArray.array(np.array([200], "uint8"))
    for axes in [np.array([2**32]), [2**32], np.int64(2**32)]:
        with pytest.raises((TypeError, OverflowError)):
            JavaArray.ones(2).sum(axes)


def test_arguments_are_released_after_the_call():
    java_array = JavaArray.ones(1000)
    before = nd.live_bytes()
    java_array.addInplace(nd.ones(1000))
    with pytest.raises(lang.IllegalArgumentException):
        java_array.addInplace(nd.ones(7))
    assert nd.live_bytes() == before
    with nothing_leaks():
        target = nd.zeros(1000)
        assert java_array.copyTo(target).sum().toFloat64Scalar() == target.sum().item() == 2000
        del target


def test_the_other_classes_of_the_api_take_python_s_values(tmp_path):
    blas, files = (jpype.JClass(f"org.ndbridge.{name}") for name in ["Blas", "ArrayFiles"])
    x, y = np.array(VALUES), nd.zeros(3)
    blas.axpy(np.float64(0.1), x, y)
    assert_same_bits(y, 0.1 * x)
    files.save(tmp_path / "a.npz", {"y": y})
    assert_same_bits(jvm.from_java(files.loadAll(tmp_path / "a.npz"))["y"], 0.1 * x)
    drawn = jpype.JClass("org.ndbridge.Generator")(np.int64(7)).normal(np.float64(0.1), 1, 5)
    assert_same_bits(jvm.from_java(drawn), nd.random.Generator(7).normal(0.1, 1, 5))


def test_methods_keep_their_help_and_static_ones_work_through_an_instance():
    assert "Primitive" in JavaArray.add.__doc__
    assert list(JavaArray.ones(1).zeros((2, 3)).shape()) == [2, 3]
    assert isinstance(jpype.JClass("java.util.ArrayList").add, jpype.JMethod)


def test_a_method_named_like_a_python_keyword():
    assert len(Probe.from_(nd.ones((3, 2))).held) == 1


def test_a_method_called_through_its_class():
    assert Probe.countWith(Probe(nd.ones(2)), nd.ones((3, 2))) == 2
    total = JavaArray.add(JavaArray.ones(2), np.float64(0.1))
    assert_same(jvm.from_java(total), np.full(2, 1.1))


def test_float16_widens_into_a_java_array():
    values = np.array([0.1, 3], "float16")
    assert_same(jvm.from_java(JavaArray.array(values, 2)), values.astype("float32"))
