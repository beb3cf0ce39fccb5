"""Loads a model and runs it once on each set of inputs. It prints the seconds and the peak bytes.

The clock starts after the imports. The first outputs' first numbers are saved for comparison.
"""

import argparse
import importlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[dict[str, Any]], Any]

_COMPARED = 1000


def ours(options: argparse.Namespace) -> Callable[[], Run]:
    import ndbridge as nd
    from ndbridge.infer import Predictor

    if options.model.suffix == ".onnx":
        importlib.import_module("onnx")
    nd.set_num_threads(options.threads)
    return lambda: Predictor(options.model).predict


def onnx_runtime(options: argparse.Namespace) -> Callable[[], Run]:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    settings.enable_mem_pattern = "no-patterns" not in options.peer
    settings.enable_cpu_mem_arena = "no-arena" not in options.peer
    if "as-optimized" in options.peer:
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL

    def load() -> Run:
        session = onnxruntime.InferenceSession(options.model, settings, ["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)

    return load


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path, help="an .npz file of arrays named NUMBER.INPUT")
    parser.add_argument("outputs", type=Path, help="an .npy file to write")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--peer", nargs="*", choices=["no-patterns", "no-arena", "as-optimized"])
    options = parser.parse_args()
    calls: dict[str, dict[str, Any]] = {}
    for key, array in np.load(options.inputs).items():
        number, _, name = key.partition(".")
        calls.setdefault(number, {})[name] = array
    load = ours(options) if options.peer is None else onnx_runtime(options)

    start = time.perf_counter()
    run = load()
    kept = [np.asarray(run(inputs)[0]).ravel()[:_COMPARED].copy() for inputs in calls.values()]
    seconds = time.perf_counter() - start
    kibibytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    np.save(options.outputs, np.concatenate(kept))
    print(seconds, 1024 * int(kibibytes))


if __name__ == "__main__":
    main()
