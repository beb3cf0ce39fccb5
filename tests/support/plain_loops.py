"""`scan`, `while_loop` and `cond` as the plain Python that they must equal."""

import sys

import numpy as np

import ndbridge as nd
from ndbridge._trace.tree import flatten, unflatten
from support import assert_same, on_host


def leaves_of(tree):
    leaves = []
    return flatten(tree, leaves), leaves


def scan(step, init, xs=None, length=None, reverse=False):
    """There must be a step."""
    structure, arrays = leaves_of(xs)
    carry, ys = init, {}
    for at in range(len(arrays[0]) if length is None else int(length))[:: -1 if reverse else 1]:
        rows = (None if x is None else x[at] for x in arrays)
        carry, y = step(carry, unflatten(structure, rows))
        outputs, ys[at] = leaves_of(y)
    columns = zip(*(ys[at] for at in sorted(ys)), strict=True)
    stacks = (
        None if each[0] is None else nd.stack(list(map(nd.asarray, each))) for each in columns
    )
    return carry, unflatten(outputs, stacks)


def while_loop(keep_going, body, init):
    while keep_going(init):
        init = body(init)
    return init


def cond(test, if_true, if_false, *operands):
    return (if_true if test else if_false)(*operands)


def assert_same_trees(actual, expected):
    (structure, ours), (wanted, theirs) = leaves_of(actual), leaves_of(expected)
    assert structure == wanted
    for leaf, other in zip(ours, theirs, strict=True):
        if other is None:
            assert leaf is None
        else:
            assert_same(nd.asarray(leaf), np.asarray(on_host(other)))


def assert_equals_plain(function, *arguments):
    """`function` first takes where to find the three. It is tried eagerly and compiled."""
    expected = function(sys.modules[__name__], *arguments)
    assert_same_trees(function(nd, *arguments), expected)
    compiled = nd.compile(lambda *given: function(nd, *given))
    for _ in range(3):  # the third call takes a shortcut
        assert_same_trees(compiled(*arguments), expected)
