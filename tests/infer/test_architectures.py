"""Small MobileNets, ViTs and DETRs, against what their own libraries gave."""

import numpy as np
import pytest

from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor
from support import DEVICE, FLOATS, assert_same, on_host
from support.seeded_models import ON_CANVAS, pixels, recorded

PICTURE = pixels(45, 70, 3)
WITHIN = {"float32": 1e-5, "float64": 1e-12}


def assert_near(actual, expected, dtype):
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    assert np.abs(on_host(actual) - expected).max() < WITHIN[dtype] * np.abs(expected).max()


def assert_outputs(predictor, inputs, expected, suffix=""):
    for desc, output in zip(predictor.outputs, predictor(*inputs), strict=True):
        assert_near(output, expected[desc.name + suffix], predictor.dtype.name)


@pytest.mark.every_device
@pytest.mark.parametrize(
    "name",
    [
        "mobilenetv3_large_075",
        "mobilenetv3_large_150d",
        "tf_mobilenetv3_small_075",
        "tf_mobilenetv3_large_minimal_100",
    ],
)
def test_mobilenet(name, tmp_path):
    folder, expected = recorded(name, tmp_path)
    x = pixels(2, 1 if "minimal" in name else 3, 37, 50) / 64 - 2
    predictor = Predictor(folder, inputs=[DataDesc("x", x.shape)], dtype="float64", device=DEVICE)
    assert_near(predictor(x)[0], expected["logits"], "float64")


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["vit", "vit_grey", "vit_headless"])
def test_vit(name, dtype, tmp_path):
    folder, expected = recorded(name, tmp_path)
    predictor = Predictor(folder, dtype=dtype, device=DEVICE)
    assert {desc.name for desc in predictor.outputs} == expected.keys() - {"sample"}
    assert_outputs(predictor, [expected["sample"]], expected)
    from_picture = predictor.predict_image(PICTURE)[-1].astype("float32")
    assert_near(from_picture, expected[predictor.outputs[-1].name], "float32")


def test_a_vits_bits_do_not_depend_on_threads_batch_or_saving(tmp_path, set_threads, rng):
    classifier, x = Classifier(recorded("vit", tmp_path)[0]), rng.random((9, 3, 16, 24), "f4")
    expected = classifier.classify_batch(x)
    classifier.save(tmp_path / "m.ndb")
    set_threads(1)
    assert list(map(Classifier(tmp_path / "m.ndb").classify, x)) == expected
    assert classifier.labels == ["ant", "bee", "cat", "dog"]


@pytest.mark.every_device
@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("detr", "float32"),
        ("detr", "float64"),
        ("detr_auxiliary", "float64"),
        ("detr_dilated", "float32"),
    ],
)
def test_detr(name, dtype, tmp_path):
    folder, expected = recorded(name, tmp_path)
    assert_outputs(Predictor(folder, dtype=dtype, device=DEVICE), [expected["sample"]], expected)


@pytest.mark.parametrize("suffix", ["", "_padded"], ids=["any size", "version 1, with a canvas"])
def test_detrs_steps_before_and_after(suffix, tmp_path):
    folder, expected = recorded("detr", tmp_path)
    model = ON_CANVAS if suffix else folder
    detector = ObjectDetector(model)
    assert_near(detector.prepare_image(PICTURE), expected[f"sample{suffix}"][0], "float32")
    (logits, _) = Predictor(model).predict_image(PICTURE)
    assert_near(logits, expected[f"logits{suffix}"], "float32")

    order = np.argsort(-expected[f"scores{suffix}"])
    _, scores, boxes, indices = zip(*detector.detect_objects(PICTURE, 0), strict=True)
    assert list(indices) == list(expected[f"labels{suffix}"][order])
    assert scores == pytest.approx(expected[f"scores{suffix}"][order], abs=1e-6)
    inside = np.clip(expected[f"boxes{suffix}"][order], 0, [70, 45, 70, 45])
    np.testing.assert_allclose(boxes, inside, atol=1e-4)


def test_a_file_with_a_canvas_takes_a_batch_with_different_masks(rng):
    predictor = Predictor(ON_CANVAS)
    x, mask = rng.random((9, 3, 97, 130), "f4"), np.ones((9, 97, 130), "i8")
    mask[1, :, 20:] = 0
    together = predictor(pixel_values=x, pixel_mask=mask)[1]
    for at in (0, 1):
        assert_same(together[at], predictor(x[at : at + 1], mask[at : at + 1])[1][0])


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("vit", {"model_type": "swin"}, "architecture 'swin'.*Export it to ONNX"),
        ("vit", {"hidden_act": "mish"}, "hidden_act 'mish'"),
        ("vit", {"num_hidden_layers": 1}, "does not use"),
        ("vit", {"num_attention_heads": 5}, "5 attention heads"),
        ("vit", {"qkv_bias": False}, "does not use"),
        ("vit", {"image_size": 32}, r"takes images of \(32, 32\)"),
        ("detr", {"position_embedding_type": "learned"}, "'learned' is not supported"),
        ("detr", {"backbone_config": {"model_type": "swin"}}, "backbone 'swin'.*ONNX"),
        ("detr", {"decoder_layers": 3}, "lack 'model.decoder.layers.2"),
        ("tf_mobilenetv3_small_075", {"architecture": "mobilenetv3_rw"}, "mobilenetv3_rw.*ONNX"),
        ("tf_mobilenetv3_small_075", {"model_args": {"bn_eps": 1}}, "bn_eps"),
    ],
)
def test_unsupported_configs(name, config, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        Predictor(recorded(name, tmp_path, **config)[0])
