import math

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train
from support import FLOATS, assert_same

SCORES = np.array([[2.0, 1, 0], [0, 1, 1], [0, 0, 5], [1, 3, 2]])
LABELS = np.array([0, 2, 2, 1])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("labels", [[0, 1], [[1, 0, 0], [0, 1, 0]]])
def test_huge_and_masked_scores_give_a_finite_loss(labels, dtype):
    scores = nd.asarray([[1e4, 0, -math.inf], [1e4, 0, -math.inf]], dtype=dtype)
    loss, gradient = nd.value_and_grad(train.cross_entropy)(scores, labels)
    assert_same(loss, np.array(5e3, dtype))
    assert gradient.tolist() == [[0, 0, 0], [0.5, -0.5, 0]]


def test_accuracy():
    assert train.accuracy(SCORES, LABELS).item() == 0.75
    assert train.accuracy(SCORES.T, np.eye(3)[LABELS].T, axis=0).item() == 0.75
    assert train.accuracy(SCORES, LABELS.astype("uint8"), [True, True, False, False]).item() == 0.5
    assert train.accuracy([[math.nan, 0.0]], [0]).item() == 0


def test_weights_line_up_with_the_samples():
    outputs = np.array([[1.0, 2], [3, 4], [math.nan, 0]])
    assert train.squared_error(outputs, np.zeros((3, 2)), [3, 1, 0]).item() == pytest.approx(5)


@pytest.mark.parametrize(
    ("loss", "labels", "missing"),
    [
        (train.cross_entropy, LABELS, -100),
        (train.cross_entropy, np.eye(3)[LABELS], math.nan),
        (train.squared_error, np.eye(3)[LABELS], math.nan),
        (train.accuracy, LABELS, -1),
    ],
)
def test_a_weight_of_zero_hides_whatever_a_sample_holds(loss, labels, missing):
    scores, holed = SCORES.copy(), labels.copy()
    scores[3], holed[3] = math.inf, missing
    expected, slopes = nd.value_and_grad(loss)(SCORES[:3], labels[:3])
    for function in (plain := nd.value_and_grad(loss), nd.compile(plain)):
        value, gradient = function(scores, holed, np.arange(4) < 3)
        assert value.item() == pytest.approx(expected.item())
        np.testing.assert_allclose(gradient, np.vstack([slopes, np.zeros(3)]), rtol=1e-14)


def test_integer_scores_do_not_truncate_probabilities():
    assert train.cross_entropy([[1, 1]], [[0.5, 0.5]]).item() == pytest.approx(math.log(2))
    assert train.accuracy([[1, 2]], [[0.3, 0.7]]).item() == 1


def test_integers_neither_wrap_nor_widen():
    assert train.squared_error(np.uint8([0]), np.uint8([200])).item() == 40000
    assert_same(train.squared_error(np.float32([1]), [3]), np.float32(4))


@pytest.mark.parametrize("function", [train.cross_entropy, train.accuracy])
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((SCORES, LABELS - 1), IndexError, "0 to 2, got -1 to 1|out of range"),
        ((SCORES, LABELS + 1), IndexError, "0 to 2, got 1 to 3|out of range"),
        ((SCORES, LABELS * 1.0), ValueError, "must be integers of shape"),
        ((SCORES, LABELS[:, None]), ValueError, r"got int64 of shape \(4, 1\)"),
        ((SCORES[:, :1], LABELS[:, None]), ValueError, "two classes or more"),
        ((SCORES[:0], LABELS[:0]), ValueError, "empty"),
        ((SCORES, LABELS, np.ones(3)), ValueError, r"weights of shape \(3,\)"),
    ],
)
def test_bad_labels(function, arguments, error, message):
    for each in (function, nd.compile(function)):
        with pytest.raises(error, match=message):
            each(*arguments)


NO_PROBABILITIES = [
    [[2, 5], [-1, 0]],
    [[1, 1], [0, 1]],
    [[0, 0], [0, 1]],
    [[1.5, -0.5], [0, 1]],
    [[0.4, 0.5], [0, 1]],
    [[math.nan, 1], [0, 1]],
]


@pytest.mark.parametrize("function", [train.cross_entropy, train.accuracy])
@pytest.mark.parametrize("labels", NO_PROBABILITIES)
def test_labels_that_are_neither_classes_nor_probabilities(function, labels):
    scores, labels = SCORES[:2, :2], np.array(labels)
    for weights in (None, np.array([1, 0])):
        with pytest.raises(ValueError, match=r"must be probabilities.*the shape \(2,\)"):
            function(scores, labels, weights)
        with pytest.raises((ValueError, IndexError)):
            nd.compile(function)(scores, labels, weights)


@pytest.mark.parametrize("labels", NO_PROBABILITIES)
def test_a_compiled_step_refuses_them_too(labels):
    x = SCORES[:2]
    trainer = train.Trainer(train.Dense(2).initialize(x), train.cross_entropy, train.SGD(0.1))
    labels = np.array(labels)
    trainer.step(x, np.eye(2, dtype=labels.dtype))
    with pytest.raises(ValueError, match="must be probabilities"):
        trainer.step(x, labels)
    assert trainer.steps == 1


def test_probabilities_may_have_been_rounded():
    thirds = np.full((1, 3), 1 / 3, np.float16)
    assert train.cross_entropy(np.zeros((1, 3)), thirds).item() == pytest.approx(math.log(3), 1e-3)


def test_a_label_of_probability_zero_has_its_gradient():
    gradient = nd.grad(train.cross_entropy, 1)(np.zeros((1, 2)), np.array([[0.0, 1]]))
    np.testing.assert_allclose(gradient, [[math.log(2)] * 2])


@pytest.mark.parametrize("function", [train.cross_entropy, train.accuracy, train.squared_error])
@pytest.mark.parametrize("bad", [-1, math.nan, math.inf])
def test_bad_weights(function, bad):
    arguments = SCORES, np.eye(3)[LABELS], np.array([1, 1, bad, 1])
    with pytest.raises(ValueError, match="weights must be finite and not negative"):
        function(*arguments)
    with pytest.raises((ValueError, IndexError)):
        nd.compile(function)(*arguments)


def test_a_weight_of_zero_hides_a_sample_s_inputs_from_a_step():
    def trained(x, labels):
        model = train.Sequential(train.Dense(4), nd.tanh, train.Dense(3)).initialize(x, seed=0)
        trainer = train.Trainer(model, lambda s, y: train.cross_entropy(s, y, y >= 0), train.SGD(1))
        trainer.step(x, labels)
        return nd.concat(list(model.weights().values()), axis=None)

    holed = np.vstack([SCORES, [math.nan, math.inf, 0]])
    np.testing.assert_allclose(trained(holed, [*LABELS, -1]), trained(SCORES, LABELS), 1e-12)


def test_squared_error_does_not_broadcast():
    with pytest.raises(ValueError, match=r"\(4, 1\), but targets have \(4,\)"):
        train.squared_error(SCORES[:, :1], LABELS)
