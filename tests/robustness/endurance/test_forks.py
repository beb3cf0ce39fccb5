"""A forked child can use every model, whatever its parent's other threads were doing with it."""

import pytest

from support import ROOT, onnx_graphs, run_python

PRELUDE = """
import itertools, os, signal, sys, threading, warnings
import numpy as np, ndbridge as nd
from ndbridge.infer import Classifier, Predictor

warnings.simplefilter("ignore", DeprecationWarning)
sys.setswitchinterval(1e-4)
model, stop = os.environ["MODEL"], threading.Event()

def fork_during(busy, in_child):
    def work():
        while not stop.is_set():
            busy()

    expected = in_child()
    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    status = 0
    for _ in range(20):
        stop.wait(0.003)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(0 if in_child() == expected else 1)
        if status := os.waitpid(child, 0)[1]:
            break
    stop.set()
    print(status, in_child() == expected)
"""

CASES = {
    "classifying": f"""
classifier, files = Classifier(model), [{str(ROOT / "examples/cat.png")!r}] * 2
classify = lambda: classifier.classify_image_batch(files)
fork_during(classify, classify)
""",
    "reading the file": """
predictor, x = Predictor(model), nd.ones((1, 3, 32, 32), dtype="float32")
replay = lambda: nd.compile(predictor)(x)[0].tolist()
fork_during(replay, replay)
""",
    "importing": """
load = lambda: Predictor(os.environ["ONNX"])(nd.ones(2))[0].tolist()
fork_during(load, load)
""",
}


@pytest.mark.parametrize("case", CASES)
def test_fork_while(case, model, tmp_path):
    nodes = [onnx_graphs.node("Neg", f"x{at}", f"x{at + 1}") for at in range(40)]
    graph = onnx_graphs.saved(tmp_path, onnx_graphs.model(nodes, {"x0": ("float64", [2])}, "x40"))
    settings = {"MODEL": model, "ONNX": str(graph), "NDBRIDGE_NUM_THREADS": "3"}
    result = run_python(PRELUDE + CASES[case], timeout=300, **settings)
    assert (result.stdout, result.stderr) == ("0 True\n", "")
