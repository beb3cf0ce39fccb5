"""A write to a view goes through to its base, in every kind of trace, as it does in NumPy."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor


def scales_columns(x):
    y = x + 1
    y[:, 1:-1] *= 2
    y[0] -= x[1]
    y[1:][0, ::2] /= x[0, 0] ** 2 + 1
    return y


def starts_from_zeros(x):
    y = np.zeros_like(x)
    y[1:] += x[:-1]
    y[: len(x) // 2] += 3
    return y


def chains_indices(x):
    y = x * x
    y[1][2] = x[0, 1]
    y[0][1:] = 7
    return y


def keeps_the_view(x):
    y = np.sin(x)
    row = y[1]
    row *= x[0]
    row += 1
    return y * row


def writes_the_view_back_by_hand(x):
    y, key = x * 2, slice(1, None)
    part = y[key]
    part **= 2
    y[key] = part
    return y


def holds_the_view_in_a_list(x):
    y = x * 3
    parts = [y[0]]
    parts[0] += x[1]
    return y


def writes_to_a_copy(x):
    y = x * 3
    part = y[np.array([0, 1])][1:]
    part += 1
    return y + part


FUNCTIONS = [
    *(scales_columns, starts_from_zeros, chains_indices, keeps_the_view),
    *(writes_the_view_back_by_hand, holds_the_view_in_a_list, writes_to_a_copy),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_it_gives_what_numpy_does(function, rng, tmp_path):
    path, x = tmp_path / "f.ndb", rng.normal(size=(3, 5, 4))
    Predictor(function, inputs=[DataDesc("x", (None, None), "float64")]).save(path)
    expected = np.stack(list(map(function, x)))
    for run in (nd.compile(function), lambda each: Predictor(path)(each)[0]):
        np.testing.assert_allclose(run(x[0]), expected[0], rtol=1e-14)
    np.testing.assert_allclose(nd.vmap(function)(x), expected, rtol=1e-14)
    found = nd.grad(lambda each: (function(each) ** 2).sum())(x[0])
    steps = 1e-6 * np.eye(20).reshape(20, 5, 4)
    slopes = [np.sum(function(x[0] + h) ** 2 - function(x[0] - h) ** 2) / 2e-6 for h in steps]
    np.testing.assert_allclose(found.ravel(), slopes, atol=1e-6)


def with_another_view(x):
    y = x + 1
    other = y[0]
    y[:2] *= 2
    return other


def while_the_written_view_lives(x):
    y = x + 1
    row = y[0]
    row *= 2
    y[0, 0] = 5
    return row


def back_to_another_place(x):
    y = x + 1
    row = y[0]
    row *= 2
    y[1] = row
    return y


def with_another_view_of_zeros(x):
    y = np.zeros_like(x)
    other = y[0]
    y[:2] += x[0]
    return other


def to_the_input(x):
    x[1:] *= 2
    return x


@pytest.mark.parametrize(
    "function",
    [
        with_another_view,
        with_another_view_of_zeros,
        while_the_written_view_lives,
        back_to_another_place,
        to_the_input,
    ],
)
def test_a_write_that_another_array_would_miss_is_refused(function):
    with pytest.raises(nd.TraceError, match=r"line \d+ of .*cannot write to"):
        nd.compile(function)(nd.ones((3, 3)))
