"""Binary operators against NumPy: op, dtype, kind of scalar, side, in place and layout."""

import itertools
import operator

import numpy as np
import pytest

import ndbridge as nd
from support import (
    DTYPES,
    FLOATS,
    LAYOUTS,
    assert_close,
    assert_same,
    laid_out,
    random_values,
    special_values,
)

pytestmark = pytest.mark.every_isa

OPS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "pow": operator.pow,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "maximum": nd.maximum,
    "minimum": nd.minimum,
}
IN_PLACE = {
    "add": operator.iadd,
    "subtract": operator.isub,
    "multiply": operator.imul,
    "divide": operator.itruediv,
    "floor_divide": operator.ifloordiv,
    "remainder": operator.imod,
    "pow": operator.ipow,
}
HUGE = -(2**70)
SCALARS = [
    *(True, False, 0, 2, -3, 200, 2**40, HUGE),
    *(0.1, -0.0, 2.0, 1e300, np.inf, np.nan),
    *(np.True_, np.int8(-3), np.uint8(200), np.int64(3), np.uint64(2**63)),
    *(np.float32(0.1), np.float64(0.1), nd.Float32(0.1), nd.Float64(0.1)),
]


def numpy_result(op, a, b):
    """NumPy's answer, or the kind of exception that it raises."""
    a, b = (x.dtype.type(x) if isinstance(x, nd.Primitive) else x for x in (a, b))
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(getattr(np, op)(a, b))
    except (TypeError, ValueError, OverflowError) as error:
        return next(k for k in (TypeError, ValueError, OverflowError) if isinstance(error, k))
    if op in ("maximum", "minimum") and result.dtype.kind == "f":
        # NumPy leaves the sign of a tie between zeros to the processor. Here -0 is below +0.
        both = np.logical_and if op == "maximum" else np.logical_or
        negative = both(*(np.signbit(np.asarray(x, np.float64)) for x in (a, b)))
        result = np.where(result == 0, np.where(negative, -0.0, 0.0), result).astype(result.dtype)
    return result


def check(op, function, a, b, expected):
    if isinstance(expected, type):
        with pytest.raises(expected):
            function(a, b)
    elif op == "pow" and expected.dtype.kind == "f":
        actual = function(a, b)
        assert_close(actual, expected, ulps=4)
        known = ~np.isnan(expected)
        assert np.array_equal(np.signbit(np.asarray(actual)[known]), np.signbit(expected[known]))
    else:
        assert_same(function(a, b), expected)


def all_pairs(op, left_dtype, right_dtype):
    left, right = special_values(left_dtype), special_values(right_dtype)
    if op == "pow" and np.result_type(left, right).kind != "f":
        right = right[right >= 0]
    return np.repeat(left, right.size), np.tile(right, left.size)


@pytest.mark.parametrize("op", OPS)
def test_two_arrays_of_any_dtypes(op):
    for dtypes in itertools.product(DTYPES, repeat=2):
        a, b = all_pairs(op, *dtypes)
        check(op, OPS[op], nd.asarray(a), nd.asarray(b), numpy_result(op, a, b))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", OPS)
def test_a_scalar_on_either_side(op, dtype):
    values = special_values(dtype)
    array = nd.asarray(values)
    for scalar in SCALARS:
        if dtype == "bool" and scalar is HUGE:
            continue  # NumPy cannot compare it with bools
        check(op, OPS[op], array, scalar, numpy_result(op, values, scalar))
        check(op, OPS[op], scalar, array, numpy_result(op, scalar, values))


@pytest.mark.parametrize("op", OPS)
def test_functions_take_numpy_arrays_lists_and_out(op):
    a, b = np.array([1.5, -2.0, 3.0]), np.array([2.0, 2.0, 3.0])
    expected, function = numpy_result(op, a, b), getattr(nd, op)
    check(op, function, a, b.tolist(), expected)
    check(op, OPS[op], a, nd.asarray(b), expected)
    check(op, OPS[op], a.tolist(), nd.asarray(b), expected)
    out = nd.empty((2, 3))
    assert function(a, b, out=out) is out
    assert_same(out, np.tile(expected.astype(np.float64), (2, 1)))


def check_in_place(op, values, other, expected):
    """The array keeps its dtype and its memory, and a refusal leaves it as it was."""
    if not isinstance(expected, type) and not np.can_cast(expected.dtype, values.dtype):
        expected = TypeError
    memory = values.copy()
    array = nd.asarray(memory)

    def update(target, operand):
        assert IN_PLACE[op](target, operand) is target
        return nd.asarray(memory)

    check(op, update, array, other, expected)
    if isinstance(expected, type):
        assert_same(array, values)


@pytest.mark.parametrize("op", IN_PLACE)
def test_in_place_with_an_array(op):
    for dtypes in itertools.product(DTYPES, repeat=2):
        a, b = all_pairs(op, *dtypes)
        check_in_place(op, a, nd.asarray(b), numpy_result(op, a, b))


@pytest.mark.parametrize("op", IN_PLACE)
def test_in_place_a_scalar_of_any_precision_is_rounded_to_the_array(op):
    for dtype, scalar in itertools.product(DTYPES, SCALARS):
        plain = scalar.item() if isinstance(scalar, np.generic) else scalar
        plain = plain.data if isinstance(plain, nd.Primitive) else plain
        values = special_values(dtype)
        widens = dtype == "bool" and type(plain) is not bool
        expected = TypeError if widens else numpy_result(op, values, plain)
        check_in_place(op, values, scalar, expected)


@pytest.mark.parametrize("dtype", [*FLOATS, "uint8"])
@pytest.mark.parametrize("op", OPS)
def test_every_op_in_every_layout(op, dtype):
    a, b = (np.resize(values, (13, 67)) for values in all_pairs(op, dtype, dtype))
    expected = numpy_result(op, a, b)
    for layout in LAYOUTS:
        check(op, OPS[op], laid_out(a, layout), nd.asarray(b), expected)
        check(op, OPS[op], nd.asarray(a), laid_out(b, layout), expected)


# No axes, no elements, short and long rows, several blocks, and work for several threads.
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,), (700, 3), (3, 5, 4, 7), (9, 4100)])
@pytest.mark.parametrize(
    "dtypes", [("float32", "float32"), ("float64", "float32"), ("int16", "int8")], ids="-".join
)
def test_every_pair_of_layouts(rng, shape, dtypes):
    a, b = (np.asarray(random_values(rng, shape, dtype)) for dtype in dtypes)
    for first, second in itertools.product(LAYOUTS, repeat=2):
        left, right = laid_out(a, first), laid_out(b, second)
        assert_same(left < right, a < b)
        assert_same(left - right, np.subtract(a, b))
        left -= right
        assert_same(left, np.subtract(a, b))


@pytest.mark.parametrize("dtype", [*FLOATS, "int8"])
@pytest.mark.parametrize("shape", [(2, 3, 5), (3, 70, 171), (1100, 2, 3), (3, 50, 259)])
def test_every_way_of_broadcasting(rng, shape, dtype):
    shapes = list(itertools.product(*[(1, length) for length in shape]))
    for (first, second), layout in zip(itertools.product(shapes, shapes), itertools.cycle(LAYOUTS)):
        a, b = random_values(rng, first, dtype), random_values(rng, second, dtype)
        assert_same(laid_out(a, layout) - b, a - b)
        assert_same(nd.broadcast_to(a, shape) - b[0], np.broadcast_to(a, shape) - b[0])


@pytest.mark.parametrize("dtype", [*FLOATS, "int8"])
def test_every_length_of_tail_stays_within_its_array(rng, dtype):
    values = random_values(rng, 140, dtype)
    for length in range(131):
        memory = values.copy()
        part = nd.asarray(memory)[1 : 1 + length]
        assert_same(part > 0, values[1 : 1 + length] > 0)
        part //= 3
        expected = values.copy()
        expected[1 : 1 + length] //= 3
        assert_same(nd.asarray(memory), expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("op", ["floor_divide", "remainder"])
def test_division_with_remainder_is_exact_at_every_ratio(rng, op, dtype):
    b = random_values(rng, 6000, dtype)
    ratios = np.round(random_values(rng, 6000, dtype) * np.logspace(0, 18, 6000, dtype=dtype))
    for a in (b * ratios, np.nextafter(b * ratios, 0), b * (ratios + 0.3)):
        assert_same(OPS[op](nd.asarray(a), b), numpy_result(op, a, b))


def test_a_double_never_passes_through_float32():
    assert (nd.asarray([1.0]) * 0.1).item() == 0.1
    assert (nd.asarray([1.0], dtype="float32") * nd.Float64(0.1)).item() == 0.1
    assert (1e300 / nd.asarray([2.0])).item() == 5e299


def test_integers_compare_exactly_beyond_a_double():
    largest = nd.asarray([2**64 - 1], dtype="uint64")
    assert (largest < 2**64).item()
    assert (largest > 2**64 - 2).item()
    assert (nd.asarray([True]) > -(2**70)).item()
    with pytest.raises(OverflowError, match="64 bits"):
        nd.equal(2**70, 2**71)


def test_a_negative_integer_power_is_refused_before_anything_is_written():
    bases, exponents = nd.full(50_000, 2), nd.full(50_000, 3)
    exponents[-1] = -1
    with pytest.raises(ValueError, match="negative integer powers"):
        bases **= exponents
    assert_same(bases, np.full(50_000, 2))


def test_refusals_name_their_cause():
    single = nd.zeros((2, 3), dtype="float32")
    with pytest.raises(ValueError, match=r"add: shapes \(2, 3\) and \(2,\)"):
        single + nd.zeros(2)
    with pytest.raises(ValueError, match=r"shape \(2, 3\) to an array of shape \(3,\)"):
        nd.add(single, 1, out=single[0])
    with pytest.raises(TypeError, match="float64 result does not fit the float32"):
        nd.add(single, nd.Float64(1), out=single)
    with pytest.raises(OverflowError, match="300 does not fit in uint8"):
        nd.zeros(1, dtype="uint8") + 300
    with pytest.raises(TypeError, match="complex"):
        single *= 1j
    with pytest.raises(TypeError, match="unsupported operand"):
        single - "1"
