"""Presets, changes to a model's own steps, and models that want unusual images."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ndbridge.infer import Classifier, DataDesc, Predictor, Preprocess
from support import assert_same, mxnet_checkpoints
from support.jdks import JDKS
from support.seeded_models import pixels

PICTURE = pixels(30, 50, 3)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def seeing(shape, preprocess, dtype="float64"):
    """A model that gives back what it is given."""
    return Predictor(lambda x: x, inputs=[DataDesc("x", shape, dtype)], preprocess=preprocess)


def seen(shape, preprocess, picture=PICTURE, dtype="float64"):
    return seeing(shape, preprocess, dtype).predict_image(picture)[0][0]


def stretched(mode, height, width):
    picture = Image.fromarray(PICTURE).convert(mode)
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))


@pytest.mark.skipif(not JDKS, reason="needs a JDK")
def test_the_mxnet_preset_stretches_as_java2d_does(tmp_path, rng):
    ties = [(800, 140, 112, 512), (23, 598, 299, 299), (2016, 70, 112, 224), (88, 3164, 671, 112)]
    cases = [*ties, (1, 1, 5, 3), (9, 9, 1, 1), (30, 40, 30, 40), *rng.integers(1, 400, (20, 4))]
    classes = JDKS[0].compile([Path(__file__).with_name("Java2dStretch.java")], tmp_path)
    arguments = [",".join(map(str, case)) for case in cases]
    lines = JDKS[0].run(
        "-Djava.awt.headless=true", "Java2dStretch", *arguments, classpath=[classes]
    )
    for (*source, height, width), line in zip(cases, lines.splitlines(), strict=True):
        picture, kept = pixels(*source, 3), np.array(line.split(), int)
        expected = picture[kept[:height]][:, kept[height:]]
        assert_same(
            seen((1, height, width, 3), f"mxnet layout=HWC size={height},{width}", picture),
            expected.astype("f8"),
        )


@pytest.mark.parametrize(
    ("shape", "given", "expected"),
    [
        ((1, 3, None, None), "imagenet", Preprocess(size=256, crop=224, mean=MEAN, std=STD)),
        ((1, 3, 299, 299), "imagenet", Preprocess(size=342, crop=299, mean=MEAN, std=STD)),
        ((1, 3, 8, 9), "imagenet-stretch", Preprocess(size=(8, 9), mean=MEAN, std=STD)),
        (
            (1, None, None, 3),
            "mxnet size=5,6",
            Preprocess(size=(5, 6), filter="java2d", scale=1, layout="HWC"),
        ),
        (
            (1, 3, None, None),
            {"preset": "imagenet", "size": 9, "longest": 20, "channels": "BGR"},
            Preprocess(size=9, longest=20, mean=MEAN[::-1], std=STD[::-1], channels="BGR"),
        ),
        (
            (1, 1, 8, 9),
            "mxnet",
            Preprocess(size=(8, 9), filter="java2d", scale=1, channels="grey"),
        ),
        ((1, 3, 8, 9), {"mean": 0.5}, Preprocess(size=(8, 9), mean=0.5)),
    ],
)
def test_the_steps_in_force_are_shown_and_saved(shape, given, expected, tmp_path):
    predictor = seeing(shape, given)
    assert predictor.preprocess == expected == Preprocess.parse(str(expected))
    predictor.save(tmp_path / "m.ndb", shapes=[(1, *expected.sample_shape(PICTURE.shape))])
    saved = Predictor(tmp_path / "m.ndb")
    assert saved.preprocess == expected
    assert_same(saved.predict_image(PICTURE)[0], predictor.predict_image(PICTURE)[0])


def test_settings_change_a_models_own(tiny, tmp_path):
    own = Classifier(tiny).preprocess
    assert Classifier(tiny, preprocess={"size": 20}).preprocess == replace(own, size=20, crop=20)
    Classifier(tiny).save(tmp_path / "m.ndb")
    changed = Classifier(tmp_path / "m.ndb", preprocess="filter=box")
    changed.save(tmp_path / "m.ndb")
    assert Classifier(tmp_path / "m.ndb").preprocess == replace(own, filter="box")
    assert Classifier(tmp_path / "m.ndb", preprocess="mxnet").preprocess.size == (32, 32)


@pytest.mark.parametrize("shape", [(1, 1, 8, 9), (1, 8, 9, 1), (1, 8, 9)])
def test_one_channel(shape):
    expected = (stretched("L", 8, 9) * (1 / 255) - 0.25) / 2
    steps = Preprocess(size=(8, 9), mean=0.25, std=2)
    assert_same(seen(shape, steps), expected.reshape(shape[1:]))


def test_a_model_that_takes_bytes():
    assert_same(seen((1, 8, 9, 3), {"scale": 1}, dtype="uint8"), stretched("RGB", 8, 9))
    with pytest.raises(ValueError, match="takes uint8 pixels"):
        seen((1, 8, 9, 3), "imagenet-stretch", dtype="uint8")


@pytest.mark.parametrize(
    ("picture", "canvas", "expected"),
    [
        ((300, 451), None, (800, 1202)),
        ((451, 300), None, (1202, 800)),
        ((300, 900), None, (444, 1333)),
        ((444, 1334), None, (444, 1334)),  # as transformers leaves it
        ((1, 90_000), None, (1, 1333)),
        ((451, 300), (800, 1333), (800, 532)),
        ((300, 451), (500, 500), (332, 500)),
    ],
)
def test_the_size_of_a_whole_picture(picture, canvas, expected):
    steps = Preprocess(size=800, longest=1333, canvas=canvas, filter="nearest", scale=1)
    sample = np.asarray(seen((1, None, None), steps, np.ones(picture, "u1"), "float32"))
    assert sample.shape == (canvas or expected)
    assert sample[: expected[0], : expected[1]].all()
    assert sample.sum() == expected[0] * expected[1]


@pytest.mark.parametrize(("grid", "rows"), [((None, None), 12), ((4, 5), 3)])
def test_a_second_input_is_given_a_mask(grid, rows):
    inputs = [DataDesc("x", (None, 3, None, None)), DataDesc("mask", (None, *grid), "int64")]
    steps = Preprocess(size=12, longest=20, canvas=20)
    (mask,) = Predictor(lambda x, mask: mask, inputs=inputs, preprocess=steps).predict_image(
        PICTURE
    )
    expected = np.zeros((1, *(side or 20 for side in grid)), "i8")
    expected[0, :rows] = 1
    assert_same(mask, expected)


def test_a_classifier_of_whole_pictures(tiny):
    classifier = Classifier(tiny, preprocess={"size": 20, "longest": 40})
    pictures = [PICTURE, PICTURE[::-1], PICTURE[:, :20]]
    assert classifier.classify_image_batch(pictures) == list(
        map(classifier.classify_image, pictures)
    )


def test_an_embedding():
    folder = mxnet_checkpoints.FIXTURES / "sagemaker"
    with pytest.raises(ValueError, match=r"does not say how to prepare an image.*imagenet.*mxnet"):
        Predictor(folder, outputs="flatten0").predict_image(PICTURE)
    model = Predictor(folder, outputs="flatten0", preprocess="scale=1")
    sample = stretched("RGB", 8, 8).transpose(2, 0, 1).astype("f4")
    assert_same(model.predict_image(PICTURE)[0], model.predict(sample[None])[0])


@pytest.mark.parametrize(
    ("shape", "given", "message"),
    [
        ((1, 3, 8, 8), {"size": 8}, "does not say how to prepare.*a scale, a mean or a std"),
        ((1, 3, None, None), {"scale": 1}, "needs a size"),
        ((1, 3, 8, 8), {"sise": 8}, "no setting 'sise'"),
        ((1, 3, 8, 8), "imagenet mxnet", "preset twice"),
        ((1, 1, 8, 8), "imagenet", "a grey image has one mean"),
        ((1, 3, 8, 8), "mxnet channels=grey", r"samples of shape \(1, 8, 8\)"),
        ((1, 3, 8, 8), "mxnet size=8 longest=9", r"samples of shape \(3, None, None\)"),
        ((1, 3, None, None), "mxnet longest=9", "the shorter side alone"),
        ((1, 3, None, None), "mxnet size=8 longest=9 crop=8", "either crop"),
        ((1, 3, None, None), "mxnet size=8 longest=0", "longest must be from 1"),
        ((1, 3, None, None), "mxnet size=8 longest=9 canvas=1,2,3", "a height and a width"),
        ((1, 192), "mxnet", r"the model takes \(1, 192\)"),
    ],
)
def test_refusals(shape, given, message):
    with pytest.raises(ValueError, match=message):
        seeing(shape, given)
