"""Shapes that follow the data, compiled and saved, beside NumPy."""

import numpy as np
import pytest

import ndbridge as nd
from support import Runs, assert_same

CASES = {
    "mask": lambda xp, x: x[x > 0] * 2,
    "mask of a mask": lambda xp, x: xp.cumsum((y := x[x > -2])[y < 2]),
    "nonzero": lambda xp, x: xp.nonzero(x)[0] + 1,
    "argwhere": lambda xp, x: xp.argwhere(x[:, None] > x),
    "unique": lambda xp, x: xp.concat([xp.unique(x), x[:1]]),
    "counts": lambda xp, x: xp.unique_counts(x).counts,
    "repeat": lambda xp, x: xp.repeat(x, abs(x).astype("int64")),
    "bincount": lambda xp, x: xp.bincount(abs(x).astype("int64")),
    "a count as a length": lambda xp, x: xp.arange((x > 0).sum()),
    "a count as a bound": lambda xp, x: x[: (x > 0).sum()],
}


@pytest.mark.parametrize("name", CASES)
def test_compiled_and_saved(name, saved, rng):
    case, runs = CASES[name], Runs()
    compiled = nd.compile(lambda x: runs.count() or case(nd, x))
    model = saved(lambda x: case(nd, x), x=(None,))
    inputs = [np.zeros(12), np.ones(12), *rng.integers(-4, 5, (8, 12)) * 1.0]
    for x in inputs:
        assert_same(compiled(x), case(np, x))
    assert runs.total <= 2
    for x in [*inputs, np.zeros(0), np.ones(1), rng.integers(-4, 5, 300) * 1.0]:
        assert_same(model(x)[0], case(np, x))


def test_suppression_gives_just_the_boxes_kept(saved, rng):
    def kept(boxes, scores):
        best = nd.suppress(boxes, scores, 0.3, limit=len(boxes))
        return boxes[best[best >= 0]]

    model = saved(kept, boxes=(None, 4), scores=(None,))
    for count in (0, 1, 40):
        corners = rng.uniform(0, 1, (count, 2))
        boxes = nd.asarray(np.hstack([corners, corners + 0.3]))
        scores = nd.asarray(rng.uniform(size=count))
        assert_same(model(boxes, scores)[0], kept(boxes, scores))


WINDOWS = {
    "differences": lambda xp, x, w: xp.concat([xp.arange(len(x) - w + 1.0), x[w:] - x[:-w]]),
    "blocks": lambda xp, x, w: x.reshape(-1, w).max(axis=1),
    "rolling": lambda xp, x, w: x[xp.arange(len(x) - w + 1)[:, None] + xp.arange(w)].min(axis=1),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_that_an_input_gives(name, saved, rng):
    def function(x, w):
        return WINDOWS[name](nd, x, w)

    compiled, model = nd.compile(function), saved(function, x=(None,), w=((), "int64"))
    for length, width in [(9, 3), (9, 1), (3, 3), (34, 17)]:
        x, w = rng.standard_normal(length), np.array(width)
        assert_same(compiled(x, w), WINDOWS[name](np, x, width))
        assert_same(model(x, w)[0], WINDOWS[name](np, x, width))


def test_a_mask_of_nothing():
    assert nd.compile(lambda x: x[x > 0])(nd.zeros(0)).shape == (0,)
    assert nd.scan(lambda c, row: (c + row[row > 0].sum(), None), 0.0, nd.zeros((2, 0)))[0] == 0
