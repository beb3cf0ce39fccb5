"""NumPy arrays beside NDArrays: as operands, as targets and as views."""

import contextlib
import copy
import gc
import operator
import pickle
import weakref
from collections import deque

import numpy as np
import pytest

import ndbridge as nd
from support import assert_same

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]
LEFT, RIGHT = np.array([[4, 2], [8, 1]]), np.array([[1, 2], [2, 1]])  # every result is exact


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f4", "f8"), ("f8", "i4"), ("i2", "i8")])
def test_on_either_side(name, dtypes):
    apply, a, b = getattr(operator, name), LEFT.astype(dtypes[0]), RIGHT.astype(dtypes[1])
    assert_same(apply(nd.asarray(a), b), apply(a, b))
    assert_same(apply(a, nd.asarray(b)), apply(a, b))


@pytest.mark.parametrize("scalar", [np.float32(0.1), np.float64(0.1), np.int8(3), np.array(0.1)])
def test_scalars_promote_as_in_numpy(scalar):
    values = LEFT.astype(np.float32)
    assert_same(scalar * nd.asarray(values), scalar * values)
    assert_same(nd.asarray(values) - scalar, values - scalar)


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize("kinds", [(np.array, nd.asarray), (nd.asarray, np.array)])
def test_in_place_keeps_the_target(name, kinds):
    target, other = kinds[0](LEFT.astype(float)), kinds[1](RIGHT.astype(float))
    assert getattr(operator, f"i{name}")(target, other) is target
    np.testing.assert_array_equal(target, getattr(operator, name)(LEFT.astype(float), RIGHT))


@pytest.mark.parametrize("kinds", [(np.asarray, nd.asarray), (nd.asarray, np.asarray)])
def test_in_place_sees_overlap_across_the_libraries(kinds):
    values = np.arange(1000.0)
    expected = values[1:] + values[:-1]
    target = kinds[0](values[1:])
    target += kinds[1](values[:-1])
    np.testing.assert_array_equal(values[1:], expected)


def test_numpy_writes_into_an_ndarray():
    target = nd.zeros(2)
    np.add(np.ones(2), 2, out=target)
    assert target.tolist() == [3, 3]


@pytest.mark.parametrize("dtype", [">f8", "float16"])
def test_operands_that_cannot_be_shared(dtype):
    assert_same(LEFT.astype(dtype) + nd.ones(2), LEFT + 1.0)


def test_read_only_memory_stays_read_only():
    array = nd.asarray(np.frombuffer(bytes(16)))
    writes = [
        lambda: array.set(1),
        lambda: operator.iadd(array[1:], 1),
        lambda: operator.setitem(array.T, 0, 1),
        lambda: nd.add(array, 1, out=array),
        lambda: np.add(1, 1, out=array),
        lambda: np.asarray(array).fill(1),
    ]
    for write in writes:
        with pytest.raises(ValueError, match="read-only"):
            write()
    with pytest.raises(ValueError, match="WRITEABLE"):
        np.asarray(array).setflags(write=True)
    assert array.tolist() == [0, 0]


def test_memory_lives_as_long_as_its_last_holder():
    source = np.arange(3.0)
    alive = weakref.ref(source)
    holder = np.asarray(nd.asarray(source)[1:])[1:]
    del source
    assert alive() is not None
    assert holder.tolist() == [2]
    del holder
    assert alive() is None


def test_live_bytes_returns_to_its_start(rng):
    steps = [
        lambda a: nd.asarray(np.asarray(a)[::-1]),
        lambda a: nd.from_dlpack(np.from_dlpack(a)),
        lambda a: nd.from_dlpack(np.asarray(a, dtype=np.float16)),
        lambda a: nd.from_dlpack(np.asarray(a, dtype=np.float16), copy=False),
        lambda a: (a.__dlpack__(max_version=(1, 0), copy=True), a)[1],
        lambda a: (nd.broadcast_to(a, (2, 5)).__dlpack__(), a)[1],
        lambda a: np.ones(5) * a,
        lambda a: a + np.ones(4),
        lambda a: pickle.loads(pickle.dumps(a, 5)),
        copy.deepcopy,
    ]
    gc.collect()
    before = nd.live_bytes()
    held = [nd.ones(5) for _ in range(8)]
    for step, source, target in rng.integers(0, [len(steps), 8, 8], (5000, 3)):
        with contextlib.suppress(BufferError, ValueError):
            held[target] = steps[step](held[source])
    assert [array.tolist() for array in held] == [[1] * 5] * 8
    del held
    assert nd.live_bytes() == before


class GivesMasked:
    def __array__(self, dtype=None, copy=None):
        return MASKED


MASKED = np.ma.array([1.0, 2.0], mask=[False, True])


@pytest.mark.parametrize(
    "given",
    [
        [MASKED],
        [[MASKED], [[0, 0]]],
        [1.0, np.ma.masked],
        [nd.ones(2), MASKED],
        deque([MASKED]),
        GivesMasked(),
    ],
)
def test_a_mask_is_never_dropped(given):
    with pytest.raises(TypeError, match="would lose its mask"):
        nd.asarray(given)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("operate", [operator.mul, operator.imul, operator.pow])
def test_a_numpy_matrix_is_not_multiplied_elementwise(operate):
    matrix, ours = np.matrix([[1.0, 2.0], [3.0, 4.0]]), nd.ones((2, 2))
    with pytest.raises(TypeError, match="write `@`"):
        operate(ours, matrix)
    with pytest.raises(TypeError, match="write `@`"):
        matrix * ours
    assert (matrix @ ours).tolist() == [[3, 3], [7, 7]]


def test_an_array_with_arithmetic_of_its_own_is_left_to_do_it():
    class Metres(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs):
            return ufunc(*map(np.asarray, inputs)).view(Metres)

    length = np.full(2, 3.0).view(Metres)
    for product in (nd.full(2, 2.0) * length, length * nd.full(2, 2.0)):
        assert (type(product), product.tolist()) == (Metres, [6, 6])
