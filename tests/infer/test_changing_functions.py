"""A model that is a Python function gives what that function would give now."""

import itertools
import pickle
import time
import types
from functools import partial

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor
from support import Runs

ROWS = [DataDesc("x", (None, 2))]
ONE = nd.ones((1, 2), dtype=nd.float32)


def test_a_classifier_follows_the_training_of_its_model():
    x = nd.random.Generator(0).normal(size=(200, 2))
    y = (x[:, 0] * x[:, 1] > 0).astype(nd.int64)
    model = train.Sequential(train.Dense(16), nd.relu, train.Dense(2)).initialize(x, seed=0)
    classifier = Classifier(model, inputs=model.inputs)

    def classes():
        return [best.index for (best,) in classifier.classify_batch(x, 1)]

    before, trainer = classes(), train.Trainer(model, train.cross_entropy, train.Adam(0.05))
    for _ in range(100):
        trainer.step(x, y)
    assert before != classes() == model(x).argmax(1).tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_saved_network_gives_the_bits_of_the_trained_one(dtype, tmp_path):
    x = nd.random.Generator(0).normal(size=(6, 3, 9, 9)).astype(dtype)
    layers = train.Conv(16, 3), train.BatchNorm(), nd.relu, train.GlobalAvgPool(), train.Dense(2)
    model = train.Sequential(*layers).initialize(x, seed=0)
    train.Trainer(model, train.cross_entropy, train.Adam(0.05)).step(x, nd.arange(6) % 2)
    Predictor(model, inputs=model.inputs).save(tmp_path / "trained.ndb")
    assert Predictor(tmp_path / "trained.ndb")(x)[0].tolist() == model(x).tolist()


@pytest.mark.parametrize("make", [nd.ones, np.ones])
def test_a_predictor_and_its_file_follow_a_captured_array(make, tmp_path):
    w, runs = make(2), Runs()
    predictor = Predictor(lambda x: runs.count() or x * w, inputs=ROWS)
    assert predictor(ONE)[0].tolist() == [[1, 1]]
    w *= 5
    assert [predictor(nd.ones((rows, 2)))[0].mean().item() for rows in (1, 2)] == [5, 5]
    before = runs.total
    assert (predictor(ONE)[0].mean().item(), runs.total) == (5, before)
    predictor.save(tmp_path / "five.ndb")
    assert Predictor(tmp_path / "five.ndb")(ONE)[0].tolist() == [[5, 5]]


def test_its_dtype_follows_what_it_captures():
    model = types.SimpleNamespace(w=nd.ones(2, dtype=nd.float32))
    predictor = Predictor(lambda x: x * model.w, inputs=ROWS)
    assert predictor(ONE)[0].dtype == nd.float32
    model.w = nd.full(2, 0.1)
    assert (predictor(ONE)[0].tolist(), predictor.inputs[0].dtype) == ([[0.1, 0.1]], nd.float64)


@pytest.mark.parametrize("inside", [lambda x: x, lambda x: ONE])
def test_a_compiled_function_follows_a_predictor_that_it_calls(inside):
    model = types.SimpleNamespace(k=1.0)
    predictor = Predictor(lambda x: x * model.k, inputs=ROWS)
    compiled = nd.compile(lambda x: predictor(inside(x))[0] + x)
    assert compiled(ONE).tolist() == [[2, 2]]
    model.k = 3.0
    assert compiled(ONE).tolist() == [[4, 4]]


def with_state():
    state, generator, steps = (
        {"mean": nd.zeros(2, "float32")},
        np.random.default_rng(0),
        np.zeros(1),
    )
    log = types.SimpleNamespace(calls=0, sizes=[])

    def function(x):
        log.calls += 1
        log.sizes.append(len(x))
        log.last = x
        steps[0] += 1
        state["mean"] = state["mean"] / 2 + x.sum(0)
        return x * log.calls * float(steps[0]) + state["mean"] + float(generator.normal())

    return function, log


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_function_with_effects_has_them_once_for_each_call_and_is_not_saved(dtype, tmp_path):
    (function, log), (plain, _) = with_state(), with_state()
    predictor = Predictor(function, inputs=[DataDesc("x", (1, 2), dtype)])
    assert predictor.outputs[0].shape == (1, 2)
    with pytest.raises(ValueError, match=r"cannot be saved, because its function (changes|draws)"):
        predictor.save(tmp_path / "state.ndb")
    assert vars(log) == {"calls": 0, "sizes": []}
    with pytest.warns(nd.TraceWarning, match="the model's function is slow"):
        for _ in range(8):
            assert predictor(ONE)[0].tolist() == plain(ONE.astype(dtype)).tolist()
    assert (log.sizes, log.last.tolist(), [*tmp_path.iterdir()]) == ([1] * 8, [[1, 1]], [])


def test_a_classifier_and_a_detector_have_their_functions_effects():
    log = types.SimpleNamespace(calls=0)

    def scores(x):
        log.calls += 1
        return x * nd.asarray([log.calls, 2.5])

    def boxes(x):
        log.calls += 1
        return x[:, :1, :1, 0] * 0, x[:, :1, :1, 0] / log.calls, x[:, :1, 0, :4]

    with pytest.warns(nd.TraceWarning, match="changes `log.calls`"):
        classifier = Classifier(scores, inputs=ROWS, scores="logits")
        assert [classifier.classify([1.0, 1.0])[0].index for _ in range(4)] == [1, 1, 0, 0]
    with pytest.warns(nd.TraceWarning, match="changes `log.calls`"):
        detector = ObjectDetector(boxes, inputs=[DataDesc("x", (None, 3, 8, 8))], boxes="gluoncv")
        assert [detector.detect(np.ones((3, 8, 8)), 0)[0].score for _ in range(2)] == [1 / 5, 1 / 6]


def test_a_function_that_only_fills_a_cache_is_saved(tmp_path):
    tables = {}

    def function(x):
        if x.shape[1] not in tables:
            tables[x.shape[1]] = nd.full(2, 3.0)
        return x * tables[x.shape[1]]

    Predictor(function, inputs=ROWS).save(tmp_path / "cached.ndb")
    assert Predictor(tmp_path / "cached.ndb")(ONE)[0].tolist() == [[3, 3]]


def test_a_function_that_reads_the_clock_is_not_saved(tmp_path):
    with pytest.raises(
        ValueError, match=r"cannot be saved, because its function calls `time.time`"
    ):
        Predictor(lambda x: x * time.time(), inputs=ROWS).save(tmp_path / "now.ndb")


@pytest.mark.parametrize("make", [itertools.count, lambda: (k for k in range(100))])
def test_an_iterator_is_advanced_only_by_calls(make):
    values = make()

    def function(x):
        return x * next(values)

    with pytest.raises(nd.TraceError, match="give a Predictor a dtype"):
        Predictor(function, inputs=ROWS)
    assert Predictor(function, inputs=ROWS, dtype="float64")(ONE)[0].tolist() == [[0, 0]]


def test_a_model_that_has_run_can_be_pickled():
    predictor = Predictor(partial(nd.multiply, 2), inputs=ROWS)
    predictor(ONE)
    assert pickle.loads(pickle.dumps(predictor))(ONE)[0].tolist() == [[2, 2]]
