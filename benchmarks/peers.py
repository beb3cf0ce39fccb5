"""Hub models as the peers run them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import openvino
import timm
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

import ndbridge as nd
from environment import HELD_TO_AVX2

EXPORTS = Path(__file__).parent.parent / "build/benchmark-models"


def pytorch_model(name: str) -> Any:
    if name.startswith("timm/"):
        return timm.create_model(f"hf_hub:{name}", pretrained=True).eval()
    model = transformers.AutoModelForImageClassification.from_pretrained(
        name, attn_implementation="eager"
    ).eval()
    model.register_forward_hook(lambda _model, _inputs, output: output.logits)
    return model


def flops(name: str) -> float:
    """For one image, convolving directly."""
    with FlopCounterMode(display=False) as counter:
        pytorch_model(name)(torch.zeros(1, 3, 224, 224))
    return float(counter.get_total_flops())


def onnx_file(name: str, batch: int = 1, *, free: bool = False) -> Path:
    """Unless its lengths are `free`, it has a fixed shape, which lets the peers do their best."""
    path = EXPORTS / f"{name.replace('/', '--')}-{'free' if free else batch}.onnx"
    if not path.exists():
        EXPORTS.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(
            pytorch_model(name),
            (torch.zeros(batch, 3, 224, 224),),
            path,
            input_names=["pixels"],
            dynamic_axes={"pixels": {0: "batch", 2: "height", 3: "width"}} if free else None,
            opset_version=17,
            dynamo=False,
        )
    return path


def onnx_runtime(path: Path, threads: int | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or nd.get_num_threads()
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def onnx_contenders(path: Path, inputs: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    model = openvino.Core().read_model(path)
    model.reshape({name: array.shape for name, array in inputs.items()})
    # Left to itself, OpenVINO computes in bfloat16 where the processor has it.
    settings = {
        "INFERENCE_NUM_THREADS": nd.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = openvino.compile_model(model, "CPU", settings).create_infer_request()
    contenders = {"OpenVINO": lambda: request.infer(inputs)[0]}
    if not HELD_TO_AVX2:  # ONNX Runtime has no such setting
        session = onnx_runtime(path)
        contenders["ONNX Runtime"] = lambda: session.run(None, inputs)[0]
    return contenders


def pytorch_contenders(name: str, batch: np.ndarray[Any, Any]) -> dict[str, Callable[[], Any]]:
    """In both of its memory formats."""

    def runner(layout: Any) -> Callable[[], Any]:
        inputs = torch.from_numpy(batch).to(memory_format=layout)
        model = pytorch_model(name).to(inputs.dtype, memory_format=layout)
        return torch.inference_mode()(lambda: model(inputs))  # type: ignore[no-any-return]

    return {
        "PyTorch": runner(torch.contiguous_format),
        "PyTorch channels-last": runner(torch.channels_last),
    }
