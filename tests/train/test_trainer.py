"""The compiled step."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge.infer import Predictor
from ndbridge.train import SGD, Dense, Layer, Sequential, Trainer
from support import FLOATS, Runs, assert_same_bits

X = np.linspace(-1, 1, 24).reshape(8, 3) ** 3
Y = np.arange(8) % 2


def values(model):
    return {name: np.asarray(each).tobytes() for name, each in model.weights().items()}


class Offset(Layer):
    def __init__(self):
        self.dropout, self.traces = train.Dropout(0.5), Runs()

    def forward(self, x):
        if self.training:
            self.traces.count()
        return self.dropout(x), self.parameter("offset", ())


@pytest.mark.parametrize("dtype", FLOATS)
def test_one_trace_draws_new_masks_and_follows_the_schedule(dtype):
    x = nd.ones((4, 50), dtype=dtype)
    model, rates = Offset().initialize(x), [1, 0.5, np.float64(4), 0, 0.25]
    # The gradient is 1, so each step takes its rate from the offset.
    trainer = Trainer(model, lambda output: output[::-1], SGD(rates.__getitem__), seed=0)
    masks = set()
    for step, rate in enumerate(rates):
        assert (trainer.steps, trainer.rate) == (step, rate)
        offset, dropped = trainer.step(x)
        assert offset == -sum(rates[:step])
        assert_same_bits(model.weights()["offset"], np.array(offset - rate, dtype))
        masks.add(np.asarray(dropped).tobytes())
    assert (len(masks), model.traces.total) == (len(rates), 1)


def test_one_seed_for_everything_does_not_tie_masks_to_weights():
    x = nd.ones((40, 50))
    signs = Dense(40).initialize(x, seed=0).weights()["weight"] < 0
    trainer = Trainer(Offset().initialize(x), lambda output: output[::-1], SGD(1), seed=0)
    assert 0.45 < ((trainer.step(x)[1] > 0) == signs).mean() < 0.55


@pytest.mark.parametrize("dtype", FLOATS)
def test_it_equals_a_loop_of_plain_calls(dtype):
    x, optimizer = X.astype(dtype), train.Adam(train.cosine_decay(0.1, 4), max_norm=0.1)
    model = Sequential(Dense(4), train.BatchNorm(), nd.tanh, Dense(2)).initialize(x, seed=0)
    weights, parameters = model.weights(), model.parameters()
    state, trainer = optimizer.start(parameters), Trainer(model, train.cross_entropy, optimizer)

    def loss(parameters):
        scores, statistics = model.apply(weights | parameters, x, generator=nd.random.Generator())
        return train.cross_entropy(scores, Y), statistics

    for step in range(4):
        (value, statistics), gradients = nd.value_and_grad(loss, has_aux=True)(parameters)
        parameters, state = optimizer.update(parameters, gradients, state, optimizer.rate_at(step))
        weights = parameters | statistics
        assert trainer.step(x, Y.tolist()) == value.item()
    for name, each in model.weights().items():
        assert_same_bits(each, weights[name])


def test_weights_keep_their_dtype():
    model = Sequential(Dense(2), train.BatchNorm()).initialize(X, dtype="float32")
    optimizer = train.Adam(np.float64(0.1), beta1=nd.Float64(0.5), eps=np.float64(1e-8))
    Trainer(model, train.cross_entropy, optimizer).step(X, Y)
    assert {each.dtype.name for each in model.weights().values()} == {"float32"}


def test_several_inputs_and_labels():
    class Pair(Layer):
        def __init__(self):
            self.dense = Dense(1)

        def forward(self, a, b):
            return self.dense(nd.concat([a, b], axis=1))

    def loss(output, label):
        return train.squared_error(output[:, 0], label["target"], label["share"])

    labels = {"target": X @ [1, -2, 3] + 4, "share": Y + 1}
    batches = train.NDArrayIter({"a": X[:, :1], "b": X[:, 1:]}, labels, 8)
    model = Pair().initialize(batches.provide_data, seed=0)
    assert [desc.name for desc in model.inputs] == ["a", "b"]
    trainer = Trainer(model, loss, SGD(0.2, momentum=0.9))
    before = train.evaluate(model, batches, loss)
    for _ in range(100):
        trainer.step(*next(iter(batches)))
    assert train.evaluate(model, batches, loss) < before / 1000


def test_named_inputs_may_come_in_any_order():
    class Difference(Dense):
        def forward(self, a, b):
            return super().forward(a - b)

    model = Difference(1).initialize({"a": X, "b": X}, seed=0)
    data, expected = {"b": X, "a": abs(X)}, model(abs(X), X).mean().item()
    assert train.evaluate(model, [(data, None)], nd.mean) == expected
    assert Trainer(model, nd.mean, SGD(0.1)).step(data) == pytest.approx(expected)


@pytest.mark.parametrize("as_predictor", [False, True])
def test_a_model_that_is_called_but_not_held_is_frozen(as_predictor):
    body = Sequential(Dense(4), train.BatchNorm(), train.Dropout()).initialize(X, seed=0)
    predictor, before = Predictor(body, inputs=body.inputs), values(body)
    model = Sequential(lambda x: predictor(x)[0] if as_predictor else body(x), Dense(2))
    model.initialize(X, seed=0)
    expected = train.cross_entropy(model(X), Y).item()
    assert Trainer(model, train.cross_entropy, SGD(0.1)).step(X, Y) == expected
    assert (list(model.weights()), values(body)) == (["1.weight", "1.bias"], before)


def test_other_threads_predict_during_a_step():
    model = Sequential(Dense(2), train.Dropout()).initialize(X, seed=0)
    expected, seen = model(X), []

    def look(x):
        model.layers.pop()
        with ThreadPoolExecutor() as pool:
            seen.append(pool.submit(model, X).result())
        return x

    model.layers.append(look)
    Trainer(model, train.cross_entropy, SGD(0.1)).step(X, Y)
    assert_same_bits(seen[0], expected)


@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        ((X * math.nan, Y), FloatingPointError, "the loss is nan after 1 steps"),
        ((X, Y - 1), IndexError, "labels must be from 0 to 1, got -1 to 0"),
        ((X[:, :2], Y), ValueError, "Dense '0' was initialised for another input"),
    ],
)
def test_a_bad_batch_changes_nothing(batch, error, message):
    def run(interrupted):
        model = Sequential(Dense(4), train.BatchNorm(), train.Dropout(), Dense(2))
        trainer = Trainer(model.initialize(X, seed=0), train.cross_entropy, train.Adam(), seed=0)
        trainer.step(X, Y)
        if interrupted:
            with pytest.raises(error, match=message):
                trainer.step(*batch)
        trainer.step(X, Y)
        return values(model)

    assert run(True) == run(False)


def test_a_gradient_that_is_not_finite_ruins_no_weight():
    model = Dense(2).initialize(X, seed=0)
    trainer, before = Trainer(model, lambda y: nd.sqrt(y.sum()), SGD(0.1)), values(model)
    with pytest.raises(FloatingPointError, match="'weight' would not be finite after 1 steps"):
        trainer.step(X * 0)
    assert (values(model), trainer.steps) == (before, 0)


def test_a_weight_may_be_infinite_from_the_start():
    class Masked(Dense):
        def forward(self, x):
            return super().forward(x) + self.statistic("mask", (3,), [0, 0, -math.inf])

    trainer = Trainer(Masked(3).initialize(X, seed=0), train.cross_entropy, SGD(0.1))
    assert trainer.step(X, Y) > trainer.step(X, Y)


def test_a_trainer_refuses_a_model_that_has_gained_weights(tmp_path):
    model = Sequential(Dense(4), Dense(2)).initialize(X)
    trainer = Trainer(model, train.cross_entropy, SGD(0.1))
    trainer.step(X, Y)
    model.layers[1] = Dense(2)
    model.initialize(X)
    for action in (lambda: trainer.step(X, Y), lambda: trainer.save(tmp_path / "a.safetensors")):
        with pytest.raises(ValueError, match="make a new one"):
            action()


@pytest.mark.parametrize("last_batch", ["keep", "pad", "discard"])
def test_evaluate_counts_each_sample_once_and_uses_up_no_epoch(last_batch, rng):
    scores, labels = rng.standard_normal((23, 3)), rng.integers(3, size=23)
    batches = train.NDArrayIter(scores, labels, 10, True, last_batch)
    expected, before = pytest.approx(np.mean(scores.argmax(1) == labels)), batches.state
    assert train.evaluate(nd.positive, batches) == expected
    assert batches.state == before
    if last_batch != "discard":
        assert train.evaluate(nd.positive, list(batches)) == expected


def test_evaluate_without_labels():
    batches = train.NDArrayIter(X, batch_size=3)
    assert train.evaluate(nd.abs, batches, nd.mean) == pytest.approx(abs(X).mean())


def test_a_cosine_stays_at_its_end_and_a_warm_up_takes_a_number():
    assert train.cosine_decay(1, 10, final=0.25)(15) == 0.25
    assert list(map(train.warm_up(1, 3), range(5))) == [0.25, 0.5, 0.75, 1, 1]


def test_an_optimizer_of_ones_own():
    class Signs(train.Optimizer):
        def directions(self, gradients, state):
            return {name: nd.sign(each) for name, each in gradients.items()}, state

    model = Dense(1, bias=False, init=1.0).initialize(X)
    Trainer(model, nd.sum, Signs(0.5, weight_decay=0.25, decoupled=True)).step([[3.0, -2.0, 0.0]])
    assert model.weights()["weight"].tolist() == [[0.375, 1.375, 0.875]]


def test_an_exploding_float32_gradient_is_clipped():
    parameters, huge = {"a": nd.zeros(4, dtype="float32")}, nd.full(4, 1e30, dtype="float32")
    updated, _ = SGD(1, max_norm=2).update(parameters, {"a": huge}, {}, 1.0)
    assert updated["a"].tolist() == pytest.approx([-1] * 4)


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: Trainer(Dense(2), train.cross_entropy, SGD(1)), ValueError, "initialize first"),
        (lambda: Trainer(Dense(2), SGD(1), train.cross_entropy), TypeError, "Dense, SGD, function"),
        (lambda: SGD(-1), ValueError, "rate must be at least 0"),
        (lambda: SGD("0.1"), TypeError, "must be a number"),
        (lambda: SGD(1, momentum=1), ValueError, "momentum .* below 1"),
        (lambda: SGD(lambda _: math.nan).rate_at(0), ValueError, "learning rate"),
        (lambda: train.Adam(beta2=1), ValueError, "beta2"),
        (lambda: train.RMSProp(weight_decay=math.inf), ValueError, "weight_decay"),
        (lambda: SGD(1).update({"a": X}, {"a": X[0]}, {}, 1), ValueError, "its gradient"),
        (lambda: SGD(1, max_norm=0), ValueError, "None turns clipping off"),
        (lambda: train.evaluate(nd.positive, (X, Y)), TypeError, "takes batches"),
        (lambda: train.cosine_decay(1, 0), ValueError, "steps must be at least 1"),
        (lambda: train.evaluate(nd.positive, []), ValueError, "no samples"),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message):
        action()
