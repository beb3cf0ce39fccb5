"""Pooling."""
# ruff: noqa: N802

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import maximum
from ndbridge._functions.axes import along
from ndbridge._io.files.limits import check_node_count
from ndbridge.infer._importers.mxnet.operators.axes import Layout, channel_axis, moved
from ndbridge.infer._importers.mxnet.operators.table import Ints, define

Kind: TypeAlias = Literal["max", "avg", "sum", "lp"]
Convention: TypeAlias = Literal["valid", "full", "same"]

_ROOTS: dict[int, Callable[[NDArray], NDArray]] = {2: nd.sqrt, 3: nd.cbrt}


def _window_count(padded: int, size: int, step: int, convention: Convention) -> int:
    if size > padded or step < 1:
        raise ValueError(
            f"a window of {size} with stride {step} does not suit a length of {padded}"
        )
    if convention == "same":
        return -(-padded // step)
    return 1 + (padded - size + (step - 1) * (convention == "full")) // step


def _windows(
    x: NDArray,
    kind: Kind,
    kernel: Ints,
    stride: Ints,
    pad: Ints,
    convention: Convention,
    count_padding: bool,
) -> NDArray:
    if x.ndim != len(kernel) + 2:
        raise ValueError(f"a window of shape {kernel} does not suit an input of shape {x.shape}")
    counts, borders = [], []
    for length, size, step, border in zip(x.shape[2:], kernel, stride, pad, strict=True):
        counts.append(_window_count(length + 2 * border, size, step, convention))
        reach = (counts[-1] - 1) * step + size - length - border
        borders.append((border, maximum(border, reach)))
    if kind == "max":
        y = nd.max_pool(
            x,
            kernel,
            stride=stride,
            padding=borders if convention == "same" else pad,
            ceil_mode=convention == "full",
        )
    elif kind == "avg":
        ceil_mode = convention == "full"
        y = nd.avg_pool(
            x, kernel, stride=stride, padding=pad, ceil_mode=ceil_mode, count_padding=count_padding
        )
    else:
        y = nd.avg_pool(x, kernel, stride=stride, padding=borders) * math.prod(kernel)
    # Unlike other libraries, MXNet keeps a last window that lies wholly in the padding.
    windows = zip(kernel, stride, pad, strict=True)
    if convention != "full" or all(border + step <= size for size, step, border in windows):
        return y
    missing = [(0, count - length) for count, length in zip(counts, y.shape[2:], strict=True)]
    empty = nd.finfo(y.dtype).min if kind == "max" else 0
    return nd.pad(y, [(0, 0), (0, 0), *missing], constant_values=empty)


@define("Pooling", "Pooling_v1")
def Pooling(
    data: NDArray,
    *,
    kernel: Ints = (),
    pool_type: Kind = "max",
    global_pool: bool = False,
    pooling_convention: Convention = "valid",
    stride: Ints = (),
    pad: Ints = (),
    p_value: Literal[1, 2, 3] | None = None,
    count_include_pad: bool | None = None,
    layout: Layout | None = None,
) -> NDArray:
    if pooling_convention == "same" and pool_type != "max":
        raise ValueError("only max pooling has the convention 'same'")
    x, power = moved(data, channel_axis(layout), 1), (pool_type == "lp" and p_value) or 1
    if power > 1:
        x = x**power
    if global_pool:
        reduce = {"max": nd.max, "avg": nd.mean}.get(pool_type, nd.sum)
        y = reduce(x, axis=tuple(range(2, x.ndim)), keepdims=True)
    else:
        stride, pad = stride or [1] * len(kernel), pad if any(pad) else [0] * len(kernel)
        count_padding = count_include_pad is not False
        y = _windows(x, pool_type, kernel, stride, pad, pooling_convention, count_padding)
    return moved(_ROOTS[power](y) if power > 1 else y, 1, channel_axis(layout))


def _adaptive_mean(x: NDArray, axis: int, parts: int) -> NDArray:
    """Neighbours overlap where the length does not divide."""
    check_node_count(parts)
    length = x.shape[axis]
    spans = [slice(at * length // parts, -(-(at + 1) * length // parts)) for at in range(parts)]
    means = [nd.mean(along(x, axis, span), axis=axis, keepdims=True) for span in spans]
    return nd.concat(means, axis=axis)


@define("_contrib_AdaptiveAvgPooling2D")
def AdaptiveAvgPooling2D(data: NDArray, *, output_size: Ints = ()) -> NDArray:
    height, width = output_size if len(output_size) == 2 else (*(output_size or [1]),) * 2
    if height == width == 1:
        return nd.mean(data, axis=(2, 3), keepdims=True)
    rows, columns = data.shape[2:]
    divides = rows % height + columns % width == 0
    if divides is not False:  # with free lengths, the step that does not apply has windows of 1
        window = [1 + divides * (rows // height - 1), 1 + divides * (columns // width - 1)]
        data = nd.avg_pool(data, window)
    if divides is True:
        return data
    return _adaptive_mean(_adaptive_mean(data, 2, height), 3, width)
