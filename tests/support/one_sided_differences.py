"""One-sided differences, the oracle for gradients at ties, knots and ends."""

import numpy as np

STEP = 2.0**-16


def _slope(values_at, step):
    """On the side of `step`. It is NaN at a jump, a pole, or the edge of the domain."""
    here = values_at(0)
    coarse, fine = (
        (4 * (values_at(h) - here) - (values_at(2 * h) - here)) / (2 * h) for h in (step, step / 4)
    )
    return np.where(abs(coarse - fine) <= 1e-5 * (1 + abs(fine)), fine, np.nan)


def one_sided_slopes(function, arrays, position, index):
    """Of each result, to the left and right, as `arrays[position][index]` moves."""

    def values_at(offset):
        moved = [np.array(array, dtype=np.float64) for array in arrays]
        moved[position][index] += offset
        try:
            return np.array(function(*moved))
        except ValueError:  # it has left the domain
            return np.nan

    with np.errstate(all="ignore"):
        return _slope(values_at, -STEP), _slope(values_at, STEP)


def assert_between(gradient, left, right, tolerance, where):
    """If only one side has a slope, the gradient must be that."""
    gradient, left, right = np.broadcast_arrays(np.asarray(gradient), left, right)
    low, high = np.fmin(left, right), np.fmax(left, right)
    margin = tolerance * (1 + np.fmax(abs(low), abs(high)))
    wrong = ~np.isnan(low) & ~((low - margin <= gradient) & (gradient <= high + margin))
    assert not wrong.any(), (
        f"{where}, results {np.argwhere(wrong).tolist()}: the gradient is {gradient[wrong]}, "
        f"but the slopes are {left[wrong]} and {right[wrong]}"
    )
