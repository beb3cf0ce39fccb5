"""Memory stays flat. `pytest -s` shows the figures, in KiB after each tenth of a run."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc
from support import FLOATS, onnx_graphs, run_python
from support.jdks import QUICK_START

PRELUDE = """
import gc, os, re, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np, ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor

rng, model = np.random.default_rng(0), os.environ["MODEL"]

def run(call, count, threads):
    "After each tenth, prints the bytes that are resident and in arrays, and Python's blocks."
    def serve(numbers):
        for number in numbers:
            call(number)

    gc.disable()  # a cycle that held an array would show
    with ThreadPoolExecutor(threads) as pool:
        for numbers in np.arange(count).reshape(10, -1, threads):
            list(pool.map(serve, numbers.T.tolist()))
            live = nd.live_bytes()
            gc.collect()
            status = open("/proc/self/status").read()
            resident = int(re.search(r"RssAnon:\\s+(\\d+)", status)[1]) << 10
            print(resident - nd.cached_bytes(), live, sys.getallocatedblocks())
"""


def figures(output):
    """What is resident, what is in arrays, and what the language's own heap holds."""
    columns = np.array([line.split() for line in output.splitlines()], int).T
    print(*(column >> 10 for column in columns), sep="\n")
    assert columns.shape == (3, 10)
    return columns


def growth(column):
    """From the second tenth on, when every thread has warmed up."""
    return column[-3:].min() - column[1:4].max()


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    """As short as a convolutional classifier gets: a leak is by the call, not by the layer."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("small") / "small.ndb"
    filters, dense = rng.standard_normal((8, 3, 3, 3)), rng.standard_normal((8, 10))

    def network(x):
        return nd.max_pool(nd.relu(nd.conv(x, filters, padding=1)), 2).mean((2, 3)) @ dense / 999

    inputs = [DataDesc("image", (None, 3, 8, 8), "float32")]
    Classifier(network, inputs=inputs, preprocess="mxnet").save(path, dtype=FLOATS)
    return str(path)


def test_100_000_predictions_from_8_threads(small_model):
    code = """
classifier, predictor = Classifier(model), Predictor(model)
traced = Predictor(lambda x: predictor(x)[0] * 2, inputs=predictor.inputs)
pixels = rng.integers(0, 256, (58, 9, 3), dtype=np.uint8)

def predict(kind):
    picture = pixels[: 8 + kind]
    if kind % 4 < 2:
        return classifier.classify_image(picture, 3, dtype=("float32", "float64")[kind % 4])
    batch = np.full((1 + kind % 3, 3, 8, 8), kind, "float32")
    return (predictor if kind % 4 == 2 else traced)(batch)[0].tolist()

def call(number):
    assert predict(number % 50) == expected[number % 50]

expected = list(map(predict, range(50)))
run(call, 100_000, threads=8)
"""
    output = run_python(PRELUDE + code, timeout=900, MODEL=small_model).stdout
    resident, live, blocks = figures(output)
    # The smallest leak by the call, 32 bytes from malloc or one block, gives twice these at least.
    assert growth(resident) < 500_000
    assert len(set(live)) == 1
    assert growth(blocks) < 2000


def test_100_000_predictions_from_8_threads_in_java(java, small_model):
    options = [QUICK_START, "-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"]
    resident, live, heap = figures(java(*options, "LongRun", small_model))
    assert growth(resident) < 500_000
    assert len(set(live)) == 1
    assert growth(heap) < 200_000


STREAMS = {
    "compile": "function = nd.compile(lambda x: nd.softmax(x @ weights + len(x)))",
    "function": """
inputs = [DataDesc("x", (None, 64), "float64")]
predictor = Predictor(lambda x: nd.softmax(x @ weights - x.mean()), inputs=inputs)
function = lambda x: predictor(x)[0]
""",
    "onnx": "predictor = Predictor(model); function = lambda x: predictor(x)[0]",
}


@pytest.mark.parametrize("stream", STREAMS)
def test_ever_new_shapes(stream, tmp_path, rng):
    nodes = [onnx_graphs.node("MatMul", "x w", "z"), onnx_graphs.node("Softmax", "z")]
    proto = onnx_graphs.model(
        nodes, {"x": ("float64", ["n", 64])}, weights={"w": rng.random((64, 64))}
    )
    code = f"""
weights, rows = rng.random((64, 64)), nd.asarray(rng.random((2000, 64)))
{STREAMS[stream]}
lengths = (1 + rng.permutation(2000)).tolist()

def call(number):
    assert round(function(rows[: lengths[number]]).sum().item()) == lengths[number]

nd.set_cache_limit(2**23)
run(call, 2000, threads=4)
"""
    path = str(onnx_graphs.saved(tmp_path, proto))
    resident, live, blocks = figures(run_python(PRELUDE + code, timeout=900, MODEL=path).stdout)
    # A kept program holds several KiB, so keeping all of them would pass these many times over.
    assert growth(resident) < 2**21
    assert growth(live) < 2**17
    assert growth(blocks) < 2000
