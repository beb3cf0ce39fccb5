"""Box suppression."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, assert_same


def overlap(one, other):
    sides = np.maximum(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0)
    shared = sides.prod()
    return shared / ((one[2:] - one[:2]).prod() + (other[2:] - other[:2]).prod() - shared)


def greedy(boxes, scores, threshold, limit, classes):
    kept = []
    for at in np.argsort(-scores, kind="stable"):
        rivals = [other for other in kept if classes[other] == classes[at]]
        if scores[at] > -np.inf and all(
            overlap(boxes[at], boxes[other]) <= threshold for other in rivals
        ):
            kept.append(at)
    return (kept + [-1] * limit)[:limit]


def random_boxes(rng, shape, dtype):
    low = rng.uniform(0, 10, (*shape, 2))
    return np.concatenate([low, low + rng.uniform(1, 6, low.shape)], -1).astype(dtype)


@pytest.mark.every_isa
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("limit", [0, 5, 70])
@pytest.mark.parametrize("class_count", [1, 3])
def test_matches_the_greedy_rule(rng, dtype, limit, class_count):
    boxes = random_boxes(rng, (2, 1, 50), dtype)
    scores = rng.choice([*range(-3, 9), -np.inf, np.nan, np.inf], (2, 3, 50)).astype(dtype)
    classes = rng.integers(0, class_count, 50)
    expected = [
        [greedy(own[0], each, 0.25, limit, classes) for each in sets]
        for own, sets in zip(boxes, scores, strict=True)
    ]

    def kept(boxes, scores):
        return nd.suppress(
            boxes, scores, 0.25, limit=limit, classes=classes if class_count > 1 else None
        )

    assert_same(
        kept(np.asfortranarray(boxes), np.asfortranarray(scores)), np.array(expected, np.int64)
    )
    assert_same(nd.compile(kept)(boxes, scores), np.array(expected, np.int64))


def test_an_overlap_equal_to_the_threshold_is_kept():
    boxes = [[0.0, 0, 2, 1], [0, 0, 1, 1]]
    assert nd.suppress(boxes, [2.0, 1], 0.5, limit=2).tolist() == [0, 1]
    assert nd.suppress(boxes, [2.0, 1], 0.5 - 2**-50, limit=2).tolist() == [0, -1]


def test_empty_and_inverted_boxes_hide_nothing():
    boxes = [[1.0, 1, 1, 1], [1, 1, 1, 1], [2, 2, 0, 0], [0, 0, 2, 2]]
    assert nd.suppress(boxes, [4.0, 3, 2, 1], 0, limit=4).tolist() == [0, 1, 2, 3]
    assert nd.suppress(nd.zeros((0, 4)), nd.zeros(0), 0.5, limit=2).tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("boxes", "scores", "options", "message"),
    [
        ((3, 5), (3,), {}, "four corners"),
        ((2, 4), (3,), {}, "four corners"),
        ((2, 3, 4), (3,), {}, "four corners"),
        ((4,), (), {}, "need an axis"),
        ((3, 4), (3,), {"limit": -1}, "negative"),
        ((3, 4), (3,), {"classes": [0, 1]}, "a class each"),
        ((3, 4), (3,), {"iou_threshold": [0.5, 0.5]}, "must be a number"),
    ],
)
def test_bad_arguments(boxes, scores, options, message):
    with pytest.raises(ValueError, match=message):
        nd.suppress(
            nd.zeros(boxes), nd.zeros(scores), **{"iou_threshold": 0.5, "limit": 2} | options
        )


def test_samples_pass_through_the_leading_axes_only(rng, tmp_path):
    def kept(x):
        return nd.suppress(x[..., :4], x[..., 4], 0.3, limit=3)

    Predictor(kept, inputs=[DataDesc("x", (None, 9, 5))]).save(tmp_path / "sets.ndb")
    x = np.concatenate([random_boxes(rng, (11, 9), "f4"), rng.random((11, 9, 1), "f4")], -1)
    assert_same(Predictor(tmp_path / "sets.ndb").predict(x)[0], kept(x))
    Predictor(kept, inputs=[DataDesc("x", (None, 5))]).save(tmp_path / "boxes.ndb")
    boxes = x.reshape(-1, 5)
    assert_same(Predictor(tmp_path / "boxes.ndb").predict(boxes)[0], kept(boxes))
