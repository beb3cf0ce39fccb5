"""From what a caller gives to the arrays that a model reads. No integer is rounded on the way."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._compile.interface import any_traced, example_of
from ndbridge._core.abi import lib
from ndbridge._core.array import result_of
from ndbridge._core.dtypes import CODES
from ndbridge.infer._model.network import (
    FLOAT32,
    FLOAT64,
    Network,
    batch_advice,
    input_dtype,
    tied_axes,
)
from ndbridge.typing import DType

# Up to here, every float dtype holds every integer.
_ALWAYS_EXACT = 2**24


def _exactly(array: nd.NDArray, dtype: DType, name: str) -> nd.NDArray:
    label = name.encode(errors="replace")
    return result_of(lib.ndb_input_convert, array._handle, CODES[dtype], label)


def as_array(value: Any, name: str, chosen: DType | None) -> nd.NDArray:
    """A list or a frame that has floats becomes doubles, which would hide its integers."""
    array = nd.asarray(value)
    if (
        not isinstance(value, nd.NDArray | np.ndarray)
        and array.dtype == FLOAT64
        and not any_traced(array)
        and array.device == "cpu"
        and nd.any(abs(array) > _ALWAYS_EXACT)
    ):
        items = np.array(value.astype(object) if hasattr(value, "dtypes") else value, object).flat
        integers = [int(item) for item in items if isinstance(item, numbers.Integral)]
        _exactly(nd.asarray(integers), chosen or FLOAT64, name)
    return array


def in_order(
    names: list[str],
    positional: Sequence[Any],
    named: Mapping[str, Any],
    chosen: DType | None = None,
) -> list[nd.NDArray]:
    if len(positional) == 1 and isinstance(positional[0], Mapping):
        return in_order(names, (), {**positional[0], **named}, chosen)
    rest = names[len(positional) :]
    if len(positional) > len(names) or set(named) != set(rest):
        raise TypeError(
            f"the model takes the inputs {names}; got {len(positional)} by position and "
            f"{list(named)} by name"
        )
    values = (*positional, *map(named.__getitem__, rest))
    return [as_array(value, name, chosen) for value, name in zip(values, names, strict=True)]


def has_large_integers(network: Network, inputs: Sequence[nd.NDArray]) -> bool:
    """Whether float32 would round one. A detector is not given its mask, so inputs may be fewer."""
    for at, (array, desc) in enumerate(zip(inputs, network.inputs, strict=False)):
        is_narrow = desc.dtype.kind in "fc" and at not in network.graph_file.index_inputs
        if is_narrow and not np.can_cast(array.dtype, np.complex64) and not any_traced(array):
            try:
                _exactly(array, input_dtype(desc, FLOAT32), desc.name)
            except TypeError:
                return True
    return False


def _check_traced(array: nd.NDArray, wanted: DType, name: str) -> None:
    """Its values are not known yet, so all those of its dtype must fit."""
    if wanted.kind not in "fc" or (array.dtype.kind, wanted.kind) == ("c", "f"):
        if not np.can_cast(array.dtype, wanted):
            raise TypeError(
                f"input {name!r} is {wanted}, which cannot hold these {array.dtype} values"
            )
    elif array.dtype.kind not in "fc" and 8 * array.dtype.itemsize >= np.finfo(wanted).bits:
        raise nd.TraceError(
            f"input {name!r} is {wanted}, which may round the {array.dtype} values of a traced "
            f"array; convert them yourself with astype({wanted.name!r})"
        )


def converted(
    array: nd.NDArray, desc: nd.DataDesc, dtype: DType, is_index: bool = False
) -> nd.NDArray:
    """For a run in `dtype`. An input that only picks elements is read as doubles in either."""
    if not desc.accepts(array.shape):
        raise ValueError(
            f"the model takes {desc.name!r} of shape {desc.shape}; got {array.shape}"
            + batch_advice(desc, array.shape)
        )
    wanted = input_dtype(desc, FLOAT64 if is_index else dtype)
    if array.dtype == wanted:
        return array
    if not any_traced(array):
        return _exactly(array, wanted, desc.name)
    # No axis is so long that a double would round its indices.
    if not (is_index and wanted.kind == "f"):
        _check_traced(array, wanted, desc.name)
    return nd.asarray(array, dtype=wanted)


def _check_ties(network: Network, inputs: Sequence[nd.NDArray]) -> None:
    for name, ((first, axis), *others) in tied_axes(network).items():
        length = inputs[first].shape[axis]
        for at, other in others:
            if inputs[at].shape[other] != length:
                raise ValueError(
                    f"the length {name!r} is {example_of(length)} on axis {axis} of "
                    f"{network.inputs[first].name!r}, but {example_of(inputs[at].shape[other])} on "
                    f"axis {other} of {network.inputs[at].name!r}. If the file is wrong to give "
                    "them one name, describe its inputs with inputs="
                )


def converted_for(network: Network, inputs: Sequence[nd.NDArray], dtype: DType) -> list[nd.NDArray]:
    descs, file = network.inputs, network.graph_file
    if file.lengths == "guessed":  # the function itself refuses what it cannot take
        descs = [nd.DataDesc(d.name, x.shape, d.dtype) for d, x in zip(descs, inputs, strict=True)]
    arrays = [
        converted(x, descs[at], dtype, at in file.index_inputs) for at, x in enumerate(inputs)
    ]
    _check_ties(network, arrays)
    return arrays
