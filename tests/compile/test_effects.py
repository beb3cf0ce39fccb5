"""What a function does besides giving arrays, it does at every call when compiled too."""

import collections
import dataclasses
import datetime
import itertools
import json
import math
import numbers
import random
import time
import types
import warnings

import numpy as np
import pytest

import ndbridge as nd
from support import Runs, assert_same

X = nd.asarray([1.0, 2.0])


def counter():
    count = 0

    def function(x):
        nonlocal count
        count += 1
        return x * count

    return function


def running_mean():
    state = {"mean": nd.zeros(2)}

    def function(x):
        state["mean"] = 0.5 * state["mean"] + x
        return state["mean"] * 2

    return function


def new_attribute():
    memory = types.SimpleNamespace()

    def function(x):
        last, memory.last = getattr(memory, "last", 0), x * 2
        return x + last

    return function


def history():
    seen = []
    return lambda x: seen.append(x * len(seen)) or sum(seen)


def toggle():
    flags = [False]
    return lambda x: flags.append(not flags.pop()) or x * flags[0]


def numpy_counter():
    count = np.zeros(1)
    return lambda x: x * np.add(count, 1, out=count)


def drawing(draw):
    return lambda: (lambda source: lambda x: x * source())(draw())


def from_iterator(make):
    return lambda: (lambda values: lambda x: x * next(values))(make())


CHANGING = {
    **{f.__name__: f for f in (counter, running_mean, new_attribute, history, toggle)},
    "numpy_counter": numpy_counter,
    "Generator": drawing(lambda: np.random.default_rng(0).normal),
    "RandomState": drawing(lambda: np.random.RandomState(0).normal),
    "Random": drawing(lambda: random.Random(0).random),
    "count": from_iterator(itertools.count),
    "generator": from_iterator(lambda: (k for k in range(1000))),
    "list iterator": from_iterator(lambda: iter([*range(1000)])),
}


@pytest.mark.parametrize("name", CHANGING)
def test_a_function_that_changes_its_own_state_stays_right_and_says_why_it_is_slow(name):
    compiled, plain = nd.compile(CHANGING[name]()), CHANGING[name]()
    with pytest.warns(nd.TraceWarning, match="is slow, because it") as caught:
        for call in range(40):
            assert_same(compiled(X + call), plain(X + call))
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda: np.random.normal(), "draws random numbers from `np.random`"),
        (lambda: getattr(np.random, "ra" + str("nd"))(), "draws random numbers"),  # noqa: UP018
        (lambda: np.random.default_rng().normal(), "urandom|SystemRandom"),
        (lambda: random.random(), "draws random numbers from `random`"),
        (lambda: random.gauss(0, 1), "draws random numbers|changes"),
        (lambda: random.Random().random(), "seeds a random generator"),
        (lambda: time.perf_counter_ns(), "calls `time.perf_counter_ns`"),
        (lambda: datetime.datetime.now().microsecond, "now"),
    ],
)
def test_chance_and_the_clock_are_asked_at_every_call(source, cause):
    compiled = nd.compile(lambda x: x * source())
    with pytest.warns(nd.TraceWarning, match=cause):
        results = {compiled(X)[0].item() for _ in range(8)}
    assert len(results) == 8


@pytest.mark.parametrize("read", [lambda path: json.loads(path.read_text()), np.loadtxt])
def test_a_file_is_read_at_every_call(read, tmp_path):
    path = tmp_path / "gain"
    compiled = nd.compile(lambda x: x * read(path))
    with pytest.warns(nd.TraceWarning):
        for gain in range(6):
            path.write_text(str(gain))
            assert compiled(X)[0].item() == gain


def test_an_extension_that_no_event_shows_is_called_every_time():
    from sklearn.utils.murmurhash import murmurhash3_32  # written in Cython

    compiled = nd.compile(lambda x: x * murmurhash3_32(7))
    with pytest.warns(nd.TraceWarning, match="`murmurhash3_32`"):
        assert {compiled(X)[0].item() for _ in range(3)} == {murmurhash3_32(7)}


def test_a_numpy_generator_as_an_argument_gives_new_draws():
    def function(x, generator):
        return x * generator.normal(size=2)

    compiled, ours, twin = nd.compile(function), *map(np.random.default_rng, (0, 0))
    with pytest.warns(nd.TraceWarning, match="draws random numbers"):
        for _ in range(10):
            assert_same(compiled(X, ours), function(X, twin))


def test_a_generator_that_is_seeded_inside_needs_one_trace():
    runs = Runs()
    compiled = nd.compile(lambda x: runs.count() or x * np.random.default_rng(3).normal())
    assert {compiled(X)[0].item() for _ in range(4)} == {np.random.default_rng(3).normal()}
    assert runs.total == 1


def test_filling_a_cache_costs_one_more_trace():
    runs, cache = Runs(), {}

    @nd.compile
    def centred(x):
        runs.count()
        if "mean" not in cache:
            cache["mean"] = x.mean()
        return x - cache["mean"]

    assert [centred(X + call).tolist() for call in range(4)][-1] == [2.5, 3.5]
    assert runs.total == 2


def test_a_value_that_changes_at_every_call_is_named_until_it_settles():
    config, runs = types.SimpleNamespace(rate=0.0), Runs()
    compiled = nd.compile(lambda x: runs.count() or x * config.rate)
    with pytest.warns(nd.TraceWarning, match=r"reads `config.rate`, which changes between calls"):
        for config.rate in map(float, range(20)):
            assert compiled(X)[0].item() == config.rate
    for _ in range(100):
        compiled(X)
    before = runs.total
    assert (compiled(X)[0].item(), runs.total) == (19, before)


def test_a_new_int_at_every_call_is_named():
    compiled = nd.compile(lambda x, step: x * step)
    with pytest.warns(nd.TraceWarning, match="a new int"):
        assert [compiled(X, step)[0].item() for step in range(70)] == [*range(70)]


def test_what_was_stored_before_a_failure_is_not_lost():
    state = {"w": nd.ones(2)}

    def function(x, rate):
        state.update(w=state["w"] - x, rate=rate / 2, x=x)
        return float(x[0])

    given = X.copy()
    with pytest.raises(nd.TraceError, match="Python float"):
        nd.compile(function)(given, 3.0)
    given += 1
    assert (state["w"].tolist(), state["x"].tolist()) == ([0, -1], [2, 3])
    assert (state["rate"], math.sqrt(state["rate"]), type(state["rate"] * 2)) == (
        1.5,
        1.5**0.5,
        float,
    )


def test_a_new_object_in_the_result_is_new_at_every_call():
    compiled = nd.compile(lambda x: types.SimpleNamespace(y=x * 2))
    with pytest.warns(nd.TraceWarning, match="returns a new SimpleNamespace"):
        assert [compiled(X + call).y[0].item() for call in range(3)] == [2, 4, 6]


@dataclasses.dataclass
class State:
    w: nd.NDArray
    rate: float
    log: list


def update_dict(state, x):
    state["w"] = state["w"] - state["rate"] * x
    state["rate"] *= 0.5
    state["log"][0] = state.pop("gone", None) or x.sum()
    return state


def update_dataclass(state, x):
    state.w, state.rate = state.w - state.rate * x, state.rate * 0.5
    state.log[0] = x.sum()
    return state


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (update_dict, lambda **fields: fields),
        (update_dict, lambda **fields: collections.defaultdict(list, fields)),
        (update_dataclass, State),
    ],
)
def test_the_caller_sees_changes_to_its_containers_and_one_trace_serves(function, make):
    runs = Runs()
    compiled = nd.compile(lambda state, x: runs.count() or function(state, x))
    ours, theirs = (make(w=nd.ones(2), rate=0.1, log=[nd.sum(X), np.ones(1)]) for _ in range(2))
    fields = [each if isinstance(each, dict) else vars(each) for each in (ours, theirs)]
    log, kept = fields[0]["log"], fields[0]["log"][1]
    for _ in range(4):
        assert compiled(ours, X) is ours
        function(theirs, X)
        assert_same(fields[0]["w"], fields[1]["w"])
        assert (fields[0]["rate"], type(fields[0]["rate"])) == (fields[1]["rate"], float)
    assert fields[0]["log"] is log
    assert log[1] is kept
    assert runs.total == 1


def test_a_container_that_is_changed_and_reached_twice():
    def function(first, second):
        first["w"] = first["w"] + 1
        return second["w"] * 1

    compiled, shared = nd.compile(function), {"w": X}
    assert compiled(shared, shared).tolist() == [2, 3]
    assert compiled({"w": X}, {"w": X}).tolist() == [1, 2]
    assert compiled(shared, shared).tolist() == [3, 4]
    assert nd.compile(lambda given: function(given, shared))(shared).tolist() == [4, 5]


def test_a_default_dict_keeps_its_factory():
    given = collections.defaultdict(lambda: 3.0, a=X)
    assert nd.compile(lambda d: d["a"] * d["b"])(given).tolist() == [3, 6]
    assert given["b"] == 3


def test_the_caller_of_a_gradient_sees_changes_to_its_containers():
    def function(state):
        state["twice"] = state["w"] * 2
        return state["twice"].sum() * state["k"]

    state = {"w": X, "k": 3.0}
    assert nd.grad(function)(state)["w"].tolist() == [6, 6]
    assert (state["w"] is X, state["k"], state["twice"].tolist()) == (True, 3, [2, 4])


def by_match(k):
    match k:
        case float():
            return True
    return False


QUESTIONS = [
    lambda k: isinstance(k, float),
    lambda k: isinstance(k * 2, numbers.Real),
    lambda k: isinstance(k, np.floating),
    lambda k: isinstance(k, nd.Primitive),
    lambda k: isinstance(k, nd.NDArray),
    lambda k: isinstance(k > 0, bool),
    lambda k: hasattr(k, "shape"),
    lambda k: hasattr(k, "__len__"),
    np.isscalar,
    by_match,
]


@pytest.mark.parametrize("kind", [float, np.float32, np.float64, nd.Float32, nd.Float64])
@pytest.mark.parametrize("ask", QUESTIONS)
def test_a_float_argument_is_a_float_to_whatever_asks(ask, kind):
    def function(k, x):
        return (x * k if ask(k) else x).sum()

    k = kind(3)
    both = nd.value_and_grad(function)
    assert nd.compile(function)(k, X).item() == function(k, X).item()
    for value, gradient in (both(k, X), nd.compile(both)(k, X)):
        assert (value.item(), gradient.item()) == (function(k, X).item(), 3 * ask(k))


def test_the_type_of_a_float_argument_is_right_or_refused():
    def function(k, x):
        if not x.ndim:
            raise TypeError(f"got {type(k)}")
        return (x * k if type(k) is float else x).sum()

    assert nd.compile(function)(3.0, X).item() == 9
    with pytest.raises(nd.TraceError, match="use isinstance"):
        nd.grad(function)(3.0, X)


@pytest.mark.parametrize("kind", [float, np.float32, nd.Float32])
def test_arithmetic_on_float_arguments_is_pythons(kind, rng):
    def function(x, a, b):
        power = a**b
        return x * power, power, a // b, 1 / (a - b), a > b, [a, b] * x, np.float32(2) * a

    runs = Runs()
    compiled = nd.compile(lambda *given: runs.count() or function(*given))
    for a, b in rng.uniform(0, 5, (200, 2)):
        given = X.astype("float32"), kind(a), kind(b)
        for actual, expected in zip(compiled(*given), function(*given), strict=True):
            assert type(actual) is type(expected)
            assert_same(nd.asarray(actual), nd.asarray(expected))
    assert runs.total == 1


def test_what_fails_only_for_some_values_fails_or_is_caught_as_it_would_be():
    def function(x, at, k, generator):
        x = x + generator.normal(size=2)
        try:
            return x[at] * (1 / k)
        except (IndexError, ZeroDivisionError):
            return x

    compiled, ours, twin = nd.compile(function), *map(nd.random.Generator, (0, 0))
    for at, k in [(1, 2.0), (5, 2.0), (0, 0.0), (0, 1.0)]:
        index = nd.asarray([at])
        assert_same(compiled(X, index, k, ours), function(X, index, k, twin))


def swallowing(x):
    try:
        scale = float(x.sum())
    except TypeError:
        scale = 1.0
    return (x * scale).sum()


def test_a_refusal_that_the_function_catches_does_not_change_its_result():
    compiled = nd.compile(swallowing)
    with pytest.warns(nd.TraceWarning, match="Python float"):
        assert [compiled(X * k).item() for k in (1, 2, 3)] == [9, 36, 81]
    with pytest.raises(nd.TraceError, match="stop_gradient"):
        nd.grad(swallowing)(X)
    calls = []
    with pytest.raises(nd.TraceError, match="Python float"):
        nd.compile(lambda x: calls.append(None) or swallowing(x))(X)


def test_warnings_come_while_tracing_and_cost_no_trace():
    compiled = nd.compile(lambda x: warnings.warn("old", stacklevel=1) or x)
    with pytest.warns(UserWarning, match="old") as caught:
        assert [compiled(X).tolist() for _ in range(3)] == [[1, 2]] * 3
    assert len(caught) == 1
