"""Functions of an array of shape (n, 3), for any n, with loops, branches, draws or maps."""

import ndbridge as nd
from ndbridge.random import Generator


def recurrence(x):
    last, each = nd.scan(lambda c, row: (nd.tanh(c * 0.5 + row), c * row), x.sum(0), x)
    return last + each.sum(0)


def carry_of_free_length(x):
    def step(c, column):
        return nd.sin(c) + column * c.sum() / (len(x) + 1), None

    return nd.scan(step, x[:, 0], x.T, reverse=True)[0]


def newton(x):
    a = x * x + 1
    return nd.while_loop(lambda r: nd.any(abs(r * r - a) > 1e-13 * a), lambda r: (r + a / r) / 2, a)


def filled_by_a_counter(x):
    def step(state):
        at, rows = state[0], state[1].copy()
        rows[at] = x[at] * 2 + rows[at - 1] ** 2 * 0.1
        return at + 1, rows

    return nd.while_loop(lambda state: state[0] < len(x), step, (0, nd.zeros_like(x)))[1]


def branch_on_a_length(x):
    return nd.cond(len(x) > 2, lambda: x.max(0) * x[2], lambda: x.sum(0) ** 2)


def branches_in_a_scan(x):
    def step(c, row):
        return c + nd.cond(row[0] > 0, lambda: nd.sin(row * c), lambda: recurrence(x * row)), c

    return nd.scan(step, x.sum(0), x)[1]


def simulation(x):
    generator = Generator(len(x))

    def step(prices, _):
        return prices * nd.exp(x[:, 0] * generator.normal(size=len(x), device=x.device) / 9), None

    return nd.scan(step, x[:, 1], length=4)[0] + generator.uniform(device=x.device)


def seed_for_each_row(x):
    def draw(seed, row):
        return Generator(seed).normal(size=3, device=x.device) * row**2

    return nd.vmap(draw)(nd.arange(len(x)), x)


def all_pairs(x):
    def score(a, b):
        return nd.cond(a @ b > 0, lambda: a @ b, lambda: nd.sum((a - b) ** 2))

    return nd.vmap(lambda a: nd.vmap(lambda b: score(a, b))(x))(x)


def captured_twice(x):
    w = x.sum(0)
    return nd.scan(lambda c, row: (nd.sin(c * (w * 3) + row * (w / 7)), None), w, x)[0] * w


def curvature(x):
    return nd.hessian(lambda w: nd.logaddexp(0, x @ w).sum())(nd.cos(x.sum(0)))


def scan_of_a_selection(x):
    return nd.scan(lambda c, row: (c * 0.5 + row**2, None), x.sum(0), x[x[:, 0] > 0])[0]


FUNCTIONS = [
    *(recurrence, carry_of_free_length, newton, filled_by_a_counter, branch_on_a_length),
    *(branches_in_a_scan, simulation, seed_for_each_row, all_pairs, captured_twice, curvature),
    scan_of_a_selection,
]


def slope_of(function):
    return nd.grad(lambda x: nd.sin(function(x)).sum())
