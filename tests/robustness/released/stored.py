"""What a user can store, and what to ask of it once it is opened. It uses public names alone.

`python stored.py RELEASE.zip`, with a release installed and a JDK on the path, writes the fixture.
"""

import json
import pickle
import subprocess
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import ndbridge as nd
from ndbridge import train
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor, Preprocess

HERE = Path(__file__).parent
# Python's own power, since NumPy's last bit depends on the processor.
X = np.reshape([x**3 for x in np.linspace(-1, 2, 24).tolist()], (8, 3))
Y = np.arange(8) % 2
PIXELS = (np.arange(12 * 16 * 3) * 37 % 256).astype(np.uint8).reshape(12, 16, 3)
ROWS, PICTURES = [DataDesc("x", (None, 3))], [DataDesc("x", (None, 3, 8, 8))]
STEPS = {"size": (8, 8), "scale": 1 / 255, "channels": "BGR"}
BOX = [[[1, 0.75, 0.25, 0.25, 0.5, 0.75]]]


def plain(value):
    """As JSON holds it, with the names of types where they matter."""
    if isinstance(value, nd.NDArray):
        return [value.dtype.name, value.tolist()]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(plain, value)]
    return value if type(value) in (int, float, bool, str, type(None)) else repr(value)


def network():
    layers = train.Dense(4), train.BatchNorm(), nd.relu, train.Dropout(0.25), train.Dense(2)
    return train.Sequential(*layers).initialize(X, seed=0)


def image_network():
    layers = train.Conv(2, 3), train.MaxPool(2), train.AvgPool(2), train.Flatten(), train.Dense(2)
    return train.Sequential(*layers).initialize(PICTURES, seed=0)


def run():
    model, batches = network(), train.NDArrayIter(X, Y, 3, shuffle=True, seed=1)
    return train.Trainer(model, train.cross_entropy, train.Adam(0.1), seed=0), batches


def epoch(trainer, batches):
    return [trainer.step(data, label) for data, label in batches]


def trained(model, optimizer):
    trainer = train.Trainer(model, train.cross_entropy, optimizer, seed=0)
    return [trainer.step(X, Y) for _ in range(3)]


def used(thing, use):
    use(thing)
    return thing


def one_box():
    """A detector's network, of what a pickle can name."""
    layers = train.GlobalAvgPool(), train.Dense(1, init=0), partial(nd.expand_dims, axis=1)
    return train.Sequential(*layers, partial(nd.add, nd.asarray(BOX))).initialize(PICTURES)


def detector():
    return ObjectDetector(
        one_box(), inputs=PICTURES, boxes="multibox", preprocess=STEPS, labels=["dog", "cat"]
    )


def classifier():
    return Classifier(image_network(), inputs=PICTURES, preprocess=STEPS, labels=["dog", "cat"])


def from_file(model, **options):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.ndb"), dtype=["float32", "float64"])
        return type(model)(path, **options)


def predicts(model):
    return [model.predict(X), model.predict(X.astype("float32")), model.inputs, model.outputs]


def classifies(model):
    return [model.classify_image(PIXELS), model.labels, model.dtype]


def detects(model):
    return model.detect_objects(PIXELS)


def same(value):
    return value


DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"
FUNCTIONS = [nd.relu, nd.exp, nd.sum, nd.sort, nd.softmax, nd.tril, nd.NDArray.max, nd.linalg.norm]
SHAPES = nd.top_k(Y, 2), nd.unique_all(Y), nd.unique_counts(Y), nd.unique_inverse(Y)

# How to make each, and what to ask of it.
PICKLES = {
    "arrays": (lambda: [nd.asarray(abs(X), dtype=name).T for name in DTYPES.split()], same),
    "small arrays": (lambda: [nd.ones(()), nd.ones((0, 2))], same),
    "numbers": (lambda: [nd.Float32(0.1), nd.Float64(0.1)], same),
    "descriptions": (lambda: [ROWS, nd.finfo("float32"), nd.iinfo("int8")], same),
    "named results": (lambda: SHAPES, same),
    "namespace": (nd.__array_namespace_info__, lambda info: info.capabilities()),
    "error": (lambda: nd.TraceError("why"), same),
    "functions": (lambda: FUNCTIONS, lambda functions: [each(nd.asarray(X)) for each in functions]),
    "every function": (
        lambda: {
            name: each for name, each in vars(nd).items() if name[0] != "_" and callable(each)
        },
        lambda found: [name for name, each in found.items() if each is not getattr(nd, name)],
    ),
    "generator": (
        lambda: used(nd.random.Generator(3), lambda each: each.normal()),
        lambda generator: generator.normal(size=3),
    ),
    "network": (network, lambda model: [model(X), trained(model, train.SGD(0.1))]),
    "image network": (image_network, lambda model: model(np.ones((1, 3, 8, 8), "float32"))),
    "text network": (
        lambda: train.Sequential(train.Embedding(2, 3), train.LSTM(2)).initialize(Y[None], seed=0),
        lambda model: model(Y[None]),
    ),
    "optimizers": (
        lambda: [train.SGD(0.1, momentum=0.5), train.RMSProp(0.01), train.Adam(weight_decay=0.1)],
        lambda optimizers: [trained(network(), each) for each in optimizers],
    ),
    "losses": (
        lambda: [train.cross_entropy, train.accuracy, train.evaluate],
        lambda given: [given[2](network(), [(X, Y)], metric) for metric in given[:2]],
    ),
    "batches": (
        lambda: used(train.NDArrayIter({"a": X}, [Y, Y], 3, shuffle=True, seed=1), list),
        lambda batches: [tuple(batch) for batch in batches],
    ),
    "batch": (lambda: next(iter(train.NDArrayIter(X, None, 3))), vars),
    "synthetic batches": (
        lambda: train.SyntheticIter((2, 3), 2, 2, seed=0),
        lambda batches: [tuple(batch) for batch in batches],
    ),
    "image tool": (
        lambda: train.ImageTool(seed=0).load(Image.fromarray(PIXELS)),
        lambda tool: tool.random_crop(2).to_array(nd.float64),
    ),
    "preprocessing": (lambda: Preprocess(**STEPS), lambda steps: [steps == Preprocess(**STEPS)]),
    "predictions": (lambda: classifier().classify_image(PIXELS), same),
    "detections": (lambda: detects(detector()), same),
    "predictor of a function": (lambda: Predictor(nd.tanh, inputs=ROWS), predicts),
    "predictor of a network": (
        lambda: used(Predictor(network(), inputs=ROWS, dtype="float32"), predicts),
        predicts,
    ),
    "predictor of a file": (lambda: from_file(Predictor(nd.tanh, inputs=ROWS)), predicts),
    "classifier of a network": (lambda: used(classifier(), classifies), classifies),
    "classifier of a file": (
        lambda: from_file(
            classifier(), dtype="float64", labels=["a", "b"], preprocess={"scale": 1}
        ),
        classifies,
    ),
    "detector of a network": (detector, detects),
    "detector of a file": (lambda: from_file(detector()), detects),
}


def write(archive, folder):
    answers = {}
    for name, (make, ask) in PICKLES.items():
        thing = make()
        for protocol in (2, 5):
            archive.writestr(f"{name}.{protocol}.pickle", pickle.dumps(thing, protocol))
        answers[name] = plain(ask(thing))

    trainer, batches = run()
    epoch(trainer, batches)
    trainer.save(folder / "checkpoint.safetensors", batches=batches)
    answers["checkpoint"] = epoch(trainer, batches)

    Predictor(network(), inputs=ROWS).save(folder / "model.ndb")
    launcher = Path(sys.executable).with_name("ndbridge-java")
    jar = subprocess.check_output([launcher, "--print-jar"], text=True).strip()
    command = ["java", "-cp", jar, HERE / "Stored.java", folder / "java.ser", folder / "model.ndb"]
    answers["java"] = subprocess.check_output(command, text=True)
    for name in ("checkpoint.safetensors", "java.ser"):
        archive.write(folder / name, name)
    archive.writestr("answers.json", json.dumps(answers))


if __name__ == "__main__":
    with (
        zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as made,
        tempfile.TemporaryDirectory() as scratch,
    ):
        write(made, Path(scratch))
