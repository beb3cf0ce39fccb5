"""The patterns that exporters write give the right results, from good programs."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import ndbridge as nd
from ndbridge.infer import Classifier, Predictor, Preprocess
from support import ROOT, assert_same
from support.onnx_graphs import assert_near, compiled_ops, node, runtime_outputs


def constant(name, values):
    return node("Constant", "", name, value=numpy_helper.from_array(np.asarray(values)))


def test_a_residual_block_compiles_to_what_its_function_would(as_runtime, normal):
    weights = {name: np.abs(normal(4)) for name in "sbmv"}
    weights |= {"w": normal(4, 4, 3, 3), "fc": normal(5, 4), "c": normal(5)}
    nodes = [
        node("Conv", "x w", "t0", pads=[1] * 4),
        node("BatchNormalization", "t0 s b m v", "t1"),
        node("Add", "t1 x", "t2"),
        node("Relu", "t2", "t3"),
        node("Cast", "t3", "t4", to=TensorProto.FLOAT),
        node("GlobalAveragePool", "t4", "t5"),
        node("Flatten", "t5", "t6"),
        node("Dropout", "t6", "t7"),
        node("Gemm", "t7 fc c", "t8", transB=1),
        node("Softmax", "t8"),
    ]
    predictor = as_runtime(nodes, {"x": normal(2, 4, 6, 6)}, "y", weights, opset=11)
    expected = "conv add maximum mean reshape matmul add softmax"
    assert compiled_ops(predictor, (2, 4, 6, 6))[: len(expected.split())] == expected.split()


def layer_norm_nodes(axis, square):
    return [
        node("ReduceMean", "x", "mean", axes=[axis]),
        node("Sub", "x mean", "centred"),
        constant("two", np.float32(2)),
        constant("epsilon", np.float32(1e-3)),
        node(*square, "squares"),
        node("ReduceMean", "squares", "variance", axes=[axis]),
        node("Add", "epsilon variance", "raised"),
        node("Sqrt", "raised", "deviation"),
        node("Div", "centred deviation", "unit"),
        node("Mul", "scale unit", "scaled"),
        node("Add", "scaled bias"),
    ]


@pytest.mark.parametrize("square", [("Pow", "centred two"), ("Mul", "centred centred")])
@pytest.mark.parametrize("axis", [-1, 2, 1])
@pytest.mark.parametrize("shape", [(5,), (4, 1), (1, 1, 4, 5)])
def test_a_spelled_out_layer_norm_is_one_op(as_runtime, normal, square, axis, shape):
    weights = {"scale": normal(*shape), "bias": normal(*shape)}
    predictor = as_runtime(layer_norm_nodes(axis, square), {"x": normal(3, 4, 5)}, "y", weights)
    ops = compiled_ops(predictor, (3, 4, 5))
    assert "layer_norm" in ops
    assert "mean" not in ops


def test_what_only_resembles_a_layer_norm_is_left_alone(as_runtime, normal):
    nodes = layer_norm_nodes(-1, ("Pow", "centred four"))
    weights = {"scale": normal(5), "bias": normal(5), "four": np.float32(4)}
    predictor = as_runtime(nodes, {"x": normal(3, 5)}, "y centred", weights)
    assert "layer_norm" not in compiled_ops(predictor, (3, 5))


@pytest.mark.parametrize(
    ("scale", "shift", "ops"),
    [
        ((4, 1, 1), (1, 4, 1, 1), ["conv"]),
        ((4, 1, 1), (4,), ["conv", "add"]),
        ((4,), (4, 1, 1), ["conv", "multiply", "add"]),
    ],
)
def test_padding_and_a_frozen_batch_norm_join_the_convolution(
    as_runtime, normal, scale, shift, ops
):
    weights = {"pads": [0, 0, 0, 1, 0, 0, 2, 1], "w": normal(4, 3, 3, 3)}
    weights |= {"scale": normal(*scale), "shift": normal(*shift)}
    nodes = [
        node("Pad", "x pads", "padded"),
        node("Conv", "padded w", "t0"),
        node("Mul", "t0 scale", "t1"),
        node("Add", "t1 shift"),
    ]
    predictor = as_runtime(nodes, {"x": normal(2, 3, 4, 4)}, "y", weights)
    assert compiled_ops(predictor, (2, 3, 4, 4)) == ops


@pytest.fixture
def tensorflow_classifier(write, normal):
    """Channels last, with the names, 32-bit shapes and transposes that tf2onnx writes."""
    weights = {"w": normal(6, 3, 3, 3), "dw": normal(6, 1, 3, 3), "fc": normal(6, 4) / 9}
    weights |= {"low": np.float32(0), "high": np.float32(6), "tail": np.int32([6])}
    weights |= {"zero": [0], "one": [1], "pads": [0, 0, 0, 0, 0, 1, 1, 0]}
    nodes = [
        node("Pad", "input_1:0 pads", "t0"),
        node("Transpose", "t0", "t1", perm=[0, 3, 1, 2]),
        node("Conv", "t1 w", "t2", strides=[2, 2]),
        node("Clip", "t2 low high", "t3"),
        node("Conv", "t3 dw", "t4", group=6, auto_pad="SAME_UPPER"),
        node("Transpose", "t4", "t5", perm=[0, 2, 3, 1]),
        node("ReduceMean", "t5", "t6", axes=[1, 2]),
        node("Shape", "t6", "s0"),
        node("Cast", "s0", "s1", to=TensorProto.INT32),
        node("Slice", "s1 zero one zero", "s2"),
        node("Concat", "s2 tail", "s3", axis=0),
        node("Cast", "s3", "s4", to=TensorProto.INT64),
        node("Reshape", "t6 s4", "t7"),
        node("MatMul", "t7 fc", "t8"),
        node("Softmax", "t8", "Identity:0"),
    ]
    return write(
        nodes, {"input_1:0": ("float32", ["unk__1", 16, 16, 3])}, "Identity:0", weights, opset=13
    )


def test_a_channels_last_classifier(tensorflow_classifier, tmp_path):
    classifier = Classifier(
        tensorflow_classifier, preprocess=Preprocess(size=16), labels=list("abcd")
    )
    assert classifier.inputs == [nd.DataDesc("input_1:0", (None, 16, 16, 3), layout="NHWC")]
    cat = ROOT / "examples/cat.png"
    sample = np.asarray(classifier.prepare_image(cat))
    (expected,) = runtime_outputs(tensorflow_classifier, {"input_1:0": sample[None]})[0]
    predictions = classifier.classify_image(cat)
    assert [each.index for each in predictions] == list(np.argsort(-expected))
    assert [each.probability for each in predictions] == pytest.approx(sorted(expected)[::-1], 1e-4)
    classifier.save(tmp_path / "saved.ndb")
    assert Classifier(tmp_path / "saved.ndb").classify_image(cat) == predictions


def test_preprocessing_must_give_the_size_that_the_file_fixes(tensorflow_classifier):
    with pytest.raises(
        ValueError, match=r"\(224, 224, 3\), but the model takes \(None, 16, 16, 3\)"
    ):
        Classifier(tensorflow_classifier, preprocess="imagenet size=224")


def test_paddle_writes_weights_as_nodes_and_free_lengths_as_minus_one(write, normal, tmp_path):
    nodes = [
        constant("w", normal(4, 3, 3, 3)),
        constant("b", normal(4)),
        constant("up", normal(4, 2, 2, 2)),
        constant("channels", [1, -1, 1, 1]),
        constant("rows", [0, 0, -1]),
        constant("empty", np.float32([])),
        constant("scales", np.float32([1, 1, 2, 2])),
        node("Conv", "x w", "t0", pads=[1] * 4),
        node("Reshape", "b channels", "bias"),
        node("Add", "t0 bias", "t1"),
        node("HardSigmoid", "t1", "t2", alpha=1 / 6, beta=0.5),
        node("Mul", "t1 t2", "t3"),
        node(
            "Resize",
            "t3 empty scales",
            "t4",
            coordinate_transformation_mode="asymmetric",
            nearest_mode="floor",
        ),
        node("ConvTranspose", "t4 up", "t5", strides=[2, 2]),
        node("Reshape", "t5 rows", "t6"),
        node("Identity", "t6", "save_infer_model/scale_0.tmp_1"),
    ]
    path = write(
        nodes, {"x": ("float32", [-1, 3, -1, -1])}, "save_infer_model/scale_0.tmp_1", opset=11
    )
    predictor = Predictor(path)
    assert predictor.inputs[0].shape == (None, 3, None, None)
    predictor.save(tmp_path / "saved.ndb", shapes=[(None, 3, 5, 4), (None, 3, 2, 6)])
    for x in normal(1, 3, 5, 4), normal(9, 3, 2, 6):
        assert_near(predictor(x), runtime_outputs(path, {"x": x}))
        assert_same(Predictor(tmp_path / "saved.ndb")(x)[0], predictor(x)[0])


def test_weights_listed_among_the_inputs_are_not_asked_for(write, normal):
    x, w = normal(2, 3), normal(3, 3)
    predictor = Predictor(write([node("MatMul", "x w")], {"w": w, "x": x}, "y", {"w": w}))
    assert [desc.name for desc in predictor.inputs] == ["x"]
    assert_near(predictor(x), [x @ w])


def test_local_functions_take_attributes_and_call_each_other(as_runtime, normal):
    def referring(op, inputs, outputs, name, argument, domain=""):
        made = node(op, inputs, outputs, domain=domain)
        made.attribute.add(name=name, ref_attr_name=argument, type=helper.AttributeProto.FLOAT)
        return made

    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    leaky = [referring("LeakyRelu", "x", "t", "alpha", "slope"), node("Clip", "t _ top")]
    twice = [
        referring("Leaky", "x", "t", "slope", "first", "own"),
        node("Leaky", "t top", domain="own"),
    ]
    default = [helper.make_attribute("slope", 0.25)]
    functions = [
        helper.make_function("own", "Leaky", ["x", "top"], ["y"], leaky, opsets, [], default),
        helper.make_function("own", "Twice", ["x", "top"], ["y"], twice, opsets, ["first"]),
    ]
    nodes = [node("Twice", "x top", "t", domain="own", first=0.5), node("Neg", "t")]
    as_runtime(nodes, {"x": normal(20)}, "y", {"top": np.float32(0.5)}, functions=functions)
