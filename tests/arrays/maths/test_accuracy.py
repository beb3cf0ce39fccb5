import hashlib
import runpy

import numpy as np
import pytest

import ndbridge as nd
from arrays.maths.catalogue import ARITIES, FUNCTIONS, call, every_combination, random_values
from support import FLOATS, ROOT, run_python

TOOL = runpy.run_path(str(ROOT / "tools/measure_accuracy.py"))
# Long double's own rounding, in ULP of a double.
ORACLE_ERROR = 2**-10


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", TOOL["FUNCTIONS"])
def test_error_over_the_whole_range(name, dtype):
    error, operands = TOOL["worst_error"](name, dtype, 32_000)
    assert error <= TOOL["FUNCTIONS"][name].bound + ORACLE_ERROR, operands


def test_every_inexact_function_is_measured():
    assert {name for name, function in FUNCTIONS.items() if function.ulps} <= set(TOOL["FUNCTIONS"])


def test_the_measure_sees_errors():
    actual = np.float32([1 + 2**-22, 2**-149, np.inf, np.nan, 1, np.nan])
    true = np.longdouble([1, 0, 1e39, 1, np.nan, np.nan])
    errors = TOOL["errors_in_ulp"](actual, true, np.nan_to_num(true))
    assert errors.tolist() == [2, 1, 0, np.inf, np.inf, 0]


def float_cases():
    for name, arity in ARITIES.items():
        for dtype in FLOATS:
            if not name.startswith("bitwise"):
                rng = np.random.default_rng(0)
                special = every_combination(dtype, min(arity, 2))
                special += special[:1] * (arity - len(special))
                yield name, [np.append(random_values(rng, dtype, (3001,)), x) for x in special]


def bits_of(result):
    """IEEE 754 leaves open which NaN comes out of an operation on two."""
    result = np.asarray(result)
    return np.where(np.isnan(result), np.nan, result).tobytes()


def print_digests():
    for name, arrays in float_cases():
        print(name, arrays[0].dtype, hashlib.sha256(bits_of(call(name, *arrays))).hexdigest())


@pytest.mark.skipif("avx512" not in nd.available_isas(), reason="needs AVX-512")
def test_avx2_and_avx512_give_equal_bits():
    code = "from arrays.maths.test_accuracy import print_digests; print_digests()"
    narrow, wide = (run_python(code, NDBRIDGE_ISA=isa).stdout for isa in ("avx2", "avx512"))
    assert len(narrow.splitlines()) > 100
    assert narrow.splitlines() == wide.splitlines()


@pytest.mark.every_isa
def test_an_element_does_not_depend_on_its_neighbours():
    for name, arrays in float_cases():
        together = np.asarray(call(name, *arrays))
        order = np.argsort(abs(arrays[0]))
        assert bits_of(call(name, *(x[order] for x in arrays))) == bits_of(together[order]), name
