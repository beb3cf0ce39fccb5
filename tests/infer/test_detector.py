"""Boxes from each form of output, on the picture that was given."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import ExifTags, Image

import ndbridge as nd
from ndbridge.infer import DataDesc, Detection, ObjectDetector, Predictor, Preprocess
from support import FLOATS, mxnet_checkpoints
from support.seeded_models import ON_CANVAS, pixels, recorded

PICTURE = pixels(100, 200, 3)
STRETCH = Preprocess(size=(10, 40))


def giving(*tables, shape=(1, 3, 10, 40), preprocess=STRETCH, **options):
    """A detector whose outputs are these, whatever it sees."""

    def model(x):
        return [nd.asarray([table], dtype=x.dtype) + 0 * x.sum() for table in tables]

    inputs = [DataDesc("x", shape, "float64")]
    return ObjectDetector(model, inputs=inputs, preprocess=preprocess, **options)


def gluoncv(*rows, **options):
    rows = np.array(rows, float)
    return giving(rows[:, :1], rows[:, 1:2], rows[:, 2:], **options)


@pytest.fixture(scope="module")
def detr(tmp_path_factory):
    return recorded("detr", tmp_path_factory.mktemp("detr"))[0]


def test_order_threshold_and_clipping():
    detector = gluoncv(
        [0, 0.5, 4, 1, 8, 2],
        [-1, 0.9, 4, 1, 8, 2],
        [1, 0.75, -4, -1, 44, 11],
        [1, 0.5, 0, 0, 1, 1],
        [0, 0.25, 4, 1, 8, 2],
        [0, 0.9, 41, 1, 44, 2],
        [0, np.nan, 4, 1, 8, 2],
        [0, 0.9, 4, np.nan, 8, 2],
        labels=["a", "b"],
    )
    found = detector.detect_objects(PICTURE)
    assert found == [
        Detection("b", 0.75, (0, 0, 200, 100), 1),
        Detection("a", 0.5, (20, 10, 40, 20), 0),
        Detection("b", 0.5, (0, 0, 5, 10), 1),
    ]
    assert (found[1].box.left, found[1].box.bottom) == (20, 20)
    assert detector.detect_objects(PICTURE, threshold=1) == []
    assert detector.detect(np.zeros((3, 10, 40)), 0.7) == [("b", 0.75, (0, 0, 40, 10), 1)]


@pytest.mark.parametrize(
    ("steps", "in_pixels", "in_fractions"),
    [
        (Preprocess(size=20, crop=10), (85, 35, 95, 45), (85, 35, 95, 45)),
        (Preprocess(size=10, longest=99, canvas=10), (40, 40, 80, 80), (40, 40, 80, 80)),
        (Preprocess(size=2, longest=9, canvas=10), (100, 100, 200, 100), None),
    ],
    ids=["crop", "shrunk to the canvas", "in the padding"],
)
def test_boxes_undo_the_preprocessing(steps, in_pixels, in_fractions):
    options = {"shape": (1, 3, 10, 10), "preprocess": steps}
    found = [
        gluoncv([0, 1, 2, 2, 4, 4], **options),
        giving([[0, 1, 0.2, 0.2, 0.4, 0.4]], boxes="multibox", **options),
    ]
    for detector in found:
        boxes = [each.box for each in detector.detect_objects(PICTURE)]
        assert boxes == ([pytest.approx(in_pixels)] if in_fractions else [])


def test_detr_boxes_are_fractions_of_the_picture_and_not_the_canvas():
    logits, boxes = np.log([[1, 6, 1], [1, 1, 8]]), [[0.5, 0.5, 0.5, 0.25]] * 2
    steps = Preprocess(size=5, longest=99, canvas=(10, 40))
    (found,) = giving(logits, boxes, boxes="detr", preprocess=steps).detect_objects(PICTURE)
    assert found == ("1", pytest.approx(0.75), (50, 37.5, 150, 62.5), 1)


def test_channels_last():
    detector = giving([[0, 1, 0, 0, 0.5, 0.5]], boxes="multibox", shape=(1, 10, 40, 3))
    assert detector.detect_objects(PICTURE)[0].box == (0, 0, 100, 50)
    assert detector.detect(np.zeros((10, 40, 3)))[0].box == (0, 0, 20, 5)
    bare = gluoncv([0, 1, 0, 0, 20, 5], shape=(1, 10, 40, 3), preprocess=None)
    assert bare.detect(np.zeros((10, 40, 3)))[0].box == (0, 0, 20, 5)


def test_boxes_are_on_the_upright_picture(detr):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(PICTURE)).save(file, "PNG", exif=exif)
    detector = ObjectDetector(detr)
    assert detector.detect_objects(file.getvalue(), 0) == detector.detect_objects(PICTURE, 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["ssd", "yolo", "multibox"])
def test_mxnet_detectors(name, dtype, tmp_path):
    data, expected = mxnet_checkpoints.recorded(name)
    folder, sides = (
        mxnet_checkpoints.FIXTURES / name,
        data.shape[1:3] if name == "yolo" else data.shape[2:],
    )
    if name == "multibox":
        detector = ObjectDetector(folder, outputs="det_out", dtype=dtype)
        tables = expected[1] * [1, 1, *sides[::-1] * 2]
    else:
        detector, tables = ObjectDetector(folder, dtype=dtype), np.concatenate(expected, axis=2)
    for found, rows in zip(detector.detect_batch(data, 0), tables, strict=True):
        rows = rows[
            (rows[:, 0] >= 0) & (rows[:, 2:4] < sides[::-1]).all(1) & (rows[:, 4:] > 0).all(1)
        ]
        rows = rows[np.argsort(-rows[:, 1], kind="stable")]
        assert [each.label for each in found] == [
            ["cat", "dog", "bird"][int(at)] for at in rows[:, 0]
        ]
        assert [each.score for each in found] == pytest.approx(rows[:, 1], abs=1e-5)
        inside = np.clip(rows[:, 2:], 0, sides[::-1] * 2)
        np.testing.assert_allclose([each.box for each in found], inside, atol=1e-3)

    with pytest.raises(ValueError, match=r"does not say how to prepare an image.*imagenet.*mxnet"):
        detector.detect_objects(PICTURE)
    options = {"preprocess": {"preset": "imagenet-stretch", "size": sides}, "dtype": dtype}
    options["outputs"] = "det_out" if name == "multibox" else None
    Predictor(folder, **options).save(tmp_path / "m.ndb")
    found = ObjectDetector(folder, **options).detect_objects(PICTURE, 0)
    assert found
    assert ObjectDetector(tmp_path / "m.ndb").detect_objects(PICTURE, 0) == found


def test_pictures_of_many_shapes_from_many_threads(detr):
    detector, pictures = ObjectDetector(detr), [pixels(30, 30 + at, 3) for at in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda each: detector.detect_objects(each, 0), pictures * 2))
    assert together == ObjectDetector(detr).detect_objects_batch(iter(pictures), 0) * 2


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_saved_detr_takes_any_picture(detr, dtype, tmp_path):
    detector, path = ObjectDetector(detr), tmp_path / "m.ndb"
    detector.save(path, dtype=FLOATS)
    saved = ObjectDetector(path, dtype=dtype)
    assert saved.preprocess == detector.preprocess
    assert [desc.shape for desc in saved.inputs] == [(None, 3, None, None)]
    for picture in (PICTURE, PICTURE.transpose(1, 0, 2), PICTURE[:1, :1], PICTURE[:1]):
        assert saved.detect_objects(picture, 0) == detector.detect_objects(picture, 0, dtype=dtype)
    for model in detr, path:
        with pytest.raises(ValueError, match="leave out canvas"):
            ObjectDetector(model, preprocess={"canvas": 96})


def test_a_file_with_a_canvas_pads_a_smaller_sample(detr, tmp_path):
    ObjectDetector(ON_CANVAS).save(tmp_path / "again.ndb")
    saved, picture = ObjectDetector(tmp_path / "again.ndb"), pixels(64, 80, 3)
    assert [desc.shape for desc in saved.inputs] == [(None, 3, 97, 130), (None, 97, 130)]
    sample = ObjectDetector(detr).prepare_image(picture)
    assert saved.detect(sample, 0) == saved.detect_objects(picture, 0)
    with pytest.raises(ValueError, match="does not fit the model's canvas"):
        saved.detect(np.zeros((3, 98, 96), "f4"))
    with pytest.raises(ValueError, match=r"samples of shape \(3, 64, 64\)"):
        ObjectDetector(ON_CANVAS, preprocess={"canvas": 64})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: giving([[0, 1, 0, 0, 1, 1]]), r"\(1, 1, 6\)\) describe boxes"),
        (lambda: giving([[0, 1, 0, 0, 1, 1]], boxes="yolo"), "boxes must be one of"),
        (lambda: giving([[0, 1, 0, 0, 1]], boxes="multibox"), r"shape \(samples, boxes, 6\)"),
        (lambda: giving([[0, 1]], boxes="gluoncv"), "three outputs"),
        (lambda: giving([[0, 1]], [[0] * 4] * 2, boxes="detr"), "two outputs"),
        (
            lambda: giving([[0, 1]], [[0] * 4], boxes="detr", labels=["a", "b"]),
            "2 labels.* 1 class",
        ),
        (lambda: gluoncv([0] * 6, preprocess="mxnet canvas=50"), "needs longest"),
        (lambda: gluoncv([0.5] * 6).detect_objects(PICTURE), "no whole number"),
        (lambda: gluoncv([np.inf] * 6).detect_objects(PICTURE), "no whole number"),
        (lambda: gluoncv([2] * 6, labels=["a"]).detect_objects(PICTURE), "1 labels.*at least 3"),
        (lambda: gluoncv([0] * 6).detect_objects(PICTURE, 50), "threshold must be from 0 to 1"),
        (lambda: gluoncv([0] * 6).detect_objects(PICTURE, np.nan), "threshold"),
        (lambda: gluoncv([0] * 6).detect(np.zeros((1, 3, 10, 40))), "detect_batch"),
        (lambda: gluoncv([0] * 6).detect(np.zeros((3, 10, 41))), "the model takes"),
        (lambda: gluoncv([0] * 6).detect(np.zeros((3, 0, 40))), "cannot be empty"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_one_image_is_no_batch(detr):
    with pytest.raises(TypeError, match="give one to detect_objects"):
        ObjectDetector(detr).detect_objects_batch("cat.png")
