"""Box suppression."""
# ruff: noqa: N802

import math

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import maximum, minimum
from ndbridge.infer._importers.onnx.operators.table import Lengths, lengths_of, only, operator


@operator
def NonMaxSuppression(
    boxes: NDArray,
    scores: NDArray,
    most_per_class: Lengths = 0,
    iou_threshold: NDArray | float = 0.0,
    score_threshold: NDArray | None = None,
    *,
    center_point_box: int = 0,
) -> NDArray:
    """Rows of (sample, class, box)."""
    one, other = boxes[:, None, :, :2], boxes[:, None, :, 2:]
    if center_point_box:
        corners = [one - other / 2, one + other / 2]
    else:
        corners = [nd.minimum(one, other), nd.maximum(one, other)]
    if score_threshold is not None:
        scores = nd.where(scores > score_threshold.reshape(()), scores, -math.inf)
    _, classes, candidates = scores.shape
    limit = minimum(maximum(only(lengths_of(most_per_class)), 0), candidates)
    threshold = nd.reshape(iou_threshold, ())
    kept = nd.suppress(nd.concat(corners, axis=-1), scores, threshold, limit=limit).reshape(-1)
    (places,) = nd.nonzero(kept >= 0)
    group = places // maximum(limit, 1)
    return nd.stack([group // classes, group % classes, nd.take(kept, places)], axis=1)
