"""If, Loop and Scan, each traced once with free lengths and compared with ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto

from ndbridge.infer import Predictor
from support.onnx_graphs import assert_near, graph, node, runtime_outputs

ROWS = ("float32", ["n", 3])
NUMBERS = {"zero": 0, "one": 1, "first": [0], "two": np.float32(2), "hundred": np.float32(100)}
COUNTED = [node("Shape", "x", "shape"), node("Gather", "shape zero", "n")]


def body(nodes, carry, outputs):
    return graph(nodes, {"trip": ("int64", []), "going": ("bool", []), **carry}, outputs)


@pytest.fixture
def at_every_size(write, normal, tmp_path):
    """Holds the model, and its saved file, to ONNX Runtime's results for so many rows."""

    def compare(nodes, outputs="y", sizes=(1, 2, 7), saves=True):
        path = write(nodes, {"x": ROWS}, outputs, NUMBERS)
        predictors = [Predictor(path)]
        if saves:
            predictors[0].save(tmp_path / "saved.ndb")
            predictors.append(Predictor(tmp_path / "saved.ndb"))
        for x in [sign * abs(normal(size, 3)) for size in sizes for sign in (1, -1)]:
            expected = runtime_outputs(path, {"x": x})
            for predictor in predictors:
                assert_near(predictor(x), expected)
        return predictors[0]

    return compare


def branches(if_true, if_false):
    return {"then_branch": graph(if_true, {}, "a"), "else_branch": graph(if_false, {}, "b")}


POSITIVE = [node("ReduceSum", "x", "sum", keepdims=0), node("Less", "sum two", "test")]


@pytest.mark.parametrize(
    "test", [[*COUNTED, node("Greater", "n one", "test")], POSITIVE], ids=["lengths", "data"]
)
def test_branches_of_two_shapes(at_every_size, test):
    ways = branches([node("Concat", "x x", "a", axis=0)], [node("Neg", "x", "b")])
    at_every_size([*test, node("If", "test", "t", **ways), node("Softmax", "t", axis=0)])


def test_the_data_picks_one_of_two_fixed_shapes(write, tmp_path):
    ways = branches([node("Concat", "x x", "a", axis=0)], [node("Neg", "x", "b")])
    x = np.ones((2, 3), "f4")
    path = write([*POSITIVE, node("If", "test", **ways)], {"x": x}, "y", NUMBERS)
    Predictor(path).save(tmp_path / "saved.ndb")
    loaded = Predictor(tmp_path / "saved.ndb")
    assert loaded.outputs[0].shape == (None, 3)
    for each in x, -x:
        assert_near(loaded(each), runtime_outputs(path, {"x": each}))


def test_a_squeeze_that_only_one_length_allows(at_every_size):
    """How PyTorch writes `squeeze(0)`."""
    ways = branches([node("Squeeze", "x first", "a")], [node("Identity", "x", "b")])
    chosen = node("If", "test", "t", **ways)
    at_every_size(
        [*COUNTED, node("Equal", "n one", "test"), chosen, node("ReduceMax", "t", keepdims=0)]
    )


def test_ranks_that_follow_the_data_are_not_saved(at_every_size, tmp_path):
    ways = branches([node("Unsqueeze", "x first", "a")], [node("Identity", "x", "b")])
    predictor = at_every_size([*POSITIVE, node("If", "test", **ways)], saves=False)
    with pytest.raises(ValueError, match="If node 'y': the ranks"):
        predictor.save(tmp_path / "saved.ndb")


def test_a_trip_for_each_row(at_every_size):
    step = [
        node("Identity", "going", "again"),
        node("Gather", "x trip", "row"),
        node("Add", "total row", "next"),
        node("Tanh", "next", "out"),
    ]
    loop = node("Loop", "n _ start", "y ys", body=body(step, {"total": None}, "again next out"))
    at_every_size([*COUNTED, node("ReduceMax", "x", "start", axes=[0], keepdims=0), loop], "y ys")


@pytest.mark.parametrize("outputs", ["y", "y ys"])
def test_trips_that_the_data_ends(at_every_size, outputs):
    ways = branches([node("Mul", "now two", "a")], [node("Add", "now two", "b")])
    step = [
        node("ReduceMin", "now", "least", keepdims=0),
        node("Greater", "least two", "large"),
        node("If", "large", "next", **ways),
        node("Less", "least hundred", "again"),
    ]
    given = "again next" + " least" * (outputs != "y")
    loop = node("Loop", "_ yes x", outputs, body=body(step, {"now": None}, given))
    at_every_size([node("Cast", "one", "yes", to=TensorProto.BOOL), loop], outputs)


def test_a_carry_that_grows_is_unrolled(at_every_size):
    step = [node("Identity", "going", "again"), node("Concat", "now x", "next", axis=0)]
    loop = node("Loop", "trips _ x", body=body(step, {"now": None}, "again next"))
    at_every_size([node("Add", "one one", "trips"), loop])


def test_a_slice_by_the_trip_is_unrolled_for_each_length(at_every_size):
    step = [
        node("Identity", "going", "again"),
        node("Add", "trip first", "start"),
        node("Slice", "x first start first", "part"),
        node("ReduceSum", "part first", "out"),
    ]
    loop = node("Loop", "n _", body=body(step, {}, "again out"))
    at_every_size([*COUNTED, loop], saves=False)


@pytest.mark.parametrize(("axis", "backwards"), [(0, 0), (1, 1), (-1, 0)])
def test_scan(at_every_size, axis, backwards):
    step = [node("Add", "total row", "next"), node("Mul", "next row", "out")]
    scan = node(
        "Scan",
        "start x",
        "y ys",
        body=graph(step, {"total": None, "row": None}, "next out"),
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[backwards],
        scan_output_axes=[axis],
        scan_output_directions=[1 - backwards],
    )
    at_every_size([node("ReduceMax", "x", "start", axes=[axis], keepdims=0), scan], "y ys")


def test_a_loop_runs_in_the_chosen_dtype(write):
    step = [node("Identity", "going", "again"), node("Add", "now two", "next")]
    loop = node("Loop", "trips _ x", body=body(step, {"now": None}, "again next"))
    predictor = Predictor(write([loop], {"x": ROWS}, "y", NUMBERS | {"trips": 3}), dtype="float64")
    assert predictor([[2**-40] * 3])[0].tolist() == [[6 + 2**-40] * 3]


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        ("one _ x x", "going now", "a condition and 2 values"),
        ("one _", "going", "has 3 inputs, not 2"),
    ],
)
def test_a_body_that_does_not_suit_its_loop(write, inputs, outputs, message):
    loop = node("Loop", inputs, body=body([], {"now": None}, outputs))
    with pytest.raises(ValueError, match=f"Loop node 'y': .*{message}"):
        Predictor(write([loop], {"x": ROWS}, "y", NUMBERS))(np.ones((2, 3), "f4"))
