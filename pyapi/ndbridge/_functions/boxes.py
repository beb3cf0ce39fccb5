"""The boxes that detectors give."""

from ndbridge._core import NDArray, Operand, apply
from ndbridge._functions.creation import asarray

__all__ = ["suppress"]


def suppress(
    boxes: Operand,
    scores: Operand,
    iou_threshold: Operand,
    *,
    limit: int,
    classes: "Operand | None" = None,
) -> NDArray:
    """The positions of the boxes that non-maximum suppression keeps, best first, padded with -1.

    `boxes` has shape (..., N, 4), with the low corner first, `scores` (..., N), and the result
    (..., limit). A box is dropped if its intersection over union with a better one that was kept,
    of the same class if `classes` is given, is above the threshold. Ties go to the lower position.
    A score of minus infinity or NaN rules its box out.
    """
    operands = [] if classes is None else [asarray(classes)]
    return apply("suppress", asarray(boxes), asarray(scores), iou_threshold, *operands, limit=limit)
