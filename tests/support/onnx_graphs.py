"""Small ONNX models for tests, and the two programs that say what they should give."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from ndbridge.infer._model.tracing import trace_network


def node(op, inputs, outputs="y", **attributes):
    """Names are separated by spaces, with `_` for one that is left out."""
    inputs, outputs = ([name.strip("_") for name in text.split()] for text in (inputs, outputs))
    return helper.make_node(op, inputs, outputs, **attributes)


def value(name, like):
    """Typed like an array, or as (dtype, shape), or as just a dtype."""
    if isinstance(like, np.ndarray):
        like = like.dtype, like.shape
    dtype, shape = like if isinstance(like, tuple) else (like, None)
    if dtype is None:
        return helper.make_empty_tensor_value_info(name)
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def graph(nodes, inputs, outputs="y", weights=None):
    outputs = dict.fromkeys(outputs.split()) if isinstance(outputs, str) else outputs
    return helper.make_graph(
        nodes,
        "graph",
        [value(*each) for each in inputs.items()],
        [value(*each) for each in outputs.items()],
        [
            numpy_helper.from_array(np.asarray(array), name)
            for name, array in (weights or {}).items()
        ],
    )


def model(nodes, inputs, outputs="y", weights=None, *, opset=17, functions=()):
    domains = {each.domain for each in [*nodes, *functions]} - {""}
    return helper.make_model(
        graph(nodes, inputs, outputs, weights),
        opset_imports=[
            helper.make_opsetid("", opset),
            *(helper.make_opsetid(each, 1) for each in domains),
        ],
        functions=functions,
        ir_version=10,
    )


def saved(folder, proto, name="model.onnx"):
    onnx.save(proto, folder / name)
    return folder / name


def runtime_outputs(path, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options).run(None, inputs)


def assert_near(actual, expected, tolerance=1e-5):
    """Lists of arrays of the same types, within a share of each one's largest value."""
    for one, wanted in zip(map(np.asarray, actual), expected, strict=True):
        assert (one.dtype, one.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(one, wanted, rtol=0, atol=tolerance * largest)
        else:
            np.testing.assert_array_equal(one, wanted)


def compiled_ops(predictor, *shapes):
    """The ops of the program that a predictor runs for these shapes."""
    traced = trace_network(predictor._model.network, predictor.dtype, shapes)
    return [each.op for each in traced.graph.nodes() if each.operands]
