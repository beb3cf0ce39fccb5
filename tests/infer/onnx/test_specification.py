"""Rules of the standard that its node cases do not reach."""

import numpy as np
import onnx
import pytest
from onnx import defs, helper
from onnx.reference import ReferenceEvaluator

from ndbridge.infer import Predictor
from ndbridge.infer._importers.onnx.operators import find_operator
from support import assert_same
from support.onnx_graphs import graph, model, node, saved

# Inference never reads these.
IGNORED = {"momentum", "ratio"}


def schemas():
    """Each version of each operator here, from opset 7 on."""
    for schema in defs.get_all_schemas_with_history():
        opset = max(schema.since_version, 7)
        operator = None if schema.domain else find_operator(schema.name, opset)
        if operator and defs.get_schema(schema.name, opset).since_version == schema.since_version:
            yield schema, operator.signature


def test_every_version_of_every_operator_takes_the_schema_s_inputs_and_attributes():
    found = list(schemas())
    assert len(found) > 300
    for schema, signature in found:
        needed = {name: None for name, each in schema.attributes.items() if each.required}
        if "outputs" in signature.parameters:
            needed["outputs"] = 1
        signature.bind(*range(schema.min_input), **needed)
        signature.bind(*schema.inputs, **(needed | schema.attributes))


def test_every_default_is_the_schema_s():
    for schema, signature in schemas():
        for name, attribute in schema.attributes.items():
            if attribute.default_value.type and name not in IGNORED:
                ours = signature.parameters[name].default
                theirs = np.asarray(helper.get_attribute_value(attribute.default_value))
                assert np.array_equal(ours, theirs.astype(np.asarray(ours).dtype)), (
                    schema.name,
                    name,
                )


@pytest.mark.parametrize("versions", [(11, 13), (13, 11)])
def test_the_highest_opset_of_a_domain_binds(tmp_path, versions):
    x = np.zeros((1, 2, 4), "float32")
    proto = model([node("Softmax", "x")], {"x": x}, opset=versions[0])
    proto.opset_import.append(helper.make_opsetid("ai.onnx", versions[1]))
    assert_same(Predictor(saved(tmp_path, proto))(x)[0], x + 1 / 4)


def test_a_later_node_may_reuse_a_name_from_a_branch(tmp_path, normal):
    branch = graph([node("Mul", "x w", "t"), node("Neg", "t", "u")], {}, "u", {"w": np.float32(2)})
    nodes = [
        node("If", "yes", "a", then_branch=branch, else_branch=branch),
        node("Abs", "a", "t"),
        node("Add", "t a", "w"),
    ]
    x = normal(5)
    proto = model(nodes, {"x": x}, {"w": x}, {"yes": True})
    onnx.checker.check_model(proto)
    assert_same(Predictor(saved(tmp_path, proto))(x)[0], abs(2 * x) - 2 * x)


def test_old_clip_defaults_to_the_largest_float(as_runtime):
    as_runtime([node("Clip", "x", min=0.0)], {"x": np.float32([-np.inf, np.inf])}, opset=9)


@pytest.mark.parametrize(("opset", "dtype"), [(7, "float32"), (10, "bool")])
def test_the_type_of_dropout_s_mask(write, normal, opset, dtype):
    x = normal(3)
    path = write([node("Dropout", "x", "y mask")], {"x": x}, "mask", opset=opset)
    assert_same(Predictor(path)(x)[0], np.ones(3, dtype))


def test_resizing_an_empty_batch(as_runtime, normal):
    nodes, sizes = [node("Resize", "x _ _ sizes", mode="linear")], np.int64([0, 1, 4, 4])
    as_runtime(nodes, {"x": normal(0, 1, 2, 2)}, "y", {"sizes": sizes})


def test_every_operator_gives_the_dtype_that_the_standard_infers(write):
    """For each elementwise operator, in every dtype that any of its versions allows."""
    tried = 0
    for schema, _ in schemas():
        kinds = {each.type_str for each in schema.inputs}
        needs_more = any(each.required for each in schema.attributes.values())
        if len(kinds) != 1 or len(schema.inputs) > 2 or len(schema.outputs) > 1 or needs_more:
            continue
        allowed = schema.inputs[0].types
        for dtype in ("int8", "uint8", "int32", "uint64"):
            if f"tensor({dtype})" not in allowed or schema.name in ("ConstantOfShape", "Upsample"):
                continue
            inputs = dict.fromkeys("ab"[: len(schema.inputs)], np.array([[1, 2], [3, 2]], dtype))
            opset = max(schema.since_version, 7)
            path = write([node(schema.name, " ".join(inputs))], inputs, opset=opset)
            inferred = onnx.shape_inference.infer_shapes(onnx.load(path)).graph.output[0]
            expected = helper.tensor_dtype_to_np_dtype(inferred.type.tensor_type.elem_type)
            assert Predictor(path)(inputs)[0].dtype == expected, (schema.name, opset, dtype)
            tried += 1
    assert tried > 200


def test_erf_of_integers(write):
    x = np.int32([0, 1, 3, 7, -7])
    path = write([node("Erf", "x")], {"x": x}, opset=9)
    assert_same(Predictor(path)(x)[0], ReferenceEvaluator(str(path)).run(None, {"x": x})[0])


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_shrink_of_integers(as_runtime, dtype):
    x = np.int32([-8, -2, 0, 1, 2, 8]).astype(dtype)
    as_runtime([node("Shrink", "x", bias=1.5, lambd=1.5)], {"x": x})


@pytest.mark.parametrize("base", ["int32", "int64"])
@pytest.mark.parametrize("exponent", ["int32", "int64"])
def test_integers_to_negative_powers(as_runtime, base, exponent):
    x = np.array([[2], [1], [-1], [-3], [7]], base)
    powers = np.array([-3, -2, -1, 0, 1, 9], exponent)
    as_runtime([node("Pow", "x n")], {"x": x, "n": powers})
    as_runtime([node("Pow", "x n")], {"x": x}, "y", {"n": powers[0]})


def test_an_unsigned_exponent_keeps_every_digit(write):
    inputs = {"x": np.int64([-3]), "n": np.uint64([39])}
    assert Predictor(write([node("Pow", "x n")], inputs))(inputs)[0].item() == (-3) ** 39


def test_statistics_of_another_dtype_do_not_change_the_result_s(write, normal):
    x, weights = normal(1, 2, 3), dict.fromkeys("sbmv", np.ones(2))
    path = write([node("BatchNormalization", "x s b m v")], {"x": x}, "y", weights)
    assert Predictor(path)(x)[0].dtype == "float32"
    path = write([node("RMSNormalization", "x s")], {"x": x}, "y", {"s": np.ones(3)}, opset=23)
    assert Predictor(path)(x)[0].dtype == "float64"


def with_empty(proto, name):
    proto.attribute.append(helper.make_attribute(name, [], attr_type=onnx.AttributeProto.INTS))
    return proto


@pytest.mark.parametrize(
    "lenient",
    [
        node("Conv", "x w", auto_pad="", pads=[1] * 4),
        node("ConvTranspose", "x w", auto_pad=""),
        node("MaxPool", "x", auto_pad="", kernel_shape=[2, 2]),
        node("AveragePool", "x", auto_pad="", kernel_shape=[2, 2]),
        node("ScatterND", "x first whole", reduction=""),
        node("Resize", "x _ scales", mode="linear", nearest_mode=""),
        with_empty(node("Resize", "x _ scales"), "axes"),
        node("ReduceSum", "x twice"),
        node("Squeeze", "x twice"),
        node("Dropout", "x zero yes"),
    ],
    ids=lambda each: each.op_type,
)
def test_settings_that_onnx_runtime_takes(as_runtime, normal, lenient):
    weights = {
        "w": normal(2, 2, 3, 3),
        "first": [[0]],
        "whole": normal(1, 2, 5, 5),
        "scales": np.float32([1, 1, 2, 2]),
        "twice": [0, -4],
        "zero": np.float32(0),
        "yes": True,
    }
    as_runtime([lenient], {"x": normal(1, 2, 5, 5)}, "y", weights, opset=19)


def test_clip_keeps_its_input_s_shape(as_runtime):
    as_runtime([node("Clip", "x low")], {"x": np.array(-3, "f4")}, "y", {"low": np.float32([0])})
