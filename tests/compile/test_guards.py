"""A compiled function follows whatever it reads, as the plain one does, and is traced only then."""

import argparse
import array
import collections
import configparser
import contextvars
import cProfile
import dataclasses
import decimal
import enum
import functools
import gc
import importlib
import json
import logging
import operator
import os
import sys
import threading
import types
import weakref

import numpy as np
import pandas as pd
import pytest

import ndbridge as nd
from support import Runs, assert_same

# Where pyarrow is installed, pandas keeps labels in memory that no guard can see.
pd.set_option("mode.string_storage", "python")

X = nd.asarray([1.0, 2.0])
GAIN = 1.0
CASES = {}


def case(make):
    """`make` gives a function of x, and a function that sets a number which that reads."""
    CASES[make.__name__] = make
    return make


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def setter(holder, name):
    return functools.partial(setattr, holder, name)


def item_setter(holder, key):
    return functools.partial(operator.setitem, holder, key)


@case
def closure():
    k = 1.0

    def change(value):
        nonlocal k
        k = value

    return lambda x: x * k, change


@case
def module_global():
    return lambda x: x * GAIN, item_setter(globals(), "GAIN")


@case
def globals_by_name():
    return lambda x: x * globals()["GA" + str(x.ndim * "IN")], item_setter(globals(), "GAIN")


@case
def hidden_builtin():
    variables = {}
    return eval("lambda x: abs(x)", variables), lambda k: variables.update(abs=lambda x: x * k)


@case
def attribute_chain():
    config = Plain(inner=types.SimpleNamespace(k=1.0))
    return lambda x: x * config.inner.k, setter(config.inner, "k")


@case
def replaced_object():
    config = Plain(inner=Plain(k=1.0))
    return lambda x: x * config.inner.k, lambda k: setattr(config, "inner", Plain(k=k))


@case
def replaced_attributes():
    config = Plain(k=1.0)
    return lambda x: x * config.k, lambda k: setattr(config, "__dict__", {"k": k})


@case
def slot():
    class Slotted:
        __slots__ = ("k",)

    config = Slotted()
    return lambda x: x * getattr(config, "k", 1.0), setter(config, "k")


@case
def bound_method():
    class Model:
        w = 1.0

        def scale(self, x):
            return x * self.w

    model = Model()
    return model.scale, setter(model, "w")


@case
def class_attribute_through_super():
    class Base:
        k = 1.0

        def __call__(self, x):
            return x * self.k

    class Child(Base):
        def __call__(self, x):
            return super().__call__(x)

    return Child(), setter(Base, "k")


@case
def patched_operator():
    class Scale:
        def __rmatmul__(self, x):
            return x

    scale = Scale()
    return lambda x: 1 @ scale * x, lambda k: setattr(Scale, "__rmatmul__", lambda *_: k)


@case
def property_and_static_method():
    class Config:
        hidden = 1.0
        k = property(lambda self: self.read())
        read = staticmethod(lambda: Config.hidden)

    config = Config()
    return lambda x: x * config.k, setter(Config, "hidden")


@case
def attribute_that_may_be_missing():
    config = Plain()

    def function(x):
        try:
            return x * config.k
        except AttributeError:
            return x

    return function, setter(config, "k")


@case
def computed_attribute():
    config, number = Plain(layer1=Plain(k1=1.0)), 1

    def function(x):
        return x * getattr(getattr(config, f"layer{number}"), "k" + str(number))

    return function, setter(config.layer1, "k1")


@case
def attribute_getter():
    config, read = Plain(inner=Plain(k=1.0)), operator.attrgetter("inner.k")
    return lambda x: x * read(config), setter(config.inner, "k")


@case
def attribute_in_a_format():
    config = Plain(k=1.0)
    return lambda x: x * float("{0.k}".format(config)), setter(config, "k")  # noqa: UP030, UP032


@case
def matched_attribute():
    config = Plain(k=1.0)

    def function(x):
        match config:
            case Plain(k=k):
                return x * k

    return function, setter(config, "k")


@case
def attributes_from_a_dict():
    class Attributes(dict):
        __getattr__ = dict.__getitem__

    config = Attributes(k=1.0)
    return lambda x: x * config.k, item_setter(config, "k")


@case
def parsed_arguments():
    args = argparse.Namespace(k=1.0)
    return lambda x: x * vars(args)["k"], setter(args, "k")


@case
def dataclass_as_a_dict():
    config = dataclasses.make_dataclass("Config", ["k"])(1.0)
    return lambda x: x * dataclasses.asdict(config)["k"], setter(config, "k")


@case
def dataclass_given_to_grad():
    weights = dataclasses.make_dataclass("Weights", ["k"])(1.0)

    def function(x):
        value, _ = nd.value_and_grad(lambda given: sum(vars(given).values()) * x[0])(weights)
        return value

    return function, setter(weights, "k")


@case
def nested_items():
    config = {"a": [{"k": 1.0}]}
    return lambda x: x * config["a"][0]["k"], item_setter(config["a"][0], "k")


@case
def missing_key():
    config = {}
    return lambda x: x * config.get("k", 1.0), item_setter(config, "k")


@case
def longer_list():
    factors = [1.0]
    return lambda x: x * factors[-1], factors.append


@case
def deque():
    recent = collections.deque([1.0], maxlen=2)
    return lambda x: x * recent[-1], recent.append


@case
def members_of_a_set():
    flags = {1.0}
    return lambda x: x * max(flags), flags.add


@case
def order_of_a_dict():
    table = collections.OrderedDict.fromkeys([3.0, 2.0, 1.0])
    return lambda x: x * next(reversed(table)), table.move_to_end


@case
def view_of_a_dict():
    table = {"k": 1.0}
    proxy, values = types.MappingProxyType(table), table.values()
    return lambda x: x * proxy["k"] + sum(values), item_setter(table, "k")


@case
def chain_map():
    overrides = {}
    config = collections.ChainMap(overrides, {"k": 1.0})
    return lambda x: x * config["k"], item_setter(overrides, "k")


@case
def user_list_as_an_array():
    values = collections.UserList([1.0, 1.0])
    return lambda x: x * nd.asarray(values), item_setter(values, 1)


@case
def config_parser():
    config = configparser.ConfigParser()
    config["loss"] = {"k": "1"}
    return lambda x: x * config.getfloat("loss", "k"), lambda k: config.set("loss", "k", str(k))


@case
def environment():
    return (
        lambda x: x * float(os.getenv("GUARDED_GAIN", "1")),
        lambda k: os.environ.update(GUARDED_GAIN=str(k)),
    )


@case
def context_variable():
    variable = contextvars.ContextVar("k", default=1.0)
    return lambda x: x * variable.get(), variable.set


@case
def thread_local():
    local = threading.local()
    local.k = 1.0
    return lambda x: x * local.k, setter(local, "k")


@case
def weak_reference():
    config = Plain(k=1.0)
    reference = weakref.ref(config)
    return lambda x: x * reference().k, setter(config, "k")


@case
def default_argument():
    def function(x, config={"k": 1.0}):  # noqa: B006
        return x * config["k"]

    return function, item_setter(function.__defaults__[0], "k")


@case
def partial_function():
    config = Plain(k=1.0)
    return functools.partial(lambda x, c: x * c.k, c=config), setter(config, "k")


@case
def attribute_of_a_function():
    def function(x):
        return x * function.k

    function.k = 1.0
    return function, setter(function, "k")


@case
def reloaded_code():
    function = eval("lambda x: x * 1.0", {})
    return function, lambda k: setattr(function, "__code__", eval(f"lambda x: x * {k}").__code__)


@case
def cached_singleton():
    settings = functools.cache(lambda: Plain(k=1.0))
    return lambda x: x * settings().k, setter(settings(), "k")


@case
def bounded_cached_singleton():
    settings = functools.lru_cache(4)(lambda: {"k": 1.0})
    return lambda x: x * settings()["k"], item_setter(settings(), "k")


@case
def module_imported_inside():
    module = sys.modules["guarded_settings"] = types.ModuleType("guarded_settings")
    module.k = 1.0

    def function(x):
        from guarded_settings import k

        return x * k

    return function, setter(module, "k")


@case
def module_imported_by_name():
    module = sys.modules["guarded_settings"] = types.ModuleType("guarded_settings")
    module.k = 1.0
    return lambda x: x * importlib.import_module("guarded_settings").k, setter(module, "k")


@case
def inner_compiled_and_differentiated():
    config = Plain(k=1.0)
    inner = nd.compile(nd.grad(lambda x: (x * x * config.k).sum()))
    return lambda x: inner(x), setter(config, "k")


@case
def member_of_an_enum():
    modes = enum.Enum("Mode", {"ONE": 1.0, "TWO": 2.0, "THREE": 3.0})
    config = Plain(mode=modes.ONE)
    return lambda x: x * config.mode.value, lambda k: setattr(config, "mode", modes(k))


@case
def packed_numbers():
    values = array.array("d", [1.0])
    return lambda x: x * values[0], item_setter(values, 0)


@case
def array_in_place():
    w = nd.ones(2)
    return lambda x: x * w, w.set


@case
def array_through_a_view():
    w = nd.ones((2, 2))
    return lambda x: x @ nd.exp(w.T), item_setter(w[1], 0)


@case
def array_read_by_python():
    w = nd.ones(3)
    return lambda x: x * w.tolist()[2] * float(w[1:].reshape(2, 1)[1, 0]), item_setter(w, 2)


@case
def array_copied_by_reshape():
    w = nd.ones((2, 2))
    return lambda x: x * w.T.reshape(4)[1:3], item_setter(w, (1, 0))


@case
def array_through_a_lasting_numpy_view():
    w = nd.ones(2)
    return lambda x: x * w, np.asarray(w).fill


@case
def array_through_a_brief_numpy_view():
    w = nd.ones(2)
    return lambda x: x * w, lambda k: np.copyto(np.asarray(w), k)


@case
def array_through_dlpack():
    w = nd.ones(2)
    return lambda x: x * w, lambda k: np.from_dlpack(w).fill(k)


@case
def array_borrowed_from_numpy():
    base = np.ones(4)
    w = nd.asarray(base[::2])
    return lambda x: x * w, base.fill


@case
def array_whose_lender_writes_and_leaves():
    lenders = [np.ones(2)]
    w = nd.asarray(lenders[0].reshape(2))
    return lambda x: x * w, lambda k: lenders.pop().fill(k) if lenders else w.set(k)


@case
def numpy_array():
    w = np.ones((70, 300))
    return lambda x: x * np.sqrt(w.sum()), item_setter(w, (69, 299))


@case
def numpy_array_of_another_dtype():
    w = np.ones(2, np.longdouble)
    return lambda x: x * w.astype(float), w.fill


@case
def numpy_array_of_complex_numbers():
    w = np.ones(2, np.complex64)
    return lambda x: x * abs(w), w.fill


@case
def numpy_array_of_objects():
    w = np.array([Plain(k=1.0)])
    return lambda x: x * w[0].k, setter(w[0], "k")


@case
def row_of_a_structured_array():
    row = np.ones(1, [("gain", "f8")])[0]
    return lambda x: x * row["gain"], item_setter(row, "gain")


@case
def parsed_text():
    settings = Plain(text="1.0")
    return lambda x: x * json.loads(settings.text), lambda k: setattr(settings, "text", str(k))


@case
def element_of_a_frame():
    frame = pd.DataFrame({"gain": [1.0, 2.0], "other": [3.0, 4.0]})
    return lambda x: x * frame["gain"].to_numpy(), item_setter(frame.loc, (0, "gain"))


@case
def column_of_a_frame():
    frame = pd.DataFrame({"gain": [1.0, 2.0], "other": [3.0, 4.0]})
    return lambda x: x * frame.loc[1, "gain"], lambda k: frame.__setitem__("gain", k * k)


@case
def labels_of_a_series():
    gains = pd.Series([1.0, 2.0, 3.0], index=[*"abc"])

    def change(k):
        gains.index = [*{2: "bac", 3: "cba"}[k]]
        assert gains["a"] == k  # which builds the new index's table

    return lambda x: x * gains["a"], change


@case
def precision_of_decimals():
    def change(k):
        decimal.getcontext().prec = int(k)

    return lambda x: x * float(decimal.Decimal(1) / 3), change


@pytest.fixture(autouse=True)
def restored(monkeypatch):
    monkeypatch.setattr(decimal.getcontext(), "prec", 28)
    monkeypatch.setitem(globals(), "GAIN", 1.0)
    monkeypatch.setenv("GUARDED_GAIN", "1")
    monkeypatch.setitem(sys.modules, "guarded_settings", None)


@pytest.mark.parametrize("name", CASES)
def test_a_change_takes_effect_and_only_a_change_costs_a_trace(name):
    function, change = CASES[name]()
    runs = Runs()
    function(X)  # whatever it sets up on first use
    compiled, results = nd.compile(lambda x: runs.count() or function(x)), []
    for k in (None, 2.0, 3.0):
        if k:
            change(k)
        for _ in range(2):
            assert_same(compiled(X), function(X))
        results.append(tuple(compiled(X).ravel().tolist()))
    assert len(set(results)) == runs.total == 3


def test_what_is_not_read_or_stays_equal_costs_no_trace(caplog):
    state, model, runs = {"k": 2.0, "step": 0}, Plain(k=nd.ones(2), history=[]), Runs()
    table, lock = np.random.uniform(1, 1, 1000), threading.Lock()
    shared = nd.asarray(table)

    @nd.compile
    def function(x):
        runs.count()
        logging.getLogger("model").warning("a trace")
        print("a trace")
        with lock:
            return x * state["k"] * model.k * shared[0] + (np.random.normal() if x.ndim > 1 else 0)

    for step in range(8):
        assert function(X).tolist() == [2, 4]
        state.update(k=float("2"), step=step)
        model.history.append(step)
        setattr(model, f"note{step}", np.linalg.norm(model.k))
        model.k += 0
        table[1:] = np.random.normal()
    assert runs.total == len(caplog.records) == 1


def test_zeros_of_either_sign_are_different():
    config = Plain(k=0.0)
    compiled = nd.compile(lambda x: x / config.k)
    assert compiled(X).tolist() == [np.inf] * 2
    config.k = -0.0
    assert compiled(X).tolist() == [-np.inf] * 2


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_every_small_edit_of_shared_memory_is_seen(dtype, rng):
    size = 70_001
    w = np.zeros(size, dtype)
    for at in [0, size - 1, *rng.integers(size, size=20)]:
        compiled = nd.compile(lambda x: x * nd.argmax(w))
        w[:] = 0
        w[at - 1] = 1
        compiled(X)
        w[at - 1], w[at] = 0, 1
        assert compiled(X)[0].item() == at


@pytest.mark.parametrize(
    "make", [nd.ones, lambda size: nd.asarray(np.ones(size)), lambda n: nd.asarray(np.ones(n).T)]
)
def test_an_array_that_only_the_engine_can_write_is_checked_without_being_read(make):
    """Its memory is changed behind every back, which a comparison would notice."""
    w = make(1000)
    compiled = nd.compile(lambda x: x * w.sum())
    compiled(X)
    info = w._describe()
    nd._core.abi.ffi.cast("double*", info.view.data)[0] = 5
    assert compiled(X).tolist() == [1000, 2000]
    w += 0
    assert compiled(X).tolist() == [1004, 2008]


@pytest.mark.parametrize("make", [Plain, types.SimpleNamespace, argparse.Namespace])
def test_an_object_among_the_arguments_is_followed(make):
    runs = Runs()
    compiled, config = nd.compile(lambda c, x: runs.count() or x * c.k), make(k=1.0)
    for config.k in (1.0, 1.0, 5.0, 5.0):
        assert compiled(config, X)[0].item() == config.k
    assert compiled(make(k=7.0), X)[0].item() == 7
    assert runs.total == 3


def test_arguments_that_are_equal_share_a_program_only_if_they_hold_the_same():
    class Named(Plain):
        def __eq__(self, other):
            return self.name == other.name

        def __hash__(self):
            return hash(self.name)

    runs = Runs()
    compiled = nd.compile(lambda c, x: runs.count() or x * c.k)
    assert [compiled(Named(name="a", k=k), X)[0].item() for k in (1.0, 2.0, 2.0)] == [1, 2, 2]
    assert runs.total == 2


def test_old_weights_are_let_go_for_every_shape():
    model = Plain(w=nd.ones(10**5))
    compiled = nd.compile(lambda x: x[:, None] * model.w)
    for size in (1, 2, 3):
        compiled(nd.ones(size))
    gc.collect()
    before = nd.live_bytes()
    model.w = nd.zeros(10**5)
    compiled(nd.ones(1))
    assert nd.live_bytes() <= before + 100


def test_a_profiler_goes_on_after_a_trace():
    def afterwards():
        pass

    with cProfile.Profile() as profile:
        assert nd.compile(lambda x: x * GAIN)(X).tolist() == [1, 2]
        afterwards()
    assert any(entry.code is afterwards.__code__ for entry in profile.getstats())


def test_a_trace_that_cannot_be_watched_is_not_kept():
    """Python calls no hook inside another, as at a debugger's prompt."""
    config, results = Plain(k=1.0), []
    compiled = nd.compile(lambda x: x * config.k)
    outer = sys.gettrace()
    sys.settrace(lambda *_: results.append(compiled(X)))
    try:
        (lambda: None)()
    finally:
        sys.settrace(outer)
    config.k = 2.0
    assert [results[0].tolist(), compiled(X).tolist()] == [[1, 2], [2, 4]]


def test_a_table_that_numpy_can_write_is_read_where_it_lies():
    source, runs = np.zeros((1000, 2)), Runs()
    table = nd.asarray(source)
    compiled = nd.compile(lambda rows: runs.count() or table[rows])
    for value in (1, 2, 3):
        source[7] = value
        assert compiled(nd.asarray([7, 0])).tolist() == [[value, value], [0, 0]]
    assert runs.total == 1


@pytest.mark.parametrize("size", [None, 4])
def test_a_cache_that_is_cleared_and_filled_again_is_followed(size):
    quotes = {"rate": 1.0}
    rate = functools.lru_cache(size)(lambda name: quotes[name])
    compiled = nd.compile(lambda x: x * rate("rate"))
    for quotes["rate"] in (1.0, 2.0, 3.0):
        rate.cache_clear()
        assert rate("rate") == compiled(X)[0].item() == compiled(X)[0].item()


def test_equal_arguments_that_differ_have_programs_of_their_own():
    compiled = nd.compile(lambda x, moment: x * moment.day)
    late = pd.Timestamp("2025-01-01 23:00", tz="UTC")
    assert [compiled(X, each)[0].item() for each in (late, late.tz_convert("+09:00"))] == [1, 2]
