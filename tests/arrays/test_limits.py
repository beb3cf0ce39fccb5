"""Huge arrays, impossible ones, and memory that must come back."""

import gc
import operator
import os

import numpy as np
import pytest

import ndbridge as nd

HUGE = 2**55  # bytes that no address space has


@pytest.mark.parametrize(
    "make",
    [
        lambda: nd.zeros((2**40, 2**40)),
        lambda: nd.zeros(2**61),
        lambda: nd.zeros(2**64),
        lambda: nd.arange(2**63),
        lambda: nd.arange(0, 1e300),
        lambda: nd.linspace(0, 1, 2**64),
        lambda: nd.eye(2**32),
        lambda: nd.ones(4).reshape(2**62 + 1, 4),
        lambda: nd.broadcast_to(1, (2**32, 2**32)),
        lambda: nd.tile(nd.ones(4), 2**62),
        lambda: nd.repeat(nd.ones(4), 2**62),
        lambda: nd.repeat(nd.ones(4), [2**62] * 4),
        lambda: nd.repeat(nd.ones(2), np.array([2**64 - 1, 2], np.uint64)),
        lambda: nd.pad(nd.ones(2), 2**63 - 1),
        lambda: nd.pad(nd.ones(2), 2**63 - 1, "edge"),
        lambda: nd.concat([nd.broadcast_to(True, 2**58)] * 64),
        lambda: nd.broadcast_to(1, (2**33, 1)) + nd.broadcast_to(1, 2**33),
        lambda: nd.broadcast_to(1.0, (2**33, 1)) @ nd.broadcast_to(1.0, (1, 2**33)),
        lambda: nd.bincount([2**63 - 1]),
        lambda: nd.diag(nd.ones(2), 2**40),
    ],
)
def test_a_shape_that_overflows(make):
    with pytest.raises(ValueError, match=r"too (large|long)|cannot give"):
        make()


@pytest.mark.parametrize(
    "make",
    [
        lambda x: nd.zeros(x.shape),
        lambda x: nd.arange(x.size),
        lambda x: x.copy(),
        lambda x: x + 1,
        lambda x: nd.sort(x),
        lambda x: nd.cumsum(x),
        lambda x: nd.ones(1)[x],
        lambda x: nd.tile(nd.ones(1), x.size),
        lambda x: nd.pad(nd.ones(1), (0, x.size)),
        lambda x: nd.one_hot(0, x.size),
        lambda x: nd.bincount([x.size]),
    ],
)
def test_a_shape_that_cannot_be_allocated(make):
    x = nd.broadcast_to(0, HUGE // 8)
    with pytest.raises(MemoryError, match="allocate"):
        make(x)


def assign(x, key, value):
    x[key] = value
    return x


STEPS = [
    operator.add,
    operator.mul,
    operator.iadd,
    operator.matmul,
    lambda x, _: x.T,
    lambda x, _: x[::-1],
    lambda x, _: x.astype("float32"),
    lambda x, _: nd.sort(x),
    lambda x, _: nd.cumsum(x, 0),
    lambda x, _: nd.var(x, 0, keepdims=True),
    lambda x, y: nd.concat([x[:2], y[:1]]),
    lambda x, y: nd.take_along_axis(x, nd.argsort(y)),
    lambda x, y: assign(x, x > y, 1),
    lambda x, y: nd.blas.gemm(0.5, x, y),
    lambda x, _: nd.take(x, [0, 9], 0),
    lambda x, _: nd.take_along_axis(x, [[9]]),
    lambda x, _: assign(x, [9], 0),
    lambda x, _: x.reshape(7),
    lambda x, _: x & x,
    lambda x, _: nd.broadcast_to(x, (HUGE // 128, *x.shape)).copy(),
    lambda *_: nd.eye(3),
    lambda *_: nd.ones((3, 3)),
]


def test_live_bytes_returns_to_its_start(rng):
    gc.collect()
    before = nd.live_bytes()
    held, failures = [nd.ones((3, 3)) for _ in range(8)], 0
    for step, left, right, target in rng.integers(0, [len(STEPS), 8, 8, 8], (100_000, 4)).tolist():
        try:
            held[target] = STEPS[step](held[left], held[right])
        except (IndexError, MemoryError, TypeError, ValueError):
            failures += 1
    assert 25_000 < failures < 50_000
    assert nd.live_bytes() > before
    del held
    assert nd.live_bytes() == before


@pytest.mark.skipif(
    not os.environ.get("NDBRIDGE_TEST_LARGE"), reason="needs 11 GiB; set NDBRIDGE_TEST_LARGE=1"
)
def test_more_elements_than_32_bits_count():
    size, last = 2**31 + 8, 2**31 + 7
    x = nd.ones(size, "uint8")
    x[[5, last]] = 3, 9
    x += 1
    assert (x.size, x.sum().item(), x.max().item()) == (size, 2 * size + 10, 10)
    assert (x.argmax().item(), x[::-1].argmax().item()) == (last, 0)
    assert nd.flatnonzero(x > 2).tolist() == [5, last]
    assert nd.take(x, [last, -2, -size]).tolist() == [10, 2, 2]
    assert nd.take_along_axis(x, [last]).tolist() == [10]
    assert x.reshape(-1, 8).T[:, -1].tolist() == [2] * 7 + [10]
    assert nd.roll(x, 1)[:2].tolist() == [10, 2]
    assert np.asarray(x)[last] == 10
    floats = x.astype("float32")
    del x
    floats *= 0.5
    assert floats[-2:].tolist() == [1, 5]
    assert floats.sum().item() == pytest.approx(size + 5, rel=2**-23)
    assert (floats.argmax().item(), floats.reshape(-1, 8).max(0)[-1].item()) == (last, 5)


def test_an_uneven_split_is_refused_before_any_part_is_made():
    with pytest.raises(ValueError, match="does not divide"):
        nd.split(nd.ones(3), 2**40)


def test_an_empty_array_with_a_long_axis_takes_no_work():
    empty = nd.ones((0, 2**50))
    assert nd.diff(empty, n=2**49).shape == (0, 2**49)
    assert nd.unique_all(empty, axis=0).values.shape == (0, 2**50)
