"""A write behaves as if every operand had been read first."""

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same, whole_numbers

VIEWS = {
    "itself": lambda a: (a, a),
    "forwards": lambda a: (a[1:], a[:-1]),
    "backwards": lambda a: (a[:, :-1], a[:, 1:]),
    "reversed": lambda a: (a, a[::-1, ::-1]),
    "transposed": lambda a: (a, a.T),
    "own row": lambda a: (a, a[1]),
    "own element": lambda a: (a, a[:1, :1]),
    "interleaved": lambda a: (a[:, ::2], a[:, 1::2]),
}


@pytest.mark.parametrize("side", [4, 300])
@pytest.mark.parametrize("views", VIEWS.values(), ids=VIEWS)
def test_overlapping_writes(rng, views, side):
    expected = rng.standard_normal((side, side))
    array = nd.asarray(expected, copy=True)
    (target, source), (numpy_target, numpy_source) = views(array), views(expected)
    target += source
    numpy_target += numpy_source.copy()
    assert_same(array, expected)
    target.set(source)
    numpy_target[...] = numpy_source.copy()
    assert_same(array, expected)


def test_the_same_memory_under_two_dtypes():
    memory = np.arange(40_000, dtype=np.int64)
    narrow = memory.view(np.int32)[: memory.size]
    expected = narrow.astype(np.int64)
    assert_same(nd.asarray(memory).set(nd.asarray(narrow)), expected)


def test_a_matrix_times_itself_in_place(rng):
    values = whole_numbers(rng, (70, 70), "float32")
    for array in (nd.asarray(values, copy=True), nd.asarray(values.T.copy()).T):
        array @= array
        assert_same(array, values @ values)


def test_memory_that_overlaps_itself_is_read_only():
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(200.0), 70, writeable=True)
    array = nd.asarray(windows)
    assert_same(array * 2, windows * 2)
    with pytest.raises(ValueError, match="read-only"):
        array += 1
