"""A classifier's scores become probabilities once, or it asks what they are."""

import json

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.traced import Input, trace_function
from ndbridge.infer import Classifier, DataDesc, Predictor
from ndbridge.infer._cli import app
from ndbridge.infer._ndb.ranges import value_ranges
from support import FLOATS, ROOT
from support.onnx_graphs import model, node, saved

X = np.array([[10, -10, 0.5, 1], [0.3, -0.2, 0.1, 0.9], [-3, 1, 2, -1]])
W, V = np.random.default_rng(0).standard_normal((2, 4, 4))
GROUPS = np.array([[1.0, 0], [1, 0], [0, 1], [0, 1]])
DIFFERENCES = np.eye(5, 4, -1) - np.eye(5, 4)


def softmax(x):
    powers = np.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def total(x):
    return x.sum(axis=1, keepdims=True)


def shifted(x):
    return x - x.max(axis=1, keepdims=True)


def ordinal(x):
    below = nd.sigmoid(nd.asarray([-1.0, 0, 1]) - x[:, :1])
    return nd.concat([0 * below[:, :1], below, 0 * below[:, :1] + 1], axis=1) @ DIFFERENCES


def mixture(x):
    gate = nd.sigmoid(x[:, :1])
    return gate * nd.softmax(x @ W) + (1 - gate) * nd.softmax(x @ V)


PROBABILITIES = {
    "exp of log_softmax": lambda x: nd.exp(nd.log_softmax(x)),
    "clipped softmax": lambda x: nd.clip(nd.softmax(x), 1e-7, 1 - 1e-7),
    "mean of softmaxes": lambda x: (nd.softmax(x) + nd.softmax(x @ W) + nd.softmax(x @ V)) / 3,
    "stacked mean": lambda x: nd.stack([nd.softmax(x), nd.softmax(x @ W)], axis=1).mean(axis=1),
    "weighted sigmoids": lambda x: 0.3 * nd.sigmoid(x) + 0.7 * nd.sigmoid(x @ W),
    "logistic": lambda x: 1 / (1 + nd.exp(-x)),
    "lone logistic": lambda x: nd.reciprocal(1 + nd.exp(-x[:, :1])),
    "odds": lambda x: nd.exp(x) / (1 + nd.exp(x)),
    "tanh": lambda x: (nd.tanh(x / 2) + 1) / 2,
    "probit": lambda x: 0.5 * (1 + nd.erf(x / 2**0.5)),
    "hard sigmoid": lambda x: nd.minimum(nd.relu(x + 3), 6) / 6,
    "hazard": lambda x: 1 - nd.exp(-nd.exp(x)),
    "noisy or": lambda x: 1 - nd.prod(1 - nd.sigmoid(x.reshape(-1, 2, 2)), axis=2),
    "two classes": lambda x: nd.concat([1 - nd.sigmoid(x[:, :1]), nd.sigmoid(x[:, :1])], axis=1),
    "two by a product": lambda x: nd.sigmoid(x[:, :1]) @ nd.asarray([[-1.0, 1]]) + [1.0, 0],
    "by reciprocal": lambda x: nd.exp(shifted(x)) * (1 / total(nd.exp(shifted(x)))),
    "by logarithm": lambda x: nd.exp(x - nd.log(total(nd.exp(x)))),
    "guarded shares": lambda x: nd.relu(x) / (total(nd.relu(x)) + 1e-9),
    "some shares": lambda x: (x * x / total(x * x))[:, 1:],
    "reordered": lambda x: nd.take(nd.softmax(x), nd.asarray([2, 0, 1]), axis=1),
    "grouped": lambda x: nd.softmax(x @ W) @ GROUPS,
    "summed": lambda x: nd.softmax(x).reshape(-1, 2, 2).sum(axis=2),
    "masked": lambda x: nd.where(nd.asarray([True, True, False, True]), nd.softmax(x), 0.0),
    "leaves": lambda x: nd.where(x[:, :1] > 0, nd.asarray([0.1, 0.9]), nd.asarray([0.6, 0.4])),
    "ordinal": ordinal,
    "mixture": mixture,
}
LOG_PROBABILITIES = {
    "log_softmax": nd.log_softmax,
    "by hand": lambda x: x - nd.log(total(nd.exp(x))),
    "some classes": lambda x: nd.log_softmax(x)[:, 1:],
    "one class": lambda x: nd.log_softmax(x)[:, :1],
    "sigmoids": lambda x: nd.log(nd.sigmoid(x)),
    "mixture": lambda x: nd.log(mixture(x)),
}
LOGITS = {
    "layer": lambda x: x @ W + V[0],
    "untrained": lambda x: nd.tanh(x) @ (0 * W) + 0.5,
    "small weights": lambda x: nd.tanh(x @ W) @ (V / 1000) + 0.5,
    "after sigmoids": lambda x: nd.sigmoid(x @ W) @ V,
    "after attention": lambda x: nd.softmax(x @ W) @ V,
    "positive weights": lambda x: x @ abs(W),
    "pooled relu": lambda x: nd.relu(x @ W).reshape(-1, 2, 2).mean(axis=2),
    "leaky": lambda x: nd.where(x > 0, x, 0.01 * x),
    "swish": lambda x: x * nd.sigmoid(x),
    "capped": lambda x: 30 * nd.tanh(x @ W / 30),
    "cosines": lambda x: 20 * (x / nd.sqrt(total(x * x))) @ W,
    "centred": lambda x: x - x.mean(axis=1, keepdims=True),
    "distances": lambda x: -nd.square(x[:, None] - W).sum(axis=2),
    "experts": lambda x: nd.log_softmax(x) + nd.log_softmax(x @ W),
    "masked": lambda x: nd.where(nd.asarray([True, True, False, True]), x @ W, -nd.inf),
    "pooled softly": lambda x: nd.log(nd.exp(x / 4).reshape(-1, 2, 2).sum(axis=2)),
}
UNCLEAR = {
    "percent": lambda x: 100 * nd.softmax(x),
    "percent of a total": lambda x: 100 * x / total(x),
    "votes": lambda x: nd.softmax(x) + nd.softmax(x @ W),
    "odds": nd.exp,
    "odds against the first": lambda x: nd.exp(x) / nd.exp(x)[:, :1],
    "tanh": nd.tanh,
    "cumulative": lambda x: nd.cumsum(nd.softmax(x), 1),
    "ramp": lambda x: nd.relu(x) - nd.relu(x - 1),
    "linear shares": lambda x: nd.concat([x[:, :1], 1 - x[:, :1]], axis=1),
    "negative softplus": lambda x: -nd.log1p(nd.exp(-x)),
    "lone relu": lambda x: nd.relu(x[:, :1]),
}


def classifier(function, **options):
    return Classifier(function, inputs=[DataDesc("x", (None, 4))], **options)


def shares(model, x=X):
    rows = model.classify_batch(x)
    return np.array(
        [[each.probability for each in sorted(row, key=lambda p: p[2])] for row in rows]
    )


def assert_gives(function, convert, dtype, path):
    expected = convert(np.asarray(function(nd.asarray(X))))
    original = classifier(function, dtype=dtype)
    np.testing.assert_allclose(shares(original), expected, atol=100 * np.finfo(dtype).eps)
    original.save(path)
    np.testing.assert_array_equal(shares(Classifier(path, dtype=dtype)), shares(original))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", PROBABILITIES)
def test_probabilities_are_left_alone(name, dtype, tmp_path):
    assert_gives(PROBABILITIES[name], lambda scores: scores, dtype, tmp_path / "m.ndb")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", LOG_PROBABILITIES)
def test_logarithms_are_undone(name, dtype, tmp_path):
    assert_gives(LOG_PROBABILITIES[name], np.exp, dtype, tmp_path / "m.ndb")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", LOGITS)
def test_logits_need_no_asking(name, dtype, tmp_path):
    assert_gives(LOGITS[name], softmax, dtype, tmp_path / "m.ndb")


@pytest.mark.parametrize("name", UNCLEAR)
def test_anything_else_is_asked_about(name, tmp_path):
    function, path = UNCLEAR[name], tmp_path / "m.ndb"
    with pytest.raises(ValueError, match="scores="):
        classifier(function)
    Predictor(function, inputs=[DataDesc("x", (None, 4), "float64")]).save(path)
    with pytest.raises(ValueError, match="scores="):
        Classifier(path)
    raw = np.asarray(Predictor(path)(X)[0])
    np.testing.assert_array_equal(shares(Classifier(path, scores="probabilities")), raw)


@pytest.mark.parametrize(
    ("kind", "convert"),
    [
        ("logits", softmax),
        ("independent_logits", lambda scores: 1 / (1 + np.exp(-scores))),
        ("log_probabilities", np.exp),
        ("probabilities", lambda scores: scores),
    ],
)
def test_the_option_wins_and_is_saved(kind, convert, tmp_path):
    named, found, renamed = (tmp_path / f"{name}.ndb" for name in "abc")
    classifier(nd.softmax, scores=kind, dtype="float64").save(named)
    classifier(nd.softmax, dtype="float64").save(found)
    Classifier(found, scores=kind).save(renamed)
    for path in named, renamed:
        np.testing.assert_allclose(shares(Classifier(path)), convert(softmax(X)), rtol=1e-13)


def test_an_unknown_kind():
    with pytest.raises(ValueError, match=r"scores must be one of logits, .*; got 'odds'"):
        classifier(nd.exp, scores="odds")


@pytest.mark.parametrize(
    "nodes",
    [
        [node("LogSoftmax", "x", "t"), node("Exp", "t")],
        [node("Softmax", "x", "t"), node("Clip", "t zero one")],
        [node("Softmax", "x", "t"), node("Sigmoid", "x", "u"), node("Mean", "t u")],
        [
            node("Neg", "x", "t"),
            node("Exp", "t", "u"),
            node("Add", "one u", "v"),
            node("Div", "one v"),
        ],
    ],
)
def test_probabilities_in_onnx(nodes, tmp_path):
    weights = {"zero": np.float32(0), "one": np.float32(1)}
    path = saved(tmp_path, model(nodes, {"x": ("float32", ["n", 2])}, "y", weights))
    assert Classifier(path).classify([10, -10])[0].probability == pytest.approx(1, abs=1e-4)


def test_the_command_line_takes_the_kind(tmp_path, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            app(list(map(str, arguments)))
        assert end.value.code == 0
        return capsys.readouterr().out

    nodes = [node("ReduceMean", "x", "t", axes=[2, 3], keepdims=0), node("Tanh", "t")]
    path = saved(tmp_path, model(nodes, {"x": ("float32", [1, 3, 8, 8])}))
    file, cat = tmp_path / "m.ndb", ROOT / "examples/cat.png"
    run("export", path, file, "--preprocess", "imagenet", "--scores", "probabilities")
    (raw,) = Predictor(file).predict_image(cat)
    best = json.loads(run("classify", cat, "--model", file, "--json"))["predictions"][0]
    assert best["probability"] == raw.max().item()


UNARY = [nd.exp, nd.tanh, nd.sigmoid, nd.softmax, nd.log_softmax, nd.abs, nd.square, nd.sqrt]
UNARY += [nd.log, nd.negative, nd.reciprocal, nd.relu, total, lambda x: x[:, :1]]
BINARY = [nd.add, nd.subtract, nd.multiply, nd.divide, nd.maximum, nd.minimum, nd.pow]


def random_function(rng, depth):
    if depth == 0:
        return lambda x: x
    first = random_function(rng, depth - 1)
    if rng.random() < 0.5:
        unary = rng.choice(UNARY)
        return lambda x: unary(first(x))
    binary, number, order = rng.choice(BINARY), rng.choice([-2, 0.5, 1, 3]), rng.choice([1, -1])
    second = random_function(rng, depth - 1) if rng.random() < 0.5 else lambda x: number
    return lambda x: binary(*[first(x), second(x)][::order])


def test_values_stay_within_their_ranges(rng):
    x, bounded = nd.asarray(rng.standard_normal((200, 4)) * rng.choice([0.1, 1, 5], (200, 1))), 0
    for _ in range(400):
        function = random_function(rng, 4)
        graph = trace_function(function, [Input(x.dtype, x.shape)]).graph
        if any(each.op == "divide" and each.operands[1].op == "sum" for each in graph.nodes()):
            continue  # a share of a total is trusted
        low, high = value_ranges(graph)[graph.outputs[0]]
        values = np.asarray(function(x))
        values = values[np.isfinite(values)]
        slack = 1e-9 * (1 + abs(values))
        assert (values >= low - slack).all()
        assert (values <= high + slack).all()
        bounded += np.isfinite([low, high]).all()
    assert bounded > 50


@pytest.mark.parametrize("classes", [1, 2, 4])
def test_a_calibration_curve_is_not_taken_for_a_layer(classes):
    def calibrated(x):
        return nd.interp(x @ W[:, :classes], [-5.0, 0, 5], [0.0, 0.3, 1])

    with pytest.raises(ValueError, match="scores="):
        Classifier(calibrated, inputs=[DataDesc("x", (None, 4))])
