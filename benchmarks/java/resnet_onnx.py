"""The hub's ResNet-50 as an ONNX file for the peer, written without PyTorch."""

from pathlib import Path
from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

MODEL = "microsoft/resnet-50"
_DEPTHS = (3, 4, 6, 3)
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def write_onnx(path: Path) -> None:
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    nodes: list[Any] = []

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def convolve(x: str, layer: str, stride: int = 1) -> str:
        kernel = f"resnet.{layer}.convolution.weight"
        x = node("Conv", x, kernel, strides=[stride] * 2, pads=[weights[kernel].shape[-1] // 2] * 4)
        statistics = (f"resnet.{layer}.normalization.{part}" for part in _NORM_PARTS)
        return node("BatchNormalization", x, *statistics)

    x = node("Relu", convolve("pixels", "embedder.embedder", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(_DEPTHS):
        for position in range(depth):
            block = f"encoder.stages.{stage}.layers.{position}"
            stride = 2 if stage and not position else 1
            shortcut = x if position else convolve(x, f"{block}.shortcut", stride)
            x = node("Relu", convolve(x, f"{block}.layer.0"))
            x = node("Relu", convolve(x, f"{block}.layer.1", stride))
            x = node("Relu", node("Add", convolve(x, f"{block}.layer.2"), shortcut))
    x = node("Flatten", node("GlobalAveragePool", x))
    x = node("Gemm", x, "classifier.1.weight", "classifier.1.bias", transB=1)

    used = dict.fromkeys(name for each in nodes for name in each.input if name in weights)
    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(weights[name], name) for name in used],
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
