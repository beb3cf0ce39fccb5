"""What detect, inspect, precision and export do. test_cli.py has the behaviour of a process."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, save
from PIL import Image

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor, Preprocess
from ndbridge.infer._cli import app
from support import FLOATS, ROOT, assert_same, mxnet_checkpoints, onnx_graphs
from support.seeded_models import pixels, recorded

CAT = str(ROOT / "examples/cat.png")
MXNET = mxnet_checkpoints.FIXTURES


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with pytest.raises(SystemExit) as end:
            app(list(map(str, arguments)))
        out, errors = capsys.readouterr()
        assert (end.value.code, errors) == (0, "")
        return list(map(json.loads, out.splitlines())) if "--json" in arguments else out

    return command


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    return recorded("detr", tmp_path_factory.mktemp("detr"))[0]


@pytest.fixture
def sequences(tmp_path):
    """An ONNX model of two inputs with a free length."""
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", "t"]) for name in "aby"]
    graph = helper.make_graph(
        [helper.make_node("Sub", ["a", "b"], ["y"])], "g", ports[:2], ports[2:]
    )
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "s.onnx")
    return "s.onnx"


def test_detect(run, detr):
    found = ObjectDetector(detr).detect_objects(CAT, 0.1)
    rows = [each._asdict() | {"box": list(each.box)} for each in found]
    arguments = ["detect", CAT, "--model", detr, "--threshold"]
    assert run(*arguments, 0.1, "--json") == [{"image": CAT, "detections": rows}]
    first = run(*arguments, 0.1).splitlines()[1]
    assert f"{found[0].score:.2%}" in first
    assert "({:.0f}, {:.0f}) to ({:.0f}, {:.0f})".format(*found[0].box) in first
    assert "nothing scores 1 or more" in run(*arguments, 1)


def test_drawing_marks_the_box_and_leaves_the_rest(run):
    def model(x):
        return [nd.asarray([[row]]) + 0 * x.sum() for row in ([0], [1], [2, 4, 6, 7])]

    inputs, steps = [DataDesc("x", (1, 3, 8, 8))], Preprocess(size=(8, 8))
    ObjectDetector(model, inputs=inputs, preprocess=steps, labels=["猫\n\x1b" * 99]).save("m.ndb")
    Image.new("L", (160, 80)).save("black.png")
    (line,) = run("detect", "black.png", "--model", "m.ndb", "--draw", "new/out", "--json")
    painted = np.asarray(Image.open(line["drawing"])).any(axis=2)
    assert painted.shape == (80, 160)
    assert painted[40:71, [40, 120]].all()
    assert painted[70, 40:121].all()
    assert painted[30:39].any()  # the label
    assert not painted[45:65, 45:115].any()
    assert not painted[71:].any()


def test_drawing_never_replaces_an_input_or_another_drawing(run, detr):
    names = ["a/p.png", "b/p.png", "a/p.boxes.png", "kept.png"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels(20, 20, 3)).save(name)
    Path("a/p-2.boxes.png").symlink_to("../kept.png")
    before = Path("kept.png").read_bytes()
    lines = run("detect", *names, "--model", detr, "--draw", "a", "--json", "--threshold", 0)
    assert [Path(line["drawing"]).name for line in lines] == [
        f"{name}.boxes.png" for name in ("p-3", "p-4", "p.boxes", "kept")
    ]
    assert {Path(name).read_bytes() for name in names} == {before}


def test_preprocessing_options(run, tiny):
    options = ["--size", "30,40", "--crop", 24, "--filter", "box", "--scale", "2/255"]
    options += ["--mean", "1,2,3", "--std", 2, "--channels", "BGR", "--crop-rounding", "even"]
    steps = Preprocess(
        size=(30, 40), crop=24, filter="box", scale=2 / 255, mean=(1, 2, 3), std=2, channels="BGR"
    )
    (line,) = run("classify", CAT, "--model", tiny, "--json", *options)
    expected = Classifier(tiny, preprocess=steps).classify_image(CAT, 5)
    assert line["predictions"] == [each._asdict() for each in expected]
    assert str(steps) in run("export", tiny, "m.ndb", *options)
    assert Classifier("m.ndb").preprocess == steps


def test_export_an_inner_layer_of_a_checkpoint(run):
    shutil.copy(MXNET / "sagemaker/model-0012.params", "w.params")
    expected = Predictor(MXNET / "sagemaker", outputs=["flatten0", "fc1"], preprocess="mxnet")
    options = ["--outputs", "flatten0,fc1", "--preprocess", "mxnet"]
    for source in (
        [MXNET / "sagemaker/model", "--epoch", 12],
        [MXNET / "sagemaker/model-symbol.json", "--weights", "w.params"],
    ):
        run("export", source[0], "m.ndb", *source[1:], *options)
        for pair in zip(
            Predictor("m.ndb").predict_image(CAT), expected.predict_image(CAT), strict=True
        ):
            assert_same(*pair)


def test_export_a_detector(run, detr):
    Path("names.txt").write_text("a\nb\nc\nd\n")
    run("export", detr, "m.ndb", "--labels", "names.txt")
    expected = ObjectDetector(detr, labels=list("abcd")).detect_objects(CAT, 0)
    assert ObjectDetector("m.ndb").detect_objects(CAT, 0) == expected


def test_export_and_inspect_several_shapes(run, sequences):
    shapes = ["--shape", "any,2", "--shape", "a=any,5 b=any,1"]
    run("export", sequences, "m.ndb", *shapes, "--dtype", "float64", "--dtype", "float32")
    assert Predictor("m.ndb")(nd.ones((3, 5)), nd.zeros((3, 1)))[0].tolist() == [[1] * 5] * 3
    (facts,) = run("inspect", "m.ndb", "--json")
    assert facts["shapes"] == [[[None, 2], [None, 2]], [[None, 5], [None, 1]]]
    assert (facts["dtypes"], facts["operators"]) == (["float64", "float32"], {"subtract": 1})
    assert facts["file_bytes"] == Path("m.ndb").stat().st_size
    assert "(any, 5) with (any, 1)" in run("inspect", "m.ndb")


def test_export_keeps_lengths_free(run, sequences):
    run("export", sequences, "m.ndb")
    assert (
        Predictor("m.ndb")(nd.ones((2, 7), dtype="f4"), nd.ones((2, 7), dtype="f4"))[0].size == 14
    )
    for options in [], ["--shape", "2,9"]:
        (facts,) = run("inspect", "m.ndb", "--json", *options)
        assert (facts["inputs"][0]["shape"], facts["operators"]) == ([None, None], {"subtract": 1})
    assert run("precision", "m.ndb", "--shape", "2,9", "--json")[0]["outputs"]["y"] > 6
    with pytest.raises(ValueError, match="with --shape"):
        run("precision", "m.ndb")


def test_export_a_model_whose_rows_affect_each_other(run, tmp_path):
    nodes, inputs = [onnx_graphs.node("Softmax", "x", axis=0)], {"x": ("float32", ["n", 2])}
    run("export", onnx_graphs.saved(tmp_path, onnx_graphs.model(nodes, inputs)), "m.ndb")
    assert Predictor("m.ndb")(nd.ones((4, 2), dtype="f4"))[0].tolist() == [[0.25] * 2] * 4


@pytest.mark.parametrize("held", FLOATS)
def test_a_file_with_a_loop_and_a_mask(run, held, rng):
    def model(x):
        total, _ = nd.scan(lambda total, row: (total + row, None), x[0] * 0 + 1e5, x)
        return (total - 1e5) / len(x[x > 0])

    Predictor(model, inputs=[DataDesc("x", (None,), held)]).save("m.ndb")
    assert run("inspect", "m.ndb", "--json")[0]["operators"]["scan"] == 1
    np.save("x.npy", rng.uniform(-1, 1, 50))
    (report,) = run("precision", "m.ndb", "--input", "x.npy", "--json")
    assert 1 < report["outputs"]["output"] < 4


def test_precision_of_a_recurrent_layer(run, tmp_path, rng):
    weights = {"w": rng.random((1, 12, 2), "f4"), "r": rng.random((1, 12, 3), "f4")}
    nodes = [
        onnx_graphs.node("LSTM", "x w r", "all", hidden_size=3),
        onnx_graphs.node("NonZero", "all"),
    ]
    proto = onnx_graphs.model(nodes, {"x": ("float32", ["t", "n", 2])}, weights=weights)
    (report,) = run("precision", onnx_graphs.saved(tmp_path, proto), "--shape", "9,2,2", "--json")
    assert 5 < min(each["digits"] for each in report["layers"] if each["op"] == "scan") < 7.2


def test_inspect(run, tiny):
    weights = nd.load(tiny / "model.safetensors")
    kernels = [array for array in weights.values() if array.ndim == 4]
    count = sum(each.size + len(each) for each in [*kernels, weights["classifier.1.weight"]])
    facts = {line[:16].strip(): line[17:] for line in run("inspect", tiny).splitlines()}
    assert facts["inputs"] == "pixel_values  float32  (any, 3, any, any)  NCHW"
    assert facts["outputs"] == "logits  float32  (any, 6)"
    assert f"conv:{len(kernels)} " in facts["operators"]
    assert facts["size"].startswith(f"{count:,} parameters")
    assert facts["labels"].startswith("6: class 0 | class 1")
    assert facts["preprocessing"].startswith("size=36 crop=32,32")


def test_inspect_counts_every_file_of_a_model(run):
    weights = {"w": np.ones((50, 50), "f4")}
    proto = onnx_graphs.model(
        [onnx_graphs.node("MatMul", "x w")], {"x": np.ones((1, 50), "f4")}, weights=weights
    )
    save(proto, "m.onnx", save_as_external_data=True, location="m.data")
    (facts,) = run("inspect", "m.onnx", "--json")
    assert facts["file_bytes"] == Path("m.onnx").stat().st_size + weights["w"].nbytes
    files = [*MXNET.glob("sagemaker/*-symbol.json"), *MXNET.glob("sagemaker/*.params")]
    (facts,) = run("inspect", MXNET / "sagemaker", "--json")
    assert facts["file_bytes"] == sum(file.stat().st_size for file in files)


def test_inspect_shows_what_it_can_of_an_unrecorded_shape(run):
    shown = run("inspect", MXNET / "alexnet_vgg")
    assert "(any, 3, any, any)" in shown
    assert "unknown: the model does not record the size of its input; give it with --shape" in shown
    (facts,) = run("inspect", MXNET / "alexnet_vgg", "--shape", "any,3,20,20", "--json")
    assert facts["operators"]["conv"] == 2


@pytest.mark.parametrize("held", ["float32", "float64", ["float32", "float64"]], ids=str)
def test_precision_finds_a_cancellation(run, held, rng):
    x = rng.uniform(1, 2, (1, 100))
    model = Predictor(
        lambda x: {"y": nd.sqrt((x + 1e5) - 1e5)}, inputs=[DataDesc("x", (None, 100))]
    )
    model.save("m.ndb", dtype=held)
    np.save("x.npy", x)
    (report,) = run("precision", "m.ndb", "--input", "x.npy", "--json")
    narrow = (x.astype("f4") + np.float32(1e5)) - np.float32(1e5)
    digits = -np.log10(np.abs(narrow - x).max() / x.max())
    added, subtracted, _ = report["layers"]
    assert (added["op"], subtracted["op"]) == ("add", "subtract")
    assert added["digits"] > 7
    assert subtracted["digits"] == pytest.approx(digits, abs=1e-6)
    assert subtracted["lost"] == pytest.approx(added["digits"] - digits, abs=1e-6)
    error = np.abs(np.sqrt(narrow) - np.sqrt(x)).max() / np.sqrt(x.max())
    assert report["outputs"] == {"y": pytest.approx(-np.log10(error), abs=1e-6)}

    shown = run("precision", "m.ndb", "--input", "x.npy")
    assert ("subtract" in shown, "sqrt" in shown, "use --dtype float64" in shown) == (
        True,
        False,
        True,
    )
    assert "sqrt" in run("precision", "m.ndb", "--all")


def test_precision_counts_an_overflow_as_all_lost(run):
    Predictor(lambda x: nd.exp(x * x + 100), inputs=[DataDesc("x", (4,))]).save("m.ndb")
    (report,) = run("precision", "m.ndb", "--json")
    assert (report["layers"][-1]["digits"], report["outputs"]) == (0, {"output": 0})


@pytest.mark.parametrize(("slope", "matters"), [(1, False), (-1, True)])
def test_precision_blames_a_near_tie_only_where_it_matters(run, slope, matters):
    inputs = [DataDesc("x", (2,), "float64")]
    Predictor(lambda x: nd.where(x > 1, x, x * slope), inputs=inputs).save("m.ndb")
    np.save("x.npy", [1 + 2**-30, 2])
    (report,) = run("precision", "m.ndb", "--input", "x.npy", "--json")
    lost = [layer["op"] for layer in report["layers"] if layer["lost"] > 1]
    assert lost == ["where"] * matters


def test_precision_of_an_image_model(run, tiny, detr):
    narrow, wide = (np.asarray(Predictor(tiny, dtype=each).predict_image(CAT)[0]) for each in "fd")
    (report,) = run("precision", tiny, "--image", CAT, "--json")
    digits = -np.log10(np.abs(narrow - wide).max() / np.abs(wide).max())
    assert report["outputs"]["logits"] == pytest.approx(min(digits, 7.2247), abs=1e-3)
    assert min(layer["digits"] for layer in report["layers"]) > 5
    assert "'pred_boxes' keeps" in run("precision", detr)


def test_precision_of_named_inputs(run, sequences):
    np.savez("x.npz", b=[[1.0]], a=[[1 + 2**-30]])
    assert run("precision", sequences, "--input", "x.npz", "--json")[0]["outputs"] == {"y": 0}
    assert run("precision", sequences, "--shape", "2,9", "--json")[0]["outputs"]["y"] > 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", MXNET / "alexnet_vgg", "m.ndb"], "--shape or --size"),
        (["export", "s.onnx", "m.ndb", "--shape", "3x4"], "a shape is lengths"),
        (["export", "s.onnx", "m.ndb", "--shape", "c=3,4"], "no input 'c'"),
        (["export", "s.onnx", "m.ndb", "--epoch", "3"], "no option 'epoch'"),
        (["precision", "s.onnx"], "with --shape"),
        (["precision", "s.onnx", "--image", CAT], "one input"),
        (["classify", CAT, "--model", MXNET / "resnet_v1"], "imagenet.*mxnet"),
        (["classify", CAT, "--model", MXNET / "ssd"], "is a detector"),
        (["classify", CAT, "--size", "big"], "size takes whole numbers"),
        (["classify", CAT, "--scale", "1/0"], "scale takes numbers"),
        (["detect", CAT, "--model", MXNET / "ssd"], "imagenet.*mxnet"),
        (["detect", CAT, "--model", MXNET / "sagemaker"], "describe boxes"),
        (["detect", CAT, "--model", MXNET / "multibox", "--preprocess", "mxnet"], "det_out"),
    ],
)
def test_refusals(run, sequences, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(*arguments)
    assert not Path("m.ndb").exists()


@pytest.mark.parametrize("written", ["float32", "float64"])
@pytest.mark.parametrize("given", ["int64", "float"])
def test_precision_does_not_blame_float32_for_a_bucket(run, tmp_path, written, given):
    """In float32, 10 * 0.7 is 7 and 90 * 0.7 is 63. In float64 they are 7 and just short of 63."""
    n = np.array([10, 90], written if given == "float" else given)
    nodes = [
        onnx_graphs.node("CastLike", "n share", "real"),
        onnx_graphs.node("Mul", "real share", "part"),
        onnx_graphs.node("Cast", "part", "bucket", to=7),
        onnx_graphs.node("Gather", "table bucket"),
    ]
    weights = {"share": np.array(0.7, written), "table": np.arange(1, 99, dtype=written)}
    proto = onnx_graphs.model(nodes, {"n": n}, {"y": (written, [2])}, weights)
    path = onnx_graphs.saved(tmp_path, proto)
    np.save("n.npy", n)
    (report,) = run("precision", path, "--input", "n.npy", "--json")
    assert report["outputs"]["y"] > 7
    assert min(layer["digits"] for layer in report["layers"]) > 6
