"""Operators that ONNX and MXNet define alike, and the array API lacks."""

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import on_axis


def integer_power(base: NDArray, exponent: NDArray) -> NDArray:
    """In the dtype of the base, rounded towards zero. As when dividing by 0, 0 to the -1 is 0."""
    # Without signs the product wraps to the same bits, and an exponent stays odd or even.
    power = nd.pow(base.astype(nd.uint64), exponent.astype(nd.uint64)).astype(base.dtype)
    return nd.where((exponent < 0) & (nd.abs(base) != 1), 0, power)


def instance_norm(x: NDArray, scale: NDArray, bias: NDArray, eps: float) -> NDArray:
    y = nd.layer_norm(x, axis=2, eps=eps)
    return y * on_axis(scale, 1, x.ndim) + on_axis(bias, 1, x.ndim)


def depth_to_space(x: NDArray, size: int, mode: str = "DCR") -> NDArray:
    samples, channels, height, width = x.shape
    depth = channels // size**2
    if mode == "DCR":
        blocks = x.reshape(samples, size, size, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(samples, depth, size, size, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(samples, depth, height * size, width * size)


def space_to_depth(x: NDArray, size: int, mode: str = "DCR") -> NDArray:
    samples, channels, height, width = x.shape
    rows, columns = height // size, width // size
    blocks = x.reshape(samples, channels, rows, size, columns, size)
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return blocks.transpose(order).reshape(samples, channels * size**2, rows, columns)
