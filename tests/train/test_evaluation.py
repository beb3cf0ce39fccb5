"""`evaluate` gives the metric of the whole data set, at every batch size."""

import math

import numpy as np
import pytest

import ndbridge as nd
from ndbridge import train

RNG = np.random.default_rng(0)
SCORES, LABELS = RNG.standard_normal((49, 3)), RNG.integers(-1, 3, size=49)
RIGHT, KNOWN = SCORES.argmax(1) == LABELS, LABELS >= 0
ROOT_MEAN_SQUARE = math.sqrt(np.mean((SCORES[:, 0] - LABELS) ** 2))


def masked_accuracy(scores, labels):
    return train.accuracy(scores, labels, labels >= 0)


@pytest.mark.parametrize("size", [4, 2, 1])
def test_a_masked_accuracy(size):
    batches = train.NDArrayIter([[1.0, 0]] * 4, [0, -1, 1, 1], size)
    assert train.evaluate(nd.positive, batches, masked_accuracy) == 1 / 3


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (masked_accuracy, RIGHT[KNOWN].mean()),
        (lambda s, y: 100 - 100 * masked_accuracy(s, y), 100 - 100 * RIGHT[KNOWN].mean()),
        (lambda s, y: train.accuracy(s, y, y + 1), np.average(RIGHT, weights=LABELS + 1)),
        (lambda s, y: (s.argmax(1) == y)[y == 2].mean(), RIGHT[LABELS == 2].mean()),
        (lambda s, y: nd.sqrt(train.squared_error(s[:, 0], y)), ROOT_MEAN_SQUARE),
        (lambda s, _: nd.median(s), np.median(SCORES)),
    ],
)
def test_no_metric_depends_on_the_batch_size(metric, expected):
    found = {
        train.evaluate(nd.positive, train.NDArrayIter(SCORES, LABELS, size), metric)
        for size in (1, 2, 10, 49, 64)
    }
    assert list(found) == [pytest.approx(expected, rel=1e-14)]


def test_a_plain_accuracy_is_exact():
    labels = np.where(np.arange(49) == 0, SCORES.argmax(1), SCORES.argmin(1))
    for size in (1, 5, 49):
        assert train.evaluate(nd.positive, train.NDArrayIter(SCORES, labels, size)) == 1 / 49


def test_sequences_that_each_batch_pads_to_its_own_length():
    batches = [
        (SCORES[:6].reshape(2, 3, 3), LABELS[:6].reshape(2, 3)),
        (SCORES[None, 6:], LABELS[None, 6:]),
        (np.zeros((1, 5, 3)), np.full((1, 5), -1)),
    ]
    assert train.evaluate(nd.positive, batches, masked_accuracy) == RIGHT[KNOWN].mean()
    assert math.isnan(train.evaluate(nd.positive, [batches[2]] * 2, masked_accuracy))
    with pytest.raises(ValueError, match="pad all batches to one shape"):
        train.evaluate(nd.positive, batches, lambda s, y: 100 * masked_accuracy(s, y))


def test_an_output_that_has_the_samples_on_another_axis():
    batches = train.NDArrayIter(SCORES, LABELS, 10)
    found = train.evaluate(nd.transpose, batches, lambda s, y: masked_accuracy(s.T, y))
    assert found == RIGHT[KNOWN].mean()


def test_several_outputs_and_labels_from_a_source_that_reuses_its_arrays():
    def batches():
        scores, labels = np.empty((7, 3)), np.empty(7, int)
        for first in range(0, 49, 7):
            scores[:], labels[:] = SCORES[first : first + 7], LABELS[first : first + 7]
            yield scores, {"classes": labels, "known": labels >= 0}
        yield scores[:0], {}

    def metric(output, label):
        return train.accuracy(output[0], label["classes"], label["known"])

    assert train.evaluate(lambda x: (x, None), batches(), metric) == RIGHT[KNOWN].mean()
