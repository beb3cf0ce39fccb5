"""Changing the size of feature maps."""
# ruff: noqa: N802

from typing import Any, Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import lengths_in, maximum
from ndbridge._functions.axes import on_axis
from ndbridge.infer._importers import shared_operators
from ndbridge.infer._importers.mxnet.operators.arithmetic import add_n
from ndbridge.infer._importers.mxnet.operators.convolution import Deconvolution
from ndbridge.infer._importers.mxnet.operators.table import Ints, define


def _repeated(x: NDArray, height: int, width: int) -> NDArray:
    if height % x.shape[2] or width % x.shape[3]:
        raise ValueError(f"an input of shape {x.shape} does not divide {height} by {width}")
    return nd.repeat(nd.repeat(x, width // x.shape[3], axis=3), height // x.shape[2], axis=2)


@define("UpSampling")
def UpSampling(
    data: NDArray,
    *others: NDArray,
    scale: int,
    sample_type: Literal["nearest", "bilinear"],
    num_filter: int = 0,
    multi_input_mode: Literal["concat", "sum"] = "concat",
) -> NDArray:
    if sample_type == "bilinear":  # a transposed convolution, whose weights may be trained
        (weight,) = others
        return Deconvolution(
            data,
            weight,
            kernel=(2 * scale - scale % 2,) * 2,
            stride=(scale, scale),
            pad=(scale // 2,) * 2,
            num_filter=data.shape[1],
            num_group=data.shape[1],
        )
    maps = [_repeated(x, data.shape[2] * scale, data.shape[3] * scale) for x in (data, *others)]
    return nd.concat(maps, axis=1) if others and multi_input_mode == "concat" else add_n(*maps)


def _interpolated(x: NDArray, axis: int, count: int, align_corners: bool) -> NDArray:
    length, steps = x.shape[axis], nd.arange(count, dtype=nd.float64)
    is_same = count == length  # neither True nor False for free lengths
    if is_same is True:
        return x
    if align_corners:
        positions = steps * (length - 1) / maximum(count - 1, 1)
    else:
        positions = nd.maximum((steps + 0.5) * length / count - 0.5, 0) * (count > 1)
    low = positions.astype(nd.int64)
    share = on_axis((positions - low).astype(x.dtype), axis, x.ndim)
    high = nd.minimum(low + 1, length - 1)
    below = nd.take(x, low, axis=axis)
    mixed = below * (1 - share) + nd.take(x, high, axis=axis) * share
    return mixed if is_same is False else nd.where(is_same, below, mixed)


def _scaled(length: int, scale: float | None) -> Any:
    """In float32 as MXNet has it, since in float64 the length could round the other way."""
    if scale is None:
        raise ValueError("it lacks scale_height or scale_width")
    scaled = nd.full((), scale, dtype=nd.float32) * length
    return lengths_in(scaled.astype(nd.int64))[0]


@define("_contrib_BilinearResize2D")
def BilinearResize2D(
    data: NDArray,
    like: NDArray | None = None,
    *,
    height: int = 1,
    width: int = 1,
    scale_height: float | None = None,
    scale_width: float | None = None,
    mode: Literal[
        "size", "odd_scale", "like", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"
    ] = "size",
    align_corners: bool = True,
) -> NDArray:
    for axis, count, scale in ((2, height, scale_height), (3, width, scale_width)):
        length = data.shape[axis]
        if like is not None:
            count = like.shape[axis]
        elif mode == "odd_scale":
            count = _scaled(length - length % 2, scale) + length % 2
        elif mode.startswith("to_"):
            count = length + (length % 2 != ("odd" in mode)) * (1 if mode.endswith("up") else -1)
        elif scale_height is not None:
            count = _scaled(length, scale)
        data = _interpolated(data, axis, count, align_corners)
    return data


@define("Crop")
def Crop(
    data: NDArray,
    like: NDArray | None = None,
    *,
    offset: Ints = (0, 0),
    h_w: Ints = (0, 0),
    center_crop: bool = False,
) -> NDArray:
    height, width = h_w if like is None else like.shape[2:]
    spare = data.shape[2] - height, data.shape[3] - width
    top, left = (spare[0] // 2, spare[1] // 2) if center_crop else offset
    if not (0 <= top <= spare[0] and 0 <= left <= spare[1]):
        raise ValueError(f"{height} by {width} at {(top, left)} lies outside shape {data.shape}")
    return data[:, :, top : top + height, left : left + width]


@define("Pad", "pad")
def Pad(
    data: NDArray,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: Ints,
    constant_value: float = 0.0,
) -> NDArray:
    widths = list(zip(pad_width[::2], pad_width[1::2], strict=True))
    return nd.pad(data, widths, mode, constant_values=constant_value)


@define("depth_to_space")
def depth_to_space(data: NDArray, *, block_size: int) -> NDArray:
    return shared_operators.depth_to_space(data, block_size)


@define("space_to_depth")
def space_to_depth(data: NDArray, *, block_size: int) -> NDArray:
    return shared_operators.space_to_depth(data, block_size)
