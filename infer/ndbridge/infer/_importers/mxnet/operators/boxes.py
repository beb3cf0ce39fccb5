"""Anchors, decoding and suppression for detectors. No shape depends on how many boxes are kept."""
# ruff: noqa: N802

import math
from typing import Literal, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import minimum
from ndbridge.infer._importers.mxnet.operators.table import Floats, define
from ndbridge.typing import DType

Format: TypeAlias = Literal["corner", "center"]


def _halves(boxes: NDArray) -> tuple[NDArray, NDArray]:
    return boxes[..., :2], boxes[..., 2:]


def _converted(boxes: NDArray, source: Format, target: Format) -> NDArray:
    if source == target:
        return boxes
    a, b = _halves(boxes)
    return nd.concat(
        [a - b / 2, a + b / 2] if target == "corner" else [(a + b) / 2, b - a], axis=-1
    )


def _rows_at(rows: NDArray, positions: NDArray) -> NDArray:
    index = nd.broadcast_to(positions[..., None], (*positions.shape, rows.shape[-1]))
    return nd.take_along_axis(rows, index, axis=-2)


def _decoded(offsets: NDArray, centred: NDArray, scales: Floats, most_growth: float) -> NDArray:
    """Corner boxes, from offsets to anchors that are given by centre and size."""
    shift, growth = _halves(offsets * nd.asarray(scales, dtype=offsets.dtype))
    centre, size = _halves(centred)
    if most_growth > 0:
        growth = nd.minimum(growth, most_growth)
    middle, reach = shift * size + centre, nd.exp(growth) * size / 2
    return nd.concat([middle - reach, middle + reach], axis=-1)


@define("_contrib_MultiBoxPrior", "MultiBoxPrior")
def MultiBoxPrior(
    data: NDArray,
    *,
    sizes: Floats = (1.0,),
    ratios: Floats = (1.0,),
    clip: bool = False,
    steps: Floats = (-1.0, -1.0),
    offsets: Floats = (0.5, 0.5),
    precision: DType,
) -> NDArray:
    """At each cell, every size with the first ratio, and then the first size with the others."""
    height, width = data.shape[2:]
    step_y, step_x = steps if min(steps) > 0 else (1 / height, 1 / width)
    y, x = nd.meshgrid(
        (nd.arange(height) + offsets[0]) * step_y,
        (nd.arange(width) + offsets[1]) * step_x,
        indexing="ij",
    )
    kinds = [(size, ratios[0]) for size in sizes] + [(sizes[0], ratio) for ratio in ratios[1:]]
    reach = nd.asarray(
        [
            [size * height / width * math.sqrt(ratio) / 2, size / math.sqrt(ratio) / 2]
            for size, ratio in kinds
        ]
    )
    centres = nd.stack([x, y], axis=-1).reshape(-1, 1, 2)
    anchors = nd.concat([centres - reach, centres + reach], axis=-1).reshape(1, -1, 4)
    return (nd.clip(anchors, 0, 1) if clip else anchors).astype(precision)


def _is_listed(positions: NDArray) -> NDArray:
    """For each position along the last axis, whether it is among those that the axis lists.

    Sorted together with the list, a position that is listed lies two places before the next.
    """
    *samples, count = positions.shape
    every = nd.broadcast_to(nd.arange(count + 1), (*samples, count + 1))
    places = nd.argsort(nd.argsort(nd.concat([every, positions], axis=-1)))
    return places[..., 1 : count + 1] - places[..., :count] > 1


@define("_contrib_MultiBoxDetection", "MultiBoxDetection")
def MultiBoxDetection(
    cls_prob: NDArray,
    loc_pred: NDArray,
    anchor: NDArray,
    *,
    clip: bool = True,
    threshold: float = 0.01,
    background_id: Literal[0] = 0,
    nms_threshold: float = 0.5,
    force_suppress: bool = False,
    variances: Floats = (0.1, 0.1, 0.2, 0.2),
    nms_topk: int = -1,
) -> NDArray:
    """A row (class, score, corners) for each anchor. A suppressed one stays, with class -1."""
    samples, _, anchors = cls_prob.shape
    centred = _converted(anchor.reshape(anchors, 4), "corner", "center")
    boxes = _decoded(loc_pred.reshape(samples, anchors, 4), centred, variances, 0)
    scores, classes = nd.max(cls_prob[:, 1:], axis=1), nd.argmax(cls_prob[:, 1:], axis=1)
    columns = [classes.astype(scores.dtype)[..., None], scores[..., None]]
    rows = nd.concat([*columns, nd.clip(boxes, 0, 1) if clip else boxes], axis=-1)
    scores = nd.where(scores >= threshold, scores, -math.inf)
    unlikely = scores == -math.inf
    rows = nd.where(unlikely[..., None], -1, rows)
    packed = _rows_at(rows, nd.argsort(unlikely))
    if not 0 < nms_threshold <= 1:
        return packed

    count = minimum(nms_topk, anchors) if nms_topk > 0 else anchors
    scores, order = nd.top_k(scores, count)
    best = _rows_at(rows, order)
    # An overlap that equals the threshold suppresses too.
    below = nd.nextafter(nd.full((), nms_threshold, dtype=rows.dtype), 0)
    groups = None if force_suppress else best[..., 0].astype(nd.int64)
    kept = nd.suppress(best[..., 2:], scores, below, limit=count, classes=groups)
    marked = nd.pad(
        nd.where(_is_listed(kept), best[..., 0], -1),
        [(0, 0), (0, anchors - count)],
        constant_values=-1,
    )
    details = nd.concat([best, packed[:, count:]], axis=1)[..., 1:]
    return nd.concat([marked[..., None], details], axis=-1)


@define("_contrib_box_nms", "_contrib_box_non_maximum_suppression")
def box_nms(
    data: NDArray,
    *,
    overlap_thresh: float = 0.5,
    valid_thresh: float = 0.0,
    topk: int = -1,
    coord_start: int = 2,
    score_index: int = 1,
    id_index: int = -1,
    background_id: int = -1,
    force_suppress: bool = False,
    in_format: Format = "corner",
    out_format: Format = "corner",
) -> NDArray:
    """The rows that are kept, best first, and then rows of -1."""
    length, coordinates = data.shape[-2], slice(coord_start, coord_start + 4)
    count = length if topk < 0 else minimum(topk, length)
    if not count:
        return data
    valid = data[..., score_index] > valid_thresh
    if id_index >= 0:
        valid = nd.logical_and(valid, data[..., id_index] != background_id)
    scores, order = nd.top_k(nd.where(valid, data[..., score_index], -math.inf), count)
    best = _rows_at(data, order)
    groups = None if force_suppress or id_index < 0 else best[..., id_index].astype(nd.int64)
    corners = _converted(best[..., coordinates], in_format, "corner")
    kept = nd.suppress(corners, scores, overlap_thresh, limit=count, classes=groups)
    rows = nd.where(kept[..., None] < 0, -1, _rows_at(best, nd.maximum(kept, 0)))
    if in_format != out_format:
        # MXNet takes any box that starts below zero for an empty row, and leaves it as it is.
        boxes = rows[..., coordinates]
        boxes = nd.where(boxes[..., :1] < 0, boxes, _converted(boxes, in_format, out_format))
        rows = nd.concat([rows[..., :coord_start], boxes, rows[..., coordinates.stop :]], axis=-1)
    return nd.pad(
        rows, [*[(0, 0)] * (data.ndim - 2), (0, length - count), (0, 0)], constant_values=-1
    )


@define("_contrib_box_decode")
def box_decode(
    data: NDArray,
    anchors: NDArray,
    *,
    std0: float = 1.0,
    std1: float = 1.0,
    std2: float = 1.0,
    std3: float = 1.0,
    clip: float = -1.0,
    format: Format = "center",
) -> NDArray:
    return _decoded(data, _converted(anchors, format, "center"), (std0, std1, std2, std3), clip)


@define("_contrib_box_iou")
def box_iou(lhs: NDArray, rhs: NDArray, *, format: Format = "corner") -> NDArray:
    """For every pair of a box on the left and one on the right."""
    each = lhs.reshape(*lhs.shape[:-1], *[1] * (rhs.ndim - 1), 4)
    (low, high), (other_low, other_high) = (
        _halves(_converted(boxes, format, "corner")) for boxes in (each, rhs)
    )
    shared, one, other = (
        nd.prod(nd.relu(sides), axis=-1)
        for sides in (
            nd.minimum(high, other_high) - nd.maximum(low, other_low),
            high - low,
            other_high - other_low,
        )
    )
    return nd.where(shared > 0, shared / (one + other - shared), 0)
