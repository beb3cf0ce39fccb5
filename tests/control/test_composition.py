"""Loops, branches, seeds and maps give one answer: eagerly, compiled, and saved at any length."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import assert_same
from support.looping import FUNCTIONS, newton, scan_of_a_selection, slope_of


def rows(count):
    return nd.asarray(np.random.default_rng(count).normal(size=(count, 3)))


def saved(function, folder):
    Predictor(function, inputs=[DataDesc("x", (None, 3), nd.float64)]).save(folder / "f.ndb")
    return Predictor(folder / "f.ndb")


def differences(function, x):
    steps = np.eye(x.size).reshape(x.size, *x.shape) * 1e-6
    slopes = [np.asarray(function(x + step) - function(x - step)) / 2e-6 for step in steps]
    return np.stack(slopes, axis=-1).reshape(function(x).shape + x.shape)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_route_gives_the_same_bits(function, tmp_path):
    routes = [function, slope_of(function)]
    compiled = nd.compile(lambda x: [each(x) for each in routes])
    model = saved(lambda x: [each(x) for each in routes], tmp_path)
    for x in map(rows, (4, 1, 0)):
        expected = [np.asarray(each(x)) for each in routes]
        for found in compiled(x), model.predict(x):
            for pair in zip(found, expected, strict=True):
                assert_same(*pair)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_maps_and_derivatives(function):
    x = rows(3)
    np.testing.assert_allclose(nd.jacobian(function)(x), differences(function, x), atol=1e-6)
    if function is not scan_of_a_selection:
        assert_same(nd.vmap(function)(nd.stack([x, -x]))[1], np.asarray(function(-x)))


def test_saving_runs_no_loop_that_test_values_might_not_end(tmp_path):
    def halve(x):
        return nd.while_loop(lambda c: nd.any(c != 1), lambda c: c / 2, x)

    for function in halve, newton:
        assert_same(
            saved(function, tmp_path).predict(nd.ones((2, 3)) * 8)[0],
            np.asarray(function(nd.ones((2, 3)) * 8)),
        )
