"""A model with free lengths on inputs of many shapes, with its loading and compiling timed too."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

import ndbridge as nd
import peers
from ndbridge.infer import Predictor
from report import OURS, Result, check_equal
from varied_inputs import MINILM, TEXTS, write_images, write_texts

ROUNDS = 7
SAVED = "ndbridge, saved"
PEER_SETTINGS = (), ("no-patterns",), ("no-patterns", "no-arena")


def _optimized(model: Path, folder: Path) -> Path:
    """ONNX Runtime's counterpart of a saved file."""
    settings = onnxruntime.SessionOptions()
    settings.optimized_model_filepath = str(folder / "optimized.onnx")
    settings.log_severity_level = 3
    onnxruntime.InferenceSession(model, settings, ["CPUExecutionProvider"])
    return folder / "optimized.onnx"


def _passes(work: str, model: Path, inputs: Path, *, memory: bool = False) -> Iterator[Result]:
    """Each pass has a process of its own, and the contenders take turns."""
    saved, optimized = inputs.with_name("saved.ndb"), _optimized(model, inputs.parent)
    Predictor(model).save(saved)
    contenders: dict[str, list[str | Path]] = {OURS: [model], SAVED: [saved]}
    forms: dict[str, list[str]] = {OURS: [], SAVED: []}
    for settings in PEER_SETTINGS:
        for ours, file, more in (OURS, model, []), (SAVED, optimized, ["as-optimized"]):
            forms[ours].append(name := " ".join(["ONNX Runtime", *more, *settings]))
            contenders[name] = [file, "--peer", *more, *settings]
    forms[SAVED] += forms[OURS]

    script, output = Path(__file__).with_name("one_pass.py"), inputs.with_name("output.npy")
    runs: dict[str, list[list[float]]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        results = {}
        for name, (path, *options) in contenders.items():
            threads = f"--threads={nd.get_num_threads()}"
            command = [sys.executable, script, path, inputs, output, threads, *options]
            runs[name].append(list(map(float, subprocess.check_output(command).split())))
            results[name] = np.load(output)
        check_equal(work, results)

    for ours, title in (OURS, f"{work}, from ONNX"), (SAVED, f"{work}, from a saved file"):
        seconds, peaks = (
            {OURS: statistics.median(run[at] for run in runs[ours])}
            | {name: statistics.median(run[at] for run in runs[name]) for name in forms[ours]}
            for at in (0, 1)
        )
        yield Result.against_fastest(title, seconds)
        if memory:
            yield Result.against_fastest(f"{title}: peak memory", peaks, unit="bytes")


def texts() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_texts(Path(folder, "texts.npz"))
        yield from _passes(TEXTS, Path(hf_hub_download(*MINILM)), inputs)


def images() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        inputs = write_images(Path(folder, "images.npz"))
        model = peers.onnx_file("microsoft/resnet-50", free=True)
        yield from _passes("ResNet-50, 24 image sizes", model, inputs, memory=True)
