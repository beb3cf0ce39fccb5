"""What works out an index, a bucket or a shape follows the file's dtype, and nothing else does."""

import math

import numpy as np
import pytest
from onnx import TensorProto, helper

from ndbridge.infer import Predictor
from support import FLOATS, assert_same
from support.onnx_graphs import graph, node, runtime_outputs

INT64, FLOAT = TensorProto.INT64, TensorProto.FLOAT
TINY = 2.0**-40
SHARE = np.float32(0.7)
TABLE = np.arange(100, dtype="f4")

# How T5 groups the distances between tokens.
BUCKETS = [
    node("Cast", "n", "real", to=FLOAT),
    node("Div", "real eight", "ratio"),
    node("Log", "ratio", "log"),
    node("Div", "log range", "share"),
    node("Mul", "share eight", "place"),
    node("Cast", "place", "bucket", to=INT64),
]
BUCKET_WEIGHTS = {"eight": np.float32(8), "range": np.float32(math.log(16))}
DISTANCES = np.arange(8, 130)


def assert_as_runtime(path, inputs, tmp_path):
    """In float64, and after saving."""
    (expected,) = runtime_outputs(path, inputs)
    predictor = Predictor(path, dtype="float64")
    predictor.save(tmp_path / "m.ndb")
    for each in predictor, Predictor(tmp_path / "m.ndb"):
        assert each(inputs)[0].tolist() == expected.tolist()


@pytest.mark.parametrize("given", ["int64", "float32"])
def test_buckets_of_an_input(write, tmp_path, given):
    inputs = {"n": DISTANCES.astype(given)}
    nodes = [*BUCKETS, node("Gather", "table bucket")]
    path = write(nodes, inputs, "y", BUCKET_WEIGHTS | {"table": TABLE})
    assert_as_runtime(path, inputs, tmp_path)


def test_buckets_of_positions_as_in_t5(write):
    nodes = [
        node("Size", "x", "length"),
        node("Range", "first length one", "n"),
        *BUCKETS,
        node("Gather", "table bucket", "bias"),
        node("Slice", "x start end", "rest"),
        node("Add", "rest bias"),
    ]
    x = np.zeros(130, "f4")
    weights = {"table": TABLE, "first": 8, "one": 1, "start": [8], "end": [130]}
    path = write(nodes, {"x": x}, "y", BUCKET_WEIGHTS | weights)
    (expected,) = runtime_outputs(path, {"x": x})
    assert_same(Predictor(path)(x.astype("f8") + TINY)[0], expected.astype("f8") + TINY)


def test_inside_branches_that_share_their_names(write, tmp_path):
    buckets = graph(BUCKETS, {}, {"bucket": "int64"})
    plain = graph([node("Identity", "n", "bucket")], {}, {"bucket": "int64"})
    nodes = [node("If", "yes", then_branch=buckets, else_branch=plain)]
    path = write(nodes, {"n": DISTANCES}, "y", BUCKET_WEIGHTS | {"yes": True})
    assert_as_runtime(path, {"n": DISTANCES}, tmp_path)


def test_out_of_a_branch(write, tmp_path):
    branch = graph(BUCKETS[1:-1], {}, {"place": "float32"})
    choose = node("If", "yes", "chosen", then_branch=branch, else_branch=branch)
    nodes = [BUCKETS[0], choose, node("Cast", "chosen", to=INT64)]
    path = write(nodes, {"n": DISTANCES}, "y", BUCKET_WEIGHTS | {"yes": True})
    assert_as_runtime(path, {"n": DISTANCES}, tmp_path)


def test_inside_a_function(write, tmp_path):
    arguments, opsets = ["n", *BUCKET_WEIGHTS], [helper.make_opsetid("", 17)]
    function = helper.make_function("mine", "Buckets", arguments, ["bucket"], BUCKETS, opsets)
    nodes = [node("Buckets", " ".join(arguments), domain="mine")]
    path = write(nodes, {"n": DISTANCES}, "y", BUCKET_WEIGHTS, functions=[function])
    assert_as_runtime(path, {"n": DISTANCES}, tmp_path)


@pytest.mark.parametrize(
    "ending",
    [
        [node("CastLike", "part like")],
        [node("Floor", "part", "whole"), node("Cast", "whole", to=INT64)],
        [node("OneHot", "part depth values")],
        [
            node("GreaterOrEqual", "part seven", "high"),
            node("Cast", "high", "side", to=INT64),
            node("Gather", "values side"),
        ],
    ],
    ids=lambda nodes: nodes[0].op_type,
)
def test_other_ways_to_an_index(write, tmp_path, ending):
    inputs = {"x": np.float32([10, 20])}
    weights = {
        "share": SHARE,
        "like": 0,
        "depth": TABLE[20],
        "values": TABLE[:2],
        "seven": TABLE[7],
    }
    path = write([node("Mul", "x share", "part"), *ending], inputs, "y", weights)
    assert_as_runtime(path, inputs, tmp_path)


@pytest.mark.parametrize("test", ["Floor", "GreaterOrEqual"])
def test_a_mask_made_from_shapes(write, tmp_path, test):
    nodes = [
        node("Size", "x", "length"),
        node("Cast", "length", "real", to=FLOAT),
        node("Mul", "real share", "part"),
        node(test, "part" if test == "Floor" else "part seven", "mask"),
        node("CastLike", "mask x", "factor"),
        node("Mul", "x factor"),
    ]
    inputs = {"x": np.ones(10, "f4")}
    path = write(nodes, inputs, "y", {"share": SHARE, "seven": TABLE[7]})
    assert_as_runtime(path, inputs, tmp_path)


def test_a_value_that_is_also_data_keeps_its_precision_there(write):
    nodes = [
        node("Size", "x", "length"),
        node("Cast", "length", "real", to=FLOAT),
        node("Mul", "real share", "part"),
        node("Cast", "part", "count", to=INT64),
        node("Range", "zero count one", "positions"),
    ]
    weights = {"share": SHARE, "zero": 0, "one": 1}
    path = write(nodes, {"x": np.ones(10, "f4")}, "part positions", weights)
    part, positions = Predictor(path)(np.ones(10))
    assert (part.item(), len(positions)) == (10 * float(SHARE), 7)


def test_an_index_and_its_fraction_agree(write):
    nodes = [
        node("Mul", "x share", "place"),
        node("Cast", "place", "index", to=INT64),
        node("Gather", "table index", "low"),
        node("Floor", "place", "whole"),
        node("Sub", "place whole", "fraction"),
        node("Add", "low fraction"),
    ]
    x = np.array([10, 20, 3 + TINY])
    path = write(nodes, {"x": x.astype("f4")}, "y", {"share": SHARE, "table": TABLE})
    assert_same(Predictor(path)(x)[0], x * float(SHARE))


@pytest.mark.parametrize(
    ("nodes", "x", "expected"),
    [
        ([node("Cast", "x", to=INT64)], [1 - TINY, 2**24 + 1], [0, 2**24 + 1]),
        ([node("Floor", "x", "t"), node("Cast", "t", to=INT64)], [1 - TINY], [0]),
        ([node("Sub", "x big", "t"), node("Cast", "t", to=INT64)], [2**30 + 30], [30]),
        ([node("Mul", "x big", "t"), node("Cast", "t", to=INT64)], [1 + 2**-30], [2**30 + 1]),
        ([node("Mul", "x one", "t"), node("Floor", "t")], [1 - TINY], [0]),
        ([node("Greater", "x one", "t"), node("Cast", "t", to=INT64)], [1 + TINY], [1]),
        ([node("Mul", "x one", "t"), node("ArgMax", "t")], [1, 1 + TINY], [1]),
        ([node("MatMul", "x eye", "t"), node("Cast", "t", to=INT64)], [1 - TINY], [0]),
    ],
)
def test_the_caller_s_doubles_are_not_rounded_elsewhere(write, nodes, x, expected):
    weights = {"big": np.float32(2**30), "one": np.float32(1), "eye": np.ones((1, 1), "f4")}
    path = write(nodes, {"x": np.float32(x)}, "y", weights)
    assert Predictor(path, dtype="float64")(np.float64(x))[0].tolist() == expected


def test_a_range_of_doubles_keeps_its_length_in_float32(write):
    weights = {"start": 0.0, "limit": 0.3, "delta": 0.1}
    path = write([node("Range", "start limit delta")], {}, {"y": "float64"}, weights)
    assert_same(Predictor(path, dtype="float32")()[0], np.float32([0, 0.1, 0.2]))


def test_a_range_of_floats_has_float64_values(write):
    weights = {"start": np.float32(0), "limit": np.float32(4), "delta": SHARE}
    path = write([node("Range", "start limit delta")], {}, "y", weights)
    assert_same(Predictor(path, dtype="float64")()[0], np.arange(6) * float(SHARE))


def test_doubles_that_only_index_are_not_narrowed(write, tmp_path):
    nodes = [node("Mul", "x ten", "place"), node("Cast", "place", to=INT64)]
    x = np.array([1 - TINY, 2**24 + 1, 0.7])
    predictor = Predictor(write(nodes, {"x": x}, "y", {"ten": 10.0}), dtype="float32")
    predictor.save(tmp_path / "m.ndb")
    for each in predictor, Predictor(tmp_path / "m.ndb", dtype="float32"):
        assert_same(each(x)[0], (x * 10).astype("i8"))


@pytest.mark.parametrize("written", FLOATS)
@pytest.mark.parametrize("seed", range(10))
def test_random_arithmetic_gives_the_file_s_integers_in_both_dtypes(write, written, seed):
    rng = np.random.default_rng(seed)
    functions = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
    n = np.arange(-500, 500)
    nodes, weights, value = [node("CastLike", "n c0", "v0")], {}, n.astype(written)
    for at, op in enumerate([*rng.choice(list(functions), 3), "Mul"]):
        weights[f"c{at}"] = np.array(rng.integers(1, 30) / 10 if at < 3 else 100, written)
        nodes.append(node(op, f"v{at} c{at}", f"v{at + 1}"))
        value = functions[op](value, weights[f"c{at}"])
    path = write([*nodes, node("Cast", "v4", to=INT64)], {"n": n}, "y v2", weights)
    for dtype in FLOATS:
        assert_same(Predictor(path, dtype=dtype)(n)[0], value.astype("i8"))
