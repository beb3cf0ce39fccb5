"""Columns of numbers, on executors, beside the same model in this process."""

import os
import shutil

import numpy as np
import pytest
from pyspark.ml.linalg import Vectors

import ndbridge as nd
from infer.spark import cluster
from ndbridge.infer import Classifier, DataDesc, Predictor
from ndbridge.infer.spark import classify, predict
from ndbridge.infer.spark._shipping import ship
from support import FLOATS, ROOT, assert_same, onnx_graphs, special_values
from support.onnx_graphs import node

SQL = {"float32": "float", "float64": "double"}
WEIGHTS = np.random.default_rng(1).standard_normal((3, 4)).astype("float32")


def layer(x):
    """The executors cannot import this module."""
    y = nd.tanh(x @ nd.asarray(WEIGHTS))
    return {"y": y, "best": nd.argmax(y, axis=1), "outer": y[:, :, None] * x[:, None, :]}


def small(dtype="float32", **options):
    return Predictor(layer, inputs=[DataDesc("x", (None, 3), dtype)], **options)


def frame_of(spark, schema, *columns):
    return spark.createDataFrame(list(zip(*columns, strict=True)), schema)


def assert_as_alone(rows, predictor, *inputs):
    """Each row has what the model gives for a batch of that one row."""
    for row, *given in zip(rows, *inputs, strict=True):
        assert row.error is None
        results = predictor.predict(*[np.asarray(each)[None] for each in given])
        for desc, result in zip(predictor.outputs, results, strict=True):
            assert row[desc.name] == result[0].tolist()


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_column_sets_the_dtype(spark, rng, dtype):
    x = rng.standard_normal((700, 3)).astype(dtype)
    frame = predict(frame_of(spark, f"x array<{SQL[dtype]}>", x.tolist()), small())
    assert frame.dtypes[1:] == [
        ("y", f"array<{SQL[dtype]}>"),
        ("best", "bigint"),
        ("outer", f"array<array<{SQL[dtype]}>>"),
        ("error", "string"),
    ]
    assert_as_alone(frame.collect(), small(), x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values_are_kept(spark, dtype):
    x = special_values(dtype)
    frame = frame_of(spark, f"x {SQL[dtype]}", x.tolist())
    rows = predict(frame, nd.negative, inputs=[DataDesc("x", (None,))]).collect()
    assert_same(nd.asarray([row.output for row in rows], dtype=dtype), -x)


def test_doubles_are_narrowed_only_when_asked(spark, tmp_path):
    small().save(tmp_path / "single.ndb")
    frame = frame_of(spark, "x array<double>", [[0.1, 0.2, 0.3]])
    with pytest.raises(TypeError, match="holds only float32"):
        predict(frame, tmp_path / "single.ndb")
    narrowed = predict(frame, tmp_path / "single.ndb", dtype="float32")
    assert_as_alone(narrowed.collect(), small(dtype="float32"), [np.float32([0.1, 0.2, 0.3])])


@pytest.mark.parametrize("length", [2, None])
def test_no_integer_is_rounded(spark, length):
    def elapsed(x):
        return x[:, 1] - x[:, 0]

    frame = frame_of(spark, "x array<long>", [[3, 100], [1_700_000_000, 1_700_000_030]])
    inputs = [DataDesc("x", (None, length))]
    small, large = predict(frame, elapsed, inputs=inputs).collect()
    assert (small.output, large.output) == (97, None)
    assert "float32 would round. Run the model in float64" in large.error
    rows = predict(frame, elapsed, inputs=inputs, dtype="float64").collect()
    assert [row.output for row in rows] == [97, 30]


def test_bad_rows_spoil_no_others(spark, rng):
    def good():
        return rng.standard_normal((2, 3)).tolist()

    bad = {
        "is null": None,
        "holds a null": [[1.0, None, 3.0], [4.0, 5.0, 6.0]],
        "'x' holds a null": [[1.0, 2.0, 3.0], None],
        "unequal lengths": [[1.0, 2.0], [3.0, 4.0, 5.0, 6.0]],
        "shape (3, 2), but the model takes (2, 3)": [[1.0, 2.0]] * 3,
        "shape (0, 0)": [],
        "shape (2, 0)": [[], []],
    }
    causes = [*bad, *rng.choice([*bad, *[None] * 10], 300)]
    x = [bad[cause] if cause else good() for cause in causes]
    local = Predictor(nd.sin, inputs=[DataDesc("x", (None, 2, 3))])
    rows = predict(frame_of(spark, "x array<array<double>>", x), local).collect()
    for row, cause, given in zip(rows, causes, x, strict=True):
        assert row.x == given
        if cause:
            assert row.output is None
            assert cause in row.error
        else:
            assert_as_alone([row], local, [given])


def test_a_row_that_the_model_refuses(spark):
    table = nd.asarray(WEIGHTS)
    local = Predictor(lambda id: nd.take(table, id, axis=0), inputs=[DataDesc("id", (None,), "i4")])
    ids = [0, 1, 7, 2, 2**40, 1, None, 0]
    rows = predict(frame_of(spark, "id long", ids), local).collect()
    expected = [WEIGHTS[at].tolist() if at in range(3) else None for at in ids]
    assert [row.output for row in rows] == expected
    assert [row.error is None for row in rows] == [bool(each) for each in expected]


def test_empty_frames_and_partitions(spark):
    frame = frame_of(spark, "x array<float>", [[1.0, 2.0, 3.0], None])
    assert predict(frame.limit(0), small()).collect() == []
    rows = predict(frame.repartition(7), small()).sort("error").collect()
    assert_as_alone(rows[:1], small(), [np.float32([1, 2, 3])])
    assert [row.error for row in rows] == [None, "column 'x' is null"]


def test_flat_rows_and_vectors(spark):
    local = Predictor(nd.exp, inputs=[DataDesc("x", (None, 2, 2))])
    vectors = [
        Vectors.dense(0.1, 0.2, 0.3, 0.4),
        Vectors.sparse(4, {2: 0.7}),
        Vectors.dense(1),
        None,
    ]
    rows = predict(frame_of(spark, ["features"], vectors), local, "features").collect()
    assert_as_alone(rows[:2], local, [each.toArray().reshape(2, 2) for each in vectors[:2]])
    assert "shape (1,)" in rows[2].error
    assert "is null" in rows[3].error


def test_several_inputs_and_awkward_names(spark):
    def model(a, b, keep):
        return {"sum.of`both": nd.where(keep, a + b, 0.0), "small": (a > 1).astype("uint8") * 200}

    inputs = [DataDesc("a.1", (None,)), DataDesc("b", (None,)), DataDesc("keep", (None,), "bool")]
    local = Predictor(model, inputs=inputs)
    columns = np.float32([0.1, 2.5]), np.float64([0.2, 0.3]), np.array([True, False])
    frame = frame_of(spark, "`a.1` float, b double, keep boolean", *(x.tolist() for x in columns))
    by_name = {"keep": frame.keep, "b": "b", "a.1": "`a.1`"}
    for given in [None, by_name, ["`a.1`", frame.b + 0, "keep"]]:
        assert_as_alone(predict(frame, local, given).collect(), local, *columns)


def test_a_model_without_a_sample_axis(spark):
    local = Predictor(lambda x: x - x.mean(axis=0), inputs=[DataDesc("x", (2, 1))])
    frame = frame_of(spark, "x array<float>", [[1.0, 3.0], [10.0, 20.0]])
    assert [row.output for row in predict(frame, local).collect()] == [[[-1], [1]], [[-5], [5]]]


def test_a_row_holds_all_the_samples_that_affect_each_other(spark, rng):
    def book(trades):
        values = trades[:, 0] * trades[:, 1]
        return {"total": values.sum(), "shares": values / values.sum()}

    local = Predictor(book, inputs=[DataDesc("trades", (None, 2), "float64")])
    books = [rng.random((count, 2)) for count in (3, 1, 0, 3, 50)]
    frame = frame_of(spark, "trades array<array<double>>", [each.tolist() for each in books])
    for row, trades in zip(predict(frame, local).collect(), books, strict=True):
        assert [row.total, row.shares] == [each.tolist() for each in local(trades)]
    with pytest.raises(ValueError, match=r"affect each other.*collect_list"):
        predict(frame_of(spark, "trades array<double>", [[1.0, 2.0]]), local)


def halved_until_small(x):
    return nd.while_loop(lambda x: nd.any(x > 1), lambda x: x / 2, x)


@pytest.mark.parametrize("function", [lambda x: x / nd.maximum(x.max(), 10), halved_until_small])
def test_rows_that_no_trial_shows_to_interact_still_run_alone(spark, rng, function):
    local, x = Predictor(function, inputs=[DataDesc("x", (None,), "float64")]), rng.random(40) * 99
    assert_as_alone(predict(frame_of(spark, "x double", x.tolist()), local).collect(), local, x)


def test_an_output_whose_first_length_follows_the_values(spark):
    local = Predictor(lambda x: x[x > 0], inputs=[DataDesc("x", (None, None), "float64")])
    frame = frame_of(spark, "x array<double>", [[1.0, -1.0, 2.0], [-1.0], [3.0], []])
    assert [row.output for row in predict(frame, local).collect()] == [[1, 2], [], [3], []]


def test_prepared_samples_are_classified(spark, rng):
    local = Classifier(lambda x: layer(x)["y"], inputs=[DataDesc("x", (None, 3))], scores="logits")
    x = rng.standard_normal((300, 3))
    rows = classify(frame_of(spark, "x array<double>", x.tolist()), local, "x", top_k=2).collect()
    assert [row.predictions for row in rows] == [local.classify(sample, 2) for sample in x]


@pytest.mark.parametrize("dtype", FLOATS)
def test_sequences_of_any_length(spark, rng, tmp_path, dtype):
    nodes = [node("Gather", "table ids", "found"), node("Softmax", "found", axis=1)]
    inputs = {"ids": ("int64", ("batch", "length"))}
    model = onnx_graphs.model(nodes, inputs, weights={"table": WEIGHTS})
    local = Predictor(onnx_graphs.saved(tmp_path, model), dtype=dtype)
    (tmp_path / "model.onnx").unlink()
    ids = [rng.integers(0, 3, length) for length in rng.integers(1, 7, 40)]
    frame = frame_of(spark, "ids array<int>", [each.tolist() for each in ids])
    assert_as_alone(predict(frame, local).collect(), local, ids)


def test_a_shape_that_depends_on_the_values(spark, tmp_path):
    inputs, outputs = {"x": ("float32", (3,))}, {"y": ("int64", (1, "count"))}
    path = onnx_graphs.saved(tmp_path, onnx_graphs.model([node("NonZero", "x")], inputs, outputs))
    frame = frame_of(spark, "x array<float>", [[1.0, 0.0, 2.0], [0.0] * 3, [0.0, 5.0, 0.0]])
    assert [row.y for row in predict(frame, path).collect()] == [[[0, 2]], [[]], [[1]]]


def test_an_mxnet_checkpoint_for_any_size(spark, rng, tmp_path):
    copy = shutil.copytree(ROOT / "tests/infer/mxnet/fixtures/resnet_v1", tmp_path / "model")
    local = Predictor(copy, inputs=[DataDesc("data", (None, 3, None, None))])
    shutil.rmtree(copy)
    x = [rng.standard_normal((3, side, side)).astype("float32") for side in (32, 40)]
    frame = frame_of(spark, "data array<array<array<float>>>", [each.tolist() for each in x])
    assert_as_alone(predict(frame, local).collect(), local, x)


def test_saved_models_inside_a_function_and_a_subclass(spark, rng, tmp_path):
    class Negated(Predictor):
        def __init__(self):
            super().__init__(tmp_path / "small.ndb")

        def predict(self, x):
            return [-output for output in super().predict(x)]

    small().save(tmp_path / "small.ndb")
    inner, negated = Predictor(tmp_path / "small.ndb"), Negated()
    (tmp_path / "small.ndb").unlink()
    outer = Predictor(lambda x: inner(x[:, :3])[0], inputs=[DataDesc("x", (None, None))])
    x = rng.standard_normal((10, 3)).astype("float32")
    for local in (outer, negated):
        rows = predict(frame_of(spark, "x array<float>", x.tolist()), local).collect()
        assert_as_alone(rows, local, x)


@pytest.mark.hub
def test_a_real_text_model(spark):
    local = Predictor("Xenova/all-MiniLM-L6-v2")
    ids = [[101, 7592, 102], [101, 7592, 2088, 102], [101, 10**6, 102]]
    columns = ids, [[1] * len(row) for row in ids], [[0] * len(row) for row in ids]
    frame = frame_of(spark, [desc.name for desc in local.inputs], *columns)
    *good, bad = predict(frame, local).collect()
    assert_as_alone(good, local, *(column[:2] for column in columns))
    assert "1000000" in bad.error


@pytest.mark.skipif("cuda" not in nd.devices(), reason="needs a GPU, or the test double of one")
def test_a_model_keeps_its_device(spark, rng):
    local, x = small(device="cuda"), rng.standard_normal((1, 3)).astype("float32")
    rows = predict(frame_of(spark, "x array<float>", x.tolist()), local).collect()
    assert_as_alone(rows, local, x)
    shipped = ship(spark, local, local.dtype)
    devices = spark.sparkContext.parallelize([x], 1).map(lambda x: shipped.load()(x)[0].device)
    assert devices.collect() == ["cuda"]


def test_each_worker_loads_once_and_has_the_task_s_threads(spark, tmp_path):
    log = tmp_path / "loads"

    def note_load():
        with log.open("a") as file:
            print(os.getpid(), file=file)

    class Witness:
        def __reduce__(self):
            return note_load, ()

    witness = Witness()

    def model(x, witness=witness):
        """It needs a free length as a number, so it is traced where it runs."""
        x = x[:, : int(x.shape[1])]
        return {"pid": x[:, 0] * 0 + os.getpid(), "threads": x[:, 0] * 0 + nd.get_num_threads()}

    local = Predictor(model, inputs=[DataDesc("x", (None, None), "int64")])
    frame = spark.range(1200, numPartitions=12).selectExpr("array(id) as x")
    seen = {row[1:] for _ in range(2) for row in predict(frame, local).collect()}
    loads = list(map(int, log.read_text().split()))
    assert sorted(seen) == [(pid, cluster.TASK_CPUS, None) for pid in sorted(loads)]
    assert cluster.EXECUTORS <= len(loads) < 12
    assert os.getpid() not in loads


@pytest.mark.parametrize(
    ("schema", "columns", "error", "message"),
    [
        ("x array<string>", None, TypeError, "'x' is array<string>"),
        ("x decimal(10, 2)", None, TypeError, "integers, floats or doubles"),
        ("x float", None, TypeError, r"of shape \(3,\) from each row"),
        ("x array<array<float>>", None, TypeError, r"of shape \(3,\) from each row"),
        ("x array<float>", ["x", "x"], TypeError, "got 2 columns"),
        ("x array<float>", {"z": "x"}, TypeError, r"got columns for \['z'\]"),
        ("x array<float>, Error int", None, ValueError, "two columns named 'error'"),
    ],
)
def test_wrong_columns_are_refused_on_the_driver(spark, schema, columns, error, message):
    with pytest.raises(error, match=message):
        predict(spark.createDataFrame([], schema), small(), columns)


def test_wrong_models_are_refused_on_the_driver(spark):
    frame = spark.createDataFrame([], "x double")
    with pytest.raises(ValueError, match="samples affect each other"):
        predict(frame, lambda x: x - x.mean(), inputs=[DataDesc("x", (None,))])
    with pytest.raises(TypeError, match="takes 'x' as int64"):
        predict(frame, nd.abs, inputs=[DataDesc("x", (None,), "int64")])
