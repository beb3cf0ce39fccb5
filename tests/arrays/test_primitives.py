import itertools
import operator
import pickle

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import Float32, Float64
from support import assert_same

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod"]


@pytest.mark.parametrize("value", [0.1, 1e-40, 1e-60, 1e300, -0.0, 16777217, "0.1"])
def test_data_is_the_value_rounded_to_the_precision(value):
    with np.errstate(over="ignore"):
        assert repr(Float32(value).data) == repr(float(np.float32(value)))
    assert repr(Float64(value).data) == repr(float(value))


def test_ordered_and_hashed_by_exact_value():
    assert Float64(0.1) < Float32(0.1) < 0.2
    assert Float32(0.5) == Float64(0.5) == 0.5
    assert len({Float32(0.5), Float64(0.5), 0.5, Float32(0.1), Float64(0.1)}) == 3


@pytest.mark.parametrize("kind", [Float32, Float64])
def test_a_primitive_is_an_immutable_number(kind):
    number = kind(0.1)
    assert isinstance(number, nd.Primitive)
    assert (repr(number), str(number), f"{number:.2f}") == (f"{kind.__name__}(0.1)", "0.1", "0.10")
    for same in (abs(-number), +number, pickle.loads(pickle.dumps(number))):
        assert (type(same), same) == (kind, number)
    assert (-number).data == -number.data
    for name in ("data", "dtype", "other"):
        with pytest.raises(AttributeError):
            setattr(number, name, 1.0)


def test_the_base_class_is_abstract():
    with pytest.raises(TypeError, match="Float32 or Float64"):
        nd.Primitive(1)


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_promotes_as_numpy_scalars_do(name):
    function = getattr(operator, name)
    for pair in itertools.permutations([Float32(0.7), Float32(-3), Float64(0.1), 0.3, 7, True], 2):
        if any(isinstance(x, nd.Primitive) for x in pair):
            twins = [x.dtype.type(x) if isinstance(x, nd.Primitive) else x for x in pair]
            result, expected = function(*pair), function(*twins)
            assert (result.dtype, result.data) == (expected.dtype, expected.item())


def test_subnormal_results_are_exact():
    for sign in (1, -1):
        assert (Float32(sign * 2.0**-126) * 0.375).data == sign * 3 * 2.0**-129
    assert repr((Float32(-1e-45) / 4).data) == "-0.0"


def test_the_remaining_arithmetic():
    assert repr(2 ** Float32(3)) == "Float32(8.0)"
    assert repr(divmod(Float64(7), -2)) == "(Float64(-4.0), Float64(-1.0))"
    assert repr(Float32(1) / 0) == "Float32(inf)"


def test_a_primitive_picks_the_dtype_of_an_array_made_from_it():
    assert_same(nd.full(2, Float32(0.1)), np.full(2, 0.1, np.float32))
    assert_same(nd.asarray([Float32(0.1), Float32(2)]), np.array([0.1, 2], np.float32))
    assert_same(nd.asarray([Float32(0.5), Float64(0.1)]), np.array([0.5, 0.1]))
    assert_same(nd.arange(Float32(3)), np.arange(3, dtype=np.float32))
