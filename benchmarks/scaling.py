"""Work beside a tenth of itself, done ten times. A ratio of 1 means that its cost is linear."""

import gc
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import ndbridge as nd
from ndbridge.infer import Classifier, Predictor
from report import Result
from timing import median_seconds
from workflows import in_processes, write_photographs

MODEL = "microsoft/resnet-18"

_ARRAY_CASES: dict[str, Callable[[Any], Any]] = {
    "add": lambda a: a + a,
    "exp": nd.exp,
    "sum": nd.sum,
    "softmax": nd.softmax,
    "transposed copy": lambda a: a.T.copy(),
}


def _tenfold(work: str, call: Callable[[Any], object], small: Any, large: Any) -> Result:
    def ten_times() -> None:
        for _ in range(10):
            call(small)

    contenders = {"small": ten_times, "large": lambda: call(large)}
    times = median_seconds(contenders, rounds=3, turn_seconds=0.1)
    return Result(work, times["large"], "ten tenths", times["small"])


def _layers(count: int, x: nd.NDArray) -> nd.NDArray:
    """Four nodes each."""
    weights = nd.eye(8)
    for _ in range(count):
        x = nd.tanh(x @ weights + 0.5) - x
    return nd.sum(x)


def _write_onnx_layers(count: int, folder: str) -> Path:
    nodes, weights = [], []
    for at in range(count):
        weights.append(numpy_helper.from_array(np.eye(8, dtype="f4") * at / count, f"w{at}"))
        nodes += [
            helper.make_node("MatMul", [f"x{at}", f"w{at}"], [f"product{at}"]),
            helper.make_node("Tanh", [f"product{at}"], [f"x{at + 1}"]),
        ]
    first, last = (
        [helper.make_tensor_value_info(f"x{at}", onnx.TensorProto.FLOAT, (1, 8))]
        for at in (0, count)
    )
    graph = helper.make_graph(nodes, "layers", first, last, weights)
    path = Path(folder, f"{count}.onnx")
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def _elements() -> Iterator[Result]:
    small, large = (nd.full((rows, 4096), nd.Float32(0.5)) for rows in (4096, 40960))
    for name, case in _ARRAY_CASES.items():
        yield _tenfold(f"{name}, 10 x 2^24 float32", case, small, large)


def _nodes() -> Iterator[Result]:
    gc.freeze()  # or each full collection would also walk the objects of every peer
    x = nd.ones((1, 8))
    yield _tenfold(
        "Compile and run 10,000 nodes", lambda n: nd.compile(partial(_layers, n))(x), 250, 2500
    )
    yield _tenfold(
        "The same for their gradient",
        lambda n: nd.compile(nd.grad(partial(_layers, n)))(x),
        250,
        2500,
    )
    with tempfile.TemporaryDirectory() as folder:
        yield _tenfold(
            "Load and run 10,000 ONNX nodes",
            lambda path: Predictor(path).predict(x.astype(nd.float32)),
            *(_write_onnx_layers(count, folder) for count in (500, 5000)),
        )


def _images() -> Iterator[Result]:
    classifier = Classifier(MODEL)
    with tempfile.TemporaryDirectory() as folder:
        paths = write_photographs(Path(folder))
        classify = partial(classifier.classify_image_batch, top_k=1)
        yield _tenfold("200 JPEGs to labels", classify, paths[:20], paths)

        classifier.save(f"{folder}/model.ndb")
        scripts = {
            f"{count} JPEGs": "import glob; from ndbridge.infer import Classifier; "
            f"paths = (glob.glob({folder + '/*.jpg'!r}) * 5)[:{count}]; "
            f"Classifier({folder + '/model.ndb'!r}).classify_image_batch(paths, top_k=1)"
            for count in (100, 1000)
        }
        (_, few), (_, many) = in_processes(scripts, rounds=1).values()
    yield Result("Peak memory for 1,000 JPEGs", many, "100 JPEGs", few, unit="bytes")


def tenfold() -> Iterator[Result]:
    yield from _elements()
    yield from _nodes()
    yield from _images()
