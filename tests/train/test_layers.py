"""Making, naming and replacing a model's weights, and what a model refuses."""

import copy
import math
import pickle

import numpy as np
import pytest
from scipy import stats

import ndbridge as nd
from ndbridge import train
from ndbridge.infer import Classifier, Predictor
from ndbridge.train import Dense, Layer, Sequential
from support import FLOATS, assert_close, assert_same_bits, run_python

ROWS = np.linspace(-1, 1, 12).reshape(4, 3)


def small():
    return Sequential(Dense(5), train.BatchNorm(), nd.relu, train.Dropout(), Dense(2))


def shapes(weights):
    return {name: each.shape for name, each in weights.items()}


def test_importing_ndbridge_loads_neither_training_nor_pillow():
    run_python("""
        import sys, ndbridge
        assert not {"ndbridge.train", "PIL"} & set(sys.modules)
        import ndbridge.train
        assert "ndbridge.infer" not in sys.modules
    """)


@pytest.mark.parametrize(
    ("shape", "fans"), [((300, 200), (200, 300)), ((64, 32, 3, 5), (480, 960))]
)
def test_initializers_follow_the_fans(shape, fans):
    limit, deviation = math.sqrt(6 / sum(fans)), math.sqrt(2 / fans[0])
    for init, law in [
        (train.glorot_uniform, stats.uniform(-limit, 2 * limit)),
        (train.he_normal, stats.norm(0, deviation)),
    ]:
        values = np.asarray(init(shape, nd.random.Generator(0)))
        assert values.shape == shape
        assert stats.kstest(values.ravel(), law.cdf).pvalue > 0.001
        assert values.std() == pytest.approx(law.std(), rel=0.02)


def test_weights_take_their_shapes_and_dtype_from_the_data():
    model = small().initialize(ROWS, seed=1)
    parameters = {"0.weight": (5, 3), "0.bias": (5,), "1.weight": (5,), "1.bias": (5,)}
    parameters |= {"4.weight": (2, 5), "4.bias": (2,)}
    assert shapes(model.parameters()) == parameters
    assert shapes(model.weights()) == parameters | {"1.running_mean": (5,), "1.running_var": (5,)}
    assert model.inputs == [nd.DataDesc("data", (None, 3), nd.float64)]
    for narrow in (
        small().initialize(nd.DataDesc("x", (4, 3), nd.float32), seed=1),
        small().initialize(ROWS.tolist(), dtype="float32", seed=1),
    ):
        for name, each in narrow.weights().items():
            assert_same_bits(each, np.asarray(model.weights()[name]).astype("float32"))


def test_without_a_seed_the_default_generator_gives_one():
    def first_weights():
        return Dense(2).initialize(ROWS).weights()["weight"].tolist()

    nd.random.seed(3)
    first, second = first_weights(), first_weights()
    nd.random.seed(3)
    assert first_weights() == first != second
    nd.random.seed()


def test_a_subclass_holds_layers_in_any_container_and_may_share_them():
    class Model(Layer):
        def __init__(self):
            self.blocks = [Dense(3, bias=False), {"inner": (Dense(3, bias=False),)}]
            self.again, self.owner = self.blocks[0], self

        def forward(self, x):
            hidden = self.again(self.blocks[1]["inner"][0](self.blocks[0](x)))
            return hidden * self.parameter("gain", (3,), [1.0, 2.0, 3.0])

    model = Model().initialize(ROWS)
    assert list(model.weights()) == ["gain", "blocks.0.weight", "blocks.1.inner.0.weight"]
    _, shared, inner = map(np.asarray, model.weights().values())
    expected = ROWS @ shared.T @ inner.T @ shared.T * [1, 2, 3]
    assert_close(model(ROWS), expected, ulps=16, scale=abs(expected).max())


def test_initialize_keeps_weights_that_exist():
    model = small().initialize(ROWS)
    before = model.weights()
    with pytest.raises(ValueError, match="has its weights already"):
        model.initialize(ROWS)
    model.layers[-1] = Dense(7)
    assert model.initialize(ROWS)(ROWS).shape == (4, 7)
    assert_same_bits(model.weights()["0.weight"], before["0.weight"])


def test_a_new_layer_in_a_float64_model_is_float64():
    model = Sequential(train.Embedding(5, 3)).initialize([1, 2], dtype="float64")
    model.layers.append(Dense(2))
    assert {each.dtype.name for each in model.initialize([1, 2]).weights().values()} == {"float64"}


def test_float64_batch_norm_takes_no_statistics_in_float32():
    model, x = train.BatchNorm().initialize(ROWS), (ROWS + 1000).astype(np.float32)
    narrow, wide = (
        model.apply(model.weights(), given, generator=nd.random.Generator())
        for given in (x, x.astype(np.float64))
    )
    assert_same_bits(narrow[0], wide[0])
    assert_same_bits(narrow[1]["running_var"], wide[1]["running_var"])


def test_a_weight_that_only_training_asks_for_is_explained():
    class Noisy(Dense):
        def forward(self, x):
            return super().forward(x) * (self.parameter("noise", ()) if self.training else 1)

    with pytest.raises(ValueError, match="the weights that predicting asks for"):
        train.Trainer(Noisy(2).initialize(ROWS), nd.sum, train.SGD(1)).step(ROWS)


def test_a_failed_initialize_leaves_nothing():
    model = Sequential(Dense(2), train.GlobalAvgPool())
    with pytest.raises(ValueError, match=r"GlobalAvgPool '1' takes shape \(samples, channels"):
        model.initialize(ROWS)
    assert model.weights() == {}
    assert model.initialize(np.ones((2, 4, 5)))(np.ones((2, 4, 5))).shape == (2, 4)


def test_set_weights_copies_all_or_nothing():
    model = Dense(2).initialize(ROWS, dtype="float32")
    given = {"weight": np.ones((2, 3), "float32"), "bias": [0.1, 0.2]}
    model.set_weights(given)
    given["weight"] *= 0
    for wrong, message in [
        (given | {"bias": [1.0]}, r"'bias' must have shape \(2,\)"),
        ({"weight": given["weight"]}, "lacks 'bias'"),
        (given | {"gain": 1.0}, "has 'gain'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.set_weights(wrong)
    assert_same_bits(model.weights()["weight"], np.ones((2, 3), "float32"))
    assert_same_bits(model.weights()["bias"], np.float32([0.1, 0.2]))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_has_weights_of_its_own(clone):
    model = small().initialize(ROWS)
    expected, other = model(ROWS), clone(model)
    train.Trainer(model, train.cross_entropy, train.SGD(0.1)).step(ROWS, [0, 1, 0, 1])
    assert_same_bits(other(ROWS), expected)
    assert model(ROWS).tolist() != expected.tolist()


@pytest.mark.parametrize("dtype", FLOATS)
def test_dropout_keeps_the_mean_and_acts_only_in_training(dtype):
    layer, x = train.Dropout(0.2), nd.ones((300, 300), dtype=dtype)
    assert_same_bits(layer(x), x)
    y = np.asarray(layer.apply({}, x, generator=nd.random.Generator(0))[0])
    assert (y.dtype, set(y.ravel())) == (dtype, {0, 1.25})
    assert stats.binomtest(int((y == 0).sum()), y.size, 0.2).pvalue > 0.001


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_layer_saves_with_a_free_sample_axis(dtype, rng, tmp_path):
    model = Sequential(
        *(train.Embedding(9, 4), train.LSTM(6), train.Conv(4, 3), train.BatchNorm()),
        *(train.MaxPool(2), train.AvgPool(1), train.Dropout(), train.Flatten(), Dense(3)),
    )
    tokens = rng.integers(9, size=(11, 5))
    model.initialize(tokens, dtype=dtype, seed=0)
    train.Trainer(model, train.cross_entropy, train.Adam(), seed=0).step(tokens, tokens[:, 0] % 3)
    Predictor(model, inputs=model.inputs).save(tmp_path / "model.ndb")
    assert_close(Predictor(tmp_path / "model.ndb")(tokens)[0], model(tokens), ulps=16, scale=1)
    assert (
        Classifier(model, inputs=model.inputs).classify(tokens[0])[0].index
        == model(tokens)[0].argmax()
    )


class Forgetful(Layer):
    def forward(self, x):
        return Dense(2)(x)


def in_training(layer, x):
    return layer.apply(layer.initialize(x).weights(), x, generator=nd.random.Generator(0))


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: small()(ROWS), ValueError, "call the model's initialize"),
        (lambda: small().set_weights({"0.bias": 1}), ValueError, "call its initialize"),
        (lambda: small().initialize(ROWS)(ROWS.T), ValueError, r"\(5, 3\), and .* \(5, 4\)"),
        (lambda: small().initialize(ROWS, dtype="int32"), TypeError, "float32 or float64"),
        (lambda: small().initialize(ROWS[0]), ValueError, r"Dense '0' takes shape \(samples"),
        (lambda: Forgetful().initialize(ROWS), ValueError, "does not hold"),
        (lambda: Layer()(ROWS), NotImplementedError, "must define forward"),
        (lambda: Sequential(train.Flatten), TypeError, r"such as Flatten\(\)"),
        (lambda: Sequential([Dense(1)]), TypeError, "takes layers"),
        (lambda: Dense(0), ValueError, "features must be at least 1"),
        (lambda: Dense(2.0), TypeError, "must be an integer"),
        (lambda: train.Dropout(1), ValueError, "below 1"),
        (lambda: train.Dropout(math.nan), ValueError, "at least 0"),
        (lambda: train.BatchNorm(momentum=2), ValueError, "at most 1"),
        (lambda: train.BatchNorm().update_statistic("a", ROWS), ValueError, "only in training"),
        (lambda: in_training(train.BatchNorm(), ROWS[:1]), ValueError, "two values"),
        (lambda: train.Conv(4, 1, groups=2).initialize(ROWS[None].mT), ValueError, "2 groups"),
        (lambda: train.Conv(4, 3, padding="full"), ValueError, 'numbers or "same"'),
        (lambda: Sequential(train.MaxPool(4)).initialize(ROWS[None]), ValueError, "MaxPool '0'"),
        (lambda: train.LSTM(2).initialize(ROWS), ValueError, "samples, steps, inputs"),
        (lambda: train.LSTM(2).initialize([ROWS[None], ROWS]), ValueError, r"state .*\(1, 2, 2\)"),
        (lambda: train.Embedding(3, 2).initialize(ROWS), TypeError, "takes integers"),
        (lambda: train.Embedding(3, 2).initialize([0])([-1]), IndexError, "tokens .* 2, got -1"),
        (lambda: train.he_normal((3,), nd.random.Generator()), ValueError, "outputs, inputs"),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message):
        action()
