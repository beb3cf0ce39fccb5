"""A linear model of 30 features, saved for ndbridge and for ONNX Runtime in each dtype."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor

FEATURES = 30


def _write(path: Path, weights: Any, bias: Any) -> None:
    w, b = nd.array(weights), nd.array(bias)
    inputs = [DataDesc("x", (None, FEATURES), w.dtype)]
    Predictor(lambda x: x @ w + b, inputs=inputs).save(path.with_suffix(".ndb"))

    # One Gemm on a fixed shape is the least that ONNX Runtime can be asked to do.
    element = helper.np_dtype_to_tensor_dtype(weights.dtype)
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w", "b"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", element, [1, FEATURES])],
        [helper.make_tensor_value_info("y", element, [1, 1])],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(bias, "b")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path.with_suffix(".onnx"))


def write_linear_models(folder: Path) -> None:
    values = np.random.default_rng(0).standard_normal(FEATURES + 1)
    for dtype in "float32", "float64":
        typed = values.astype(dtype)
        _write(folder / f"linear-{dtype}", typed[:-1, None], typed[-1:])
