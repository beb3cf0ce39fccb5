"""From its third call on, a compiled function's plain arguments are answered in C."""

import gc
import inspect
import math
import pickle
import sys
import threading
import weakref

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._compile.compiled import MOST_PROGRAMS, Compiled
from ndbridge._compile.signature import Signature
from ndbridge._trace.tree import flatten
from ndbridge.infer import DataDesc, Predictor
from support import Runs, assert_same_bits

X = np.array([[1.5, -2.0, 3.25], [0.5, 4.0, -1.0]])


@pytest.fixture
def slow_calls(monkeypatch):
    """Counts the calls that Python takes apart."""
    runs, take_apart = Runs(), Signature.__init__
    monkeypatch.setattr(Signature, "__init__", lambda *given: runs.count() or take_apart(*given))
    return runs


def warm(function, *arguments):
    compiled = nd.compile(function)
    compiled(*arguments), compiled(*arguments)
    return compiled


def assert_same_tree(ours, expected):
    leaves = [], []
    assert flatten(ours, leaves[0]) == flatten(expected, leaves[1])
    for a, b in zip(*leaves, strict=True):
        if isinstance(b, nd.NDArray):
            assert_same_bits(a, b)
        else:
            assert (type(a), a) == (type(b), b)


@pytest.mark.parametrize(
    ("function", "first", "second"),
    [
        (lambda x: nd.exp(x) * 2, (), ()),
        (lambda x: (x + 1, x.sum()), (), ()),
        (lambda x: [x * 2], (), ()),
        (lambda x: {"best": nd.top_k(x, 1), "rest": (x.T, 3, None)}, (), ()),
        (lambda x, k: x.astype("float32") * k, (0.1,), (-math.inf,)),
        (
            lambda x, a, b: nd.where(a > b, x, -x) * (-a / b + abs(a) * 3 - b * b * 0.5 + 1),
            (0.1, 2.0),
            (3.0, 0.7),
        ),
        (lambda x, n, word, nothing: x * n + len(word), (1000, "ab", None), (1000, "ab", None)),
    ],
)
def test_plain_calls_need_no_python(slow_calls, function, first, second):
    compiled, x = warm(function, nd.array(X), *first), nd.array(X.T * 3).T
    assert_same_tree(compiled(x, *second), function(x, *second))
    assert slow_calls.total == 2


def test_any_other_argument_selects_its_own_program():
    def function(x, k):
        total = x * (2 if k is True else k if k is not math.nan else 5)
        return total, nd.asarray(isinstance(k, float))

    arrays = nd.array(X), nd.array(X.T), nd.array(X, dtype="float32"), nd.array(X[:1]), nd.ones(())
    compiled = nd.compile(function)
    for _ in range(4):
        for x in arrays:
            for k in (1, True, 1.0, 3, math.nan, np.float64(2)):
                assert_same_tree(compiled(x, k), function(x, k))


def test_a_scalar_is_told_from_an_array_without_axes():
    def increment(x):
        x += 1
        return x

    compiled = warm(increment, nd.ones(2).sum())
    assert compiled(nd.ones(3).sum()).item() == 4
    with pytest.raises(nd.TraceError, match="cannot write to its input"):
        compiled(nd.ones(()))


def test_guards_are_still_checked():
    weights, state = nd.ones(3), {"shift": 0.0}
    borrowed = np.ones(3)

    def function(x):
        return x * weights * borrowed + state["shift"]

    compiled, x = nd.compile(function), nd.array(X)
    for change in (
        lambda: weights.set(2),
        lambda: state.update(shift=1.0),
        lambda: borrowed.fill(3),
    ):
        compiled(x), compiled(x), compiled(x)
        change()
        assert_same_bits(compiled(x), function(x))


def test_a_failure_is_the_plain_functions():
    def function(x, at, k):
        try:
            return x[at] * (1 / k)
        except IndexError:
            return x[:1]

    x = nd.array(X)
    compiled = warm(function, x, nd.array([1]), 2.0)
    assert_same_bits(compiled(x, nd.array([7]), 2.0), X[:1])
    with pytest.raises(ZeroDivisionError):
        compiled(x, nd.array([1]), 0.0)
    root = warm(lambda x, k: x * k**0.5, x, 4.0)
    assert root(x, -4.0).tolist() == (x * (-4.0) ** 0.5).tolist()  # which is complex


def test_a_warm_function_still_joins_a_trace():
    state, x = {"scale": 2.0}, nd.array(X)
    inner = warm(lambda x: x * state["scale"], x)
    outer = warm(lambda y: inner(y) + inner(x), x)
    state["scale"] = 3.0
    assert_same_bits(outer(x), X * 6)
    assert_same_bits(nd.grad(lambda y: inner(y).sum())(x), np.full(X.shape, 3.0))


def test_a_shortcut_counts_as_a_use():
    runs = Runs()
    compiled = warm(lambda x: runs.count() or x + 1, nd.zeros(0))
    for size in range(1, 2 * MOST_PROGRAMS):
        compiled(nd.zeros(size)), compiled(nd.zeros(size)), compiled(nd.zeros(0))
    assert runs.total == 2 * MOST_PROGRAMS
    compiled(nd.zeros(1))
    assert runs.total == 2 * MOST_PROGRAMS + 1


@pytest.mark.filterwarnings("error")
def test_new_static_arguments_between_uses_give_no_warning():
    x = nd.ones(1)
    compiled = warm(lambda x, n: x + n, x, 0)
    for n in range(1, 2 * MOST_PROGRAMS + 5):
        compiled(x, n), compiled(x, 0)


@nd.compile
def doubled(x, /):
    """Twice."""
    return x * 2


def test_it_is_still_a_function():
    x = nd.array(X)
    doubled(x), doubled(x)
    assert (doubled.__doc__, str(inspect.signature(doubled))) == ("Twice.", "(x, /)")
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    compiled = Compiled(nd.exp, None)
    compiled(x), compiled(x)
    assert_same_bits(pickle.loads(pickle.dumps(compiled))(x), nd.exp(x))


def test_a_cycle_through_the_guards_is_collected():
    def make():
        state = {"scale": 2.0}
        state["self"] = warm(lambda x: x * state["scale"], nd.ones(1))
        return weakref.ref(state["self"])

    reference = make()
    gc.collect()
    assert reference() is None


def test_a_predictor_shares_the_path(slow_calls):
    predictor = Predictor(lambda x: x * 2, inputs=[DataDesc("x", (None, 3), "float64")])
    for _ in range(4):
        assert_same_bits(predictor.predict(nd.array(X))[0], X * 2)
    assert slow_calls.total == 2


def test_long_work_releases_the_gil():
    """Python is kept from switching threads, so the other can advance only during a run."""
    x = nd.ones((400, 400))
    compiled, go, advanced = warm(lambda x: x @ x, x), threading.Event(), []
    thread = threading.Thread(target=lambda: advanced.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        seen = any(compiled(x) is None or advanced for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert seen
