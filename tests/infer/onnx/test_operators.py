"""Settings and opsets that the standard's cases leave out, against ONNX Runtime."""

import numpy as np
import pytest

from ndbridge.infer import Predictor
from support.onnx_graphs import assert_near, node

OLD_FORMS = [
    (7, "Slice", {"starts": [1, -3], "ends": [1000, -1], "axes": [0, 2]}),
    (7, "Pad", {"pads": [0, 0, 1, 2, 0, 0, -1, 3], "value": 1.5}),
    (7, "Pad", {"pads": [0, 0, 1, 2, 0, 0, 2, 0], "mode": "reflect"}),
    (7, "Clip", {"min": -0.5, "max": 0.25}),
    (7, "Clip", {"min": 0.0}),
    (7, "Unsqueeze", {"axes": [4, 0]}),
    (7, "Squeeze", {}),
    (7, "Squeeze", {"axes": [1]}),
    (7, "Softmax", {}),
    (11, "Softmax", {"axis": -2}),
    (11, "LogSoftmax", {"axis": 2}),
    (7, "Dropout", {"ratio": 0.5}),
    (7, "Upsample", {"scales": [1.0, 1.0, 2.0, 1.5]}),
    (7, "Upsample", {"scales": [1.0, 1.0, 2.0, 3.0], "mode": "linear"}),
    (7, "ReduceSum", {"axes": [0, 2], "keepdims": 0}),
    (11, "ReduceMax", {"axes": [-1]}),
    (13, "ReduceMean", {}),
    (13, "ReduceL2", {"axes": [3]}),
    (13, "ReduceLogSumExp", {"axes": [2, 3], "keepdims": 0}),
]


@pytest.mark.parametrize(("opset", "op", "attributes"), OLD_FORMS)
def test_attributes_that_later_became_inputs(as_runtime, normal, opset, op, attributes):
    as_runtime([node(op, "x", **attributes)], {"x": normal(3, 1, 4, 6)}, opset=opset)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [("Split", {"axis": 1, "split": [1, 3]}), ("Split", {"axis": 1}), ("TopK", {"k": 2})],
)
def test_old_forms_with_two_outputs(as_runtime, normal, op, attributes):
    as_runtime([node(op, "x", "y z", **attributes)], {"x": normal(3, 4)}, "y z", opset=7)


def test_batch_norm_with_statistics_for_each_position(as_runtime, normal):
    weights = {name: np.abs(normal(3, 4)) for name in "sbmv"}
    nodes = [node("BatchNormalization", "x s b m v", spatial=0)]
    as_runtime(nodes, {"x": normal(2, 3, 4)}, "y", weights, opset=7)


def test_group_norm_with_a_scale_for_each_group(write, normal):
    x, weights = normal(2, 6, 5), {"s": normal(2), "b": normal(2)}
    nodes = [node("GroupNormalization", "x s b", num_groups=2, epsilon=0.0)]
    groups = x.reshape(2, 2, -1)
    unit = (groups - groups.mean(2, keepdims=True)) / groups.std(2, keepdims=True)
    expected = (unit * weights["s"][:, None] + weights["b"][:, None]).reshape(x.shape)
    assert_near(Predictor(write(nodes, {"x": x}, "y", weights, opset=18))(x), [expected])


@pytest.mark.parametrize(("opset", "op"), [(9, "Upsample"), (10, "Resize")])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_old_resizing(as_runtime, normal, opset, op, mode):
    scales = np.float32([1, 1, 2.5, 0.6 if op == "Resize" else 3])
    as_runtime(
        [node(op, "x s", mode=mode)], {"x": normal(2, 2, 4, 7)}, "y", {"s": scales}, opset=opset
    )


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "places", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"]
)
@pytest.mark.parametrize("scales", [(1 / 3, 0.7), (2, 1.7)])
def test_resizing_by_rounded_scales(as_runtime, normal, mode, places, scales):
    nodes = [
        node(
            "Resize",
            "x r s",
            mode=mode,
            coordinate_transformation_mode=places,
            nearest_mode="floor",
        )
    ]
    weights = {"r": np.float32([]), "s": np.float32([1, 1, *scales])}
    as_runtime(nodes, {"x": normal(2, 2, 12, 10)}, "y", weights, opset=11)


def random_window(rng, rank):
    settings = {"strides": rng.integers(1, 4, rank).tolist()}
    if rng.random() < 0.3:
        return settings | {"auto_pad": str(rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))}
    dilations = rng.integers(1, 3, rank).tolist()
    return settings | {"pads": rng.integers(0, 3, 2 * rank).tolist(), "dilations": dilations}


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_random_convolutions(as_runtime, normal, rng, op):
    for _ in range(40):
        rank, groups = rng.integers(1, 4), int(rng.integers(1, 3))
        settings = random_window(rng, rank) | {"group": groups}
        kernel = rng.integers(3 if "auto_pad" in settings else 1, 5, rank)
        if op == "ConvTranspose" and "pads" in settings:
            settings["output_padding"] = rng.integers(0, settings["strides"]).tolist()
        weight = normal(*((3 * groups, 2) if op == "Conv" else (2 * groups, 3)), *kernel)
        x = normal(2, 2 * groups, *rng.integers(7, 10, rank))
        as_runtime(
            [node(op, "x w b", **settings)], {"x": x}, "y", {"w": weight, "b": normal(3 * groups)}
        )


def test_random_pooling(as_runtime, normal, rng):
    for _ in range(40):
        rank = rng.integers(1, 4)
        settings = random_window(rng, rank) | {"kernel_shape": rng.integers(3, 5, rank).tolist()}
        settings["ceil_mode"] = int(rng.integers(2))
        x = {"x": normal(2, 3, *rng.integers(7, 10, rank)).round()}
        order = int(rng.integers(2))
        as_runtime([node("MaxPool", "x", "y at", storage_order=order, **settings)], x, "y at")
        settings.pop("dilations", None)
        counted = int(rng.integers(2))
        as_runtime([node("AveragePool", "x", count_include_pad=counted, **settings)], x)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("RNN", 1, {"activations": ["LeakyRelu"], "activation_alpha": [0.3]}),
        ("GRU", 3, {"clip": 0.8}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("LSTM", 4, {"clip": 1.5}),
        ("LSTM", 4, {"input_forget": 1}),
    ],
)
def test_recurrence_over_sequences_of_different_lengths(
    as_runtime, normal, direction, op, gates, attributes
):
    count = 1 + (direction == "bidirectional")
    attributes = {
        name: each * count if isinstance(each, list) else each for name, each in attributes.items()
    }
    weights = {
        "w": normal(count, 4 * gates, 2),
        "r": normal(count, 4 * gates, 4),
        "b": normal(count, 8 * gates),
    }
    inputs = {"x": normal(5, 3, 2), "n": np.int32([5, 2, 4]), "h": normal(count, 3, 4)}
    names, outputs = "x w r b n h", "y yh"
    if op == "LSTM":
        weights |= {"c": normal(count, 3, 4), "p": normal(count, 12)}
        names, outputs = f"{names} c p", f"{outputs} yc"
    layer = node(op, names, outputs, direction=direction, hidden_size=4, **attributes)
    as_runtime([layer], inputs, outputs, weights)


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_clamp_their_ends(as_runtime, normal, step):
    ends = [-(2**62), -7, -2, 0, 3, 9, 2**62]
    names = [f"n{at}" for at in range(len(ends))]
    weights = {name: [end] for name, end in zip(names, ends, strict=True)} | {"a": [0], "s": [step]}
    nodes = [node("Slice", f"x {a} {b} a s", a + b) for a in names for b in names]
    as_runtime(nodes, {"x": normal(5)}, " ".join(each.output[0] for each in nodes), weights)


def test_integer_division_rounds_towards_zero(as_runtime):
    inputs = {"a": np.int64([7, -7, 7, -7, 2**62 + 1]), "b": np.int64([2, 2, -2, -2, 1])}
    as_runtime([node("Div", "a b")], inputs)


def test_gathering_elements_with_shorter_indices(as_runtime, normal):
    inputs = {"x": normal(3, 4), "at": np.int64([[3, -1, 0]])}
    as_runtime([node("GatherElements", "x at", axis=1)], inputs)
