"""Gradients through `scan`, `while_loop` and `cond`, against Python's loops and differences."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same
from support.central_differences import assert_matches_differences, weighted_sum
from support.scripts import through_scripts

pytestmark = pytest.mark.filterwarnings("error::ndbridge.TraceWarning")


def plain_scan(step, carry, xs=None, length=None, reverse=False):
    order, ys = range(len(xs) if length is None else length), {}
    for at in order[::-1] if reverse else order:
        carry, ys[at] = step(carry, None if xs is None else xs[at])
    return carry, None if ys[0] is None else nd.stack([ys[at] for at in order])


def plain_while(keep_going, body, carry):
    while keep_going(carry):
        carry = body(carry)
    return carry


PLAIN = SimpleNamespace(
    scan=plain_scan,
    while_loop=plain_while,
    cond=lambda test, if_true, if_false, *given: (if_true if test else if_false)(*given),
)


def recurrent(on, state, xs, weights, reverse=False):
    def step(state, x):
        state = nd.tanh(weights @ state + x)
        return state, nd.relu(state) * x

    last, ys = on.scan(step, state, xs, reverse=reverse)
    return weighted_sum(last) + weighted_sum(ys)


def handed_on(on, a, xs, w):
    """Each carry comes to depend on the inputs a step after the one before it."""

    def step(carry, x):
        first, second, third, count = carry
        return (first * x, second + nd.sin(first), third * second + w[0], count + 1), None

    return weighted_sum(on.scan(step, (a, nd.ones(2), nd.ones(2), nd.asarray(0)), xs)[0][2])


def root(on, square):
    return on.while_loop(
        lambda x: abs(x * x - square).max() > 1e-14, lambda x: (x + square / x) / 2, square + 1
    )


def many_trips(on, a, xs, w):
    def body(carry):
        return carry[0] + 1, carry[1] + nd.cos(carry[1] * xs[0]) / 50

    return weighted_sum(on.while_loop(lambda carry: carry[0] < 83, body, (0, a))[1])


def branch(on, x, y):
    return on.cond(x.sum() > 2, lambda z: nd.sin(z * y), lambda z: z * z * x, x)


def nested(on, a, xs, w):
    def step(carry, x):
        inner, _ = on.scan(lambda total, row: (nd.sin(total * row + x), None), carry, w)
        return branch(on, root(on, inner * inner + x), a), inner

    last, ys = on.scan(step, a, xs)
    return weighted_sum(last) + weighted_sum(ys[1:])


def with_a_gradient_inside(on, a, xs, w):
    def step(carry, x):
        return carry - nd.grad(lambda z: root(on, z * z + x) @ w[0])(carry) / 4, None

    return weighted_sum(on.scan(step, a, xs[:2])[0])


CASES = {
    "recurrent": recurrent,
    "reversed": lambda *given: recurrent(*given, reverse=True),
    "handed on": handed_on,
    "only outputs": lambda on, a, xs, w: on.scan(lambda c, x: (c * x, c @ w), a, xs)[1][-1].sum(),
    "no rows": lambda on, a, xs, w: on.scan(lambda c, _: (nd.sin(w @ c), None), a, length=3)[0][0],
    "stopped": lambda on, a, xs, w: on.scan(
        lambda c, x: (c * x + nd.stop_gradient(c * 0) * a, None), a, xs
    )[0].sum(),
    "newton": lambda on, a, xs, w: weighted_sum(root(on, a * xs[0])),
    "many trips": many_trips,
    "no trips": lambda on, a, xs, w: on.while_loop(lambda c: c[0] < 0, lambda c: c @ w, a * a)[0],
    "branches": lambda on, a, xs, w: branch(on, a + 1, w[0]) @ branch(on, a / 9, xs[0]),
    "nested": nested,
    "a gradient inside": with_a_gradient_inside,
}
EVERY = 0, 1, 2


@pytest.fixture
def arrays(rng):
    return [nd.asarray(rng.uniform(0.5, 1.5, shape)) for shape in (2, (4, 2), (2, 2))]


def raised(function, order):
    for _ in range(order - 1):
        gradient = nd.grad(function, EVERY)
        function = lambda *inputs, of=gradient: sum(map(weighted_sum, of(*inputs)))  # noqa: E731
    return function


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", CASES)
def test_against_the_plain_loop(name, order, arrays):
    ours, plain = (
        nd.grad(raised(lambda *inputs, on=on: CASES[name](on, *inputs), order), EVERY)
        for on in (nd, PLAIN)
    )
    found = [each(*arrays) for each in (plain, ours, nd.compile(ours), through_scripts(ours))]
    for expected, eager, compiled, scripted in zip(*found, strict=True):
        for each in (eager, compiled, scripted):
            np.testing.assert_allclose(each, expected, 1e-10, 1e-12, equal_nan=False)
        if name != "branches":  # where Python takes the branch itself
            assert_same(compiled, eager)
            assert_same(scripted, eager)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("name", ["recurrent", "newton"])
def test_against_differences(name, order, arrays):
    arrays = arrays if name == "recurrent" or order < 3 else [x[:1] for x in arrays]
    assert_matches_differences(raised(lambda *inputs: CASES[name](nd, *inputs), order), arrays)


def test_float32_stays_float32_and_a_float_stays_a_float(arrays):
    def function(rate, xs, on):
        return on.scan(lambda c, x: (c * (rate * 2 + 1) + x, None), xs[0], xs)[0].sum()

    xs = arrays[1].astype("float32")
    gradient = nd.grad(lambda rate, xs: function(rate, xs, nd), (0, 1))
    expected = nd.grad(function, (0, 1))(0.1, xs, PLAIN)
    for each in (gradient, nd.compile(gradient), through_scripts(gradient)):
        for ours, plain in zip(each(0.1, xs), expected, strict=True):
            assert ours.dtype == plain.dtype
            np.testing.assert_allclose(ours, plain, 1e-5)


NEEDLESS = {
    "an unused output": lambda on, x: on.scan(lambda c, r: (c + r, nd.log(r)), x[0], x)[0],
    "an unused last carry": lambda on, x: on.scan(lambda c, r: (c * nd.log(r), c), x[0], x)[
        1
    ].sum(),
    "unused rows": lambda on, x: on.scan(lambda c, r: (c, nd.sqrt(r) * c), x[0], x)[1][:2].sum(),
    "a root before the loop": lambda on, x: on.scan(
        lambda c, r: (c + nd.where(r > 0, r, 0), None), x[0], nd.sqrt(x)
    )[0],
    "an overwritten carry": lambda on, x: on.scan(lambda c, r: (nd.sqrt(r), None), x[0], x[::-1])[
        0
    ],
    "the other branch": lambda on, x: on.cond(x[2] > 0, nd.sqrt, nd.sin, x[2]),
    "the other branch's operand": lambda on, x: on.cond(
        x[2] > 0, lambda a, b: a, lambda a, b: b, nd.log(x[2]), x[0]
    ),
    "a while's unused carry": lambda on, x: on.while_loop(
        lambda c: c[0] < 9, lambda c: (c[0] * x[1], nd.sqrt(c[1])), (x[0], x[2])
    )[0],
}


@pytest.mark.parametrize("name", NEEDLESS)
def test_what_is_not_used_makes_no_nan(name):
    x = nd.asarray([2.0, 3.0, 0.0])
    expected = nd.grad(lambda x: NEEDLESS[name](PLAIN, x))(x)
    gradient = nd.grad(lambda x: NEEDLESS[name](nd, x))
    for each in (gradient, nd.compile(gradient), through_scripts(gradient)):
        np.testing.assert_allclose(each(x), expected, 1e-14, equal_nan=False)


def test_a_pole_that_a_step_uses_still_shows():
    gradient = nd.grad(lambda x: nd.scan(lambda c, r: (c + nd.sqrt(r) ** 2, None), 0.0, x)[0])
    assert_same(gradient(nd.asarray([0.0, 4.0])), np.array([math.nan, 1]))


@pytest.mark.parametrize("odd_one", [0.7, 0.0, -1.0, math.inf])
def test_a_long_scan_drops_its_guards_only_where_they_change_nothing(odd_one):
    def total(on, x, rate):
        def step(level, row):
            root = nd.where(row[0] > 0, nd.sqrt(row[0] * rate), rate)
            return nd.tanh(level * rate + root) / (1 + row[1] ** 2), level

        last, levels = on.scan(step, rate, x)
        return last + levels.sum()

    x, rate = nd.linspace(0.1, 2, 80).reshape(40, 2), nd.asarray(0.6)
    x[17, 0] = odd_one
    expected = nd.grad(total, (1, 2))(PLAIN, x, rate)
    gradient = nd.grad(lambda x, rate: total(nd, x, rate), (0, 1))
    for each in (gradient, nd.compile(gradient)):
        for ours, plain in zip(each(x, rate), expected, strict=True):
            np.testing.assert_allclose(ours, plain, 1e-12, equal_nan=False)
