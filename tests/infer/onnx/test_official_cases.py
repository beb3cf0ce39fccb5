"""The standard's own cases for each operator."""

import warnings

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import ndbridge as nd
from ndbridge.infer import Predictor
from ndbridge.infer._model.tracing import call
from support import DEVICE, on_host
from support.onnx_float64 import float64_outputs
from support.onnx_graphs import saved

OPERATORS = [
    "Abs",
    "Acos",
    "Acosh",
    "Add",
    "And",
    "ArgMax",
    "ArgMin",
    "Asin",
    "Asinh",
    "Atan",
    "Atanh",
    "AveragePool",
    "BatchNormalization",
    "BitwiseAnd",
    "BitwiseNot",
    "BitwiseOr",
    "BitwiseXor",
    "Cast",
    "CastLike",
    "Ceil",
    "Celu",
    "Clip",
    "Concat",
    "Constant",
    "ConstantOfShape",
    "Conv",
    "ConvTranspose",
    "Cos",
    "Cosh",
    "CumSum",
    "DepthToSpace",
    "Div",
    "Dropout",
    "Einsum",
    "Elu",
    "Equal",
    "Erf",
    "Exp",
    "Expand",
    "EyeLike",
    "Flatten",
    "Floor",
    "Gather",
    "GatherElements",
    "GatherND",
    "Gelu",
    "Gemm",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "Greater",
    "GreaterOrEqual",
    "GroupNormalization",
    "GRU",
    "HardSigmoid",
    "HardSwish",
    "Identity",
    "If",
    "InstanceNormalization",
    "IsInf",
    "IsNaN",
    "LayerNormalization",
    "LeakyRelu",
    "Less",
    "LessOrEqual",
    "Log",
    "LogSoftmax",
    "LpNormalization",
    "LRN",
    "LSTM",
    "MatMul",
    "Max",
    "MaxPool",
    "Mean",
    "Min",
    "Mish",
    "Mod",
    "Mul",
    "Neg",
    "NonMaxSuppression",
    "NonZero",
    "Not",
    "OneHot",
    "Or",
    "Pad",
    "Pow",
    "PRelu",
    "Range",
    "Reciprocal",
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSum",
    "ReduceSumSquare",
    "Relu",
    "Reshape",
    "Resize",
    "RMSNormalization",
    "RNN",
    "Round",
    "ScatterElements",
    "ScatterND",
    "Selu",
    "Shape",
    "Shrink",
    "Sigmoid",
    "Sign",
    "Sin",
    "Sinh",
    "Size",
    "Slice",
    "Softmax",
    "Softplus",
    "Softsign",
    "SpaceToDepth",
    "Split",
    "Sqrt",
    "Squeeze",
    "Sub",
    "Sum",
    "Tan",
    "Tanh",
    "ThresholdedRelu",
    "Tile",
    "TopK",
    "Transpose",
    "Trilu",
    "Unsqueeze",
    "Upsample",
    "Where",
    "Xor",
]
DATA_DEPENDENT = ["AffineGrid", "CenterCropPad", "Compress", "NonZero"]
DATA_DEPENDENT += ["BlackmanWindow", "HammingWindow", "HannWindow"]
MORE_OPERATORS = ["CumProd", "Expm1", "Log1p", "Scatter"]
FUNCTIONS = [
    "AffineGrid",
    "Attention",
    "BlackmanWindow",
    "CausalConvWithState",
    "CenterCropPad",
    "GeGLU",
    "GroupedMatMul",
    "HammingWindow",
    "HannWindow",
    "MeanVarianceNormalization",
    "NegativeLogLikelihoodLoss",
    "RotaryEmbedding",
    "SoftmaxCrossEntropyLoss",
    "SwiGLU",
    "Swish",
]

INTEGERS = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
ELEMENT_TYPES = {getattr(TensorProto, name) for name in ["BOOL", "FLOAT", "DOUBLE", *INTEGERS]}


def is_supported(case):
    graph = case.model.graph
    types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    single = len(graph.node) == 1 and "expanded" not in case.name
    return single and types <= ELEMENT_TYPES and "training" not in case.name


with warnings.catch_warnings(action="ignore"):
    SUPPORTED = list(filter(is_supported, collect_testcases(None)))


def op_of(case):
    return case.model.graph.node[0].op_type


def arrays_of(case):
    """The inputs and the outputs."""
    return [
        [
            numpy_helper.to_array(each) if isinstance(each, TensorProto) else np.asarray(each)
            for each in side
        ]
        for side in case.data_sets[0]
    ]


CASES = [case for case in SUPPORTED if op_of(case) in OPERATORS + MORE_OPERATORS + FUNCTIONS]
FLOAT_CASES = [
    case
    for case in CASES
    if any(each.dtype.kind == "f" for side in arrays_of(case) for each in side)
]


def assert_as_published(actual, expected, case):
    for one, wanted in zip(map(on_host, actual), expected, strict=True):
        assert (one.dtype, one.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(one, wanted, rtol=case.rtol, atol=case.atol)
        else:
            np.testing.assert_array_equal(one, wanted)


def widened(arrays):
    return [each.astype(np.float64) if each.dtype.kind == "f" else each for each in arrays]


def test_every_operator_has_cases():
    assert {op_of(case) for case in CASES} >= set(OPERATORS)
    assert sum(op_of(case) in OPERATORS for case in CASES) >= 835


@pytest.mark.every_device
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_compiled_and_eager(case, tmp_path):
    inputs, expected = arrays_of(case)
    if DEVICE != "cpu" and op_of(case) in DATA_DEPENDENT:
        pytest.skip("a model with data-dependent shapes runs only on the CPU")
    predictor = Predictor(saved(tmp_path, case.model), device=DEVICE)
    assert_as_published(predictor.predict(*inputs), expected, case)

    arrays = [
        nd.asarray(each, dtype=desc.dtype)
        for each, desc in zip(inputs, predictor.inputs, strict=True)
    ]
    eager = call(predictor._model.network, predictor.dtype, arrays)
    assert_as_published([eager[desc.name] for desc in predictor.outputs], expected, case)


@pytest.mark.parametrize("case", FLOAT_CASES, ids=lambda case: case.name)
def test_in_float64(case, tmp_path):
    inputs, expected = arrays_of(case)
    inputs = widened(inputs)
    predictor = Predictor(saved(tmp_path, case.model), dtype="float64")
    actual = list(map(np.asarray, predictor.predict(*inputs)))
    assert [each.dtype for each in actual] == [each.dtype for each in widened(expected)]
    rounded = [one.astype(wanted.dtype) for one, wanted in zip(actual, expected, strict=True)]
    assert_as_published(rounded, expected, case)

    if op_of(case) in OPERATORS:
        for one, wanted in zip(actual, float64_outputs(case.model, inputs), strict=True):
            np.testing.assert_allclose(one, wanted, rtol=1e-13, atol=1e-13)
