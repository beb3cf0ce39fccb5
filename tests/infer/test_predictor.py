"""Functions as models. Most tests run on the function and on its saved form alike."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, assert_same

X = DataDesc("x", (None, 3))
ROWS = np.arange(6, dtype="f4").reshape(2, 3) / 7
TENTHS = np.full(3, 0.1)


@pytest.fixture(params=["function", "file"])
def make(request, tmp_path):
    def predictor(function, *inputs, dtype=None):
        original = Predictor(function, inputs=inputs, dtype=dtype)
        if request.param == "function":
            return original
        original.save(tmp_path / "m.ndb", dtype=[original.dtype, *FLOATS])
        return Predictor(tmp_path / "m.ndb", dtype=dtype)

    return predictor


def test_inputs_by_position_and_name(make):
    model, shift = make(lambda x, y: x - y, X, DataDesc("self", (3,))), ROWS[1]
    for (result,) in [
        model.predict(ROWS, shift),
        model.predict(ROWS, self=shift),
        model.predict(self=shift, x=ROWS),
        model({"self": shift, "x": ROWS}),
    ]:
        assert_same(result, ROWS - shift)
    for args, named in [
        ((ROWS,), {}),
        ((ROWS,) * 3, {}),
        ((ROWS,), {"x": ROWS}),
        ((ROWS,), {"y": 1}),
    ]:
        with pytest.raises(TypeError, match=r"takes the inputs \['x', 'self'\]"):
            model.predict(*args, **named)


@pytest.mark.parametrize("shape", [(3,), (2, 4), (1, 2, 3), ()])
def test_wrong_shapes(make, shape):
    with pytest.raises(ValueError, match=r"takes 'x' of shape \((None|any), 3\)"):
        make(nd.exp, X).predict(np.zeros(shape, "f4"))


@pytest.mark.parametrize(
    ("own", "asked", "given", "used"),
    [
        ("f4", None, "f4", "f4"),
        ("f4", None, "f8", "f8"),
        ("f8", None, "f4", "f8"),
        ("f4", None, "i8", "f4"),
        ("f8", "f4", "f8", "f4"),
        ("f4", "f8", "f4", "f8"),
    ],
)
def test_choice_of_dtype(make, own, asked, given, used):
    model, x = (
        make(lambda x: x * 0.1, DataDesc("x", (None, 3), own), dtype=asked),
        (ROWS * 9).astype(given),
    )
    assert model.dtype == model.inputs[0].dtype == model.outputs[0].dtype == (asked or own)
    assert_same(model(x)[0], x.astype(used) * 0.1)


def test_captured_doubles_are_narrowed_only_on_request(make):
    assert_same(make(lambda x: x * TENTHS, X)(ROWS)[0], ROWS * TENTHS)
    assert_same(make(lambda x: x * TENTHS, X, dtype="f4")(ROWS)[0], ROWS * TENTHS.astype("f4"))


def test_captured_doubles_with_several_free_lengths():
    model = Predictor(lambda x: x * TENTHS, inputs=[DataDesc("x", (None, None, 3))])
    assert_same(model(ROWS[None])[0], ROWS[None] * TENTHS)


def test_integer_inputs_keep_their_values(make):
    model = make(lambda n, x: (n + 1, x), DataDesc("n", (None,), "int32"), X)
    for given in ([2**31 - 2, -5], np.array([7, 9], "u1")):
        assert_same(model(given, ROWS)[0], np.array(given, "i4") + 1)
    for given in ([2**31, 0], [1.0, 2.0], [np.nan, 0], np.array([2**64 - 1, 0], "u8")):
        with pytest.raises(TypeError, match="'n' is int32, which cannot hold"):
            model(given, ROWS)


@pytest.mark.parametrize(
    ("pack", "names"),
    [
        (lambda *both: both, ["output0", "output1"]),
        (lambda a, b: {"row sum": a, "%": b}, ["row sum", "%"]),
        (namedtuple("Pair", "total large"), ["total", "large"]),
        (lambda a, b: {"nested": [a, b]}, ["output0", "output1"]),
    ],
)
def test_outputs(make, pack, names):
    desc = DataDesc("my input", (None, 3), "f4", "NC")
    model = make(lambda x: pack(x.sum(axis=1), x > 0.5), desc)
    assert model.inputs == [desc]
    assert model.outputs == [DataDesc(names[0], (None,)), DataDesc(names[1], (None, 3), bool)]
    assert_same(model(ROWS)[1], ROWS > 0.5)


def test_results_belong_to_the_caller(make):
    model, x = make(lambda x: (x, x), X), ROWS.copy()
    first, second = model(x)
    first.set(9)
    assert_same(second, ROWS)
    np.testing.assert_array_equal(x, ROWS)


def test_fixed_shapes_and_scalars(make):
    model = make(lambda x, gain: x.sum(axis=0) * gain, DataDesc("x", (2, 3)), DataDesc("gain", ()))
    assert_same(model(ROWS, nd.Float32(3))[0], ROWS.sum(axis=0) * 3)
    assert_same(nd.compile(model)(ROWS, nd.Float32(3))[0], ROWS.sum(axis=0) * 3)


def test_an_unsaved_function_sees_the_whole_batch():
    model = Predictor(lambda x: x.sum(axis=0) / len(x), inputs=[X])
    assert_same(model(ROWS)[0], ROWS.sum(axis=0) / 2)
    assert model.outputs == [DataDesc("output", (3,))]


@pytest.mark.parametrize("rows", [0, 1, 75])
@pytest.mark.parametrize("dtype", FLOATS)
def test_inside_compile(make, rows, dtype, rng):
    weight = rng.standard_normal((3, 5))
    model = make(lambda x: nd.softmax(x @ weight, axis=1)[:, ::-2] * 0.1, X, dtype=dtype)
    x = nd.asarray(rng.standard_normal((rows, 3)))
    assert_same(nd.compile(lambda x: model(x + 1)[0] * 3)(x), model(x + 1)[0] * 3)
    assert_same(nd.compile(lambda y: model(x)[0] * y)(2.0), model(x)[0] * 2)


def test_a_float64_model_stays_exact_inside_a_float32_one(make):
    inner = make(lambda x: x * TENTHS, X, dtype="float64")
    outer = Predictor(lambda x: inner(x)[0], inputs=[X], dtype="float32")
    assert_same(outer(ROWS)[0], ROWS * TENTHS)


def test_many_threads(make, rng):
    model = make(lambda x: x * x + 1, X)
    batches = [rng.standard_normal((rows % 9, 3)).astype(FLOATS[rows % 2]) for rows in range(90)]
    with ThreadPoolExecutor(6) as pool:
        for x, (result,) in zip(batches, pool.map(model, batches), strict=True):
            assert_same(result, x * x + 1)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (nd.exp, {}, TypeError, "inputs="),
        (nd.exp, {"inputs": X}, TypeError, "inputs="),
        (nd.add, {"inputs": [X, X]}, ValueError, "same name"),
        (nd.exp, {"inputs": [X], "dtype": "int32"}, TypeError, "float32 or float64"),
        (nd.exp, {"inputs": [X], "device": "abacus"}, ValueError, "abacus"),
        (lambda x: None, {"inputs": [X]}, TypeError, "must return an array"),
        (lambda x: (x, "text"), {"inputs": [X]}, TypeError, "must return an array"),
        (7, {}, TypeError, "not int"),
        ("missing.ndb", {}, FileNotFoundError, "missing.ndb"),
        ("./missing", {}, FileNotFoundError, "missing"),
        ("", {}, FileNotFoundError, "no model file or folder"),
    ],
)
def test_bad_models(model, options, error, message):
    with pytest.raises(error, match=message):
        Predictor(model, **options)


def test_data_desc():
    desc = DataDesc("x", [None, np.int8(3)], nd.Float64, "NC")
    assert (desc.shape, desc.dtype) == ((None, 3), np.float64)
    assert {desc} == {DataDesc("x", (None, 3), "float64", "NC")}
    assert [desc.accepts(shape) for shape in [(0, 3), (5, 4), (3,)]] == [True, False, False]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("", (3,)), ValueError, "needs a name"),
        (("x", (-1, 3)), ValueError, "use None"),
        (("x", 3), TypeError, "give a shape"),
        (("x", (1.5,)), TypeError, "float"),
        (("x", (3,), "float16"), TypeError, "float16"),
        (("x", (3,), "f4", "NC"), ValueError, "layout"),
    ],
)
def test_bad_data_desc(arguments, error, message):
    with pytest.raises(error, match=message):
        DataDesc(*arguments)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + nd.where(x > 0, 0.0, -1e4).astype(x.dtype),
        lambda x: x + ((x <= 0) * -1e4).astype(nd.float32),
    ],
)
def test_python_s_numbers_leave_a_model_in_float32(function):
    x = np.array([-0.3, 0.1, 0.7], np.float32)
    (found,) = Predictor(function, inputs=[nd.DataDesc("x", (None,), "float32")]).predict(x)
    np.testing.assert_array_equal(found, np.where(x > 0, x, x - 1e4), strict=True)


def test_a_captured_float64_number_is_not_rounded():
    scale, x = nd.asarray(0.1), np.arange(100, dtype=np.float32)
    predictor = Predictor(
        lambda x: (x * scale).astype(nd.float32), inputs=[nd.DataDesc("x", (None,), "float32")]
    )
    expected = (x.astype(np.float64) * 0.1).astype(np.float32)
    np.testing.assert_array_equal(predictor.predict(x)[0], expected, strict=True)
