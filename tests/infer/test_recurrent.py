"""A recurrent layer from any source is saved as one scan, for sequences of any length."""

import zipfile

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge.infer import DataDesc, Predictor
from support import assert_same, onnx_graphs
from support.mxnet_checkpoints import write_graph
from support.onnx_graphs import node

FEATURES, UNITS = 2, 3


def scans_in(path):
    with zipfile.ZipFile(path) as file:
        return file.read("programs/float32-1.txt").count(b"internal.scan")


def assert_any_length(model, path, scans, rng, expected):
    model.save(path)
    saved = Predictor(path)
    assert (saved.inputs[0].shape, scans_in(path)) == ((None, None, FEATURES), scans)
    for sides in (1, 1), (2, 7), (7, 2), (200, 3):
        x = rng.standard_normal((*sides, FEATURES), "f4")
        assert_same(saved(x)[0], model(x)[0])
        np.testing.assert_allclose(saved(x)[0], expected(x), atol=1e-5)


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_onnx(op, gates, rng, tmp_path):
    weights = {
        name: rng.standard_normal((2, gates * UNITS, width), "f4") / 2
        for name, width in (("w", FEATURES), ("r", UNITS))
    }
    nodes = [node(op, "x w r", hidden_size=UNITS, direction="bidirectional")]
    inputs = {"x": ("float32", ("steps", "samples", FEATURES))}
    path = onnx_graphs.saved(tmp_path, onnx_graphs.model(nodes, inputs, weights=weights))

    def expected(x):
        return onnx_graphs.runtime_outputs(path, {"x": x})[0]

    assert_any_length(Predictor(path), tmp_path / "m.ndb", 2, rng, expected)


def test_mxnet(rng, tmp_path):
    w, r = (rng.standard_normal((UNITS, n), "f4") / 2 for n in (FEATURES, UNITS))
    settings = {"mode": "rnn_tanh", "state_size": UNITS, "num_layers": 1}
    prefix = write_graph(
        tmp_path,
        ("_zeros", "state", [], {"shape": (1, 0, UNITS)}),
        ("RNN", "rnn", ["data", "packed", "state"], settings),
        weights={"packed": np.concatenate([w.ravel(), r.ravel(), np.zeros(2 * UNITS, "f4")])},
    )

    def expected(x):
        states = [np.zeros((x.shape[1], UNITS))]
        for step in x:
            states.append(np.tanh(step @ w.T + states[-1] @ r.T))
        return states[1:]

    assert_any_length(Predictor(prefix), tmp_path / "m.ndb", 1, rng, expected)


def test_train(rng, tmp_path):
    layer = train.LSTM(UNITS).initialize(nd.ones((1, 1, FEATURES), dtype="float32"), seed=0)
    model = Predictor(layer, inputs=[DataDesc("x", (None, None, FEATURES))])
    assert_any_length(model, tmp_path / "m.ndb", 1, rng, layer)
