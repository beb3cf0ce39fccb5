"""Compiled functions, gradients and models."""

import gc
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from typer.testing import CliRunner

import ndbridge as nd
from gpu.twins import GPU, agree, assert_twins, on_gpu
from ndbridge.infer import Classifier, DataDesc, ObjectDetector, Predictor
from ndbridge.infer._cli import app
from support import FLOATS, ROOT, assert_same, random_values
from support.mxnet_checkpoints import FIXTURES, recorded
from support.onnx_graphs import model, node, saved
from support.random_graphs import random_function
from support.seeded_models import pixels
from support.seeded_models import recorded as seeded
from support.tiny_resnets import Transformers

pytestmark = pytest.mark.gpu

WITHIN = {"float32": 1e-4, "float64": 1e-11}


def layers(x, weight):
    for _ in range(3):
        x = nd.softmax(nd.tanh(x @ weight) - x.mean(0))
    return x, nd.sort((x * x).sum(0))


def test_an_op_with_several_results(rng):
    x = rng.random((5, 8))
    agree(lambda x: nd.top_k(x, 3, axis=0), x, compiled=True)
    agree(lambda x: nd.top_k(-x, 3).indices + 1, x, compiled=True)
    agree(nd.grad(lambda x: nd.top_k(x, 3).values.sum()), x, compiled=True)


def test_a_float_argument_reaches_a_warm_program(rng):
    x, scaled = rng.random(5), nd.compile(lambda x, by: x * by)
    for by in (0.5, 1.5, 2.5, 3.5):
        assert_twins(scaled(on_gpu(x), by), nd.asarray(x * by))


def test_a_fused_chain_is_one_launch(during):
    chain = nd.compile(lambda a, b: nd.exp(-a * a) * b + 2 * a - b / 3)
    a, b = nd.ones(1000, device=GPU), nd.ones(1000, device=GPU)
    chain(a, b)
    assert during(lambda: chain(a, b)) == {"launch": 1}


def test_a_program_replays_as_a_graph(rng, during):
    x, weight = on_gpu(rng.random((4, 6))), on_gpu(rng.random((6, 6)))
    program = nd.compile(layers)
    program(x, weight), program(x, weight)
    assert during(lambda: program(x, weight)) == {"graph": 1, "launch": 4}  # two in and two out


def test_the_second_run_records_a_graph_that_keeps_its_temporaries(rng):
    """A failed recording costs only time, so this is how a real GPU shows that it succeeded."""
    x, weight = on_gpu(rng.random((4, 6))), on_gpu(rng.random((6, 6)))
    program, held = nd.compile(layers), []
    for _ in range(3):
        program(x, weight)
        gc.collect()
        held.append(nd.live_bytes())
    assert held[0] < held[1] == held[2]


def test_a_recording_that_another_thread_voids_is_made_again(rng, double, during):
    x, weight = on_gpu(rng.random((4, 6))), on_gpu(rng.random((6, 6)))
    expected = [each.to_device("cpu") for each in nd.compile(layers)(x, weight)]
    launches = during(lambda: nd.compile(layers)(x, weight))["launch"] - 4  # less the copies
    for recorded_by_then in (1, launches):
        program = nd.compile(layers)
        program(x + 1, weight)
        double.pretend_to_void_a_capture(recorded_by_then)
        counts = during(lambda run=program: assert_twins(run(x, weight), expected))
        assert "graph" not in counts
        assert during(lambda run=program: assert_twins(run(x, weight), expected))["graph"] == 1


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_replay_reads_new_inputs_and_leaves_old_results(rng, dtype):
    program = nd.compile(layers)
    calls = [[random_values(rng, shape, dtype) for shape in [(4, 6), (6, 6)]] for _ in range(5)]
    results = [program(*map(on_gpu, call)) for call in calls]
    for call, result in zip(calls, results, strict=True):
        assert_twins(result, layers(*map(nd.asarray, call)), ulps=64)
        assert_twins(result, [each.to_device("cpu") for each in layers(*map(on_gpu, call))], ulps=8)


def test_a_replay_raises_for_its_own_call_only():
    table = on_gpu(np.arange(12.0).reshape(4, 3))
    program = nd.compile(lambda rows: nd.softmax(table[rows] @ table.T).cumsum(0).sum(0))
    expected = program(on_gpu([0, 3])).tolist()
    for bad in (4, -5, 9):
        with pytest.raises(IndexError, match=f"index {bad} is out of range for axis 0 of length 4"):
            program(on_gpu([0, bad]))
        assert program(on_gpu([0, 3])).tolist() == expected


def test_threads_share_a_program_and_keep_their_own_refusals(rng):
    weight, program = on_gpu(rng.random((6, 6))), nd.compile(layers)
    inputs = rng.random((24, 4, 6))

    def work(number):
        x = on_gpu(inputs[number])
        if number % 3 == 0:
            with pytest.raises(IndexError, match=f"index {number + 4} "):
                x[on_gpu([number + 4])]
        return program(x, weight)

    with ThreadPoolExecutor(4) as pool:
        for x, result in zip(inputs, pool.map(work, range(24)), strict=True):
            assert_twins(result, layers(nd.asarray(x), weight.to_device("cpu")), ulps=64)


def test_a_program_follows_its_arguments_or_else_its_captures():
    ones = nd.ones(3)
    program = nd.compile(lambda x, rate: x * rate + nd.arange(3, device=x.device) * ones)
    assert program(nd.ones(3), 2.0).device == "cpu"
    for rate in (2.0, 3.0):
        assert_twins(program(on_gpu(ones), rate), rate + np.arange(3))
    captured = on_gpu([1.0, 2.0])
    assert_twins(nd.compile(lambda rate: captured * rate)(2.0), np.array([2.0, 4.0]))
    with pytest.raises(ValueError, match="different devices, cpu and cuda"):
        nd.compile(nd.add)(ones, on_gpu(ones))
    with pytest.raises(ValueError, match="different devices"):  # tracing has left no leniency
        ones + on_gpu(ones)


@pytest.mark.parametrize("dtype", FLOATS)
def test_gradients(rng, dtype):
    def loss(weights, x, labels):
        filters, scale, dense = weights
        maps = nd.relu(nd.conv(x, filters, padding=1, stride=2))
        pooled = nd.concat([nd.max_pool(maps, 2), nd.avg_pool(maps, 2)], axis=1)
        rows = nd.layer_norm(pooled.reshape(len(x), -1), scale)
        chances = nd.log_softmax(nd.sort(rows, axis=1)[:, ::-1] @ dense)
        return -nd.take_along_axis(chances, labels[:, None], axis=1).mean() + dense[labels].std()

    def step(filters, scale, dense, x, labels):
        value, gradients = nd.value_and_grad(loss)([filters, scale, dense], x, labels)
        return value, *gradients

    shapes = [(3, 2, 3, 3), (24,), (24, 5), (4, 2, 8, 8)]
    operands = [random_values(rng, shape, dtype) for shape in shapes]
    agree(step, *operands, np.array([0, 4, 4, 1]), ulps=256, compiled=True)


def test_a_gradient_stays_on_the_gpu(during):
    captured = nd.ones((3, 3), device=GPU)
    gradient = nd.grad(lambda x: nd.tanh(x @ captured).sum())
    assert during(lambda: gradient(captured)).keys() == {"launch"}


def assert_same_predictions(actual, expected, dtype):
    assert [each.index for each in actual] == [each.index for each in expected]
    chances = [each.probability for each in expected]
    assert [each.probability for each in actual] == pytest.approx(chances, abs=WITHIN[dtype])


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return Transformers().write(tmp_path_factory.mktemp("resnet"))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_classifier_and_its_file(resnet, dtype, tmp_path):
    pictures = [pixels(45, 70, 3), pixels(50, 41, 3), pixels(33, 33, 3)]
    on_cpu, ours = (Classifier(resnet, dtype=dtype, device=each) for each in ("cpu", GPU))
    expected = on_cpu.classify_image_batch(pictures, top_k=3)
    ours.save(tmp_path / "model.ndb")
    for classifier in (ours, Classifier(tmp_path / "model.ndb", device=GPU)):
        for picture, wanted in zip(pictures, expected, strict=True):
            assert_same_predictions(classifier.classify_image(picture, top_k=3), wanted, dtype)
        batch = classifier.classify_image_batch(list(map(on_gpu, pictures)), top_k=3)
        for actual, wanted in zip(batch, expected, strict=True):
            assert_same_predictions(actual, wanted, dtype)
    assert Classifier(tmp_path / "model.ndb").classify_image_batch(pictures, top_k=3) == expected


def test_a_classifier_really_runs_there(resnet, during):
    classifier = Classifier(resnet, device=GPU)
    for _ in range(2):
        classifier.classify_image(pixels(45, 70, 3))
    counts = during(lambda: classifier.classify_image(pixels(45, 70, 3)))
    assert (counts["graph"], counts["download"]) == (1, 1)


def test_detectors(tmp_path):
    data = recorded("ssd")[0]
    for source, detect in [
        (
            seeded("detr", tmp_path)[0],
            lambda model: model.detect_objects(pixels(45, 70, 3), threshold=0),
        ),
        (
            FIXTURES / "ssd",
            lambda model: model.detect(nd.asarray(data[0], device=model.device), threshold=0),
        ),
    ]:
        expected, actual = (
            detect(ObjectDetector(source, dtype="float64", device=each)) for each in ("cpu", GPU)
        )
        assert expected
        for ours, theirs in zip(actual, expected, strict=True):
            assert ours.index == theirs.index
            assert [ours.score, *ours.box] == pytest.approx([theirs.score, *theirs.box], abs=1e-9)


@pytest.mark.parametrize("captures_on", ["cpu", GPU])
def test_a_function_as_a_model(rng, captures_on, tmp_path):
    values, x = rng.integers(-4, 5, (3, 3)) / 1, rng.integers(-4, 5, (5, 3)) / 1
    weight = nd.asarray(values, device=captures_on)

    def function(x):
        return x @ weight + nd.ones(3, device=x.device) @ weight

    predictor = Predictor(function, inputs=[DataDesc("x", (None, 3), nd.float64)], device=GPU)
    predictor.save(tmp_path / "f.ndb")
    for model_ in (predictor, Predictor(tmp_path / "f.ndb", device=GPU)):
        for given in (x, on_gpu(x)):
            assert_twins(model_.predict(given), (x + 1) @ values)
    assert_same(Predictor(tmp_path / "f.ndb").predict(on_gpu(x))[0], (x + 1) @ values)


def test_a_model_with_data_dependent_shapes(tmp_path):
    x = np.float32([1, 0, 2])
    path = saved(tmp_path, model([node("NonZero", "x")], {"x": x}))
    assert_twins(Predictor(path, device=GPU).predict(x), nd.asarray([[0, 2]]))


def test_the_command_line(resnet):
    def classes(device):
        image = str(ROOT / "examples" / "cat.png")
        arguments = ["classify", image, "--model", str(resnet), "--device", device, "--json"]
        result = CliRunner().invoke(app, arguments)
        assert result.exit_code == 0, result.output
        return [each["probability"] for each in json.loads(result.stdout)["predictions"]]

    assert classes(GPU) == pytest.approx(classes("cpu"), abs=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed):
    rng, function = np.random.default_rng(seed), random_function(seed)
    shape = [(5,), (7, 9), (2, 0), (2, 3, 8), (2, 3, 6, 5), (1, 17, 4, 4)][seed % 6]
    program = nd.compile(function)
    for _ in range(3):
        inputs = [random_values(rng, shape, "float64") for _ in range(2)]
        for ours, theirs in zip(program(*map(on_gpu, inputs)), program(*inputs), strict=True):
            assert_twins(
                ours, theirs, ulps=1e-4 / np.finfo(theirs.dtype).eps
            )  # a part may be float32
