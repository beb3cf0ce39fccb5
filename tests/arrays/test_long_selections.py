"""Gathers, scatters and masks that span several of their kernels' blocks."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge._core.dispatch import apply
from support import FLOATS, LAYOUTS, assert_same, placed, special_values, whole_numbers

pytestmark = pytest.mark.every_isa

MERGES = [None, np.add, np.multiply, np.maximum, np.minimum]

# The array's shape, the first indexed axis, and the shape of each array of indices.
SELECTIONS = [
    ((50,), 0, [(2503,)]),
    ((3, 50), 1, [(1025,)]),
    ((700, 5), 1, [(3,)]),
    ((3, 70, 5), 2, [(1,)]),
    ((50, 3), 0, [(1100,)]),
    ((2, 20, 37), 1, [(5, 9)]),
    ((9, 3, 35), 0, [(21,)]),
    ((20, 30), 0, [(1500,), (1500,)]),
    ((2, 20, 30, 2), 1, [(41, 1), (33,)]),
]


def selection(rng, shape, axis, index_shapes):
    indices = [
        rng.integers(-length, length, each)
        for length, each in zip(shape[axis:], index_shapes, strict=False)
    ]
    indices[0] = np.repeat(indices[0], 2, -1)[..., ::2] if rng.random() < 0.3 else indices[0]
    return indices, (slice(None),) * axis + tuple(indices)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize(("shape", "axis", "index_shapes"), SELECTIONS)
def test_gathers_and_scatters(rng, dtype, shape, axis, index_shapes):
    for layout in LAYOUTS.values():
        x = layout(shape, dtype)
        x[...] = whole_numbers(rng, shape, dtype)
        indices, key = selection(rng, shape, axis, index_shapes)
        ours = list(map(placed, indices))
        assert_same(apply("gather", placed(x), *ours, axis=axis), x[key])
        chosen = x[key].shape
        for merge, function in enumerate(MERGES):
            value_shape = [chosen, (), chosen[-1:], (*chosen[:-1], 1)][rng.integers(4)]
            values = rng.choice([1, -1] if function is np.multiply else 9, value_shape).astype(
                dtype
            )
            expected = x.copy()
            if function is None:
                expected[key] = values
            else:
                function.at(expected, key, np.broadcast_to(values, chosen))
            result = apply("scatter", placed(x), placed(values), *ours, axis=axis, merge=merge)
            assert_same(result, expected)


@pytest.mark.parametrize("first", [0, 7, 1023, 1024, 39_990])
def test_the_first_bad_index_is_reported_and_nothing_is_written(set_threads, first):
    set_threads(3)
    indices = np.zeros(40_001, np.int64)
    indices[first], indices[first + 1 :] = -6, np.iinfo(np.int64).min
    x, out = nd.ones(5), nd.zeros(indices.size)
    for call in (
        lambda: apply("gather", x, indices, axis=0, out=out),
        lambda: apply("take_along", x, indices, axis=0, out=out),
        lambda: x.__setitem__(indices, 3),
    ):
        with pytest.raises(IndexError, match="index -6 is out of range for axis 0 of length 5"):
            call()
    assert nd.all(x == 1)
    assert not nd.any(out)


@pytest.mark.parametrize("shape", [(40_001,), (301, 131), (9001, 1), (700, 2, 3)])
def test_take_along_axis(rng, set_threads, shape):
    set_threads(3)
    x = rng.standard_normal(shape)
    for axis, length in enumerate(shape):
        indices = rng.integers(-length, length, shape)
        taken = nd.take_along_axis(placed(x), placed(indices), axis=axis)
        assert_same(taken, np.take_along_axis(x, indices, axis))


@pytest.mark.parametrize("density", [0, 0.01, 0.1, 0.5, 0.99, 1])
def test_positions_of_true_flags(rng, density):
    for length in (63, 64, 65, 1003):
        flags = (rng.random(length) < density) * rng.integers(1, 256, length, np.uint8)
        positions = np.flatnonzero(flags)
        for count in (positions.size, positions.size // 2, positions.size + 70):
            found = apply("find", placed(flags.view(bool)), count=count)
            assert_same(found, np.pad(positions, (0, 70))[:count])


@pytest.mark.parametrize("dtype", FLOATS)
def test_scattered_extremes_follow_the_elementwise_ops(dtype):
    old, new = (each.ravel() for each in np.meshgrid(*[special_values(dtype)] * 2))
    for merge, function in ((3, nd.maximum), (4, nd.minimum)):
        result = apply("scatter", old, new, np.arange(old.size), axis=0, merge=merge)
        assert_same(result, np.asarray(function(old, new)))
