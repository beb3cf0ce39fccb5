"""No integer is rounded on its way into a model."""

import numpy as np
import pandas as pd
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor
from support import FLOATS, INTEGERS, assert_same
from support.mxnet_checkpoints import write_graph
from support.onnx_graphs import model, node, saved

TIMES = [[1_700_000_000, 1_700_000_030]]
STEP = np.float32([[-1], [1]])
INPUTS = [DataDesc("x", (None, 2))]


def elapsed(x):
    return x[:, 1:] - x[:, :1]


@pytest.fixture(params=["function", "onnx", "mxnet", "file"])
def make(request, tmp_path):
    """A float32 model of `elapsed`."""

    def made(kind=Predictor, **options):
        if request.param == "onnx":
            proto = model([node("MatMul", "x w")], {"x": ("float32", ["n", 2])}, "y", {"w": STEP})
            return kind(saved(tmp_path, proto), **options)
        if request.param == "mxnet":
            layer = ("FullyConnected", "y", ["x", "w"], {"num_hidden": "1", "no_bias": "True"})
            return kind(write_graph(tmp_path, layer, weights={"w": STEP.T}), **options)
        if request.param == "function":
            return kind(elapsed, inputs=INPUTS, **options)
        Predictor(elapsed, inputs=INPUTS).save(tmp_path / "m.ndb", dtype=FLOATS)
        return kind(tmp_path / "m.ndb", **options)

    return made


def test_large_integers_widen_the_run(make):
    predictor = make()
    for x in TIMES, *(np.array(TIMES, dtype) for dtype in ("i4", "u4", "i8", "u8")):
        assert_same(predictor(x)[0], np.float64([[30]]))
    assert_same(predictor(-np.array(TIMES))[0], np.float64([[-30]]))


def test_integers_that_float32_holds_do_not(make):
    predictor = make()
    for dtype in INTEGERS:
        assert_same(predictor(np.array([[3, 100]], dtype))[0], np.float32([[97]]))
    assert_same(predictor([[2**40, 2**41]])[0], np.float32([[2**40]]))


def test_a_chosen_dtype_refuses_what_it_would_round(make):
    for x in TIMES, [[1_700_000_030, 0.5]]:
        with pytest.raises(TypeError, match="integer 1700000030, which float32 would round"):
            make(dtype="float32")(x)


def test_so_does_float64(make):
    for x in [[0, 2**53 + 1]], [[0.5, 2**53 + 1]], np.uint64([[0, 2**53 + 1]]):
        with pytest.raises(TypeError, match=f"integer {2**53 + 1}, which float64 would round"):
            make()(x)


def test_a_classifier(make):
    classifier, times = make(Classifier), [1_700_000_000, 1_700_000_003]
    assert classifier.classify(times)[0].probability == pytest.approx(1 / (1 + np.exp(-3)), 1e-14)
    with pytest.raises(TypeError, match="float32 would round"):
        classifier.classify(times, dtype="float32")


def test_a_detector():
    def network(x):
        late = x[:, :, :1, 1] - x[:, :, :1, 0]
        return late, 0 * late + 1, 0 * late + nd.asarray([0, 0, 1, 1], dtype=x.dtype)

    detector = ObjectDetector(network, inputs=[DataDesc("x", (1, 1, 1, 2), layout="NCHW")])
    assert detector.detect([TIMES])[0].index == 30


def test_a_file_of_float32_alone(tmp_path):
    Predictor(elapsed, inputs=INPUTS).save(tmp_path / "m.ndb")
    with pytest.raises(TypeError, match=r"holds only float32.*large integers"):
        Predictor(tmp_path / "m.ndb")(TIMES)


def test_traced_integers_are_converted_only_if_their_dtype_fits(make):
    predictor = make()
    compiled = nd.compile(predictor.predict)
    assert_same(compiled(np.int16([[3, 100]]))[0], np.float32([[97]]))
    with pytest.raises(nd.TraceError, match=r"may round the int64 values.*astype"):
        compiled(np.array(TIMES))
    assert_same(nd.compile(make(dtype="float64").predict)(np.int32(TIMES))[0], np.float64([[30]]))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("wanted", ["bool", *INTEGERS, *FLOATS])
def test_an_integer_is_kept_or_refused(dtype, wanted):
    inputs, limits = [DataDesc("x", (1,), wanted)], np.iinfo(dtype)
    predictor = Predictor(lambda x: x, inputs=inputs, dtype=wanted if wanted in FLOATS else None)
    near = [
        2**bits + step for bits in (0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64) for step in (-1, 0, 1)
    ]
    for value in (each for size in near for each in (size, -size)):
        if not limits.min <= value <= limits.max:
            continue
        x = np.array([value], dtype)
        if int(x.astype(wanted)[0]) == value:
            assert int(predictor(x)[0].item()) == value
        else:
            with pytest.raises(TypeError, match=r"cannot hold|would round"):
                predictor(x)


def test_an_mxnet_embedding_gives_the_row_of_a_large_id(tmp_path):
    rows = 2**24 + 2
    table = np.zeros((rows, 1), "f4")
    table[-2:, 0] = 5, 7
    layers = [
        ("Reshape", "ids", ["data"], {"shape": "(-1,)"}),
        ("Embedding", "y", ["ids", "w"], {"input_dim": str(rows), "output_dim": "1"}),
    ]
    prefix = write_graph(tmp_path, *layers, weights={"w": table})
    predictor = Predictor(prefix, inputs=[DataDesc("data", (1, 1))])
    predictor.save(tmp_path / "m.ndb")
    file = Predictor(tmp_path / "m.ndb")
    assert file.inputs == predictor.inputs == [DataDesc("data", (1, 1))]
    for each in predictor, file, nd.compile(file.predict):
        assert_same(each(np.array([[rows - 1]]))[0], np.float32([[7]]))
        assert_same(each(np.float32([[rows - 2]]))[0], np.float32([[5]]))


def test_a_frame_s_integers_are_not_rounded_beside_its_floats():
    frame = pd.DataFrame({"start": [17 * 10**17], "end": [17 * 10**17 + 30], "price": [1.5]})
    inputs = [DataDesc("x", (None, 3), nd.float64)]
    predictor = Predictor(lambda x: x[:, 1] - x[:, 0], inputs=inputs)
    for call in (predictor, Classifier(nd.softmax, inputs=inputs).classify_batch):
        with pytest.raises(TypeError, match="1700000000000000030"):
            call(frame)
    assert predictor(frame % 10**15)[0].tolist() == [30]
