"""Resizing, which the engine does, since its tables follow the lengths."""
# ruff: noqa: N802

from typing import Literal, TypeAlias

from ndbridge import NDArray
from ndbridge._functions.axes import resize
from ndbridge.infer._importers.onnx.operators.table import (
    Ints,
    Lengths,
    Static,
    define,
    lengths_of,
    operator,
)

Mode: TypeAlias = Literal["nearest", "linear", "cubic"]
Policy: TypeAlias = Literal["stretch", "not_larger", "not_smaller"]
Rounding: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
Coordinates: TypeAlias = Literal[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "align_corners",
    "asymmetric",
    "tf_crop_and_resize",
]


@operator
def Resize(
    x: NDArray,
    roi: Static | None = None,
    scales: Static | None = None,
    sizes: Lengths = (),
    *,
    antialias: int = 0,
    axes: Ints | None = None,
    coordinate_transformation_mode: Coordinates = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Policy = "stretch",
    mode: Mode = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
) -> NDArray:
    lengths = [x.shape[axis] for axis in axes or range(x.ndim)]
    return resize(
        x,
        scales,
        lengths_of(sizes, lengths),
        axes or None,
        roi,
        f"{mode} {coordinate_transformation_mode} {nearest_mode} {keep_aspect_ratio_policy}",
        cubic_coeff_a,
        bool(antialias),
        bool(exclude_outside),
        extrapolation_value,
    )


@define("Resize", before=11)
@operator
def Upsample(
    x: NDArray, scales: Static, *, mode: Literal["nearest", "linear", "bilinear"] = "nearest"
) -> NDArray:
    """These opsets leave the rounding open. It is ONNX Runtime's: up along an axis that shrinks."""
    method = f"{mode.removeprefix('bi')} asymmetric ceil_if_shrinking stretch"
    return resize(x, scales, (), None, None, method, 0.0, False, False, 0.0)
