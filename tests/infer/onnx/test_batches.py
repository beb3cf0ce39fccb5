"""A first length of 1 is freed only if it holds samples, and a classifier takes any number."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor
from support.onnx_graphs import assert_near, node, runtime_outputs


@pytest.fixture
def recurrent(write, normal):
    """An LSTM of 2 features and 3 units, between these nodes."""

    def path(before, after, shape, declared):
        weights = {"w": normal(1, 12, 2), "r": normal(1, 12, 3), "one": [1], "row": [1, -1]}
        weights |= {"step": [1, 1, 2], "zero": [0]}
        nodes = [before, node("LSTM", "s w r", "all last", hidden_size=3), after]
        return write(nodes, {"x": ("float32", shape)}, {"y": ("float32", declared)}, weights)

    return path


AS_IT_IS = node("Identity", "x", "s")
BATCH_FIRST = node("Transpose", "x", "s", perm=[1, 0, 2])


@pytest.mark.parametrize("samples", [1, 5])
@pytest.mark.parametrize(
    "after", [node("Squeeze", "all one"), node("Identity", "last"), node("Reshape", "all row")]
)
def test_steps_are_not_taken_for_samples(recurrent, normal, after, samples):
    path, x = recurrent(AS_IT_IS, after, (1, samples, 2), None), normal(4, samples, 2)
    predictor = Predictor(path)
    assert_near(predictor(x[:1]), runtime_outputs(path, {"x": x[:1]}))
    with pytest.raises(ValueError, match=rf"takes 'x' of shape \(1, {samples}, 2\); got"):
        predictor(x)


def test_nor_behind_a_constant_reshape_unless_a_layout_says_so(recurrent, normal):
    path = recurrent(node("Reshape", "x step", "s"), node("Squeeze", "all one"), (1, 1, 2), None)
    x = normal(4, 1, 2)
    with pytest.raises(ValueError, match="layout that starts with N"):
        Predictor(path)(x)
    with pytest.raises(ValueError, match=r"takes 'x' of shape \(1, 1, 2\)"):
        Predictor(path, inputs=[DataDesc("x", (None, 1, 2), layout="TNC")])
    alone = [runtime_outputs(path, {"x": each[None]})[0] for each in x]
    predictor = Predictor(path, inputs=[DataDesc("x", (None, 1, 2), layout="NTC")])
    assert_near(predictor(x), [np.concatenate(alone)])


@pytest.mark.parametrize("reshapes", [False, True])
@pytest.mark.parametrize(
    "along",
    [
        node("CumSum", "s zero", "t"),
        node("Softmax", "s", "t", axis=0),
        node("ReduceMean", "s", "t", axes=[0]),
    ],
)
def test_other_ops_along_the_first_axis(write, normal, along, reshapes):
    first = node("Reshape", "x shape", "s") if reshapes else AS_IT_IS
    nodes, weights = [first, along, node("Neg", "t")], {"zero": 0, "shape": [1, 3]}
    with pytest.raises(ValueError, match=r"of shape \(1, 3\); got \(4, 3\)"):
        Predictor(write(nodes, {"x": normal(1, 3)}, "y", weights))(normal(4, 3))


@pytest.mark.parametrize("after", [node("Squeeze", "last zero"), node("Reshape", "last row")])
def test_samples_of_a_recurrent_layer_still_are(recurrent, normal, after):
    path, x = recurrent(BATCH_FIRST, after, (1, 6, 2), (1, 3)), normal(3, 6, 2)
    alone = [runtime_outputs(path, {"x": each[None]})[0] for each in x]
    assert_near(Predictor(path)(x), [np.concatenate(alone)])


def test_a_declared_output_is_not_trusted(recurrent, normal):
    predictor = Predictor(recurrent(BATCH_FIRST, node("Squeeze", "all one"), (1, 20, 2), (1, 3)))
    assert predictor.outputs[0].shape == (20, 1, 3)
    with pytest.raises(ValueError, match=r"of shape \(1, 20, 2\); got"):
        predictor(normal(2, 20, 2))


def test_nor_one_that_only_a_run_shows(write):
    path = write([node("NonZero", "x")], {"x": ("float32", (1, 3))}, {"y": ("int64", (1, "n"))})
    with pytest.raises(ValueError, match="no sample axis"):
        Predictor(path)(np.ones((2, 3), "f4"))


@pytest.mark.parametrize(
    ("samples", "shape", "tail"),
    [(4, [4, 6], "MatMul"), (4, [-1, 6], "MatMul"), ("n", [1, 6], "MatMul"), ("n", [1, -1], "Neg")],
)
def test_a_classifier_takes_any_number_of_samples(write, normal, tmp_path, samples, shape, tail):
    w = normal(6, 3) if tail == "MatMul" else -np.eye(6)
    nodes = [node("Reshape", "x shape", "t"), node(tail, "t w" if tail == "MatMul" else "t")]
    path = write(nodes, {"x": ("float32", (samples, 2, 3))}, "y", {"shape": shape, "w": w})
    x, classifier = normal(9, 2, 3), Classifier(path)
    powers = np.exp(x.reshape(9, 6) @ w)
    alone = [classifier.classify(each, 1) for each in x]
    assert [best.index for (best,) in alone] == powers.argmax(1).tolist()
    assert [best.probability for (best,) in alone] == pytest.approx(
        powers.max(1) / powers.sum(1), 1e-5
    )
    classifier.save(tmp_path / "saved.ndb")
    for each in classifier, Classifier(tmp_path / "saved.ndb"):
        for count in 0, 1, 3, 4, 5, 9:
            assert each.classify_batch(x[:count], 1) == alone[:count]


@pytest.mark.parametrize(
    "function", [lambda x: x - x.mean(axis=0), lambda x: x * nd.arange(1.0, 5)[:, None]]
)
def test_unless_its_fixed_rows_are_no_separate_samples(function, normal):
    classifier = Classifier(function, inputs=[DataDesc("x", (4, 3))])
    assert len(classifier.classify_batch(normal(4, 3))) == 4
    with pytest.raises(ValueError, match=r"takes 'x' of shape \(4, 3\)"):
        classifier.classify_batch(normal(3, 3))


def test_a_predictor_that_folds_its_samples_is_saved_for_any_number(tmp_path, normal):
    predictor = Predictor(lambda x: x.reshape(1, -1), inputs=[DataDesc("x", (None, 3))])
    predictor.save(tmp_path / "saved.ndb")
    x = normal(4, 3)
    assert_near(Predictor(tmp_path / "saved.ndb")(x), [x.reshape(1, 12)])


@pytest.fixture
def detector(write):
    """Its outputs have the widths of GluonCV's, and are the pixels of a sample."""

    def path(samples):
        nodes = [node("Reshape", "x shape", "t"), node("Split", "t widths", "a b c", axis=2)]
        weights = {"shape": [samples, 1, 6], "widths": [1, 1, 4]}
        return write(nodes, {"x": ("float32", (samples, 1, 1, 6))}, "a b c", weights)

    return path


@pytest.mark.parametrize("samples", [1, 4])
def test_the_form_of_a_file_s_boxes_is_asked_for(detector, samples, tmp_path):
    path, file = detector(samples), tmp_path / "saved.ndb"
    Predictor(path).save(file)
    for each in path, file:
        with pytest.raises(ValueError, match="boxes option"):
            ObjectDetector(each)
        found = ObjectDetector(each, boxes="gluoncv").detect(np.float32([[[2, 0.75, 1, 0, 5, 1]]]))
        assert found == [("2", 0.75, (1, 0, 5, 1), 2)]
