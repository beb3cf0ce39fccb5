"""Graphs that are damaged, foreign, unsupported or paired with the wrong weights."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ndbridge.infer import Predictor
from support.mxnet_checkpoints import FIXTURES, places, recorded, write_graph

GRAPH = (FIXTURES / "sagemaker" / "model-symbol.json").read_text()
WEIGHTS = FIXTURES / "sagemaker" / "model-0012.params"


def test_everything_unsupported_is_named_at_once(tmp_path):
    prefix = write_graph(
        tmp_path,
        ("relu", "first", ["data"], {}),
        ("Correlation", "a", ["first"], {}),
        ("Custom", "b", ["a"], {"op_type": "proposal"}),
        ("Activation", "c", ["b"], {"act_type": "swish"}),
        ("Dropout", "d", ["c"], {"mode": "always"}),
        ("Pooling", "e", ["d"], {"from_a_fork": "1", "cudnn_off": "1", "__layout__": "NCHW"}),
    )
    with pytest.raises(ValueError, match="not supported") as caught:
        Predictor(prefix)
    expected = ["Activation with act_type=swish", "Correlation", "Custom with op_type=proposal"]
    expected += ["Dropout with mode=always", "Pooling with from_a_fork=1"]
    assert str(expected) in str(caught.value)
    assert Predictor(prefix, outputs="first").predict([-1.0, 1.0])[0].tolist() == [0, 1]


@pytest.mark.parametrize("text", ["(2,3)", "[2, 3]", "(2L, 3L,)", " ( 2 , -1 ) "])
def test_tuples_as_each_language_wrote_them(tmp_path, text):
    prefix = write_graph(tmp_path, ("Reshape", "r", ["data"], {"shape": text}))
    assert Predictor(prefix).predict(np.ones(6))[0].shape == (2, 3)


@pytest.mark.parametrize("text", ["(1+1, 3)", "(len('ab'), 3)", "(2.5, 3)", "(2,,3)"])
def test_settings_are_never_evaluated(tmp_path, text):
    with pytest.raises(ValueError, match="Reshape with shape="):
        Predictor(write_graph(tmp_path, ("Reshape", "r", ["data"], {"shape": text})))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        (GRAPH[:500], "cut short"),
        ("[" * 100_000, "nested too deeply"),
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ('{"architectures": ["ResNet"]}', "not an MXNet graph"),
        ('{"nodes": [{"op": "relu"}], "heads": [[0, 0]]}', "node 0 lacks"),
        (GRAPH.replace('"inputs":[[0,0,0]', '"inputs":[[9,0,0]'), "not the output of an earlier"),
        (GRAPH.replace('"num_hidden":"3"', '"flatten":"1"'), "FullyConnected 'fc1'.*num_hidden"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_whole_graph(tmp_path, text, message):
    (tmp_path / "deploy.json").write_text(text)
    with pytest.raises(ValueError, match=f"cannot load .*deploy.json.*{message}"):
        Predictor(tmp_path / "deploy.json", weights=WEIGHTS)


def test_damaged_shapes(tmp_path):
    folder = shutil.copytree(FIXTURES / "sagemaker", tmp_path / "model")
    (folder / "model-shapes.json").write_text('{"data": [1, 3, 8, 8]}')
    with pytest.raises(ValueError, match=r"model-shapes\.json must look like"):
        Predictor(folder)


def test_the_weights_of_another_graph(tmp_path):
    with pytest.raises(ValueError, match=r"weights lack \d+ .*'resnetv10_conv0_weight'.*'bn_data_"):
        Predictor(FIXTURES / "resnet_v1", weights=WEIGHTS)
    layer = ("Convolution", "c", ["data", "w"], {"kernel": "(3,)", "num_filter": "1"})
    with pytest.raises(ValueError, match="save_parameters"):
        Predictor(write_graph(tmp_path, layer, weights={"features.0.weight": np.ones((1, 1, 3))}))
    with pytest.raises(ValueError, match="have no names"):
        Predictor(write_graph(tmp_path, layer, weights=[np.ones((1, 1, 3))]))
    with pytest.raises(ValueError, match=r"\(1, 1, 2\), which does not suit 1 filters"):
        Predictor(write_graph(tmp_path, layer, weights={"w": np.ones((1, 1, 2))}))(
            np.ones((1, 1, 4))
        )


@settings(max_examples=100)
@given(
    st.integers(0, len(list(places(json.loads(GRAPH)))) - 1),
    st.sampled_from([None, -1, 0, 3, 1.5, "", "0", "-1", "(0,0)", "()", "null", "Pooling", [], {}]),
)
def test_any_damage_gives_a_result_or_a_value_error(tmp_path_factory, at, replacement):
    document, path = json.loads(GRAPH), tmp_path_factory.getbasetemp() / "damaged.json"
    container, key = list(places(document))[at]
    container[key] = replacement
    path.write_text(json.dumps(document))
    try:
        model = Predictor(path, weights=WEIGHTS)
        outputs = model.predict(*[recorded("sagemaker")[0]] * len(model.inputs))
    except ValueError as error:
        outputs = [error]
    assert len(outputs) == 1
