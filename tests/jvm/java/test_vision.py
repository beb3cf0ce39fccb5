"""Detectors, and a model from each importer, give Python's bits in plain Java."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor, Preprocess
from support import FLOATS, ROOT, assert_same_bits, mxnet_checkpoints, onnx_graphs
from support.seeded_models import ON_CANVAS, pixels, recorded

CAT = ROOT / "examples/cat.png"
PICTURE = pixels(50, 90, 3)
SETUP = f'Path cat = Path.of("{CAT}");'


def boxes(detections):
    assert detections
    return np.array([[each.index, each.score, *each.box] for each in detections])


def table(predictions):
    return np.array([[each.index, each.probability] for each in predictions])


def compare(evaluate, cases, setup, **arrays):
    """`cases` gives each expression its array, or a part of its text."""
    [java] = evaluate(list(cases), [{"pixels": PICTURE, **arrays}], setup=SETUP + setup)
    for expression, expected in cases.items():
        found = java[expression]
        if isinstance(expected, str):
            assert expected in found
        else:
            assert not isinstance(found, str), f"{expression}: {found}"
            assert_same_bits(nd.asarray(found), np.asarray(expected))


def save_detectors(folder):
    detr, _ = recorded("detr", folder / "detr")
    ObjectDetector(detr).save(folder / "detr.ndb", dtype=FLOATS)
    for name, sides in (("ssd", slice(2, 4)), ("yolo", slice(1, 3))):
        size = mxnet_checkpoints.recorded(name)[0].shape[sides]
        steps = {"preset": "imagenet-stretch", "size": size}
        detector = ObjectDetector(mxnet_checkpoints.FIXTURES / name, preprocess=steps)
        detector.save(folder / f"{name}.ndb", dtype=FLOATS)
    return {name: ObjectDetector(folder / f"{name}.ndb") for name in ("detr", "ssd", "yolo")}


def test_detectors(evaluate, tiny_model, tmp_path):
    cases, setup, samples = {}, "", {}
    for name, python in save_detectors(tmp_path).items():
        setup += f'var {name} = ObjectDetector.load("{name}.ndb");'
        sample = python.prepare_image(PICTURE, dtype="float64")
        samples[f"{name}Sample"] = np.asarray(sample)
        everything = python.detect_objects(CAT, 0)
        middle = everything[len(everything) // 2].score
        found = {
            "detectObjects(cat, 0)": everything,
            f"detectObjects(Files.readAllBytes(cat), {middle})": python.detect_objects(CAT, middle),
            "detectObjects(javax.imageio.ImageIO.read(cat.toFile()), 0)": everything,
            "detectObjects(pixels, 0, DType.FLOAT64)": python.detect_objects(
                PICTURE, 0, dtype="float64"
            ),
            "detectObjectsBatch(List.of(pixels, cat), 0).get(1)": everything,
            f"detect({name}Sample, 0)": python.detect(sample, 0),
            f"detectBatch(NDArray.stack(List.of({name}Sample.negative(), {name}Sample), 0), 0, "
            "DType.FLOAT32).get(1)": python.detect(sample, 0, dtype="float32"),
        }
        cases |= {f"boxes({name}.{call})": boxes(each) for call, each in found.items()}
        cases[f"{name}.prepareImage(pixels, DType.FLOAT64)"] = sample
        labels = ", ".join(each.label for each in python.detect_objects(CAT))
        cases[f"{name}.detectObjects(cat).stream().map(Detection::label).toList()"] = f"[{labels}]"
    cases |= {
        "boxes(detr.detectObjects(pixels.swapAxes(0, 1), 0))": boxes(
            ObjectDetector(tmp_path / "detr.ndb").detect_objects(PICTURE.swapaxes(0, 1), 0)
        ),
        f'boxes(ObjectDetector.load("{ON_CANVAS}").detectObjects(cat, 0))': boxes(
            ObjectDetector(ON_CANVAS).detect_objects(CAT, 0)
        ),
        'Predictor.load("detr.ndb").predictImage(cat).get(1)': Predictor(
            tmp_path / "detr.ndb"
        ).predict_image(CAT)[1],
        f'ObjectDetector.load("{tiny_model}")': "does not say how its outputs describe boxes",
        "ssd.detectObjects(cat, 5)": "threshold must be from 0 to 1",
        "ssd.detect(ssdSample.expandDims(0))": "give a batch to detectBatch",
        "ssd.detectBatch(ssdSample, 0)": "give one sample to detect",
        "ssd.detectObjects(NDArray.ones(3))": "IllegalArgumentException",
        "{ ssd.close(); return ssd.detectObjects(cat); }": "the model is closed",
    }
    compare(evaluate, cases, setup, **samples)


@pytest.fixture
def wide_onnx(rng, tmp_path):
    """Its second convolution is wide enough for Winograd's method."""
    nodes = [
        onnx_graphs.node("Conv", "x first", "a"),
        onnx_graphs.node("Conv", "a second", "b"),
        onnx_graphs.node("GlobalMaxPool", "b", "c"),
        onnx_graphs.node("Flatten", "c"),
    ]
    shapes = {"first": (32, 3, 1, 1), "second": (32, 32, 3, 3)}
    weights = {name: rng.standard_normal(each, "f4") / 8 for name, each in shapes.items()}
    inputs = {"x": ("float32", ["n", 3, 16, 16])}
    return onnx_graphs.saved(tmp_path, onnx_graphs.model(nodes, inputs, weights=weights))


def test_a_model_from_each_source(evaluate, wide_onnx, tmp_path):
    face = mxnet_checkpoints.recorded("arcface")[0].shape[2:]
    sources = {
        "onnx": (wide_onnx, "imagenet-stretch"),
        "mxnet": (mxnet_checkpoints.FIXTURES / "arcface", {"preset": "mxnet", "size": face}),
        "hub": (recorded("vit", tmp_path / "vit")[0], None),
    }
    cases = {}
    for name, (model, steps) in sources.items():
        Predictor(model, preprocess=steps).save(tmp_path / f"{name}.ndb", dtype=FLOATS)
        for dtype in FLOATS:
            load = f'load("{name}.ndb", DType.{dtype.upper()})'
            [output] = Predictor(model, preprocess=steps, dtype=dtype).predict_image(CAT)
            best = Classifier(model, preprocess=steps, dtype=dtype).classify_image(CAT)
            cases[f"Predictor.{load}.predictImage(cat).get(0)"] = output
            cases[f"table(Classifier.{load}.classifyImage(cat))"] = table(best)
    python = Predictor(tmp_path / "onnx.ndb")
    for image in ("Files.readAllBytes(cat)", "javax.imageio.ImageIO.read(cat.toFile())"):
        cases[f"onnx.predictImage({image}).get(0)"] = python.predict_image(CAT)[0]
    cases["onnx.predictImage(pixels).get(0)"] = python.predict_image(PICTURE)[0]
    compare(evaluate, cases, 'var onnx = Predictor.load("onnx.ndb");')


def test_a_batch_of_pictures_that_keep_their_shapes(evaluate, tmp_path):
    inputs, steps = [DataDesc("x", (None, 3, None, None))], Preprocess(size=10, longest=99)
    means = Predictor(lambda x: nd.mean(x, axis=(2, 3)), inputs=inputs, preprocess=steps)
    means.save(tmp_path / "means.ndb")
    Predictor(lambda x: x, inputs=[DataDesc("x", (None,))]).save(tmp_path / "flat.ndb")
    expected = Classifier(tmp_path / "means.ndb").classify_image(PICTURE.swapaxes(0, 1))
    cases = {
        'table(Classifier.load("means.ndb").classifyImageBatch('
        "List.of(pixels, pixels.swapAxes(0, 1)), 3).get(1))": table(expected),
        'Classifier.load("flat.ndb")': "scores of shape (samples, classes)",
    }
    compare(evaluate, cases, "")
