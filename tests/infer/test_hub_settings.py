"""A setting that changes the result is followed as its own library does, or is refused."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from ndbridge.infer import Classifier, ObjectDetector, Predictor
from support.hub_settings import (
    CONVNEXT,
    DETR,
    DETRS,
    OLD,
    PADDED,
    PROCESSORS,
    TIMM,
    VIT,
    processor,
    with_files,
)
from support.seeded_models import RECORDS, pixels, recorded
from support.tiny_resnets import CLASSES, Timm, Transformers

PICTURE = pixels(45, 70, 3)
EXPECTED = dict(np.load(RECORDS / "settings.npz"))
LATER = {"transformers_version": "9.0.0"}


def assert_near(actual, expected, within=1e-12):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=within * np.abs(expected).max())


@pytest.mark.parametrize("case", DETRS)
def test_detr_as_transformers_builds_it(case, tmp_path):
    name, config = DETRS[case]
    predictor = Predictor(recorded(name, tmp_path, **config)[0], dtype="float64")
    assert_near(predictor(pixels(1, 3, 45, 70) / 64 - 2)[0], EXPECTED[case])


@pytest.mark.parametrize("case", PROCESSORS)
def test_images_as_transformers_prepares_them(case, tmp_path):
    detector = ObjectDetector(with_files("detr", tmp_path, PROCESSORS[case]))
    assert_near(detector.prepare_image(PICTURE), EXPECTED[case], 1e-6)


def test_detr_passes_over_max_size_without_a_size(tmp_path):
    steps = Predictor(with_files("detr", tmp_path, processor(DETR | {"max_size": 900}))).preprocess
    assert (steps.size, steps.longest) == (800, 1333)


@pytest.mark.parametrize(
    "files",
    [
        processor(VIT | {"do_resize": None}),
        processor(VIT | {"default_to_square": False}),
        processor(VIT | PADDED | {"do_pad": True}),
        processor(VIT | {"auto_map": {"AutoImageProcessor": "mine.Processor"}}),
        processor(VIT | {"image_processor_type": "ViTImageProcessorOfMine"}),
        processor(VIT | {"do_something_new": True}) | {"config.json": LATER},
        processor(CONVNEXT | {"crop_pct": 1.5}),
        processor(DETR | {"size": 8, "max_size": None}),
        processor(DETR | PADDED),
    ],
)
def test_other_steps_are_asked_for(files, tmp_path):
    with pytest.raises(ValueError, match="does not say how to prepare"):
        Predictor(with_files("detr", tmp_path, files)).predict_image(PICTURE)


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("vit", {"is_causal": True}, "is_causal"),
        ("vit", {"pruned_heads": {"0": [1]}}, "pruned_heads"),
        ("vit", {"quantization_config": {"quant_method": "fp8"}}, "quantization_config"),
        ("vit", {"transformers_weights": "other.safetensors"}, "transformers_weights"),
        ("vit", {"configuration_files": ["config.4.0.0.json"]}, "configuration_files"),
        ("vit", {"per_layer_config": {"1": {"hidden_act": "relu"}}}, "per_layer_config"),
        ("vit", {"auto_map": {"AutoModelForImageClassification": "mine.Model"}}, "auto_map"),
        ("vit", {"problem_type": "multi-label"}, "problem_type 'multi-label'"),
        ("vit", LATER | {"something_new": 2}, "something_new"),
        ("detr_pooled", LATER | {"backbone_config": TIMM | {"something_new": 2}}, "something_new"),
        ("detr_pooled", {"backbone_config": TIMM | {"out_indices": [3]}}, "does not use"),
        ("detr_pooled", {"backbone_config": TIMM | {"features_only": False}}, "features_only"),
        ("detr_pooled", OLD | {"backbone_kwargs": {"act_layer": "silu"}}, "act_layer"),
        ("timm_wrapper", {"pretrained_cfg": {"global_pool": "max"}}, "global_pool"),
        ("timm_wrapper", {"pretrained_cfg": {"something_new": 2}}, "something_new"),
        ("timm_wrapper", {"pretrained_cfg": {"input_size": [1, 8, 8]}}, "1 input channels"),
    ],
)
def test_refused_by_name(name, config, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        Predictor(recorded(name, tmp_path, **config)[0])


@pytest.mark.parametrize("config", [LATER, {"trained_by": "me", "pruned_heads": {}}])
@pytest.mark.parametrize("name", ["vit", "vit_headless", "detr", "detr_pooled", "timm_wrapper"])
def test_what_transformers_saves_is_known_and_notes_do_no_harm(name, config, tmp_path):
    assert Predictor(recorded(name, tmp_path, **config)[0]).preprocess is not None


def test_a_model_that_transformers_wrapper_saved(tmp_path):
    folder, expected = recorded("timm_wrapper", tmp_path)
    assert all(name.startswith("timm_model.") for name in load_file(folder / "model.safetensors"))
    classifier = Classifier(folder, dtype="float64")
    assert classifier.labels == ["ant", "bee", "cat", "dog"]
    assert_near(classifier.prepare_image(PICTURE), expected["sample"][0], 1e-6)
    assert_near(Predictor(folder, dtype="float64")(expected["sample"])[0], expected["logits"])


def test_a_processor_beside_a_wrapped_model(tmp_path):
    folder = with_files("timm_wrapper", tmp_path, PROCESSORS["combined file alone"])
    assert_near(Classifier(folder).prepare_image(PICTURE), EXPECTED["combined file alone"], 1e-6)
    (folder / "processor_config.json").unlink()
    assert Classifier(with_files("timm_wrapper", tmp_path, processor(VIT))).preprocess is None


@pytest.mark.parametrize("kind", [Timm, Transformers])
@pytest.mark.parametrize(
    ("problem", "function"),
    [
        ("multi_label_classification", lambda x: 1 / (1 + np.exp(-x))),
        ("regression", lambda x: x),
        ("single_label_classification", lambda x: np.exp(x) / np.exp(x).sum()),
    ],
)
def test_problem_type(kind, problem, function, tmp_path, rng):
    model, x = kind(), rng.random((1, 3, 32, 32))
    classifier = Classifier(model.write(tmp_path, problem_type=problem), dtype="float64")
    by_index = sorted(classifier.classify(x[0], top_k=CLASSES), key=lambda each: each.index)
    assert_near(np.array([each.probability for each in by_index]), function(model.logits(x)[0]))


def timm_with(folder, model, **settings):
    path = model.write(folder) / "config.json"
    config = json.loads(path.read_text())
    config["pretrained_cfg"] |= settings
    path.write_text(json.dumps(config))
    return folder


def test_timm_drops_a_background_class(tmp_path, rng):
    model, x = Timm(), rng.random((1, 3, 32, 32))
    folder = timm_with(tmp_path, model, label_offset=1, num_classes=CLASSES - 1)
    assert_near(Predictor(folder)(x)[0], model.logits(x)[:, 1:])


def test_timm_spreads_one_mean_over_the_channels(tmp_path):
    steps = Predictor(timm_with(tmp_path, Timm(), mean=[0.25], std=[0.5])).preprocess
    assert (steps.mean, steps.std) == ((0.25,) * 3, (0.5,) * 3)
