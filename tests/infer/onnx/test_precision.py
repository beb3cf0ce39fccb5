"""Which dtype each part of a graph runs in."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import ndbridge as nd
from ndbridge.infer import Predictor
from support import assert_same
from support.onnx_graphs import model, node, saved

TINY = 2.0**-40


@pytest.mark.parametrize(("written", "asked"), [("f8", None), ("f4", None), ("f4", "float64")])
def test_a_float64_convolution_is_exact(write, tmp_path, written, asked):
    weights = {"w": np.array([[[1, -1]]], written)}
    predictor = Predictor(
        write([node("Conv", "x w")], {"x": (written, [1, 1, 2])}, "y", weights), dtype=asked
    )
    predictor.save(tmp_path / "saved.ndb", dtype="float64")
    for each in predictor, Predictor(tmp_path / "saved.ndb"):
        assert_same(each.predict(np.array([[[1 + TINY, 1]]]))[0], np.array([[[TINY]]]))


def test_float64_widens_casts_and_constants_even_with_integer_inputs(write):
    nodes = [
        node("Cast", "n", "x", to=TensorProto.FLOAT),
        node("Constant", "", "three", value_float=3.0),
        node("ConstantOfShape", "shape", "one", value=numpy_helper.from_array(np.float32([1]))),
        node("Div", "one three", "third"),
        node("Add", "x third", "sum"),
        node("Cast", "sum", to=TensorProto.FLOAT16),
    ]
    path = write(nodes, {"n": ("int64", [1])}, {"y": ("float16", [1])}, {"shape": [1]})
    predictor = Predictor(path, dtype="float64")
    assert predictor.outputs == [nd.DataDesc("y", (1,), "float64")]
    assert_same(predictor([2**24 + 1])[0], np.array([2**24 + 1 + 1 / 3]))
    assert_same(Predictor(path)([2**24 + 1])[0], np.float32([2**24]))


def test_doubles_inside_a_float32_model_are_narrowed_only_on_request(write):
    nodes = [
        node("Cast", "x", "wide", to=TensorProto.DOUBLE),
        node("Add", "wide tiny", "sum"),
        node("Sub", "sum wide", "left"),
        node("Cast", "left", to=TensorProto.FLOAT),
    ]
    x = np.float32([1])
    path = write(nodes, {"x": x}, {"y": x}, {"tiny": TINY})
    assert_same(Predictor(path)(x)[0], np.float32([TINY]))
    assert_same(nd.compile(Predictor(path).predict)(x)[0], np.float32([TINY]))
    assert_same(Predictor(path, dtype="float32")(x)[0], np.float32([0]))


def test_float32_narrows_a_model_of_doubles(write):
    x = np.array([1.0])
    path = write([node("Add", "x w")], {"x": x}, {"y": x}, {"w": TINY})
    assert_same(Predictor(path)(x.astype("f4"))[0], x + TINY)
    assert_same(Predictor(path, dtype="float32")(x)[0], np.float32([1]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_shapes_do_not_depend_on_the_dtype(write, dtype):
    """In float32, 10 * 0.7 is 7. Widened, it would fall just short."""
    nodes = [
        node("Shape", "x", "length"),
        node("Cast", "length", "real", to=TensorProto.FLOAT),
        node("Mul", "real share", "part"),
        node("Cast", "part", "end", to=TensorProto.INT64),
        node("Slice", "x start end", "kept"),
        node("Mul", "kept share"),
    ]
    path = write(nodes, {"x": ("float32", ["n"])}, "y", {"share": np.float32(0.7), "start": [0]})
    x = np.full(10, 10, dtype)
    assert_same(Predictor(path, dtype=dtype)(x)[0], x[:7] * np.float32(0.7))


@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("raw", [False, True])
def test_half_precision_weights_widen_exactly(tmp_path, half, raw):
    w = np.array([0.1, -65000, 6e-8, np.inf], half)
    proto = model([node("Mul", "x w")], {"x": w}, {"y": w})
    kind = helper.np_dtype_to_tensor_dtype(w.dtype)
    proto.graph.initializer.append(
        helper.make_tensor("w", kind, [4], w.tobytes() if raw else w, raw)
    )
    assert_same(Predictor(saved(tmp_path, proto))(np.ones(4, np.float16))[0], w.astype("f4"))
