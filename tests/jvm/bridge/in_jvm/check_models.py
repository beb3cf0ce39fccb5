import jpype
import numpy as np
import onnx
import pytest

import ndbridge as nd
from jvm.bridge.in_jvm.java import JavaClassifier, JavaPredictor, nothing_leaks
from ndbridge import jvm
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor
from support import FLOATS, ROOT, assert_same_bits, seeded_models
from support.mxnet_checkpoints import FIXTURES, recorded, write_graph
from support.tiny_resnets import CLASSES, Transformers

PHOTOGRAPHS = [
    ROOT / "examples/cat.png",
    ROOT / "tests/support/data/coffee.png",
    ROOT / "tests/support/data/rocket.jpg",
]
IOException = jpype.JClass("java.io.IOException")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Transformers().write(tmp_path_factory.mktemp("tiny"))


def as_tuples(predictions):
    return [(str(each.label()), each.probability(), each.index()) for each in predictions]


def assert_classifies_alike(model):
    """Every class, and every bit of its probability."""
    python = Classifier(model)
    expected = {dtype: python.classify_image_batch(PHOTOGRAPHS, dtype=dtype) for dtype in FLOATS}
    assert expected["float32"] != expected["float64"]
    del python
    with nothing_leaks(), JavaClassifier.load(model) as java:
        for dtype in FLOATS:
            results = [java.classifyImage(path, java.ALL, np.dtype(dtype)) for path in PHOTOGRAPHS]
            assert list(map(as_tuples, results)) == expected[dtype]


@pytest.mark.hub
def test_resnet_50():
    assert_classifies_alike("microsoft/resnet-50")


def test_a_folder(tiny):
    assert_classifies_alike(tiny)


@pytest.mark.parametrize("saved", [False, True])
def test_options(tiny, tmp_path, saved):
    labels = tmp_path / "labels.txt"
    labels.write_text("\n".join(f"größe {index}" for index in range(CLASSES)), encoding="utf-8")
    model, options = tiny, {"labels": str(labels), "preprocess": "imagenet"}
    if saved:
        model, options = tmp_path / "tiny.ndb", {"labels": str(labels)}
        Classifier(tiny).save(model, dtype=FLOATS)
    expected = Classifier(model, dtype="float64", **options).classify_image(PHOTOGRAPHS[0])
    with nothing_leaks(), JavaClassifier.load(str(model), nd.float64, options) as java:
        assert as_tuples(java.classifyImage(PHOTOGRAPHS[0])) == expected


def test_an_onnx_file_with_free_lengths(rng, tmp_path):
    def port(name):
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, ["rows", "length"])

    nodes = [onnx.helper.make_node(op, ["x"], [op]) for op in ["Neg", "Abs", "Tanh"]]
    graph = onnx.helper.make_graph(nodes, "g", [port("x")], [port(x.op_type) for x in nodes])
    onnx.save(onnx.helper.make_model(graph), path := str(tmp_path / "model.onnx"))
    with nothing_leaks(), JavaPredictor.load(path) as java:
        for x in [rng.standard_normal((7, 2)), rng.standard_normal((1, 9))]:
            assert_same_bits(jvm.from_java(java.predict(x))[0], -x)
    options = {"shapes": "[[null, 2], [null, 5]]", "outputs": "Abs,Neg"}
    with nothing_leaks(), JavaPredictor.load(path, None, options) as java:
        for x in [rng.standard_normal((7, 2)), rng.standard_normal((3, 5))]:
            assert_same_bits(nd.stack(jvm.from_java(java.predict(x))), np.stack([abs(x), -x]))


def test_an_mxnet_checkpoint():
    prefix, (data, _) = FIXTURES / "sagemaker/model", recorded("sagemaker")
    (expected,) = Predictor(prefix, epoch=12).predict(data)
    with nothing_leaks(), JavaPredictor.load(str(prefix), None, {"epoch": "12"}) as java:
        assert_same_bits(jvm.from_java(java.predict(data))[0], expected)


def test_an_mxnet_checkpoint_without_weights(tmp_path):
    prefix = write_graph(tmp_path, ("relu", "y", ["data"], {}))
    (tmp_path / "net-0000.params").write_bytes(b"\x12\x01" + bytes(30))
    (tmp_path / "model-shapes.json").write_text('[{"name": "data", "shape": [1, 2]}]')
    with nothing_leaks(), JavaPredictor.load(str(prefix)) as java:
        assert jvm.from_java(java.predict(np.float32([[-1, 2]])))[0].tolist() == [[0, 2]]


def test_a_detector(tmp_path):
    folder = str(seeded_models.recorded("detr", tmp_path / "detr")[0])
    detectors = jpype.JClass("org.ndbridge.infer.ObjectDetector")
    expected = ObjectDetector(folder).detect_objects(PHOTOGRAPHS[0], 0)
    with detectors.load(folder) as java:
        found = java.detectObjects(PHOTOGRAPHS[0], 0.0)
    assert expected
    assert [(each.index(), each.score()) for each in found] == [
        (each.index, each.score) for each in expected
    ]


def test_failures_bring_python_s_text(tiny, tmp_path):
    (tmp_path / "model.pt").write_bytes(b"x")
    for model, options, text in [
        (tmp_path, {}, "config.json"),
        (tmp_path / "model.pt", {}, "Pickled"),
        (tiny, {"preprocess": "guess"}, "imagenet"),
        (tiny, {"colour": "red"}, "colour"),
    ]:
        with nothing_leaks(), pytest.raises(IOException) as caught:
            JavaPredictor.load(str(model), None, options)
        assert text in str(caught.value.getMessage()).partition("\n")[0]


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_saved_function(dtype, rng, tmp_path):
    weights = nd.asarray(rng.standard_normal((3, 5)).astype(dtype))

    def f(x):
        return nd.tanh(x @ weights + 0.1), nd.exp(-x * x)

    python = Predictor(f, inputs=[DataDesc("x", (None, 3), dtype)])
    python.save(tmp_path / "f.ndb")
    for rows in (1, 7, 1000):
        x = rng.standard_normal((rows, 3)).astype(dtype)
        expected = python.predict(x)
        with nothing_leaks(), JavaPredictor.load(tmp_path / "f.ndb") as java:
            for given in [x, nd.asarray(x), [x], {"x": x}]:
                for at in range(2):
                    assert_same_bits(jvm.from_java(java.predict(given))[at], expected[at])
        if dtype == "float64":
            with JavaPredictor.load(tmp_path / "f.ndb") as java:
                flat = java.predict([x.ravel().tolist()])[0]
            assert list(flat) == expected[0].ravel().tolist()


def test_no_integer_is_rounded(tmp_path):
    python = Predictor(lambda x: x[:, 1] - x[:, 0], inputs=[DataDesc("x", (None, 2))])
    python.save(tmp_path / "f.ndb", dtype=FLOATS)
    times = [[1_700_000_000, 1_700_000_030]]
    with JavaPredictor.load(tmp_path / "f.ndb") as java:
        assert jvm.from_java(java.predict(np.array(times)))[0].tolist() == [30]
        assert list(java.predict(times)[0]) == [30]
        with pytest.raises(TypeError, match="would round"):
            java.predict([[2**53, 2**53 + 1]])


def test_the_kind_of_scores(tmp_path):
    Predictor(nd.tanh, inputs=[DataDesc("x", (None, 2), "float64")]).save(tmp_path / "f.ndb")
    with JavaClassifier.load(str(tmp_path / "f.ndb"), None, {"scores": "probabilities"}) as java:
        assert java.classify(np.array([0.5, 0]), 1)[0].probability() == pytest.approx(np.tanh(0.5))
