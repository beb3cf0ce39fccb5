"""Whole networks against what MXNet gave for the cases in fixtures/network_cases.py."""

import gc
from collections import Counter

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.traced import Input, trace_function
from ndbridge.infer import Predictor
from support import DEVICE, FLOATS, assert_same_bits
from support.mxnet_checkpoints import FIXTURES, assert_outputs, recorded, write_graph

NETWORKS = sorted({path.parent.name for path in FIXTURES.glob("*/expected.npz")} - {"operators"})


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", NETWORKS)
def test_network_agrees_with_mxnet(name, dtype):
    data, expected = recorded(name)
    assert_outputs(
        Predictor(FIXTURES / name, dtype=dtype, device=DEVICE).predict(data), expected, dtype
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_saved_network_gives_the_same_bits_for_any_batch(name, tmp_path):
    data, _ = recorded(name)
    model = Predictor(FIXTURES / name)
    model.save(tmp_path / "model.ndb", shapes=[(None, *data.shape[1:])])
    saved = Predictor(tmp_path / "model.ndb").predict(data[[1, 0, 1]])
    for actual, expected in zip(saved, model.predict(data), strict=True):
        assert_same_bits(actual, np.asarray(expected)[[1, 0, 1]])


def test_float64_weights_make_a_float64_model():
    data, expected = recorded("doubles")
    assert_outputs(Predictor(FIXTURES / "doubles").predict(data), expected, "float64", within=1e-14)


def test_layers_become_the_ops_that_passes_look_for():
    model = Predictor(FIXTURES / "alexnet_vgg")
    graph = trace_function(model, [Input(np.dtype("float32"), (1, 3, 20, 20))]).graph
    ops = Counter(node.op for node in graph.nodes() if node.operands)
    assert ops == {"conv": 2, "maximum": 3, "max_pool": 2, "reshape": 1, "matmul": 2, "add": 2}


def test_weights_are_held_once(tmp_path):
    weight = np.ones((512, 1024), "float32")
    layer = ("_plus", "sum", ["data", "w"], {})
    prefix = write_graph(tmp_path, layer, weights={"w": weight, "unused": weight})
    gc.collect()
    before = nd.live_bytes()
    model = Predictor(prefix)
    for shape in [(1,), (1, 1), (1, 1024)]:
        model.predict(np.ones(shape, "float32"))
    gc.collect()
    assert weight.nbytes <= nd.live_bytes() - before < 1.5 * weight.nbytes


def test_a_deep_graph_needs_no_recursion(tmp_path):
    layers = [("_plus_scalar", f"x{at + 1}", [f"x{at}"], {"scalar": "1"}) for at in range(3000)]
    assert Predictor(write_graph(tmp_path, *layers)).predict([0.5])[0].item() == 3000.5


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("multibox", ["cls_prob_output", "det_out_output"]),
        ("arcface", ["blockgrad0_output"]),
        ("release_0_8", ["softmax_output"]),
    ],
)
def test_training_heads_and_labels_are_pruned(name, names):
    model = Predictor(FIXTURES / name, inputs=[nd.DataDesc("data", recorded(name)[0].shape)])
    assert [desc.name for desc in model.outputs] == names


def test_a_head_that_needs_its_label_can_still_be_asked_for():
    model = Predictor(FIXTURES / "arcface", outputs="softmax")
    assert [desc.name for desc in model.inputs] == ["data", "softmax_label"]
    one, other = (model.predict(recorded("arcface")[0], [label] * 2)[0] for label in (0, 1))
    assert one[0, 0] < other[0, 0]


def test_a_graph_of_losses_suggests_a_layer(tmp_path):
    layers = [("relu", "fc", ["data"], {}), ("softmax_cross_entropy", "loss", ["fc", "truth"], {})]
    with pytest.raises(ValueError, match=r"need \['truth'\].*outputs=\['fc_output'\]"):
        Predictor(write_graph(tmp_path, *layers))


def test_inner_layers_by_either_name():
    data, (expected,) = recorded("sagemaker")
    names = ["fc1", "flatten0_output", "fc1_weight", "fc1_bias"]
    logits, features, weight, bias = Predictor(FIXTURES / "sagemaker", outputs=names).predict(data)
    assert_outputs([nd.softmax(logits), nd.softmax(features @ weight.T + bias)], [expected] * 2)


@pytest.mark.parametrize(
    ("name", "layer", "message"),
    [
        ("sagemaker", "flaten0_output", "no layer named 'flaten0_output'.*'flatten0_output'"),
        ("sagemaker", "fc1_state", "no layer named"),
        ("operators", "split0", "several outputs; name one, such as 'split0_output0'"),
    ],
)
def test_a_wrong_layer_name(name, layer, message):
    with pytest.raises(ValueError, match=message):
        Predictor(FIXTURES / name, outputs=layer)
