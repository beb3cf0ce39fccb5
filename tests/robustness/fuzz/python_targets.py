"""The parsers written in Python, under atheris: python_targets.py TARGET [LIBFUZZER ARGUMENT...]

An input must promptly give a result, a ValueError, or one of the engine's REFUSALS.
"""

import gc
import inspect
import io
import json
import os
import random
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path

import atheris
import numpy as np
from PIL import Image

import ndbridge as nd
import ndbridge._io.files.npz
import ndbridge._io.files.params
import ndbridge.infer._importers.mxnet.model
from ndbridge._io.images import read_pixels
from ndbridge.infer import Predictor
from ndbridge.infer._importers.mxnet.operators import OPERATORS
from support.mxnet_checkpoints import FIXTURES, places

REFUSALS = {MemoryError: "cannot allocate", IndexError: "is out of range for axis"}
SPARE_MEMORY = 200 << 20
MOST_CPU_SECONDS = 5
FILE = Path(os.environ["SCRATCH"], "input.json")

NUMBERS = [0, 1, 2, 3, 4, 5, -1, -2, -3, -4, 33, 1000, 2**24, 2**31, 2**40, 2**63, -(2**63), 10**30]
WORDS = ["", "None", "True", "False", "nan", "inf", "0.5", "-0.5", "1e308", "()", "int8", "NHWC"]
VALUES = [None, True, -1, 0, 3, 1.5, 10**30, "", "null", "data", [], [[]], [0, 0], {}, {"a": []}]


def load_arrays(data):
    FILE.write_bytes(data)
    nd.load(FILE)


def run_graph(data):
    """The document's key "fixture" names the checkpoint that has its weights and inputs."""
    name = next((name for name in CHECKPOINTS if f'"{name}"'.encode() in data[:40]), "sagemaker")
    weights, arrays = CHECKPOINTS[name]
    FILE.write_bytes(data)
    model = Predictor(FILE, weights=weights)
    usual = arrays.get("data", np.ones(2, "f4"))
    model.predict(*(arrays.get(desc.name, usual).astype(desc.dtype) for desc in model.inputs))


def read_exif(data):
    """Whatever the metadata, the picture must come out."""
    for kind in ("JPEG", "PNG"):
        file = io.BytesIO()
        Image.new("L", (2, 3)).save(file, kind, exif=b"Exif\0\0" + data)
        try:
            shape = read_pixels(file.getvalue()).shape
        except ValueError as error:
            raise AssertionError(kind) from error
        assert shape in [(3, 2, 3), (2, 3, 3)]


def change_node(nodes, choose):
    node = choose.choice([node for node in nodes if node["op"] != "null"])
    kind = choose.random()
    if kind < 0.15:
        node["op"] = choose.choice(sorted(OPERATORS))
        node["attrs"] = {}
    elif kind < 0.3:
        source = [choose.randrange(nodes.index(node)), choose.choice([0, 0, 0, 1]), 0]
        at = choose.randint(0, len(node["inputs"]))
        node["inputs"][at : at + 1] = [source] * choose.choice([0, 1, 1, 2])
    else:
        numbers = choose.choices(NUMBERS, range(len(NUMBERS), 0, -1), k=choose.randint(1, 4))
        name = choose.choice(list(OPERATORS[node["op"]].signature.parameters))
        text = choose.choice([str(numbers[0]), str(tuple(numbers)), choose.choice(WORDS)])
        node.setdefault("attrs", {})[name] = text


def mutate_graph(data, most_bytes, seed):
    """Changed bytes seldom leave JSON whole, so most changes are to the document."""
    choose = random.Random(seed)
    try:
        document, kind = json.loads(data), choose.random()
        if kind < 0.75:
            change_node(document["nodes"], choose)
        elif kind < 0.9:
            container, key = choose.choice(list(places(document)))
            container[key] = choose.choice(VALUES)
        else:
            return atheris.Mutate(data, most_bytes)
        return json.dumps(document).encode()[:most_bytes]
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return atheris.Mutate(data, most_bytes)


def instrument(*parts):
    """After importing, since the loader of an editable install passes by atheris's own."""
    for function in filter(inspect.isfunction, gc.get_objects()):
        if any(part in function.__code__.co_filename for part in parts):
            atheris.instrument_func(function)


def too_slow(*_):
    raise TimeoutError(f"one input took {MOST_CPU_SECONDS} CPU seconds")


def note(error, data):
    """Keeps one input for each kind of failure, and lets the search go on."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    finding = Path(os.environ["FINDINGS"], f"{type(error).__name__}-{place.name}-{place.lineno}")
    if not finding.exists():
        finding.write_bytes(data)
        traceback.print_exception(error)


def checked(target):
    def run(data):
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
        try:
            target(data)
        except ValueError:
            pass
        except Exception as error:
            if REFUSALS.get(type(error), "\0") not in str(error):
                note(error, data)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    return run


CHECKPOINTS = {
    weights.parent.name: (weights, dict(np.load(weights.with_name("expected.npz"))))
    for weights in FIXTURES.glob("*/*.params")
}

if __name__ == "__main__":
    signal.signal(signal.SIGVTALRM, too_slow)
    warnings.filterwarnings("ignore", module="PIL")
    target, mutator, sources = {
        "arrays": (load_arrays, None, ["/_io/files/", "/_io/elements.py"]),
        "graphs": (run_graph, mutate_graph, ["/_importers/mxnet/"]),
        "exif": (read_exif, None, ["/_io/images/", "PIL/TiffImagePlugin.py", "PIL/Image.py"]),
    }[sys.argv.pop(1)]
    instrument(*sources)
    atheris.Setup(sys.argv, checked(target), **({"custom_mutator": mutator} if mutator else {}))
    nd.set_cache_limit(0)  # or freed arrays would use up the spare memory
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + SPARE_MEMORY,) * 2)
    atheris.Fuzz()
