"""Opens each file named, by its kind, and prints the seconds taken and how it was refused."""

import sys
import time
from pathlib import Path

import numpy as np

import ndbridge as nd
from ndbridge._io.images import read_pixels
from ndbridge.infer import Classifier, Predictor


def use(path):
    match path.suffix:
        case ".npy" | ".npz" | ".params" | ".safetensors":
            nd.load(path)
        case ".ndb":
            Predictor(path)
        case ".onnx":
            Predictor(path).predict(np.ones((1, 1, 3, 3), "f4"))
        case ".json":
            model = Predictor(path, weights=path.with_name("none.params"))
            model.predict(np.ones((1, 1, 3, 3), "f4"))
        case ".txt":
            Classifier(nd.relu, inputs=[nd.DataDesc("x", (None, 2))], labels=path)
        case _:
            read_pixels(path)


for path in map(Path, sys.argv[1:]):
    start, outcome = time.perf_counter(), "opened"
    try:
        use(path)
    except ValueError as error:
        outcome = str(error)
    print(f"{path.name}\t{time.perf_counter() - start:.3f}\t{outcome}")
