import collections
import dataclasses

import numpy as np
import pytest

import ndbridge as nd
from support import Runs, assert_same


def counted(function):
    runs = Runs()
    return nd.compile(lambda *a, **k: runs.count() or function(*a, **k)), runs


@pytest.mark.parametrize(
    ("function", "use"),
    [
        (lambda x, rate: x if x.sum() > 0 else -x, "Python `if`"),
        (lambda x, rate: x if rate > 0 else -x, "Python `if`"),
        (lambda x, rate: x[0].item(), "item"),
        (lambda x, rate: float(rate), "Python float"),
        (lambda x, rate: np.asarray(x), "given to NumPy"),
        (lambda x, rate: np.array([x, x]), "given to NumPy"),
        (lambda x, rate: range(x[0].astype("int64")), "an index or a length"),
    ],
)
def test_a_traced_value_has_no_contents(function, use):
    with pytest.raises(nd.TraceError, match=use):
        nd.compile(function)(nd.ones(2), 0.5)


def test_a_traced_value_shows_its_type():
    assert nd.compile(repr)(nd.ones(2)) == repr(nd.ones(2))


def test_a_trace_is_specific_to_types_and_settings_but_not_to_values_or_layout():
    compiled, traces = counted(lambda x, axis=0: nd.sum(x, axis))
    square = np.arange(4.0).reshape(2, 2)
    assert [compiled(x).tolist() for x in (square, square.T, square + 1)] == [
        [2, 4],
        [1, 5],
        [4, 6],
    ]
    assert traces.total == 1
    assert compiled(square, axis=1).tolist() == [1, 5]
    assert compiled(square[0]).item() == 1
    assert compiled(square.astype(np.float32)).dtype == np.float32
    assert traces.total == 4


def test_true_and_one_are_different_settings():
    compiled, flags = nd.compile(lambda x, y: x + y), nd.asarray([True])
    assert [compiled(flags, y).tolist() for y in (True, 1)] == [[True], [2]]


@pytest.mark.parametrize("kind", [float, np.float32, np.float64, nd.Float32, nd.Float64])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_floats_are_run_time_inputs_that_promote_as_they_do_eagerly(dtype, kind):
    def step(x, rate):
        decayed = x.astype("float32")
        decayed *= rate
        rate += 1
        return x - rate * x, x * (1 - rate / 3), decayed, nd.full(2, rate), nd.sqrt(rate) * x

    compiled, traces = counted(step)
    x = nd.asarray([1, 3], dtype=dtype)
    for rate in map(kind, (0.1, 0.7, -0.0)):
        for actual, expected in zip(compiled(x, rate), step(x, rate), strict=True):
            assert_same(actual, expected)
    assert traces.total == 1


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_comparing_a_float_argument_gives_what_python_would(dtype):
    def gate(x, rate):
        high, low = rate > 0.5, rate < 2
        return x * (high * 2.0), x * (high + low), x * (high & low), x < high * 300, x > -high

    compiled, x = nd.compile(gate), nd.asarray([1, 100], dtype=dtype)
    for rate in (0.1, 0.7):
        for actual, expected in zip(compiled(x, rate), gate(x, rate), strict=True):
            assert_same(actual, expected)


def test_each_use_of_an_array_sees_its_value_at_that_time():
    def function(x):
        scale = nd.ones(2)
        before = x * scale
        scale += 1
        return before, x * scale

    assert [y.tolist() for y in nd.compile(function)(nd.ones(2))] == [[1, 1], [2, 2]]


def test_outputs_are_new_arrays_even_when_they_are_inputs_constants_or_repeats():
    x, constant = nd.ones(2), nd.ones(2)
    compiled = nd.compile(lambda x: (x, constant, *[x * 1] * 2))
    for _ in range(2):
        for output in compiled(x):
            assert output.tolist() == [1, 1]
            output.set(0)


def test_writes_to_intermediates():
    def function(x):
        doubled = alias = x * 2
        earlier = doubled + 0
        alias += 1
        doubled[0] = -1
        table = nd.zeros((2, 3), dtype="float32")
        table[1, ::-1] = doubled
        table[0] = table[0] + x
        product = nd.empty((2, 3))
        nd.multiply(x, x, out=product)
        return alias, earlier, table, product, (x + 1).set(7)

    x = nd.arange(3.0)
    for actual, expected in zip(nd.compile(function)(x), function(x), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x, captured: x.set(0), "its input"),
        (lambda x, captured: x[1:].set(0), "its input"),
        (lambda x, captured: x.__setitem__(0, 5), "its input"),
        (lambda x, captured: captured.set(x), "captured"),
        (lambda x, captured: captured.__iadd__(1), "captured"),
        (lambda x, captured: captured.__setitem__(0, 5), "captured"),
        (lambda x, captured: [(y := x + 1)[1:], y.set(0)], "view shares its memory"),
        (lambda x, captured: [y := x + 1, y.reshape(-1, 1).set(0)], "view shares its memory"),
        (lambda x, captured: [(y := nd.zeros(2))[1:], y.set(x)], "view shares its memory"),
        (lambda x, captured: [np.asarray(y := nd.zeros(2)), y.set(x)], "view shares its memory"),
    ],
)
def test_writes_that_a_program_could_not_repeat(write, message):
    x, captured = nd.ones(2), nd.ones(2)
    with pytest.raises(nd.TraceError, match=message):
        nd.compile(lambda x: write(x, captured))(x)
    assert x.tolist() == captured.tolist() == [1, 1]


def test_traced_ops_refuse_what_eager_ones_do():
    x = nd.ones(2, dtype="float32")
    with pytest.raises(ValueError, match="do not broadcast"):
        nd.compile(lambda x: x + nd.ones(3))(x)
    with pytest.raises(TypeError, match="does not fit the float32"):
        nd.compile(lambda x: (x + 1).__iadd__(nd.ones(2)))(x)
    with pytest.raises(ValueError, match="read-only"):
        nd.compile(lambda x: nd.broadcast_to(x + 1, (2, 2)).set(0))(x)


def test_a_failure_while_tracing_or_running_leaves_the_function_usable():
    compiled = nd.compile(lambda x, y: x**y)
    with pytest.raises(ValueError, match="do not broadcast"):
        compiled(nd.arange(2), nd.arange(3))
    with pytest.raises(ValueError, match="negative integer powers"):
        compiled(nd.full(10**5, 2), nd.full(10**5, -1))
    assert compiled(nd.full(10**5, 2), nd.full(10**5, 3)).sum().item() == 8 * 10**5


def test_a_traced_value_that_is_kept_becomes_the_plain_one():
    kept = []
    nd.compile(lambda x: kept.append(x + 1))(nd.ones(2))
    assert nd.compile(lambda x: x + kept[0])(nd.ones(2)).tolist() == [3, 3]


def test_a_compiled_function_inside_another_joins_its_trace():
    inner = nd.compile(lambda x: x * 2)
    assert nd.compile(lambda x: inner(inner(x)) + 1)(nd.ones(1)).item() == 5


def test_nested_arguments_and_results_keep_their_structure():
    Pair = collections.namedtuple("Pair", "first second")

    @dataclasses.dataclass(frozen=True)
    class Layer:
        weight: nd.NDArray
        name: str

    @nd.compile
    def function(layers, *, pair):
        """Its own words."""
        layer = layers["only"][0]
        return {"layer": Layer(layer.weight * pair.first, layer.name), "pair": Pair(None, 3)}

    result = function({"only": [Layer(nd.ones(1), "a")]}, pair=Pair(0.5, None))
    assert (result["layer"].weight.item(), result["layer"].name) == (0.5, "a")
    assert (result["pair"].second, function.__doc__) == (3, "Its own words.")


def test_a_dataclass_keeps_attributes_that_are_not_fields():
    @dataclasses.dataclass
    class Scaled:
        values: nd.NDArray
        scale = 1

        def __post_init__(self):
            self.scale = 1 / self.values.size

    assert nd.compile(lambda x: x.values * x.scale)(Scaled(nd.ones(2))).tolist() == [0.5, 0.5]


def test_what_cannot_be_compiled():
    with pytest.raises(TypeError, match="needs a function"):
        nd.compile(3)
