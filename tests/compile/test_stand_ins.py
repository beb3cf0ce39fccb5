"""A traced function gets stand-ins for its arguments, and no result may show that."""

import dataclasses
import enum
import logging
import math

import numpy as np
import pandas as pd
import pytest

import ndbridge as nd
from support import Runs

X = nd.asarray([1.0, 2.0])


@dataclasses.dataclass(eq=False)
class Trade:
    size: float


BOOK = [Trade(1.0), Trade(2.0)]
HEDGES, LISTED, FACTORS = {BOOK[1]}, BOOK[1:], {BOOK[1]: 0}
UNHEDGED = [
    lambda book: sum(X[0] * trade.size for trade in book if trade not in HEDGES),
    lambda book: sum(X[0] * trade.size for trade in book if trade not in LISTED),
    lambda book: sum(X[0] * trade.size * FACTORS.get(trade, 1) for trade in book),
]


@pytest.mark.parametrize("function", UNHEDGED)
def test_an_argument_is_found_where_it_is_kept(function):
    others = [Trade(1.0), Trade(2.0)]
    assert nd.compile(function)(BOOK).item() == 1
    compiled = nd.compile(function)
    assert [compiled(book).item() for book in (others, BOOK, others)] == [3, 1, 3]
    assert [each.size.item() for each in nd.grad(function)(others)] == [1, 1]
    with pytest.raises(nd.TraceError, match="would not find"):
        nd.grad(function)(BOOK)


def test_an_argument_is_found_among_another_ones_keys():
    compiled = nd.compile(lambda book, factors: X * sum(factors.get(t, 1) for t in book))
    assert compiled(BOOK, {BOOK[1]: 5}).tolist() == [6, 12]


@pytest.mark.parametrize("make", [nd.ones, np.ones, lambda size: [size]])
def test_is_tells_arguments_apart_as_it_would(make):
    captured, first, second = (make(2) for _ in range(3))
    compiled = nd.compile(lambda a, b: X * (1 if a is b else 2 if a is captured else 3))
    pairs = (first, second), (first, first), (captured, first), (second, first)
    assert [compiled(*pair)[0].item() for pair in pairs] == [3, 1, 2, 3]


def test_an_enumeration_does_not_keep_an_array_from_being_passed_twice():
    mode, runs = enum.Enum("Mode", "SUM PRODUCT"), Runs()
    compiled = nd.compile(lambda a, b, how: runs.count() or (a + b if how is mode.SUM else a * b))
    assert [compiled(X, X, mode.SUM).tolist() for _ in range(3)] == [[2, 4]] * 3
    assert runs.total == 1


@pytest.mark.parametrize("text", [str, repr, "{:.2f}".format, lambda k: f"bump {k}"])
def test_a_float_argument_gives_its_own_text(text):
    compiled = nd.compile(lambda x, bumps: {text(k): x + k for k in bumps})
    with pytest.warns(nd.TraceWarning, match="into text"):
        for bumps in ([0.25, 0.5], [0.75, 1.0], [2.0, 3.0]):
            assert list(compiled(X, bumps)) == list(map(text, bumps))


def test_messages_about_traced_values_cost_no_trace(caplog, capsys):
    log, runs = logging.getLogger("pricing"), Runs()

    @nd.compile
    def function(x, k):
        runs.count()
        print(f"k is {k:.1f}", math.sqrt(k))
        log.debug(f"the total is {x.sum():.2f}")
        log.warning("k is %.2f", k)
        return x * k

    assert [function(X, k)[0].item() for k in (4.0, 5.0, 6.0)] == [4, 5, 6]
    assert (runs.total, capsys.readouterr().out, caplog.messages) == (
        1,
        "k is 4.0 2.0\n",
        ["k is 4.00"],
    )


def test_an_outer_print_does_not_make_text_harmless(capsys):
    compiled = nd.compile(lambda k: str(k))
    print(compiled(1.0))
    with pytest.warns(nd.TraceWarning):
        print(compiled(2.0))
    assert capsys.readouterr().out == "1.0\n2.0\n"


@pytest.mark.filterwarnings("ignore::ndbridge.TraceWarning")
@pytest.mark.parametrize("is_missing", [pd.isna, lambda k: k is np.nan])
def test_a_nan_argument_is_seen_to_be_one(is_missing):
    compiled = nd.compile(lambda x, k: x if is_missing(k) else x * k)
    assert [compiled(X, k)[0].item() for k in (2.0, np.nan, 3.0)] == [2, 1, 3]


def test_what_pandas_would_misjudge_is_right_or_refused():
    def by_type(k):
        return X[0] * (k * k if pd.api.types.is_float(k) else k)

    def by_value(k):
        return X[0] if pd.isna(k) else X[0] * k * k

    assert (nd.compile(by_type)(3.0).item(), nd.grad(by_value)(3.0).item()) == (9, 6)
    for function, k in (by_type, 3.0), (by_value, math.nan):
        with pytest.raises(nd.TraceError, match="cannot see the float"):
            nd.grad(function)(k)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("wrap", [nd.compile, nd.grad])
def test_a_numpy_matrix_is_no_argument(wrap):
    with pytest.raises(TypeError, match="arithmetic of its own"):
        wrap(lambda a: (a * a).sum())(np.matrix([[1.0, 2.0], [3.0, 4.0]]))


@pytest.mark.parametrize(
    "now",
    [
        lambda: pd.Timestamp.now().value,
        lambda: pd.Timestamp("now").value,
        lambda: pd.to_datetime("today").value,
        lambda: int(np.datetime64("now").view("i8")),
    ],
)
def test_a_date_library_s_clock_is_read_at_every_call(now):
    runs = Runs()
    compiled = nd.compile(lambda x: runs.count() or x * now())
    with pytest.warns(nd.TraceWarning, match="reads the clock"):
        for _ in range(5):
            compiled(X)
    assert runs.total == 5
