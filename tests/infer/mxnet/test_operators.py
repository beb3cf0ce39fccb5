"""Each operator against what MXNet gave for the cases in fixtures/operator_cases.py."""

import json
import math
from collections import defaultdict

import numpy as np
import pytest

from ndbridge.infer import DataDesc, Predictor
from ndbridge.infer._importers.mxnet.graph import read_graph
from ndbridge.infer._importers.mxnet.operators import OPERATORS
from support import DEVICE, FLOATS, ROOT, as_numpy_like, assert_close, assert_same
from support.mxnet_checkpoints import FIXTURES, write_graph

FOLDER = FIXTURES / "operators"


def read_cases():
    """The inputs by name, and the expected outputs by operator and then by name."""
    with np.load(FOLDER / "expected.npz") as stored:
        arrays = dict(stored)
    graph = json.loads((FOLDER / "model-symbol.json").read_text())
    index, rest = json.loads(arrays.pop("index").item()), arrays.pop("outputs")
    cases = defaultdict(dict)
    for (name, (dtype, shape)), head in zip(index.items(), graph["heads"], strict=True):
        values, rest = np.split(rest, [math.prod(shape)])
        cases[graph["nodes"][head[0]]["op"]][name] = values.astype(dtype).reshape(shape)
    return arrays, cases


INPUTS, CASES = read_cases()


@pytest.mark.every_device
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("operator", CASES)
def test_operator_agrees_with_mxnet(operator, dtype):
    model = Predictor(FOLDER, outputs=list(CASES[operator]), dtype=dtype, device=DEVICE)
    outputs = model.predict({desc.name: INPUTS[desc.name] for desc in model.inputs})
    for (name, expected), actual in zip(CASES[operator].items(), outputs, strict=True):
        if expected.dtype.kind == "f":
            empty_windows = expected == -np.inf  # the lowest float64, once stored as float32
            expected = np.where(empty_windows, np.finfo(dtype).min, expected.astype(dtype))
        actual, expected = as_numpy_like(actual, expected)
        np.testing.assert_allclose(actual, expected, rtol=3e-6, atol=1e-6, err_msg=name)


def test_outputs_have_mxnets_names():
    graph = read_graph(json.loads((FOLDER / "model-symbol.json").read_text()))
    assert {head.name for head in graph.heads} == {name for case in CASES.values() for name in case}


def test_the_manual_lists_every_operator():
    manual = (ROOT / "docs" / "mxnet.md").read_text(encoding="utf-8")
    names = defaultdict(list)
    for name, operator in OPERATORS.items():
        names[id(operator)].append(name.removeprefix("_contrib_"))
    unlisted = [
        group
        for group in names.values()
        if not any(f"`{name}`" in manual or name.endswith("_scalar") for name in group)
    ]
    assert unlisted == []


def run(folder, op, x, weights=None, **settings):
    layer = (op, "layer", ["data", *(weights or {})], settings)
    return Predictor(write_graph(folder, layer, weights=weights)).predict(x)[0]


def test_rrelu_takes_its_mean_slope(tmp_path):
    y = run(
        tmp_path, "LeakyReLU", [-8.0, 8.0], act_type="rrelu", lower_bound="0.25", upper_bound="0.5"
    )
    assert_same(y, np.array([-3.0, 8.0]))


def test_the_activations_of_mxnet_2(tmp_path):
    x = np.array([-30, -1, 0.5, 30])
    assert_close(
        run(tmp_path, "Activation", x, act_type="log_sigmoid"), -np.log1p(np.exp(-x)), ulps=4
    )
    mish = x * np.tanh(np.log1p(np.exp(x)))
    assert_close(run(tmp_path, "Activation", x, act_type="mish"), mish, ulps=8)


def test_convolution_with_channels_last(tmp_path, rng):
    x, weight = rng.integers(-4, 5, (1, 2, 3, 4)) * 1.0, rng.integers(-4, 5, (5, 2, 1, 4)) * 1.0
    settings = {"kernel": "(2,1)", "num_filter": "5", "no_bias": "1", "layout": "NHWC"}
    y = run(tmp_path, "Convolution", x, {"w": weight}, **settings)
    assert_same(y, np.einsum("nhwc,ohc->nwo", x, weight[:, :, 0])[:, None])


def test_float64_keeps_every_digit(tmp_path):
    weights = {"w": np.array([[[1, -1]]], "float32")}
    settings = {"kernel": "(2,)", "num_filter": "1", "no_bias": "True"}
    assert run(tmp_path, "Convolution", [[[1 + 2**-40, 1]]], weights, **settings).item() == 2**-40
    assert run(tmp_path, "_mul_scalar", [1.0], scalar="0.1").item() == 0.1
    assert run(tmp_path, "Cast", [0.1], dtype="float16").item() == 0.1


@pytest.mark.parametrize(("version", "expected"), [(904, [2.0]), (905, [1.0, 0.0])])
def test_argmax_over_axis_minus_one_was_once_over_everything(tmp_path, version, expected):
    layer = ("argmax", "best", ["data"], {"axis": "-1"})
    prefix = write_graph(tmp_path, layer, attrs={"mxnet_version": ["int", version]})
    assert Predictor(prefix).predict([[1.0, 2.0], [4.0, 3.0]])[0].tolist() == expected


@pytest.mark.parametrize(
    ("op", "settings", "expected"),
    [
        ("reciprocal", {}, [1, 0, 0, 0, 0, -1]),
        ("exp", {}, [2, 7, 1096, 0, 54, 0]),
        ("erf", {}, [0, 0, 1, 0, 0, 0]),
        ("softsign", {}, [0] * 6),
        ("_mul_scalar", {"scalar": "2.5"}, [2, 4, 14, -6, 8, -2]),
        ("_rdiv_scalar", {"scalar": "2.5"}, [2, 1, 0, 0, 0, -2]),
        ("_equal_scalar", {"scalar": "2.5"}, [0, 1, 0, 0, 0, 0]),
        ("_hypot_scalar", {"scalar": "2"}, [2, 2, 7, 3, 4, 2]),
        ("_power_scalar", {"scalar": "-1"}, [1, 0, 0, 0, 0, -1]),
        ("_rpower_scalar", {"scalar": "2"}, [2, 4, 128, 0, 16, 0]),
        ("clip", {"a_min": "1.5", "a_max": "4.5"}, [1, 2, 4, 1, 4, 1]),
        ("_contrib_div_sqrt_dim", {}, [1, 2, 7, -3, 4, -1]),
        ("_contrib_arange_like", {"step": "0.5"}, [0] * 6),
    ],
)
def test_integers_stay_integers(tmp_path, op, settings, expected):
    """The values are MXNet 1.9.1's."""
    prefix = write_graph(tmp_path, (op, "layer", ["data"], settings))
    (y,) = Predictor(prefix, inputs=[DataDesc("data", (2, 3), "int32")])([[1, 2, 7], [-3, 4, -1]])
    assert_same(y, np.int32(expected).reshape(2, 3))


def test_in_numpy_mode_a_fraction_makes_integers_floats(tmp_path):
    prefix = write_graph(tmp_path, ("_npi_multiply_scalar", "y", ["data"], {"scalar": "2.5"}))
    assert Predictor(prefix, inputs=[DataDesc("data", (1,), "int32")])([3])[0].item() == 7.5


def test_a_graph_without_weights_as_mxnet_exports_it(tmp_path):
    prefix = write_graph(tmp_path, ("relu", "y", ["data"], {}))
    (tmp_path / "net-0000.params").write_bytes(b"\x12\x01" + bytes(30))
    assert Predictor(prefix)([[-1.0, 2.0]])[0].tolist() == [[0, 2]]


def test_a_length_that_mxnet_would_infer_is_not_counted_as_one(tmp_path):
    layers = [
        ("_ones", "state", [], {"shape": "(0, 2)"}),
        ("elemwise_add", "sum", ["data", "state"], {}),
        ("sum", "count", ["state"], {}),
        ("broadcast_div", "y", ["sum", "count"], {}),
    ]
    prefix = write_graph(tmp_path, *layers)
    assert_same(Predictor(prefix, outputs="sum")(np.ones((3, 2)))[0], np.full((3, 2), 2.0))
    for outputs in (None, "state"):
        with pytest.raises(ValueError, match="the length that _ones 'state' leaves at 0"):
            Predictor(prefix, outputs=outputs)


def test_a_softmax_in_doubles_makes_a_model_of_doubles(tmp_path):
    assert run(tmp_path, "softmax", np.float32([[0, 1]]), dtype="float64").dtype == "float64"
