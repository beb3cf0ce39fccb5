"""Numbers and nested lists of them, as arrays, as operands and as indices."""

import gc
import inspect
import itertools
import pickle

import numpy as np
import pytest

import ndbridge as nd
from support import DTYPES, assert_same

EDGES = [
    sign * 2**bits + step
    for bits in (7, 8, 31, 32, 53, 63)
    for sign in (1, -1)
    for step in (-1, 0, 1)
]
MIXED = [True, 3, -2.5, np.True_, np.int64(-4), np.float64(0.1), np.float32(0.1), np.uint8(7)]


def outcome(make, *arguments):
    try:
        array = make(*arguments)
    except (OverflowError, ValueError) as error:
        return type(error)
    return array.dtype, array.shape, array.tolist()


@pytest.mark.parametrize("dtype", [None, *DTYPES])
def test_each_kind_may_widen_the_others_at_any_place(dtype):
    for a, b, c in itertools.product(MIXED, repeat=3):
        given = [(a, a), [b, c]]
        assert outcome(nd.asarray, given, dtype) == outcome(np.asarray, given, dtype)


@pytest.mark.parametrize("dtype", [each for each in DTYPES if each != "float32"])
def test_integers_at_the_ends_of_a_range(dtype):
    for number in EDGES:
        for given in (number, [0, number], [[number], [1.0]]):
            assert outcome(nd.asarray, given, dtype) == outcome(np.asarray, given, dtype)


@pytest.mark.parametrize("given", [[1, [2]], [[1], 2], [[1], [2, 3]], [[1.0], []], [[[1]], [1]]])
def test_a_ragged_list_is_refused(given):
    for use in (nd.asarray, nd.ones(1).__add__, nd.ones(4).__getitem__):
        with pytest.raises(ValueError, match="inhomogeneous"):
            use(given)


@pytest.mark.parametrize("dtype", [*DTYPES, np.longlong])
def test_numpy_scalars_keep_their_dtype_and_value(dtype):
    kind = np.dtype(dtype).kind
    ends = [False, True] if kind == "b" else [-0.1, 3e38]
    if kind in "iu":
        ends = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    for scalar in np.array(ends, dtype):
        assert_same(nd.asarray(scalar), np.asarray(scalar))
        assert_same(nd.ones(2, bool) * scalar, np.ones(2, bool) * scalar)
        assert_same(scalar * nd.ones(2, bool), np.ones(2, bool) * scalar)


def test_a_list_that_the_collector_empties_while_it_is_read():
    rows = []

    def empty(*_):
        for row in rows:
            row.clear()
        rows.clear()

    thresholds, held = gc.get_threshold(), []
    gc.callbacks.append(empty)
    gc.set_threshold(1)
    try:
        for _ in range(200):
            gc.disable()
            rows[:] = [[float(at), at] for at in range(50)]
            gc.enable()
            held.append(nd.asarray(rows))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(empty)
    assert all(array.size == 0 or array.sum() == 2450 for array in held)


@pytest.mark.parametrize("function", [nd.asarray, nd.array, nd.from_dlpack])
def test_they_are_called_as_python_functions_are(function):
    x = np.ones(2)
    assert pickle.loads(pickle.dumps(function)) is function
    assert list(inspect.signature(function).parameters)[-2:] == ["device", "copy"]
    assert not np.shares_memory(function(x, **{"".join("copy"): 1}), x)
    for call, message in [
        (function, "missing its argument"),
        (lambda: function(x, None, None), "at most"),
        (lambda: function(x, order="C"), "unexpected keyword argument 'order'"),
        (lambda: nd.array(x, None, dtype=None), "multiple values"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
