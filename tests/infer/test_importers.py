"""Hub-style folders: what is read equals a NumPy reference, and the rest is refused."""

import json
import shutil

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor, Preprocess
from support import FLOATS, assert_close, assert_same
from support.tiny_resnets import CLASSES, Timm, Transformers

VARIANTS = {
    "timm basic": Timm(),
    "timm bottleneck": Timm("wide_resnet50_2", bottleneck=True),
    "timm deep stem": Timm("resnet50c", bottleneck=True),
    "timm pooled shortcut": Timm("resnet26d", bottleneck=True),
    "timm tiered basic": Timm("resnet10t"),
    "timm groups": Timm("resnext50_32x4d", bottleneck=True, groups=4),
    "timm float16": Timm(stored="F16"),
    "timm float64": Timm(stored="F64"),
    "basic": Transformers("basic"),
    "bottleneck": Transformers(),
    "first stage halves": Transformers("basic", downsample_in_first_stage=True),
    "stride in the 1 x 1": Transformers(downsample_in_bottleneck=True),
    "bfloat16": Transformers(stored="BF16"),
}
GREY = np.full((40, 50, 3), 128, np.uint8)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_logits_at_odd_sizes(variant, dtype, tmp_path, rng):
    model, x = VARIANTS[variant], rng.standard_normal((2, 3, 37, 50)).astype(dtype)
    inputs = [DataDesc("x", (None, 3, 37, 50))]
    (logits,) = Predictor(model.write(tmp_path), inputs=inputs, dtype=dtype).predict(x)
    expected = model.logits(x.astype("f8"))
    assert_close(logits, expected.astype(dtype), ulps=32, scale=np.abs(expected).max())


def test_shards(tmp_path, tiny, rng):
    x = rng.standard_normal((1, 3, 32, 32))
    sharded = Predictor(Transformers().write(tmp_path, shards=3))
    assert_same(sharded(x)[0], Predictor(tiny)(x)[0])


@pytest.mark.parametrize(("stored", "own"), [("F16", "f4"), ("BF16", "f4"), ("F64", "f8")])
def test_the_weights_set_the_dtype(stored, own, tmp_path):
    predictor = Predictor(Timm(stored=stored).write(tmp_path))
    assert predictor.inputs == [DataDesc("pixel_values", (None, 3, None, None), own, "NCHW")]
    assert predictor.outputs == [DataDesc("logits", (None, CLASSES), own)]


def test_free_image_sizes(tiny, rng):
    predictor = Predictor(tiny, inputs=[DataDesc("x", (None, 3, None, None), "float64")])
    assert predictor.outputs == [DataDesc("logits", (None, CLASSES), "float64")]
    for shape in [(1, 3, 1, 1), (2, 3, 9, 21)]:
        x = rng.standard_normal(shape)
        assert_close(predictor(x)[0], Transformers().logits(x), ulps=32, scale=4)


@pytest.mark.parametrize(
    ("desc", "message"),
    [
        (DataDesc("x", (None, 3, 32, 32), "uint8"), "only the names, lengths and float dtypes"),
        (DataDesc("x", (3, 32, 32)), "only the names, lengths and float dtypes"),
        (DataDesc("x", (None, 6, 32, 32)), "the input has 6 channels"),
    ],
)
def test_inputs_that_the_model_cannot_take(tiny, desc, message):
    with pytest.raises(ValueError, match=message):
        Predictor(tiny, inputs=[desc])


def test_other_preprocessing(tiny):
    classifier = Classifier(tiny, preprocess=Preprocess(size=(20, 30)))
    assert classifier.prepare_image(GREY).shape == (3, 20, 30)
    assert len(classifier.classify_image(GREY)) == CLASSES


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        (Timm, {"architecture": "resnetblur50"}, "resnetblur50"),
        (Timm, {"architecture": "seresnet50"}, "seresnet50"),
        (Timm, {"architecture": "resnet50_gn"}, "resnet50_gn"),
        (Timm, {"architecture": "resnetv2_50"}, "resnetv2_50"),
        (Timm, {"architecture": None}, "invalid setting"),
        (Timm, {"model_args": {"output_stride": 8}}, "output_stride"),
        (Timm, {"model_args": {"act_layer": "silu"}}, "act_layer"),
        (Timm, {"global_pool": "max"}, "global_pool"),
        (Timm, {"pretrained_cfg": []}, "invalid setting"),
        (Timm, {"label_names": ["a", "b"]}, "2 labels, but the model has 6"),
        (Transformers, {"model_type": "convnext"}, "convnext"),
        (Transformers, {"hidden_act": "gelu"}, "gelu"),
        (Transformers, {"layer_type": "preactivation"}, "preactivation"),
        (Transformers, {"layer_type": "basic"}, "does not use"),
        (Transformers, {"depths": [1, 1]}, "does not use"),
        (Transformers, {"depths": [1, 3]}, "lack 'resnet.encoder.stages.1.layers.2"),
        (Transformers, {"depths": [1, "2"]}, "depths must hold whole numbers, not '2'"),
        (Transformers, {"downsample_in_bottleneck": "false"}, "must hold true or false"),
        (Transformers, {"id2label": {"0": None}}, "id2label must hold text"),
        (Timm, {"pretrained_cfg": {"mean": [0, "n/a", 0]}}, "mean must hold numbers"),
        (Transformers, {"id2label": {"1": "a", "2": "b"}}, "id2label"),
    ],
)
def test_unsupported_configs(kind, config, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        Classifier(kind().write(tmp_path, **config))


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("layer1.0.se.fc1.weight", np.ones(2, "f4"), r"such as 'layer1\.0\.se"),
        ("fc.weight", np.ones((CLASSES, 20), "i8"), "quantised"),
    ],
)
def test_unsupported_weights(name, values, message, tmp_path):
    model = Timm()
    model.write(tmp_path)
    model.weights[name] = values
    with pytest.raises(ValueError, match=message):
        Classifier(model.write(tmp_path))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", b'{"model_type": ', "config.json .* not valid JSON"),
        ("config.json", b"[]", "JSON object"),
        ("preprocessor_config.json", b"\xff", "preprocessor_config.json .* not valid JSON"),
        ("model.safetensors", b"version https://git-lfs", "model.safetensors.* Git LFS pointer"),
    ],
)
def test_broken_files(tiny, file, content, message, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "model")
    (folder / file).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        Classifier(folder)


def test_a_config_saved_on_windows(tiny, tmp_path):
    config = shutil.copytree(tiny, tmp_path / "model") / "config.json"
    text = json.dumps(json.loads(config.read_text()), indent=2)
    config.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Classifier(config.parent).classify_image(GREY) == Classifier(tiny).classify_image(GREY)


def test_pickles_are_refused(tmp_path):
    pickle = (Timm().write(tmp_path) / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(FileNotFoundError, match="Pickled weights"):
        Classifier(tmp_path)
    with pytest.raises(ValueError, match="Pickled weights"):
        Classifier(pickle)


def test_shards_stay_in_the_folder(tmp_path):
    index = Timm().write(tmp_path, shards=2) / "model.safetensors.index.json"
    index.write_text(index.read_text().replace("model-0", "../model-0"))
    with pytest.raises(ValueError, match="outside its folder"):
        Classifier(tmp_path)


@pytest.mark.parametrize(
    "processor",
    [
        {"image_processor_type": "CLIPImageProcessor"},
        {"image_processor_type": "ConvNextImageProcessor", "size": {"height": 9, "width": 9}},
    ],
)
def test_unknown_preprocessing_is_not_guessed(processor, tmp_path):
    (Transformers().write(tmp_path) / "preprocessor_config.json").write_text(json.dumps(processor))
    with pytest.raises(ValueError, match="does not say how to prepare an image"):
        Classifier(tmp_path).classify_image(GREY)


def test_timm_labels(tmp_path):
    assert Classifier(Timm().write(tmp_path)).labels == []
    folder = Timm().write(tmp_path, label_names=list("abcdef"), label_descriptions={"b": "bee"})
    assert Classifier(folder).labels == ["a", "bee", *"cdef"]


def test_labels_that_may_all_apply_get_a_sigmoid(tmp_path, rng):
    model, x = Transformers(problem_type="multi_label_classification"), rng.random((1, 3, 32, 32))
    Classifier(model.write(tmp_path), dtype="float64").save(tmp_path / "m.ndb")
    by_index = sorted(Classifier(tmp_path / "m.ndb").classify(x[0]), key=lambda each: each.index)
    expected = 1 / (1 + np.exp(-model.logits(x)[0]))
    assert [each.probability for each in by_index] == pytest.approx(expected, rel=1e-12)


def test_the_working_directory_may_change(tiny, tmp_path, monkeypatch, rng):
    x = rng.standard_normal((1, 3, 32, 32))
    Predictor(tiny).save(tmp_path / "m.ndb", dtype=FLOATS)
    shutil.copytree(tiny, tmp_path / "folder")
    monkeypatch.chdir(tmp_path)
    predictors = [Predictor("folder"), Predictor("m.ndb")]
    monkeypatch.chdir(tiny)
    for predictor in predictors:  # float64 is loaded only now
        assert_same(predictor(x)[0], Predictor(tiny)(x)[0])


@pytest.mark.parametrize("dtype", FLOATS)
def test_inside_compile(tiny, dtype, rng):
    predictor, x = Predictor(tiny), nd.asarray(rng.standard_normal((3, 3, 32, 32)), dtype=dtype)
    assert_same(nd.compile(lambda x: predictor(x * 2)[0] + 1)(x), predictor(x * 2)[0] + 1)


def test_the_index_says_which_shard_holds_a_weight(tmp_path, tiny, rng):
    folder = Transformers().write(tmp_path, shards=2)
    first, last = (folder / f"model-{shard}.safetensors" for shard in (0, 1))
    nd.save(last, nd.load(last) | {name: 0 * array for name, array in nd.load(first).items()})
    x = rng.standard_normal((1, 3, 32, 32))
    assert_same(Predictor(folder)(x)[0], Predictor(tiny)(x)[0])

    nd.save(first, {})
    with pytest.raises(ValueError, match=r"in 'model-0\.safetensors', which lacks it"):
        Predictor(folder)
    (folder / "model.safetensors.index.json").write_text('{"weight_map": {"a": null}}')
    with pytest.raises(ValueError, match="no valid weight_map"):
        Predictor(folder)


@pytest.mark.parametrize("file", ["model.safetensors", "preprocessor_config.json"])
def test_a_snapshot_that_was_copied_without_its_blobs(tmp_path, file):
    link = Transformers().write(tmp_path / "copy") / file
    link.unlink()
    link.symlink_to("../../blobs/0123")
    with pytest.raises(OSError, match=f"{file} of .* is a link to a file that is not there"):
        Predictor(link.parent)
