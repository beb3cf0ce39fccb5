"""Finding a checkpoint's files, its inputs' shapes and its labels."""

import shutil

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, Predictor, Preprocess
from ndbridge.infer._importers.opening import open_model
from support import ROOT, assert_same
from support.mxnet_checkpoints import FIXTURES, assert_outputs, recorded, write_graph

DATA, EXPECTED = recorded("sagemaker")
CAT = ROOT / "examples" / "cat.png"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "sagemaker", tmp_path / "run [1]")


@pytest.mark.parametrize("name", ["", "model", "model-symbol.json", "model-0012.params"])
def test_any_path_of_a_checkpoint_finds_the_rest(folder, name):
    (folder / "._model-symbol.json").write_bytes(b"\0\5\26\7")
    assert_outputs(Predictor(folder / name).predict(DATA), EXPECTED)


def test_a_prefix_that_could_be_a_hub_name(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert_outputs(Predictor("model", epoch=12).predict(DATA), EXPECTED)


def test_an_epoch_is_asked_for_when_there_are_several(folder):
    shutil.copy(FIXTURES / "release_0_8" / "model-0000.params", folder / "model-10000.params")
    with pytest.raises(ValueError, match=r"epochs \[12, 10000\]; choose one with epoch="):
        Predictor(folder)
    with pytest.raises(FileNotFoundError, match=r"model-0003.params.*\[12, 10000\]"):
        Predictor(folder / "model", epoch=3)
    assert_outputs(Predictor(folder / "model", epoch=12).predict(DATA), EXPECTED)
    assert (
        Classifier(folder, epoch=np.int64(12)).classify(DATA[0])[0].index == EXPECTED[0][0].argmax()
    )


def test_two_files_with_unrelated_names(folder):
    graph = (folder / "model-symbol.json").rename(folder / "deploy.json")
    weights = (folder / "model-0012.params").rename(folder / "train.params")
    assert_outputs(Predictor(graph, weights=weights).predict(DATA), EXPECTED)
    assert_outputs(Predictor(folder).predict(DATA), EXPECTED)
    assert Classifier(graph, weights=weights).labels == ["cat", "dog", "bird"]
    with pytest.raises(FileNotFoundError, match="name it with weights="):
        Predictor(graph)
    with pytest.raises(ValueError, match="holds only weights"):
        Predictor(weights)


def test_weights_as_mxnet_2_and_converters_save_them(folder):
    arrays = {name[4:]: array for name, array in nd.load(folder / "model-0012.params").items()}
    nd.save(folder / "w.npz", arrays | {"data": nd.zeros((1, 3, 8, 8), dtype="float32")})
    (folder / "w.npz").replace(folder / "model-0012.params")
    assert_outputs(Predictor(folder).predict(DATA), EXPECTED)


def test_a_graph_saved_by_an_editor(folder):
    graph = folder / "model-symbol.json"
    graph.write_text(graph.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert_outputs(Predictor(folder).predict(DATA), EXPECTED)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"epoch": "12"}, TypeError, "whole number"),
        ({"weights": {}}, TypeError, "path of a .params file"),
        ({"weights": "w.params", "epoch": 12}, ValueError, "nothing to choose"),
        ({"weights": "absent.params"}, FileNotFoundError, "absent.params"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        Predictor(FIXTURES / "sagemaker", **options)


def test_paths_that_name_no_single_checkpoint(folder):
    with pytest.raises(FileNotFoundError, match=r"no MXNet graph .*other-symbol.json"):
        Predictor(folder / "other", epoch=0)
    with pytest.raises(ValueError, match="unpack it"):
        Predictor(folder / "model.tar.gz")
    shutil.copy(folder / "model-symbol.json", folder / "other-symbol.json")
    with pytest.raises(ValueError, match="more than one MXNet graph"):
        Predictor(folder)


@pytest.mark.parametrize(
    ("name", "shape", "layout"),
    [
        ("resnet_v2", (None, 3, None, None), "NCHW"),
        ("yolo", (None, None, None, 3), "NHWC"),
        ("sagemaker", (None, 3, 8, 8), "NCHW"),
    ],
)
def test_inputs_are_described_by_the_first_layers(name, shape, layout):
    assert Predictor(FIXTURES / name).inputs == [nd.DataDesc("data", shape, "float32", layout)]


def test_a_predictor_takes_other_shapes_than_the_recorded_one():
    (shares,) = Predictor(FIXTURES / "sagemaker").predict(np.ones((5, 3, 11, 9), "float32"))
    assert shares.shape == (5, 3)


def test_a_flattened_input_may_have_any_rank(tmp_path):
    layer = ("FullyConnected", "fc", ["data", "w"], {"num_hidden": "1", "no_bias": "True"})
    model = Predictor(write_graph(tmp_path, layer, weights={"w": np.ones((1, 4))}))
    assert model.inputs[0].shape == (None, 4)
    for shape in [(2, 4), (2, 1, 2, 2)]:
        assert_same(model.predict(np.arange(8).reshape(shape))[0], np.array([[6.0], [22.0]]))
    with pytest.raises(ValueError, match=r"FullyConnected 'fc'.*\(1, 4\).*need \(1, 5\)"):
        model.predict(np.ones((2, 5)))


@pytest.mark.parametrize("shape", [(3, 16, 16), (1, 16, 16, 3)])
def test_an_image_with_the_wrong_axes(shape):
    with pytest.raises(ValueError, match=r"takes 'data' of shape \(None, 3, None, None\).*NCHW"):
        Predictor(FIXTURES / "resnet_v1").predict(np.ones(shape))


def test_a_classifier_takes_its_shape_and_labels_from_the_folder():
    ranked = Classifier(FIXTURES / "sagemaker").classify(DATA[0])
    expected = dict(zip(["cat", "dog", "bird"], EXPECTED[0][0].tolist(), strict=True))
    assert {each.label: each.probability for each in ranked} == pytest.approx(expected, abs=1e-6)


def test_an_unrecorded_shape_stays_free(tmp_path):
    data, (logits,) = recorded("resnet_v1")
    Predictor(FIXTURES / "resnet_v1").save(tmp_path / "model.ndb")
    saved = Predictor(tmp_path / "model.ndb")
    assert saved.inputs[0].shape == (None, 3, None, None)
    np.testing.assert_allclose(saved(data)[0], logits, atol=1e-5)
    classifier = Classifier(FIXTURES / "resnet_v1")
    assert classifier.classify(data[0])[0].index == logits[0].argmax()
    with pytest.raises(ValueError, match="does not say how to prepare an image"):
        classifier.classify_image(CAT)


def test_an_unrecorded_shape_is_asked_for(tmp_path):
    data, (logits,) = recorded("resnet_v1")
    with pytest.raises(ValueError, match="inputs="):
        Classifier(FIXTURES / "alexnet_vgg")
    with pytest.raises(ValueError, match="inputs="):
        Predictor(FIXTURES / "alexnet_vgg").save(tmp_path / "model.ndb")
    with pytest.raises(ValueError, match=r"FullyConnected.*does not record the size.*inputs="):
        _ = Predictor(FIXTURES / "alexnet_vgg").outputs
    described = {"inputs": [nd.DataDesc("data", (None, 3, 16, 16))]}
    for options in (described, {"preprocess": Preprocess(size=(16, 16))}):
        best = Classifier(FIXTURES / "resnet_v1", **options).classify(data[0])[0]
        assert best.probability == pytest.approx(1 / np.exp(logits[0] - logits[0].max()).sum())


def test_preprocessing_is_never_guessed():
    with pytest.raises(ValueError, match="preprocess"):
        Classifier(FIXTURES / "sagemaker").classify_image(CAT)


def test_an_inner_layer_is_saved_despite_the_labels(tmp_path):
    Predictor(FIXTURES / "sagemaker", outputs="flatten0").save(tmp_path / "features.ndb")
    assert Predictor(tmp_path / "features.ndb").outputs == [nd.DataDesc("flatten0", (None, 4))]


def test_a_variable_named_in_inputs_is_no_label_or_weight(tmp_path):
    prefix = write_graph(tmp_path, ("_mul", "product", ["label", "mask_weight"], {}))
    inputs = [nd.DataDesc(name, (None,), "int32") for name in ("label", "mask_weight")]
    assert_same(Predictor(prefix, inputs=inputs).predict([2], [3])[0], np.array([6], "int32"))
    with pytest.raises(ValueError, match=r"takes the inputs \['label', 'mask_weight'\]"):
        Predictor(prefix, inputs=[*inputs, nd.DataDesc("more", (1,))])


@pytest.mark.parametrize(
    ("units", "tail", "labels"),
    [
        (2, ("Flatten", {}), ["cat", "dog"]),
        (5, ("Flatten", {}), []),
        (2, ("UpSampling", {"scale": "2", "sample_type": "nearest", "num_args": "1"}), []),
    ],
)
def test_a_synset_labels_only_classes(tmp_path, units, tail, labels):
    settings = {"kernel": "(1, 1)", "num_filter": str(units), "no_bias": "True"}
    layers = ("Convolution", "conv", ["data", "w"], settings), (tail[0], "out", ["conv"], tail[1])
    prefix = write_graph(tmp_path, *layers, weights={"w": np.ones((units, 3, 1, 1))})
    (tmp_path / "synset.txt").write_text("cat\ndog\n")
    Predictor(prefix, inputs=[nd.DataDesc("data", (None, 3, 1, 1))]).save(tmp_path / "net.ndb")
    assert open_model(tmp_path / "net.ndb").labels() == labels


def test_a_map_of_pixels_is_saved_without_the_synset(tmp_path):
    settings = {"kernel": "(1, 1)", "num_filter": "2", "no_bias": "True"}
    layer = ("Convolution", "conv", ["data", "w"], settings)
    prefix = write_graph(tmp_path, layer, weights={"w": np.ones((2, 3, 1, 1), "f4")})
    (tmp_path / "synset.txt").write_text("cat\ndog\n")
    Predictor(prefix).save(tmp_path / "net.ndb", shapes=[(None, 3, 4, 5)])
    (scores,) = Predictor(tmp_path / "net.ndb").predict(np.ones((1, 3, 4, 5), "f4"))
    assert_same(scores, np.full((1, 2, 4, 5), 3, "f4"))
    assert open_model(tmp_path / "net.ndb").labels() == []


def test_a_classifier_refuses_a_synset_of_another_length(tmp_path):
    settings = {"num_hidden": "3", "no_bias": "True"}
    layer = ("FullyConnected", "scores", ["data", "w"], settings)
    prefix = write_graph(tmp_path, layer, weights={"w": np.eye(3)})
    (tmp_path / "synset.txt").write_text("cat\ndog\n")
    inputs = [nd.DataDesc("data", (None, 3))]
    with pytest.raises(ValueError, match=r"2 labels.*\(None, 3\)"):
        Classifier(prefix, inputs=inputs)
    classifier = Classifier(prefix, inputs=inputs, labels=["a", "b", "c"])
    assert classifier.classify([0.0, 5.0, 1.0], 1)[0].label == "b"
