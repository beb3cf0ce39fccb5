"""Box suppression."""
# ruff: noqa: N802

import math
from dataclasses import dataclass

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._importers.onnx.operators.table import operator


@dataclass(frozen=True)
class Bounded:
    """As many rows as there could be, of which only the first `count` are valid."""

    rows: NDArray
    count: NDArray


@operator
def NonMaxSuppression(
    boxes: NDArray,
    scores: NDArray,
    most_per_class: int = 0,
    iou_threshold: NDArray | float = 0.0,
    score_threshold: NDArray | None = None,
    *,
    center_point_box: int = 0,
) -> Bounded:
    """Rows of (sample, class, box). The spare ones are zeros, which are safe to index with."""
    one, other = boxes[:, None, :, :2], boxes[:, None, :, 2:]
    if center_point_box:
        corners = [one - other / 2, one + other / 2]
    else:
        corners = [nd.minimum(one, other), nd.maximum(one, other)]
    if score_threshold is not None:
        scores = nd.where(scores > score_threshold.reshape(()), scores, -math.inf)
    _, classes, candidates = scores.shape
    limit = min(max(most_per_class, 0), candidates)
    threshold = nd.reshape(iou_threshold, ())
    kept = nd.suppress(nd.concat(corners, axis=-1), scores, threshold, limit=limit).reshape(-1)
    order = nd.argsort(kept < 0)
    chosen, group = nd.take(kept, order), order // max(limit, 1)
    rows = nd.stack([group // classes, group % classes, chosen], axis=1)
    return Bounded(nd.where(chosen[:, None] < 0, 0, rows), nd.count_nonzero(kept >= 0))
