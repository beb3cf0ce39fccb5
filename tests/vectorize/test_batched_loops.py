"""`vmap` of `scan`, `while_loop` and `cond`, against a loop over the rows."""

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same
from support.central_differences import assert_matches_differences, weighted_sum
from support.row_loops import assert_all_same, assert_equals_loop, listed, looped

TABLE = nd.asarray([1.0, 2.0, 4.0])


def recurrence(start, xs, rate):
    """What is mapped takes three steps to reach the last carry."""

    def step(carry, x):
        first, second, third = carry
        return (nd.tanh(first * rate + x), first + 1, second * 0.5), (third * 2, rate * rate)

    carry, outputs = nd.scan(step, (start, nd.zeros(2), nd.ones(2)), xs, reverse=True)
    return *carry, *outputs


def halvings(x, limit, step):
    return nd.while_loop(
        lambda state: abs(state[0]).sum() > limit * limit + 0.01,
        lambda state: (state[0] * 0.5, state[1] + step),
        (x, nd.zeros(())),
    )


def choice(test, a, b):
    return nd.cond(test > 0, lambda: (a * b, nd.sin(b)), lambda: (nd.ones(2), b))


def loops_in_branches(test, a, b):
    def branch(scale):
        return lambda: halvings(a * scale, test, b)

    return nd.cond(test > 0, branch(3), lambda: nd.cond(b > 0, branch(9), branch(20)))


def branches_in_loops(start, xs, rate):
    def step(total, x):
        return nd.cond(x > 0, lambda: halvings(total + x, rate, x)[0], lambda: total * x), total

    return nd.scan(step, start, xs)


LOOPS = [
    (recurrence, [(2,), (4, 2), ()]),
    (halvings, [(2,), (), ()]),
    (choice, [(), (2,), ()]),
    (loops_in_branches, [(), (2,), ()]),
    (branches_in_loops, [(2,), (4,), ()]),
]
AXES = [(0, None, None), (None, 0, None), (None, None, 0), (0, 0, None), (0, 0, 0)]


@pytest.mark.parametrize("in_axes", AXES, ids=str)
@pytest.mark.parametrize(("function", "shapes"), LOOPS)
def test_values_and_gradients(function, shapes, in_axes, rng):
    def arguments(rows):
        return [
            nd.asarray(rng.standard_normal(shape if axis is None else (rows, *shape)))
            for shape, axis in zip(shapes, in_axes, strict=True)
        ]

    args, mapped = arguments(6), nd.vmap(function, in_axes)
    assert_equals_loop(function, *args, in_axes=in_axes)
    assert_all_same(nd.compile(mapped)(*args), mapped(*args))
    assert_all_same(mapped(*arguments(0)), [result[:0] for result in mapped(*args)])

    def total(function):
        return lambda *given: sum(map(weighted_sum, listed(function(*given))))

    assert_matches_differences(total(mapped), arguments(3))
    by_row = nd.grad(total(function), (0, 1, 2))
    assert_all_same(nd.vmap(by_row, in_axes)(*args), looped(nd.compile(by_row), in_axes)(*args))


@pytest.mark.parametrize(("function", "shapes"), LOOPS)
def test_two_maps(function, shapes, rng):
    inner = nd.vmap(function, (0, None, 0))
    sizes = [(2, 3), (2,), (3,)]
    args = [rng.standard_normal(size + shape) for size, shape in zip(sizes, shapes, strict=True)]
    assert_equals_loop(inner, *args, in_axes=(0, 0, None))


def looked_up(table, at):
    return nd.cond(at < 3, lambda i: table[i], lambda i: table[0] * i, at)


def assigned(table, at):
    def write():
        copy = table.copy()
        copy[at] = 0
        return copy

    return nd.cond(at >= 3, lambda: table, write)


def drawn(_table, at):
    return nd.cond(at < 3, lambda: nd.random.Generator(1).normal(0, 3.0 - at), lambda: at * 1.0)


def raised(_table, at):
    return nd.cond(at < 3, lambda: at ** (2 - at), lambda: at)


def counted_up(_table, at):
    """The loop would never end for the rows that skip it."""
    return nd.cond(at < 3, lambda: nd.while_loop(lambda i: i != 3, lambda i: i + 1, at), lambda: at)


def summed_to_the_end(table, at):
    return nd.while_loop(
        lambda state: state[0] < 3,
        lambda state: (state[0] + 1, state[1] + table[state[0]]),
        (at, nd.zeros(())),
    )


@pytest.mark.parametrize("positions", [[7, 1, 3, 0], [5, 9], [2]], ids=str)
@pytest.mark.parametrize(
    "function", [looked_up, assigned, drawn, raised, counted_up, summed_to_the_end]
)
def test_a_row_raises_nothing_in_a_step_that_it_does_not_take(function, positions):
    assert_equals_loop(function, TABLE, positions, in_axes=(None, 0))
    assert_equals_loop(function, nd.outer(nd.asarray(positions), TABLE), positions)


def test_a_branch_that_no_row_takes_does_not_run():
    def function(x, at):
        return nd.cond(x > 0, lambda i: TABLE[i], lambda i: x, at)

    mapped = nd.compile(nd.vmap(function, (0, None)))
    assert mapped(-TABLE, nd.asarray(9)).tolist() == [-1, -2, -4]
    with pytest.raises(IndexError, match="index 9 is out of range"):
        mapped(TABLE - 3, nd.asarray(9))


def root_or_zero(scale, x):
    return nd.cond(x > 0, lambda: nd.sqrt(scale * x), lambda: x * 0)


def root_of_a_lookup(scale, x):
    return nd.cond(x <= 0, lambda: x * 0, lambda: nd.sqrt(scale * x) * TABLE[x.astype("int64")])


def roots_in_a_scan(scale, x):
    def roots():
        return nd.scan(lambda y, _: (nd.sqrt(y * scale), None), x, None, length=2)[0]

    return nd.cond(x > 0, roots, lambda: x * 0)


def logarithms(scale, x):
    """One step more would take the logarithm of a negative number."""
    return nd.while_loop(lambda y: y > 0, lambda y: nd.log(y * scale), x)


@pytest.mark.parametrize("function", [root_or_zero, root_of_a_lookup, roots_in_a_scan, logarithms])
def test_a_step_that_a_row_does_not_take_leaks_no_nan(function):
    args = nd.asarray(1.25), nd.asarray([-4.0, 0.5, 0.0, 2.0])
    mapped, loop = nd.vmap(function, (None, 0)), looped(function, (None, 0))
    assert_same(mapped(*args), loop(*args)[0])
    expected = nd.grad(lambda *given: loop(*given)[0].sum(), (0, 1))(*args)
    gradient = nd.grad(lambda *given: mapped(*given).sum(), (0, 1))
    for actual in (gradient(*args), nd.compile(gradient)(*args)):
        for one, other in zip(actual, expected, strict=True):
            np.testing.assert_allclose(one, other, 1e-13, equal_nan=False)


def test_a_counter_that_the_rows_share_stays_shared():
    def function(x):
        return nd.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] * 2), (nd.asarray(0), x))

    count, doubled = nd.vmap(function, out_axes=(None, 0))(TABLE)
    assert (count.tolist(), doubled.tolist()) == (3, [8, 16, 32])


def test_a_map_inside_a_loop(rng):
    weights, xs = nd.asarray(rng.standard_normal((3, 3))), rng.standard_normal((4, 5, 3))

    def cell(h, x):
        return nd.tanh(weights @ h + x)

    last, _ = nd.scan(lambda h, x: (nd.vmap(cell)(h, x), None), nd.zeros((5, 3)), xs)
    by_row = nd.vmap(lambda row: nd.scan(lambda h, x: (cell(h, x), None), nd.zeros(3), row)[0], 1)
    assert_same(last, by_row(xs))
