"""A compiled step follows the Python around it, as a loop of plain calls would."""

import argparse
import collections
import configparser
import copy
import sys
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge.train import SGD, Dense, Layer, Sequential, Trainer
from support import Runs

X = np.linspace(-1, 1, 24).reshape(8, 3) ** 3
GAIN = 1.0


def close(value):
    return pytest.approx(float(value), rel=1e-13)


def test_a_new_dropout_rate_takes_effect():
    model = Sequential(Dense(50), train.Dropout(0.5)).initialize(X, seed=0)
    trainer = Trainer(model, lambda y: (y.sum(), (y == 0).mean()), SGD(0), seed=0)
    for rate in (0.5, 0, np.float64(0.9)):
        model.layers[1].rate = rate
        assert trainer.step(X)[1].item() == pytest.approx(rate, abs=0.1)
    with pytest.raises(ValueError, match="below 1"):
        model.layers[1].rate = 1


def by_global(x):
    return x * GAIN


@dataclass(slots=True)
class Slotted:
    gain: float = 1.0


class Base(Layer):
    shared = 1.0

    def forward(self, x):
        return x * self.shared * self.doubled

    @property
    def doubled(self):
        return self.hidden * 2


class Knobs(Base):
    def __init__(self):
        self.conv, self.pool = train.Conv(2, 2), train.MaxPool(2, stride=1)
        self.mean = train.AvgPool(2, padding=1)
        self.body = Sequential(nd.tanh, nd.compile(by_global))
        self.gain, self.hidden, self.table = 1.0, 1.0, {"gains": [1.0]}
        self.config = SimpleNamespace(inner=Slotted())
        self.mask, self.numpy_mask, self.flags = nd.ones(1), np.ones(1), set()
        self.traces, self.history = Runs(), []

    def forward(self, x):
        if self.training:
            self.traces.count()
        y = self.body(self.mean(self.pool(self.conv(x.reshape(-1, 1, 12)))))
        scale = self.gain * sum(self.table["gains"]) * self.config.inner.gain
        return super().forward(y) * scale * self.mask * self.numpy_mask + len(self.flags)


CHANGES = {
    "attribute": lambda model, _: setattr(model, "gain", 2.0),
    "over the class's": lambda model, _: setattr(model, "shared", 2.0),
    "the class's": lambda _, patch: patch.setattr(Base, "shared", 2.0),
    "behind a property": lambda model, _: setattr(model, "hidden", 2.0),
    "longer list": lambda model, _: model.table["gains"].append(1.0),
    "shorter list": lambda model, _: model.body.layers.pop(0),
    "function": lambda model, _: model.body.layers.__setitem__(0, nd.sin),
    "configuration": lambda model, _: setattr(model.config.inner, "gain", 2.0),
    "array in place": lambda model, _: model.mask.set(2),
    "NumPy in place": lambda model, _: model.numpy_mask.fill(2),
    "global": lambda _, patch: patch.setattr(sys.modules[__name__], "GAIN", 2.0),
    "set": lambda model, _: model.flags.add("on"),
    "conv": lambda model, _: setattr(model.conv, "stride", 2),
    "max_pool": lambda model, _: setattr(model.pool, "stride", 2),
    "avg_pool": lambda model, _: setattr(model.mean, "count_padding", False),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_setting_takes_effect(change, monkeypatch):
    model = Knobs().initialize(nd.DataDesc("x", (2, 12), nd.float64), seed=0)
    trainer = Trainer(model, nd.linalg.vector_norm, SGD(0))
    before = trainer.step(X)
    CHANGES[change](model, monkeypatch)
    after = trainer.step(X)
    assert after == close(nd.linalg.vector_norm(model(X)))
    assert after != close(before)


def test_what_the_step_does_not_read_or_is_equal_costs_no_trace():
    class Experiment:
        def loss(self, y):
            return y.sum()

    model, experiment = Knobs().initialize(nd.DataDesc("x", (2, 12), nd.float64)), Experiment()
    experiment.trainer = trainer = Trainer(model, experiment.loss, train.Adam())
    for _ in range(3):
        experiment.latest = trainer.step(X)
        model.history.append(experiment.latest)
        model.gain = float("1")
    assert model.traces.total == 1


def test_the_variables_of_a_loss_take_effect():
    share, options = 1.0, {"power": 2}

    def loss(y, options):
        return share * (y ** options["power"]).sum()

    model = Dense(2).initialize(X, seed=0)
    trainer = Trainer(model, partial(loss, options=options), SGD(0))
    for share, options["power"] in [(1.0, 2), (0.5, 2), (0.5, 4)]:  # noqa: B007
        assert trainer.step(X) == close(loss(model(X), options))


def test_a_swapped_or_removed_layer_with_weights_is_refused():
    for last in ([], [Dense(3).initialize(X)]):
        model = Sequential(Dense(3), Dense(3)).initialize(X)
        trainer = Trainer(model, nd.sum, SGD(0.1))
        trainer.step(X)
        model.layers[1:] = last
        with pytest.raises(ValueError, match="make a new one"):
            trainer.step(X)


def test_two_models_train_against_each_other_without_new_traces():
    traces = Runs()
    maker = Dense(3).initialize(X, seed=0)
    critic = Sequential(Dense(4), train.BatchNorm(), nd.tanh, Dense(1)).initialize(X, seed=1)

    def fooled(made):
        traces.count()
        return critic(made).mean()

    making, judging = Trainer(maker, fooled, SGD(0.1)), Trainer(critic, nd.std, SGD(0.1))
    for _ in range(4):
        expected = critic(maker(X)).mean()
        assert making.step(X) == close(expected)
        judging.step(maker(X))
    assert traces.total == 1


def test_a_frozen_model_may_be_updated_or_replaced():
    target = Dense(3).initialize(X, seed=0)
    model = Sequential(Dense(3), lambda y: y - target(y)).initialize(X, seed=1)
    trainer = Trainer(model, nd.std, SGD(0.1))
    for step in range(4):
        expected = nd.std(model(X))
        assert trainer.step(X) == close(expected)
        if step % 2:
            target = copy.deepcopy(model.layers[0])
        else:
            target.set_weights(model.layers[0].weights())


class Tied(Layer):
    def __init__(self):
        self.encoder = Dense(2, bias=False)

    def forward(self, x):
        return self.encoder(x) @ self.encoder.weights()["weight"]


def test_weights_read_within_a_step_are_the_ones_being_trained():
    def loss(y):
        return nd.square(model(y) - X).sum() + model.parameters()["encoder.weight"].sum()

    def by_hand(w):
        return nd.square(X @ w.T @ w @ w.T @ w - X).sum() + w.sum()

    model = Tied().initialize(X, seed=0)
    trainer, weight = Trainer(model, loss, SGD(0.01)), model.weights()["encoder.weight"]
    for _ in range(3):
        value, gradient = nd.value_and_grad(by_hand)(weight)
        weight = weight - 0.01 * gradient
        assert trainer.step(X) == close(value)
    np.testing.assert_allclose(model.weights()["encoder.weight"], weight, rtol=1e-13)


def test_a_layer_may_count_its_own_steps():
    class WarmingUp(Layer):
        steps = 0

        def forward(self, x):
            self.steps += self.training
            self.last = frozen(x) * self.parameter("w", (), 1.0) * min(self.steps / 3, 1)
            return self.last

    frozen = Dense(3).initialize(X, seed=0)
    model = WarmingUp().initialize(X)
    trainer = Trainer(model, nd.sum, SGD(0))
    with pytest.warns(
        nd.TraceWarning, match="the training step is slow, because it changes `model"
    ):
        losses = [trainer.step(X) for _ in range(4)]
    assert model.steps == 4
    assert losses == [close(frozen(X).sum() * share) for share in (1 / 3, 2 / 3, 1, 1)]
    assert model.last.sum().item() == losses[-1]


def test_numpys_noise_is_new_at_every_step():
    model = Sequential(Dense(3), lambda y: y + np.random.normal(size=y.shape)).initialize(X, seed=0)
    trainer = Trainer(model, lambda y: y.sum() * np.random.uniform(), SGD(0))
    np.random.seed(0)
    with pytest.warns(nd.TraceWarning, match="draws random numbers"):
        losses = [trainer.step(X) for _ in range(4)]
    np.random.seed(0)
    assert losses == [close(model(X).sum() * np.random.uniform()) for _ in range(4)]


def test_a_loss_may_read_any_container():
    recent, overrides, args = collections.deque([1.0]), {}, argparse.Namespace(k=1.0)
    chain, config = collections.ChainMap(overrides, {"k": 1.0}), configparser.ConfigParser()
    config["loss"] = {"k": "1"}

    def loss(y):
        return y.sum() * recent[-1] * chain["k"] * config.getfloat("loss", "k") * vars(args)["k"]

    model = Dense(2).initialize(X, seed=0)
    trainer = Trainer(model, loss, SGD(0))
    for change in [
        lambda: None,
        lambda: recent.append(2.0),
        lambda: overrides.update(k=3.0),
        lambda: config.set("loss", "k", "5"),
        lambda: setattr(args, "k", 7.0),
    ]:
        change()
        assert [trainer.step(X), trainer.step(X)] == [close(loss(model(X)))] * 2


@pytest.mark.parametrize("as_argument", [False, True])
def test_a_compiled_model_follows_its_training(as_argument):
    model = Sequential(Dense(3), train.BatchNorm(), Dense(1)).initialize(X, seed=0)
    compiled = partial(nd.compile(lambda m, x: m(x)), model) if as_argument else nd.compile(model)
    trainer = Trainer(model, nd.std, SGD(0.1))
    for _ in range(3):
        assert compiled(X).tolist() == model(X).tolist()
        trainer.step(X)
    model.weights()["2.bias"].set(100)
    assert compiled(X).tolist() == model(X).tolist()


def test_a_step_of_ones_own_is_not_traced_again_for_new_weights():
    model, runs = Dense(2).initialize(X, seed=0), Runs()
    step = nd.compile(nd.grad(lambda w: runs.count() or model.apply(w, X)[0].sum()))
    for _ in range(3):
        model.set_weights(step(model.parameters()))
    assert runs.total == 1
