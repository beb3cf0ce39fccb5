"""Loops and branches give the bits of plain Python: eagerly, compiled, nested and saved."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._core import apply_all
from ndbridge.infer import DataDesc, Predictor
from support import DEVICE, FLOATS, assert_same, on_host, plain_loops
from support.plain_loops import assert_equals_plain, assert_same_trees


def normal(*shape, dtype="float64", device="cpu"):
    values = np.random.default_rng(shape).normal(size=shape)
    return nd.asarray(values.astype(dtype), device=device)


def filtered(loops, zs):
    motion = nd.eye(4, dtype=zs.dtype) + nd.eye(4, k=2, dtype=zs.dtype) * 0.1
    seen, noise = nd.eye(2, 4, dtype=zs.dtype), nd.eye(2, dtype=zs.dtype) * 0.5

    def step(state, z):
        x, p = motion @ state[0], motion @ state[1] @ motion.T + 0.01
        (a, b), (c, d) = seen @ p @ seen.T + noise
        gain = p @ seen.T @ (nd.stack([nd.stack([d, -b]), nd.stack([-c, a])]) / (a * d - b * c))
        x = x + gain @ (z - seen @ x)
        return (x, p - gain @ seen @ p), x

    return loops.scan(step, (nd.zeros(4, dtype=zs.dtype), nd.eye(4, dtype=zs.dtype)), zs)


def square_root(loops, x):
    def improve(state):
        return (state[0] + x / state[0]) / 2, state[1] + 1

    return loops.while_loop(lambda s: nd.any(abs(s[0] * s[0] - x) > 1e-5), improve, (x + 1, 0))


@pytest.mark.every_device
def test_against_numpy():
    x = normal(9, 3, device=DEVICE)
    weights = normal(3, 3, device=DEVICE)

    def function(x):
        def step(total, row):
            root, _ = square_root(nd, abs(row))
            turned = nd.cond(row[0] > 0, lambda: root @ weights, lambda: -root)
            return total + turned, total

        return nd.scan(step, nd.zeros_like(x[0]), x, reverse=True)

    roots = np.sqrt(abs(on_host(x)))
    terms = np.where(on_host(x)[:, :1] > 0, roots @ on_host(weights), -roots)
    compiled = nd.compile(function)
    for total, before in function(x), compiled(x), compiled(x):
        assert total.device == before.device == x.device
        np.testing.assert_allclose(on_host(total), terms.sum(0), atol=1e-3)
        np.testing.assert_allclose(on_host(before), terms[::-1].cumsum(0)[::-1] - terms, atol=1e-3)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_kalman_filter(dtype):
    assert_equals_plain(filtered, normal(12, 2, dtype=dtype))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [1, 2, 5])
def test_carries_that_swap_stay_or_are_views(length, reverse):
    def function(loops, x, m):
        def step(carry, rows):
            a, b, same, turned = carry
            y = {"row": rows[0], "old": a, "new": a + b, "fixed": m, "number": 2, "nothing": None}
            return (b, a + b * rows[1], same, turned.T[::-1]), y

        return loops.scan(step, (x[0], x[-1] * 2, m, m), (x, x.T[0][::-1]), reverse=reverse)

    assert_equals_plain(function, normal(length, 3), normal(3, 3))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [256, 301])
def test_a_long_scan_of_tiny_steps(length, reverse):
    def function(loops, x):
        def smooth(carry, row):
            level = carry[0] * 0.5 + row[1]
            return (carry[1], level), level

        def turn(carry, row):
            return carry[::-1] * 0.5 + row, carry

        first = loops.scan(smooth, (x[0, 0], x[1, 0]), x, reverse=reverse)
        return first, loops.scan(turn, x[0], x, reverse=reverse)

    assert_equals_plain(function, normal(length, 3))


@pytest.mark.parametrize("batch", [(), (1,), (3,), (40,)])
@pytest.mark.parametrize("hidden", [5, 70])
def test_what_depends_on_the_rows_alone_keeps_its_bits(batch, hidden):
    w, u, bias = (
        normal(*shape, dtype="float32") for shape in [(9, 2 * hidden), (hidden,) * 2, (2 * hidden,)]
    )

    def function(loops, xs, scales):
        def step(h, rows):
            x, scale = rows
            gates = x @ w + bias
            first = x.reshape(-1)[:9] * nd.exp(scale)
            h = nd.tanh(gates[..., :hidden] + h @ u) * nd.sigmoid(gates[..., hidden:] * scale)
            return h, (h, gates[..., 1], w.T @ first, first[::2] > 0)

        return loops.scan(step, nd.zeros((*batch, hidden), dtype=nd.float32), (xs, scales))

    assert_equals_plain(function, normal(7, *batch, 9, dtype="float32"), normal(7, dtype="float32"))


def test_results_that_nothing_reads_are_not_made():
    def function(loops, x):
        def step(carry, row):
            a, b, c, unread = carry
            return (a + b, c, c * row, unread + a), (nd.broadcast_to(a, 1000), a)

        (a, *_), (_, each) = loops.scan(step, (x[0], x[1], x[2], x[3]), x)
        return a, each, square_root(loops, abs(x))[1]

    assert_equals_plain(function, normal(6))
    vast = nd.compile(
        lambda x: nd.scan(lambda c, _: (c + 1, nd.broadcast_to(c, 2**33)), x, length=9)[0]
    )
    assert vast(nd.asarray(1.0)).item() == 10


def test_a_carry_that_never_changes():
    def function(loops, x):
        def step(carry):
            return carry[0], carry[1] + carry[0].sum() * carry[2], carry[2]

        start = abs(x).T, x[0, 0], 0.25
        scanned = loops.scan(lambda c, row: (step(c), c[0][0] * row[0]), start, x)
        return scanned, loops.while_loop(lambda c: c[1] < c[0].max() * 9, step, start)

    assert_equals_plain(function, normal(3, 2))


@pytest.mark.parametrize("length", [3, 4])
def test_a_carry_that_a_step_only_edits(length):
    def edited(array, at, value):
        array = array.copy()
        array[at] = value
        return array

    def function(loops, x):
        def step(carry, at):
            alone, read_later, turned = carry
            following = (
                edited(alone, at, alone[at - 1] * 2),
                edited(read_later, at, 7.0),
                edited(turned, nd.arange(length) * (at >= 0), turned[::-1]),
            )
            return following, read_later + following[1]

        def trip(state):
            return state[0] + 1, step(state[1], state[0])[0]

        counted = loops.while_loop(lambda s: s[0] < length, trip, (0, (x, x, x)))
        return loops.scan(step, (x, x, x), nd.arange(length)), counted, x

    assert_equals_plain(function, normal(length, 2))


def test_nested_loops_and_branches():
    def function(loops, x, rate):
        def outer(total, row):
            def inner(carry, element):
                grown = loops.cond(
                    element > 0,
                    lambda c: square_root(loops, c * c + element * rate)[0],
                    lambda c: loops.scan(lambda d, _: (d * rate + x[0, 0], None), c, length=3)[0],
                    carry,
                )
                return grown, grown + row.sum()

            return loops.scan(inner, total, row, reverse=True)

        return loops.scan(outer, 1.0, x)

    assert_equals_plain(function, normal(3, 4), 0.75)


@dataclass
class State:
    level: object
    extras: dict


def test_a_carry_may_be_any_tree():
    def step(state, x):
        extras = {"none": None, "count": state.extras["count"] + 1}
        return State([state.level[0] + x["value"]], extras), None

    init = State((np.zeros(2),), {"count": 0, "none": None})
    last, ys = nd.scan(step, init, {"value": np.ones((3, 2)), "absent": None})
    assert ys is None
    assert_same_trees(last, State((np.full(2, 3.0),), {"count": 3, "none": None}))


@pytest.mark.parametrize("dtype", FLOATS)
def test_python_numbers_take_their_dtypes_from_arrays(dtype):
    def function(loops, x):
        def step(carry, value):
            mean, weight, count, late, reset = carry
            mean = mean * 0.5 + weight * value / (count + 1)
            capped = loops.cond(value > 0, lambda: 1, lambda: value) * value
            floored = loops.cond(value > 0, lambda: value, lambda: 0.0) * value
            return (mean, weight * 0.9, count + 1, carry[0], 0), (
                capped,
                floored,
                late + reset + value,
            )

        carry, ys = loops.scan(step, (0, 1.0, 0, 0.0, x[0]), x)
        return carry[:4], ys

    assert_equals_plain(function, normal(6, dtype=dtype))


def test_no_steps():
    def function(x):
        carry, ys = nd.scan(lambda c, row: (c + row, (row[:1], 1)), x.sum(0) + 2, x)
        return carry, ys, nd.while_loop(lambda c: False, lambda c: c + 1, carry)

    twos = np.full(3, 2.0)
    for each in function, nd.compile(function):
        assert_same_trees(
            each(nd.zeros((0, 3))), (twos, (np.zeros((0, 1)), np.zeros(0, int)), twos)
        )
    assert nd.scan(lambda c, x: (c, None), (), length=3) == ((), None)


def test_results_share_no_memory_with_the_operands():
    x = nd.ones(3)
    nd.scan(lambda c, _: (c, None), x, length=0)[0][...] = 5
    nd.while_loop(lambda c: False, lambda c: c, x)[...] = 5
    assert x.tolist() == [1, 1, 1]


def test_only_the_chosen_branch_runs():
    def function(loops, x, at):
        def look_up(at):
            return loops.cond(at < len(x), lambda: x[at], lambda: x[0] * 0)

        return look_up(at), loops.scan(lambda c, _: (c + look_up(at), None), x[0], length=2)

    for at in 1, 7:
        assert_equals_plain(function, normal(3), nd.asarray(at))


def test_shapes_in_a_step_may_depend_on_its_values():
    def function(loops, x):
        def step(total, row):
            count = nd.sum(row > 0)
            repeated = nd.scan(lambda c, _: (c * 2, None), total, length=count)[0]
            return repeated + row[row > 0].sum(), count

        shrunk = loops.while_loop(lambda c: c[c > 0.1].sum() > 0, lambda c: c / 2, x)
        return loops.scan(step, 1.0, x, reverse=True), shrunk

    assert_equals_plain(function, normal(4, 5))


def test_a_saved_loop_takes_any_length(tmp_path):
    def function(loops, zs, steps):
        (_, spread), states = filtered(loops, zs)
        grown = loops.scan(lambda c, _: (c * 1.5 + len(zs), c[::2]), zs[:, 0], length=steps)
        counted = loops.scan(lambda c, _: (c + 2, c), 0, length=len(zs) + 1)[1]
        either = loops.cond(len(zs) > 3, lambda: zs * 2, lambda: -zs)
        return [spread, states, *grown, counted, either, square_root(loops, abs(zs))[0]]

    inputs = [DataDesc("zs", (None, 2), nd.float64), DataDesc("steps", (), nd.int64)]
    Predictor(lambda *given: function(nd, *given), inputs=inputs).save(tmp_path / "loop.ndb")
    saved = Predictor(tmp_path / "loop.ndb")
    for rows, steps in (1, 4), (7, 1), (30, 2):
        given = normal(rows, 2), nd.asarray(steps)
        assert_same_trees(saved.predict(*given), function(plain_loops, *given))
    assert saved.predict(normal(0, 2), nd.asarray(0))[1].shape == (0, 4)


def test_threads_share_a_compiled_loop():
    compiled, series = nd.compile(lambda zs: filtered(nd, zs)[1]), normal(8, 200, 2)
    with ThreadPoolExecutor(4) as pool:
        for zs, states in zip(series, pool.map(compiled, series), strict=True):
            assert_same(states, filtered(nd, zs)[1])


def test_an_error_in_a_step_is_raised():
    table = nd.arange(3)
    with pytest.raises(IndexError, match="index 3 is out of range"):
        nd.scan(lambda at, _: (at + 1, table[at]), 0, length=5)


def traced_cond(if_true, if_false):
    return nd.compile(lambda x: nd.cond(x[0] > 0, if_true, if_false, x))(nd.ones(2))


def keep(carry, _x):
    return carry, None


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (
            lambda: nd.scan(lambda c, x: (c + x, None), nd.Float32(0), nd.ones(2)),
            TypeError,
            r"as float32 \(\) and a step makes it float64 \(\)",
        ),
        (
            lambda: nd.scan(lambda c, x: (c + x, None), 0.0, nd.ones((2, 3))),
            TypeError,
            r"\(\) and a step makes it float64 \(3,\)",
        ),
        (
            lambda: nd.while_loop(lambda c: c[0] > 0, lambda c: c[1:], nd.ones(2)),
            TypeError,
            r"\(2,\) and .* \(1,\)",
        ),
        (
            lambda: nd.scan(lambda c, x: ((c, c), x), 0, nd.ones(2)),
            TypeError,
            r"as array and a step makes it \(array, array\)",
        ),
        (lambda: nd.scan(lambda c, x: c + x, 0, nd.ones(2)), TypeError, "must give a pair"),
        (lambda: nd.scan(keep, 0), ValueError, "needs xs or a length"),
        (lambda: nd.scan(keep, 0, length=-1), ValueError, "cannot be negative"),
        (lambda: nd.scan(keep, 0, length=2.5), TypeError, "integer"),
        (lambda: nd.scan(keep, 0, [1, 2]), ValueError, "asarray"),
        (lambda: nd.scan(keep, 0, (nd.ones(2), nd.ones(3))), ValueError, "one length, got 2 and 3"),
        (lambda: nd.scan(keep, 0, nd.ones(2), length=3), ValueError, "one length, got 3 and 2"),
        (
            lambda: nd.scan(lambda c, x: (c if x else -c, None), 0, nd.ones(2)),
            nd.TraceError,
            "ndbridge.cond",
        ),
        (
            lambda: nd.while_loop(lambda c: c > 0, abs, nd.ones(2)),
            ValueError,
            "must have one element",
        ),
        (lambda: nd.while_loop(lambda c: None, abs, 1), TypeError, "not None"),
        (
            lambda: traced_cond(abs, nd.sum),
            TypeError,
            r"float64 \(2,\) if the test is true, and float64 \(\)",
        ),
        (
            lambda: traced_cond(abs, lambda x: [x]),
            TypeError,
            r"array if the test is true, and \[array\]",
        ),
        (lambda: apply_all("while", nd.ones(2)), ValueError, "takes functions"),
    ],
)
def test_refusals(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()
