"""The standard's own cases for each operator."""

import warnings

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import ndbridge as nd
from ndbridge._compile.interface import GuardError, Input, Program, trace_function
from ndbridge.infer import Predictor
from ndbridge.infer._model.tracing import call
from support import DEVICE, assert_same, on_host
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
MORE_OPERATORS = ["Compress", "CumProd", "Expm1", "Log1p", "Loop", "Scan", "Scatter", "Unique"]
# The position from which the inputs set shapes, where no operator's signature says so.
FIRST_SETTING = {"AffineGrid": 1, "CausalConvWithState": 1, "CenterCropPad": 1, "Loop": 0}
# The last length of their indices says how many axes are indexed.
RANK_FOLLOWS_LENGTHS = ["GatherND", "ScatterND"]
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
    is_left_out = "training" in case.name or case.name == "test_scan_sum"  # Scan of opset 8
    return single and types <= ELEMENT_TYPES and not is_left_out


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


def other_shapes(shapes, rng):
    """Lengths that are equal stay equal, and those of 1, which may broadcast, stay 1."""
    lengths = sorted({length for shape in shapes for length in shape} - {1})
    for attempt in range(6):
        chosen = rng.permutation(lengths)[: 1 + attempt % 3]
        new = {old: [0, 1][attempt] if attempt < 2 else old * 2 + attempt % 2 for old in chosen}
        yield [tuple(int(new.get(length, length)) for length in shape) for shape in shapes]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_with_free_lengths(case, tmp_path, rng):
    """One trace serves every size at which the operator runs. Its settings are constants."""
    predictor = Predictor(saved(tmp_path, case.model))
    network, arrays = predictor._model.network, list(map(nd.asarray, arrays_of(case)[0]))
    names = [desc.name for desc in network.inputs]
    settings = {name for node in network.function._graph.nodes for name in node.static_inputs}
    settings |= set(names[FIRST_SETTING.get(op_of(case), len(names)) :])
    data = [at for at, name in enumerate(names) if name not in settings]

    def function(*given):
        inputs = dict(enumerate(arrays)) | dict(zip(data, given, strict=True))
        return list(call(network, predictor.dtype, list(inputs.values())).values())

    inputs = [
        Input(arrays[at].dtype, arrays[at].shape, free=(True,) * arrays[at].ndim) for at in data
    ]
    if not any(each.shape for each in inputs):
        return
    program = Program(trace_function(function, inputs).graph)
    own = [each.shape for each in inputs]
    for shapes in own, *other_shapes(own, rng):
        if op_of(case) == "CausalConvWithState" and shapes[0][1] != own[0][1]:
            continue  # its weights fix the channels
        given = [
            nd.asarray(np.resize(arrays[at], shape)) for at, shape in zip(data, shapes, strict=True)
        ]
        try:
            expected = function(*given)
        except (ValueError, IndexError):
            assert shapes != own
            continue
        try:
            actual = program.run(given)
        except GuardError:
            assert shapes != own
            assert op_of(case) in RANK_FOLLOWS_LENGTHS
            continue
        for one, wanted in zip(actual, expected, strict=True):
            assert_same(one, wanted)
