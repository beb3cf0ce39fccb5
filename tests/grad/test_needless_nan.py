"""Where the chain rule meets 0 times NaN or infinity, in functions that users compose."""

import math

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from ndbridge._core._array import slow_paths
from ndbridge._core.op_table import OPS
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, assert_same
from support.one_sided_differences import assert_between, one_sided_slopes
from support.scripts import through_scripts

INF, NAN = math.inf, math.nan
DATA = np.float32([[1, 2], [NAN, 0], [0, -1]])


def call_price(spot, volatility, years=0.0):
    spread = volatility * nd.sqrt(years)
    return spot * nd.ndtr(nd.log(spot) / spread) - nd.ndtr(nd.log(spot) / spread - spread)


SLOPED = {
    "entropy": (lambda p: nd.where(p > 0.25, p * nd.log(p), 0), [-1, 0, 0.5]),
    "sinc": (lambda x: nd.where(x == 0, 1, nd.sin(x) / x), [0, 1]),
    "softplus": (lambda x: nd.where(x > 20, x, nd.log1p(nd.exp(x))), [0, 1000]),
    "sigmoid": (lambda x: 1 / (1 + nd.exp(-x)), [-1000, 0, 1000]),
    "capped growth": (lambda x: nd.minimum(nd.exp(x), 9), [0, 1000]),
    "a slice of roots": (lambda x: nd.sqrt(x)[1:], [0, 4]),
    "slices that leave a gap": (lambda x: (y := nd.log(x))[:1] * y[2:], [2, 0, 3]),
    "a slice of a join": (lambda x: nd.stack([nd.log(x), x * x])[1], [0, -1]),
    "a mask of logarithms": (lambda x: nd.log(nd.softmax(x))[[0]], [0, 1, -INF]),
    "roots of weight 0": (lambda x: nd.sqrt(x) * [0, 1], [0, 4]),
    "a root of a factor 0": (lambda x: nd.sqrt(x * [0, 1]), [3, 4]),
    "a bounded length": (lambda x: x / nd.maximum(nd.sqrt((x * x).sum()), 0.5), [0, 0]),
    "the risk of no position": (lambda w: nd.sqrt(w @ [[2, 1], [1, 2]] @ w), [0, 0]),
    "a root of a variance": (lambda x: nd.sqrt(x.var()), [2, 2]),
    "a hinge": (lambda x: nd.relu(nd.sqrt(abs(x)) - 1), [0, 4]),
    "all distances": (lambda x: nd.sqrt(((x[:, None] - x) ** 2).sum(-1)), [[0, 0], [3, 4]]),
    "missing rows": (lambda w: nd.nanmean(nd.tanh(nd.tanh(DATA @ w) @ w.T)), [[0.5, 1], [0, -1]]),
    "a row of a product of roots": (lambda x: (nd.sqrt(x) @ DATA[::2])[1], [[0, 0], [1, 4]]),
    "a window of roots": (lambda x: nd.conv(nd.sqrt(x), [[[1, 2]]])[..., 1], [[[0, 1, 4]]]),
    "a skipped root": (lambda x: nd.conv(nd.sqrt(x), [[[2]]], stride=2), [[[1, 0, 4]]]),
    "an option at expiry": (lambda x: call_price(*x), [2, 0.25]),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", SLOPED)
def test_a_function_with_finite_slopes_has_them_as_its_gradient(name, dtype):
    function, point = SLOPED[name]

    def total(x):
        return function(nd.asarray(x)).sum()

    x = np.array(point, dtype)
    gradient = nd.grad(total)(x)
    assert_same(nd.compile(nd.grad(total))(x), gradient)
    assert_same(through_scripts(nd.grad(total))(x), gradient)
    for index in np.ndindex(x.shape):
        left, right = one_sided_slopes(total, [x], 0, index)
        assert np.isfinite(np.fmin(left, right))
        assert_between(gradient[index], left, right, 1e-5, index)


@pytest.mark.parametrize("beside_others", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: nd.sqrt(x) ** 2,
        lambda x: nd.cos(x**0.5),
        lambda x: nd.exp(nd.log(x)),
        lambda x: 1 / (1 / x + 1),
        lambda x: nd.cos(nd.acos(1 - x)),
        lambda x: nd.logaddexp(nd.log(x), 0),
        lambda x: x * NAN,
        lambda x: nd.stack([x, x], axis=1) @ [NAN, 1],
    ],
)
def test_a_slope_that_the_chain_rule_cannot_find_is_not_passed_off_as_zero(function, beside_others):
    gradient = nd.grad(lambda x: function(x)[0] if beside_others else function(x).sum())
    for each in (gradient, nd.compile(gradient), through_scripts(gradient)):
        assert nd.isnan(each(nd.asarray([0.0, 0.5]))[0])


def test_the_precautions_keep_samples_apart(tmp_path):
    def total(x, weights):
        return nd.nansum(nd.sqrt(nd.relu(x @ weights))[:, :1])

    inputs = [DataDesc("x", (None, 2), "float32"), DataDesc("weights", (2, 2), "float32")]
    Predictor(nd.grad(total), inputs=inputs).save(tmp_path / "total.ndb")
    (found,) = Predictor(tmp_path / "total.ndb").predict(DATA, np.eye(2, dtype="float32"))
    assert found.tolist() == [[0.5, 0], [0, 0], [0, 0]]


@pytest.mark.parametrize("labels", [[0, 1], np.eye(2)])
def test_the_products_of_a_plain_network_need_no_precautions(labels, monkeypatch):
    x = nd.ones((2, 3, 5))
    layers = train.Conv(2, 2), train.BatchNorm(), nd.relu, train.MaxPool(2), train.Flatten()
    model = train.Sequential(*layers, train.Dropout(), train.Dense(2)).initialize(x)
    ops, record = set(), slow_paths["record"]
    monkeypatch.setitem(slow_paths, "record", lambda op, *more: ops.add(op) or record(op, *more))
    train.Trainer(model, train.cross_entropy, train.SGD(0.1)).step(x, labels)
    assert OPS["isfinite"].number not in ops
    train.Trainer(model, lambda scores, _: scores[0, 0], train.SGD(0.1)).step(x, labels)
    assert OPS["isfinite"].number in ops
