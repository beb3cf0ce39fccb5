"""Operators that rearrange elements."""
# ruff: noqa: N802

import itertools
import math
from typing import Literal

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._functions.axes import along
from ndbridge._io.files.limits import check_node_count
from ndbridge.infer._importers.mxnet.operators.axes import rows
from ndbridge.infer._importers.mxnet.operators.table import Ints, define

_KEEP, _INFER, _KEEP_REST, _MERGE, _SPLIT = 0, -1, -2, -3, -4


def _decoded(codes: Ints, lengths: Ints) -> list[int]:
    """Each code takes the next lengths of the input. One -1 may remain."""
    result: list[int] = []
    remaining, source = iter(codes), iter(lengths)
    for code in remaining:
        if code == _KEEP:
            result.append(next(source))
        elif code == _KEEP_REST:
            result += source
        elif code == _MERGE:
            result.append(next(source) * next(source))
        elif code == _SPLIT:
            whole, first, second = next(source), next(remaining), next(remaining)
            result += [
                whole // second if first == _INFER else first,
                whole // first if second == _INFER else second,
            ]
        else:
            result.append(code)
            next(source, None)
    return result


def _reshaped(data: NDArray, codes: Ints, reverse: bool) -> NDArray:
    step = -1 if reverse else 1
    try:
        return data.reshape(_decoded(codes[::step], data.shape[::step])[::step])
    except StopIteration:
        raise ValueError(f"the shape {codes} does not suit an input of {data.shape}") from None


@define("Reshape", "reshape")
def Reshape(
    data: NDArray,
    *,
    shape: Ints = (),
    reverse: bool = False,
    target_shape: Ints = (),
    keep_highest: bool = False,
) -> NDArray:
    if shape:
        return _reshaped(data, shape, reverse)
    lengths = [length or -1 for length in target_shape]  # the older setting, where 0 is inferred
    return data.reshape([len(data), *lengths[1:]] if keep_highest else lengths)


@define("_np_reshape")
def numpy_reshape(data: NDArray, *, newshape: Ints, order: Literal["C"] = "C") -> NDArray:
    return data.reshape(newshape)


@define("_npx_reshape")
def numpy_extension_reshape(
    data: NDArray, *, newshape: Ints, reverse: bool = False, order: Literal["C"] = "C"
) -> NDArray:
    """Reshape's codes under other numbers, and -3, which drops an axis of length 1."""
    if -3 in newshape:
        raise ValueError("the code -3 is not supported")
    codes = {-2: _KEEP, -4: _KEEP_REST, -5: _MERGE, -6: _SPLIT}
    return _reshaped(data, [codes.get(code, code) for code in newshape], reverse)


@define("reshape_like")
def reshape_like(
    lhs: NDArray,
    rhs: NDArray,
    *,
    lhs_begin: int | None = None,
    lhs_end: int | None = None,
    rhs_begin: int | None = None,
    rhs_end: int | None = None,
) -> NDArray:
    shape = list(lhs.shape)
    shape[lhs_begin:lhs_end] = rhs.shape[rhs_begin:rhs_end]
    return lhs.reshape(shape)


@define("Flatten", "flatten")
def Flatten(data: NDArray) -> NDArray:
    return rows(data)


@define("transpose", "_np_transpose", "_npi_transpose")
def transpose(data: NDArray, *, axes: Ints | None = None) -> NDArray:
    return nd.permute_dims(data, axes or range(data.ndim)[::-1])


@define("SwapAxis", "swapaxes")
def SwapAxis(data: NDArray, *, dim1: int = 0, dim2: int = 0) -> NDArray:
    return nd.swapaxes(data, dim1, dim2)


@define("expand_dims")
def expand_dims(data: NDArray, *, axis: int) -> NDArray:
    return nd.expand_dims(data, axis)


@define("_np_squeeze", "_npi_squeeze")
def numpy_squeeze(data: NDArray, *, axis: Ints | None = None) -> NDArray:
    return nd.squeeze(data, None if axis is None else tuple(axis))


@define("squeeze")
def squeeze(data: NDArray, *, axis: Ints | None = None) -> NDArray:
    y = numpy_squeeze(data, axis=axis)
    return y if y.ndim else y.reshape(1)


@define("Concat", "concat", "_rnn_param_concat")
def Concat(*data: NDArray, dim: int = 1) -> NDArray:
    return nd.concat(data, axis=dim)


@define("_npi_concatenate")
def numpy_concatenate(*data: NDArray, axis: int | None = 0) -> NDArray:
    return nd.concat(data, axis=axis)


@define("stack", "_npi_stack")
def stack(*data: NDArray, axis: int = 0) -> NDArray:
    return nd.stack(data, axis=axis)


@define("_split_v2")
def split_v2(
    data: NDArray,
    *,
    indices: Ints = (),
    axis: int = 1,
    squeeze_axis: bool = False,
    sections: int = 0,
) -> list[NDArray]:
    check_node_count(sections)
    length = data.shape[axis]
    if sections < 0 or (sections and (length % sections or not length)):
        raise ValueError(f"axis {axis} of shape {data.shape} does not split into {sections}")
    starts = [at * (length // sections) for at in range(sections)] if sections else indices
    parts = [along(data, axis, slice(*span)) for span in itertools.pairwise([*starts, length])]
    return [nd.squeeze(part, axis) for part in parts] if squeeze_axis else parts


@define("SliceChannel", "split")
def SliceChannel(
    data: NDArray, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False
) -> list[NDArray]:
    return split_v2(data, sections=num_outputs, axis=axis, squeeze_axis=squeeze_axis)


@define("tile")
def tile(data: NDArray, *, reps: Ints) -> NDArray:
    return nd.tile(data, reps)


@define("repeat")
def repeat(data: NDArray, *, repeats: int, axis: int | None = None) -> NDArray:
    return nd.repeat(data, repeats, axis)


@define("reverse", "flip", keeps_axes=True)
def reverse(data: NDArray, *, axis: Ints) -> NDArray:
    return nd.flip(data, tuple(axis))


@define("broadcast_to")
def broadcast_to(data: NDArray, *, shape: Ints) -> NDArray:
    return nd.broadcast_to(data, [new or old for new, old in zip(shape, data.shape, strict=True)])


@define("broadcast_axis", "broadcast_axes")
def broadcast_axis(data: NDArray, *, axis: Ints = (), size: Ints = ()) -> NDArray:
    shape = list(data.shape)
    for at, length in zip(axis, size, strict=True):
        shape[at] = length
    return nd.broadcast_to(data, shape)


@define("broadcast_like")
def broadcast_like(
    lhs: NDArray, rhs: NDArray, *, lhs_axes: Ints | None = None, rhs_axes: Ints | None = None
) -> NDArray:
    if lhs_axes is None or rhs_axes is None:
        return nd.broadcast_to(lhs, rhs.shape)
    return broadcast_axis(lhs, axis=lhs_axes, size=[rhs.shape[axis] for axis in rhs_axes])


@define("shape_array")
def shape_array(data: NDArray) -> NDArray:
    return nd.asarray(data.shape, dtype=nd.int64)


@define("size_array")
def size_array(data: NDArray) -> NDArray:
    return nd.asarray([math.prod(data.shape)], dtype=nd.int64)
