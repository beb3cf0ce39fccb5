import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ndbridge as nd
from arrays.maths.catalogue import (
    ARITIES,
    FUNCTIONS,
    assert_matches,
    call,
    every_combination,
    expected,
    operands,
    random_values,
    scattered,
)
from ndbridge._core import table
from ndbridge._core.op_table import OPS
from support import DTYPES, FLOATS, assert_same


def check(name, arrays):
    wanted = expected(name, *arrays)
    if isinstance(wanted, type):
        with pytest.raises(wanted, match=name):
            call(name, *arrays)
    else:
        assert_matches(name, call(name, *arrays), wanted)


def test_every_formula_has_a_python_function():
    formulas = {name: op.arity for name, op in OPS.items() if op.arity}
    del formulas["normalize"]  # batch_norm's last step
    del formulas["replace_specials"], formulas["round_scaled"]  # eager nan_to_num and round
    # tests/special has these, and the ops behind its functions and their slopes.
    parts = ["incomplete_gamma", "incomplete_beta", "gamma_density", "beta_density", "trigamma"]
    for name in {*nd.special.__all__, *parts} - set(ARITIES):
        formulas.pop(name, None)
    assert formulas.items() <= ARITIES.items()
    assert all(callable(getattr(nd, name)) for name in formulas)


def test_every_python_function_is_tested():
    names = {
        name for name in table.__all__ if "out" in inspect.signature(getattr(nd, name)).parameters
    }
    assert names - set(ARITIES) == {"deg2rad", "exp2", "rad2deg"}  # among the everyday formulas


@pytest.mark.every_device
@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=25)
@given(data=st.data())
def test_any_dtypes_shapes_and_strides(name, data):
    check(name, data.draw(operands(ARITIES[name])))


@pytest.mark.every_device
@pytest.mark.every_isa
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_combination_of_special_values(name):
    for dtype in DTYPES:
        arrays = every_combination(dtype, ARITIES[name])
        check(name, arrays)
        if name == "pow":  # once more without the negative exponents that integers refuse
            check(name, [array[arrays[1] >= 0] for array in arrays])


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if ARITIES[name] == 2])
def test_a_plain_number_takes_the_dtype_of_the_array(name, rng):
    for dtype, number in [("float32", 0.1), ("float64", 0.1), ("float32", 3), ("uint8", 3)]:
        array, typed = random_values(rng, dtype, (40,)), np.array(number, dtype)
        if expected(name, array, typed) is not TypeError:
            assert_same(getattr(nd, name)(array, number), call(name, array, typed))
            assert_same(getattr(nd, name)(number, array), call(name, typed, array))


def accepted_operands(name, rng, shape):
    """For each of a few dtypes that the function takes, operands and its result on them."""
    for dtype in ["bool", "uint8", "int64", *FLOATS]:
        arrays = [random_values(rng, dtype, shape) for _ in range(ARITIES[name])]
        if name == "pow" and dtype == "int64":
            arrays[1] &= 63
        try:
            yield arrays, np.asarray(call(name, *arrays))
        except TypeError:
            continue


@pytest.mark.parametrize("name", ARITIES)
class TestOut:
    def test_may_be_strided_wider_and_larger(self, name, rng):
        for arrays, result in accepted_operands(name, rng, (3, 37)):
            for dtype in {result.dtype, np.dtype("float64")}:
                out = nd.asarray(scattered(rng, np.ones((2, 3, 37), dtype)))
                assert call(name, *arrays, out=out) is out
                assert_same(out, np.broadcast_to(result, out.shape).astype(dtype))

    def test_may_overlap_an_operand(self, name, rng):
        for arrays, result in accepted_operands(name, rng, (300,)):
            if result.dtype != arrays[-1].dtype:
                continue
            for place in [np.s_[1:301], np.s_[:300], np.s_[2:], np.s_[300:0:-1]]:
                memory = np.zeros(302, result.dtype)
                memory[1:301] = arrays[-1]
                out = call(name, *arrays[:-1], memory[1:301], out=nd.asarray(memory[place]))
                assert_same(out, result)

    def test_is_refused_and_untouched_if_it_cannot_hold_the_result(self, name, rng):
        narrower = {"float64": "float32", "float32": "int32", "int64": "int32", "uint8": "int8"}
        for arrays, result in accepted_operands(name, rng, (5,)):
            with pytest.raises(ValueError, match="shape"):
                call(name, *arrays, out=nd.zeros(4, dtype=result.dtype))
            if result.dtype.name in narrower:
                out = nd.ones(5, dtype=narrower[result.dtype.name])
                with pytest.raises(TypeError, match="does not fit"):
                    call(name, *arrays, out=out)
                assert out.tolist() == [1] * 5


@pytest.mark.parametrize("name", ARITIES)
def test_compiled_gives_the_bits_of_eager(name, rng):
    function = getattr(nd, name)

    def in_a_chain(*arrays):
        result = function(*(nd.maximum(array, array) for array in arrays))
        return nd.minimum(result, result)

    for arrays, result in accepted_operands(name, rng, (3, 67)):
        for traced in (function, in_a_chain):
            compiled = nd.compile(traced)(*arrays)
            assert (compiled.dtype, compiled.shape) == (result.dtype, result.shape)
            assert np.asarray(compiled).tobytes() == result.tobytes()
