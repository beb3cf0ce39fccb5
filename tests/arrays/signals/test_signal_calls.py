"""Each call beside NumPy, and under every transform."""

import numpy as np
import pytest

import ndbridge as nd
from arrays.signals.calls import FITS, LINEAR, OF_LENGTHS, ORDERED, function_of, numpy, operands
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, as_numpy_like, assert_same, laid_out
from support.central_differences import assert_matches_differences, weighted_sum

CALLS = LINEAR + ORDERED + OF_LENGTHS + FITS
SMOOTH = [
    code
    for code in LINEAR + ORDERED + FITS
    if not any(x in code for x in ("lexs", "digi", "nanarg"))
]


def assert_near(actual, expected, dtype):
    actual, expected = as_numpy_like(actual, expected)
    tolerance = 500 * np.finfo(dtype).eps
    np.testing.assert_allclose(actual, expected, tolerance, tolerance * np.nanmax(abs(expected)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("code", CALLS)
def test_against_numpy(rng, code, dtype):
    for size, layout in [(4, "contiguous"), (9, "transposed"), (70, "reversed")]:
        arrays = operands(rng, size, dtype)
        actual = function_of(code, nd)(*(laid_out(x, layout) for x in arrays))
        assert_near(actual, function_of(code, numpy)(*arrays), dtype)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("code", LINEAR + FITS)
def test_complex_numbers(rng, code, dtype):
    arrays = operands(rng, 5, dtype)
    assert_near(
        function_of(code, nd)(*map(nd.asarray, arrays)), function_of(code, numpy)(*arrays), dtype
    )


@pytest.mark.parametrize("code", ORDERED)
def test_complex_numbers_are_ordered_as_in_numpy_or_refused(rng, code):
    arrays = operands(rng, 5, "complex128")
    try:
        actual = function_of(code, nd)(*map(nd.asarray, arrays))
    except TypeError:
        return
    assert_near(actual, function_of(code, numpy)(*arrays), "complex128")


@pytest.mark.parametrize("code", CALLS)
def test_compiled_and_saved_calls_give_the_eager_bits(rng, code, tmp_path):
    function = function_of(code, nd)
    inputs = [
        DataDesc(name, (None,) * rank, "float64") for name, rank in [("a", 1), ("v", 1), ("m", 2)]
    ]
    Predictor(function, inputs=inputs).save(tmp_path / "saved.ndb")
    saved = Predictor(tmp_path / "saved.ndb")
    for size in (5, 70):
        arrays = list(map(nd.asarray, operands(rng, size)))
        assert_same(saved(*arrays)[0], function(*arrays))
    assert_same(nd.compile(function)(*arrays), function(*arrays))


@pytest.mark.parametrize("code", SMOOTH)
def test_first_and_second_derivatives(rng, code):
    def total(*arrays):
        result = function_of(code, nd)(*arrays)
        return weighted_sum(nd.tanh(result / 4))

    def slopes(*arrays):
        return sum(map(weighted_sum, nd.grad(total, range(3))(*arrays)))

    arrays = operands(rng, 4)
    assert_matches_differences(total, arrays)
    assert_matches_differences(slopes, arrays)


@pytest.mark.parametrize(
    "code", [code for code in LINEAR + ORDERED + FITS if "(a, a > 0" not in code]
)
def test_a_map_gives_the_bits_of_a_loop(rng, code):
    function = function_of(code, nd)
    rows = [list(map(nd.asarray, operands(rng, 5))) for _ in range(3)]
    mapped = nd.vmap(function)(*map(nd.stack, zip(*rows, strict=True)))
    assert_same(mapped, nd.stack([function(*row) for row in rows]))
