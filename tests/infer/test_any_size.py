"""Classifiers and detectors whose inputs have free lengths, before and after saving."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor, Preprocess
from support import FLOATS, assert_same
from support.seeded_models import pixels, recorded

ANY_IMAGE = [DataDesc("x", (None, 3, None, None))]
WHOLE = Preprocess(size=6, longest=99)
PICTURES = [pixels(6, 9, 3), pixels(11, 6, 3), pixels(6, 6, 3)]


def by_rows(x):
    """It needs the height as a Python number."""
    return sum(x[:, :, row].mean(axis=2) for row in range(x.shape[2])) * 9 - 20


def independent(predictor, *shapes):
    return predictor._model.loaded().has_independent_rows(shapes)


@pytest.mark.parametrize("name", ["resnet", "tf_mobilenetv3_small_075"])
def test_a_hub_network_is_saved_for_any_size(name, tiny, tmp_path, rng):
    folder = tiny if name == "resnet" else recorded(name, tmp_path)[0]
    Classifier(folder).save(tmp_path / "m.ndb")
    saved = Predictor(tmp_path / "m.ndb")
    assert saved.inputs[0].shape == (None, 3, None, None)
    for shape in (2, 3, 33, 70), (1, 3, 64, 17), (3, 3, 1, 1):
        x = rng.standard_normal(shape, "f4")
        assert_same(saved(x)[0], Predictor(folder, inputs=[DataDesc("x", shape)])(x)[0])
    assert independent(saved, (5, 3, 40, 50))


def test_a_preset_takes_the_size_that_a_free_model_was_trained_at(tiny, tmp_path):
    Classifier(tiny).save(tmp_path / "m.ndb")
    for model in tiny, tmp_path / "m.ndb":
        assert Classifier(model, preprocess="imagenet").preprocess.crop == (32, 32)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("order", [1, -1])
def test_winograds_weights_follow_each_size(dtype, order, rng):
    weight = nd.asarray(rng.standard_normal((75, 35, 3, 3)).astype(dtype))

    def classifier(*sides):
        inputs = [DataDesc("x", (None, 35, *sides), dtype)]
        return Classifier(
            lambda x: nd.conv(x, weight, padding=1).mean(axis=(2, 3)),
            inputs=inputs,
            scores="logits",
        )

    free = classifier(None, None)
    for side in (14, 7, 3)[::order]:
        x = rng.standard_normal((35, side, side)).astype(dtype)
        assert free.classify(x) == classifier(side, side).classify(x)


def test_sequences_of_any_length_are_classified(rng):
    table = nd.asarray(rng.standard_normal((9, 4)))
    classifier = Classifier(
        lambda ids: table[ids].mean(axis=1), inputs=[DataDesc("ids", (None, None), "int64")]
    )
    for ids in [3], [1, 2, 8, 0]:
        assert classifier.classify(ids, 1)[0].index == np.asarray(table)[ids].mean(axis=0).argmax()


def test_a_function_that_needs_its_sizes_is_traced_for_each(tmp_path):
    options = {"preprocess": WHOLE, "scores": "logits"}
    classifier = Classifier(by_rows, inputs=ANY_IMAGE, **options)
    assert classifier.inputs == ANY_IMAGE
    for picture, found in zip(PICTURES, classifier.classify_image_batch(PICTURES), strict=True):
        scores = by_rows(classifier.prepare_image(picture)[None])
        assert found[0].probability == nd.softmax(scores).max().item()
    with pytest.raises(nd.TraceError, match=r"test_any_size\.py.*scan"):
        classifier.save(tmp_path / "m.ndb")


def test_or_for_the_one_size_of_its_preprocessing(tmp_path):
    options = {"preprocess": Preprocess(size=(4, 5)), "scores": "logits"}
    classifier = Classifier(by_rows, inputs=ANY_IMAGE, **options)
    classifier.save(tmp_path / "m.ndb")
    saved = Classifier(tmp_path / "m.ndb")
    assert saved.inputs[0].shape == classifier.inputs[0].shape == (None, 3, 4, 5)
    assert saved.classify_image(PICTURES[0]) == classifier.classify_image(PICTURES[0])


@pytest.mark.parametrize(
    "function",
    [lambda x: x - x.mean(axis=0) / 2, lambda x: x / nd.maximum(x.max(), 10)],
    ids=["always", "only for large values"],
)
def test_a_classifier_keeps_apart_rows_that_would_affect_each_other(function, tmp_path, rng):
    Predictor(function, inputs=[DataDesc("x", (None, 4), "float64")]).save(tmp_path / "m.ndb")
    x = rng.standard_normal((9, 4)) * 50
    predictor = Predictor(tmp_path / "m.ndb")
    assert_same(predictor(x)[0], function(nd.asarray(x)))
    assert not independent(predictor, x.shape)
    classifier = Classifier(tmp_path / "m.ndb", scores="logits")
    assert classifier.classify_batch(x) == list(map(classifier.classify, x))


def test_a_classifier_with_a_while_loop(rng):
    def shrunk(x):
        return nd.while_loop(lambda x: nd.any(x > 1), lambda x: x / 2, x)

    classifier = Classifier(shrunk, inputs=[DataDesc("x", (None, 3), "float64")], scores="logits")
    x = rng.random((4, 3)) * [[1], [9], [99], [3]]
    assert classifier.classify_batch(x) == list(map(classifier.classify, x))


def test_a_detectors_outputs_must_have_the_same_boxes():
    def model(x):
        return x[:, 0, :, :1], x[:, 0, :, :1], x[:, 0, :1, :4].repeat(x.shape[3], axis=1)

    detector = ObjectDetector(model, inputs=ANY_IMAGE, preprocess=WHOLE, boxes="gluoncv")
    assert detector.detect(np.zeros((3, 5, 5))) == []
    with pytest.raises(ValueError, match="corners of shape"):
        detector.detect(np.zeros((3, 3, 3)))
    with pytest.raises(ValueError, match=r"\(1, 5, 1\) and \(1, 6, 4\)"):
        detector.detect(np.zeros((3, 5, 6)))
