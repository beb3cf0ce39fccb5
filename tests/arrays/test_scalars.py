"""An array without axes stands for NumPy's scalars and for its arrays without axes alike."""

import math

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train

VALUES = [3.0, 1.0, 2.0]


def running_totals(x):
    total, history = 0, []
    for value in x:
        total += value
        history.append(total)
    return history


@pytest.mark.parametrize("run", [running_totals, nd.compile(running_totals)])
def test_a_running_total_leaves_its_history_alone(run):
    assert [each.item() for each in run(nd.asarray(VALUES))] == [3, 4, 6]


@pytest.mark.parametrize(
    "text",
    [
        *["x[0]", "x.sum()", "x[0] * 2", "-x[1]", "x @ x", "x[0].copy()", "x[0].astype('float32')"],
        *[f"xp.{name}(x)" for name in ("mean", "median", "std", "ptp", "nanmax", "average")],
        *["xp.quantile(x, 0.3)", "xp.linalg.norm(x)", "xp.dot(x, x)", "xp.einsum('i,i', x, x)"],
        *[
            "xp.interp(1.5, x[1:], x[:2])",
            "xp.take(x, 1)",
            "xp.trace(xp.outer(x, x))",
            "xp.exp(1.0)",
        ],
        *["xp.zeros(())", "xp.asarray(1.0)", "xp.array(x[0])", "xp.full((), 2.0).copy()"],
        *["xp.ones(()).astype('float32')", "xp.zeros_like(x[0])", "xp.asarray(np.array(1.0))"],
        *["x[0, ...]", "x[1:2].reshape(())", "xp.squeeze(x[:1])"],
    ],
)
def test_an_operator_writes_in_place_just_where_numpys_does(text):
    def outcome(xp, x):
        value = alias = eval(text, {"xp": xp, "x": x, "np": np})
        value += 1
        return [value is alias, value, alias, *x]

    expected = list(map(float, outcome(np, np.array(VALUES))))
    assert list(map(float, outcome(nd, nd.asarray(VALUES)))) == pytest.approx(expected)
    # A compiled function cannot write to its input, or to memory that NumPy has lent.
    if expected[3:] == VALUES and "np." not in text:
        compiled = nd.compile(lambda x: outcome(nd, x))(nd.asarray(VALUES))
        assert list(map(float, compiled)) == pytest.approx(expected)


def test_a_total_takes_a_wider_dtype_and_a_shape():
    total = nd.arange(3).sum()
    total += 0.5
    total *= nd.ones(2)
    assert total.tolist() == [3.5, 3.5]


def test_a_scalar_argument_may_be_added_to_and_an_array_may_not():
    def bump(count):
        count += 1
        return count

    given = nd.ones(2).sum()
    assert (nd.compile(bump)(given).item(), nd.grad(bump)(given).item(), given.item()) == (3, 1, 2)
    for wrap in (nd.compile, nd.grad):
        with pytest.raises(nd.TraceError, match="its input"):
            wrap(bump)(nd.ones(()))


def test_a_weight_without_axes_is_written_in_place_after_training():
    class Gain(train.Layer):
        def forward(self, x):
            return x * self.parameter("gain", (), 2.0)

    model = Gain().initialize(nd.ones(1))
    train.Trainer(model, nd.sum, train.SGD(1)).step(nd.ones(1))
    for weight in model.parameters().values():
        weight *= 5
    assert model(nd.ones(1)).item() == 5


@pytest.mark.parametrize("number", [2.5, -3.5, 1.2345, 7])
def test_python_rounds_one_as_it_does_numpys(number):
    ours, theirs = nd.asarray([number])[0], np.array([number])[0]
    assert (type(round(ours)), round(ours)) == (int, round(theirs))
    assert round(ours, 2).item() == round(theirs, 2)
    assert math.trunc(ours) == math.trunc(number)
