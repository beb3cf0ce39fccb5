"""The gradients at ties, kinks and singular points, as docs/gradients.md states them."""

import math

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, assert_same

INF, NAN = math.inf, math.nan
KNOTS = [1, 2, 3]


def pooled(size, **settings):
    return lambda x: nd.max_pool(x[None, None], size, **settings)


def assigned_twice(values):
    target = nd.zeros(1, dtype=values.dtype)
    target[[0, 0]] = values
    return target


def relu_in_place(x):
    y = x * 1
    return nd.relu(y, out=y)


def root_above_zero(x):
    return nd.where(x > 0, nd.sqrt(x), 0)


POINTS = {
    "relu": (nd.relu, [-1, -0.0, 0, 1], [0, 0, 0, 1]),
    "relu in place": (relu_in_place, [-1, 0, 1], [0, 0, 1]),
    "abs": (nd.abs, [-1, 0, 1], [-1, 0, 1]),
    "maximum": (lambda x: nd.maximum(x, 0), [-1, 0, 1], [0, 0.5, 1]),
    "minimum": (lambda x: nd.minimum(0, x), [-1, 0, 1], [1, 0.5, 0]),
    "maximum with itself": (lambda x: nd.maximum(x, x), [2], [1]),
    "clip": (lambda x: nd.clip(x, 0, 2), [-1, 0, 1, 2, 3], [0, 0.5, 1, 0.5, 0]),
    "clip to one value": (lambda x: nd.clip(*x), [1, 1, 1], [0, 0, 1]),
    "max": (nd.max, [3, 1, 3], [0.5, 0, 0.5]),
    "min": (nd.min, [1, 1, 3, 1, 1], [0.25, 0.25, 0, 0.25, 0.25]),
    "max of NaN": (nd.max, [1, NAN], [0, 1]),
    "max_pool": (pooled(2), [1, 1, 0, 2], [1, 0, 0, 1]),
    "max_pool beside padding": (pooled(2, padding=1), [-INF, 1, 1], [1, 1, 0]),
    "max_pool of NaN": (pooled(2), [1, NAN], [0, 1]),
    "sort": (lambda x: nd.sort(x)[0], [2, 1, 1], [0, 1, 0]),
    "top_k": (lambda x: nd.top_k(x, 1).values, [1, 2, 2], [0, 1, 0]),
    "median": (nd.median, [2, 2, 0, 2, 9, 2], [0.25, 0.25, 0, 0.25, 0, 0.25]),
    "quantile, as max": (lambda x: nd.quantile(x, 1), [3, 1, 3], [0.5, 0, 0.5]),
    "quantile by q": (lambda q: nd.quantile([0, 1, 4], q), [0, 0.5, 1], [2, 4, 6]),
    "interp by x": (lambda x: nd.interp(x, KNOTS, [0, 1, 4]), KNOTS, [0.5, 2, 1.5]),
    "interp at jumps": (lambda x: nd.interp(x, KNOTS, [0, 1, 4], 9, 9), KNOTS, [1, 2, 3]),
    "interp of y = x": (lambda x: nd.interp(x, KNOTS, KNOTS), [2], [1]),
    "interp of equal values": (lambda y: nd.interp(1.875, KNOTS, y), [5] * 3, [0.125, 0.875, 0]),
    "interp at its end": (lambda y: nd.interp(3, KNOTS, y), [5, 6, 8], [0, 0, 1]),
    "interp beyond its end": (lambda y: nd.interp(4, KNOTS, y), [5, 6, 8], [0, 0, 1]),
    "steps": (lambda x: nd.floor(x) + nd.round(x) + nd.sign(x) + x // 1, [0, 0.5, 1], [0, 0, 0]),
    "remainder": (lambda x: x % 2, [0, 2], [1, 1]),
    "norm": (nd.linalg.vector_norm, [0, 0], [0, 0]),
    "3-norm": (lambda x: nd.linalg.vector_norm(x, ord=3), [0, 0], [0, 0]),
    "atan2": (lambda x: nd.atan2(x[0], x[1]), [0, 0], [0, 0]),
    "hypot": (lambda x: nd.hypot(x[0], x[1]), [0, 0], [0, 0]),
    "power 0": (lambda x: x**0, [0], [0]),
    "powers of 0": (lambda x: 0**x, [0, 2], [0, 0]),
    "prod": (nd.prod, [2, 0, 3], [0, 6, 0]),
    "sqrt": (nd.sqrt, [0, -0.0], [INF, INF]),
    "log": (nd.log, [0], [INF]),
    "std": (nd.std, [2, 2], [0, 0]),
    "std of a mean that rounds": (nd.std, [0.1] * 3, [0] * 3),
    "saturated": (lambda x: nd.tanh(x) + nd.sigmoid(x), [-INF, -1e4, 1e4, INF], [0, 0, 0, 0]),
    "logaddexp": (lambda x: nd.logaddexp(x, -INF), [-INF, 0], [0.5, 1]),
    "logsumexp": (nd.logsumexp, [-INF, -INF], [0.5, 0.5]),
    "assigned twice": (assigned_twice, [1, 2], [0, 1]),
    "where": (root_above_zero, [-1, 0, 4], [0, 0, 0.25]),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", POINTS)
def test_the_stated_gradient(name, dtype):
    function, point, expected = POINTS[name]
    x, both = nd.asarray(point, dtype=dtype), nd.value_and_grad(lambda x: function(x).sum())
    for value, gradient in (both(x), nd.compile(both)(x)):
        assert_same(value, function(x).sum())
        np.testing.assert_array_equal(gradient, np.array(expected, dtype), strict=True)


def test_relu_keeps_its_rule_under_an_outer_gradient():
    value_of_inner = nd.grad(lambda x: nd.value_and_grad(nd.relu)(x)[0])
    assert [value_of_inner(x).item() for x in (0.0, 1.0)] == [0, 1]


def test_the_branch_not_taken_stays_out_of_the_second_derivative():
    second = nd.grad(nd.grad(root_above_zero))
    assert [second(x).item() for x in (-1.0, 0.0, 4.0)] == [0, 0, -1 / 32]
