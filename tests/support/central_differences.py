"""Central differences, the oracle for every gradient."""

import numpy as np

import ndbridge as nd

TOLERANCE = 1e-6
STEP = 1e-5


def central_differences(function, arrays):
    """Of a function that gives one float, with respect to every element of every array."""
    moved = [np.array(array, dtype=np.float64) for array in arrays]
    shared = [nd.asarray(array) for array in moved]
    slopes = [np.zeros_like(array) for array in moved]
    for array, slope in zip(moved, slopes, strict=True):
        for index in np.ndindex(array.shape):
            middle = array[index]
            array[index] = middle + STEP
            above = float(function(*shared))
            array[index] = middle - STEP
            slope[index] = (above - float(function(*shared))) / (2 * STEP)
            array[index] = middle
    return slopes


def weighted_sum(values):
    """One float that every element has its own effect on."""
    weights = np.cos(np.arange(1.0, values.size + 1) ** 2) + 0.25
    return (values * weights.reshape(values.shape).astype(values.dtype)).sum()


def assert_matches_differences(function, arrays):
    gradients = nd.grad(function, range(len(arrays)))(*arrays)
    for actual, expected in zip(gradients, central_differences(function, arrays), strict=True):
        assert (actual.dtype, actual.shape) == (nd.float64, expected.shape)
        np.testing.assert_allclose(actual, expected, TOLERANCE, TOLERANCE, equal_nan=False)
