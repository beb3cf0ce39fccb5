"""A pickled model names only public paths, and holds a plain state."""

import copy
import io
import pickle

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Box, Classifier, DataDesc, Detection, ObjectDetector, Predictor
from support import assert_same

X = np.float32([[1, 2]])
INPUTS = [DataDesc("x", (None, 2))]


def both(x):
    return {"double": 2 * x, "total": nd.sum(x, axis=1)}


def brightness(image):
    return nd.mean(image, axis=(2, 3))


def one_box(image):
    return 0 * nd.sum(image, axis=(1, 2, 3))[:, None, None] + np.float32([0, 0.9, 0, 0, 1, 1])


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert "._" not in f".{module}.{name}"
        return super().find_class(module, name)


def sent(value):
    return PublicOnly(io.BytesIO(pickle.dumps(value))).load()


def test_a_function_keeps_its_options():
    received = sent(Predictor(both, inputs=INPUTS, outputs="total", dtype="float64"))
    assert received.outputs == [DataDesc("total", (None,), "float64")]
    assert_same(received(X)[0], np.float64([3]))


@pytest.mark.parametrize("saved", [False, True])
def test_a_classifier_keeps_its_overrides(saved, tmp_path):
    model, given = brightness, {"inputs": [DataDesc("image", (None, 3, 4, 4))]}
    if saved:
        Predictor(model, **given).save(tmp_path / "m.ndb")
        model, given = tmp_path / "m.ndb", {}
    here = Classifier(
        model, labels=list("rgb"), scores="independent_logits", preprocess="imagenet", **given
    )
    there, image = sent(here), np.full((9, 9, 3), (200, 10, 90), "u1")
    assert there.preprocess == sent(here.preprocess) == here.preprocess
    assert there.classify_image(image) == sent(here.classify_image(image))


def test_a_detector_and_its_results():
    detector = ObjectDetector(one_box, inputs=[DataDesc("image", (1, 3, 8, 8))], boxes="multibox")
    [found] = sent(sent(detector).detect(np.ones((3, 8, 8), "f4")))
    assert (type(found), type(found.box), found.box) == (Detection, Box, Box(0, 0, 8, 8))


class Scaled(Predictor):
    __slots__ = ("gain",)

    def __init__(self):
        self.gain, self.note = 3, "kept"
        super().__init__(self.forward, inputs=INPUTS)

    def forward(self, x):
        return self.gain * x


class Updating(Predictor):
    def __setstate__(self, state):
        vars(self).update(state)


@pytest.mark.parametrize("again", [pickle.dumps, copy.copy, copy.deepcopy])
def test_subclasses(again):
    def copied(model):
        return pickle.loads(again(model)) if again is pickle.dumps else again(model)

    scaled = copied(Scaled())
    assert (scaled.gain, scaled.note, scaled(X)[0].tolist()) == (3, "kept", [[3, 6]])
    assert copied(Updating(both, inputs=INPUTS))(X)[1].tolist() == [3]


def test_the_state_is_made_of_builtins():
    assert Predictor(both, inputs=INPUTS).__getstate__() == {
        "_model_state": {
            "version": 1,
            "dtype": None,
            "device": "cpu",
            "function": both,
            "inputs": [("x", (None, 2), "float32", None)],
            "outputs": None,
            "labels": [],
            "preprocess": None,
            "boxes": None,
            "scores": None,
        }
    }
