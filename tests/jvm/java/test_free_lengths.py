"""Files whose lengths are free, in plain Java."""

import numpy as np

import ndbridge as nd
from jvm.java.test_vision import compare, table
from ndbridge.infer import Classifier, DataDesc, Predictor
from support.jdks import QUICK_START


def doubles(**shapes):
    return [DataDesc(name, shape, "float64") for name, shape in shapes.items()]


def exposure(prices, weights):
    return nd.sort(prices @ weights), prices[prices > 0].sum() / len(weights)


def in_pairs(x):
    if len(x) % 2:
        raise ValueError("one is left over")
    return x.reshape(-1, 2).sum(axis=1)


def test_any_length_and_its_refusals(evaluate, tmp_path, rng):
    risk = Predictor(exposure, inputs=doubles(prices=(None, None), weights=(None,)))
    risk.save(tmp_path / "risk.ndb")
    Predictor(in_pairs, inputs=doubles(x=(None,))).save(tmp_path / "pairs.ndb")
    Predictor(nd.cumulative_sum, inputs=doubles(x=(None,))).save(tmp_path / "running.ndb")
    steps = Classifier(lambda x: x.sum(axis=1), inputs=doubles(x=(None, None, 2)), scores="logits")
    steps.save(tmp_path / "steps.ndb")
    prices, weights = rng.standard_normal((9, 7)), rng.standard_normal(7)
    cases = {
        f'risk.predict(prices.get(":{rows}, :{trades}"), weights.get(":{trades}")).get({at})': each
        for rows, trades in [(9, 7), (1, 3), (4, 1), (0, 2)]
        for at, each in enumerate(exposure(nd.asarray(prices[:rows, :trades]), weights[:trades]))
    }
    cases |= {
        "risk.inputs()": "name=prices, shape=[-1, -1]",
        "risk.outputs().stream().map(x -> Arrays.toString(x.shape())).toList()": "[[-1], []]",
        'risk.predict(prices, weights.get(":5"))': "IllegalArgumentException: the model cannot "
        "take 'prices' of shape (9, 7) with 'weights' of shape (5,)",
        "risk.predict(new double[][] {{1, 2}, {1}})": "several lengths may vary; pass an NDArray",
        'Predictor.load("pairs.ndb").predict(new double[][] {{1, 2, 3}})': "IllegalArgument"
        "Exception: the model cannot take 'x' of shape (3,)",
        'NDArray.array(Predictor.load("running.ndb").predict(new double[][] {{1, 2, 3}})[0])': (
            np.array([1.0, 3, 6])
        ),
        "table(steps.classify(new double[] {1, 2, 3, 4, 0, 1}, 2))": table(
            steps.classify([[1.0, 2], [3, 4], [0, 1]])
        ),
        "steps.classify(new double[] {1, 2, 3}, 2)": "3 values do not fill",
    }
    setup = 'var risk = Predictor.load("risk.ndb"); var steps = Classifier.load("steps.ndb");'
    compare(evaluate, cases, setup, prices=prices, weights=weights)


def test_a_flat_row_may_be_one_prepared_image(evaluate, tiny_model, rng):
    x = rng.standard_normal((1, 3, 32, 32))
    cases = {
        "NDArray.array(p.predict(new double[][] {x.toFloat64Array()})[0])": Predictor(tiny_model)(
            x
        )[0][0],
        "p.predict(new double[][] {new double[3 * 64 * 64]})": "[1, 3, 32, 32], which 12288 values",
    }
    compare(evaluate, cases, f'var p = Predictor.load("{tiny_model}");', x=x)


def test_many_threads_at_many_sizes(oldest, programs, tmp_path):
    def model(x):
        total, _ = nd.scan(lambda total, column: (total / 2 + column, None), x[:, 0], x.T)
        return nd.tanh(total) + x[x > 0].sum()

    Predictor(model, inputs=doubles(x=(None, None))).save(tmp_path / "m.ndb")
    output = oldest.run(QUICK_START, "ManySizes", tmp_path / "m.ndb", classpath=programs)
    assert output == "0 differ\n"
