"""A Python loop over rows, the oracle for `vmap`."""

import ndbridge as nd
from support import assert_same


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def looped(function, in_axes):
    """As `vmap`, with axes of 0 or None. It gives a list of arrays."""

    def call(*args):
        pairs = list(zip(args, in_axes, strict=True))
        (count,) = {len(arg) for arg, axis in pairs if axis == 0}
        rows = [
            listed(function(*[arg if axis is None else arg[row, ...] for arg, axis in pairs]))
            for row in range(count)
        ]
        return [nd.stack(list(map(nd.asarray, column))) for column in zip(*rows, strict=True)]

    return call


def assert_all_same(actual, expected):
    for one, other in zip(listed(actual), listed(expected), strict=True):
        assert_same(one, other)


def assert_equals_loop(function, *args, in_axes=None):
    in_axes = tuple(in_axes or [0] * len(args))
    args = [nd.asarray(arg) for arg in args]
    assert_all_same(nd.vmap(function, in_axes)(*args), looped(function, in_axes)(*args))
