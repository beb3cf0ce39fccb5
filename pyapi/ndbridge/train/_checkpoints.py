"""A training run's arrays in one safetensors file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge.train._arguments import check_names

Flat = dict[str, nd.NDArray]


def flattened(prefix: str, tree: Mapping[str, Any]) -> Flat:
    """Nested dicts as one, with a slash between the keys."""
    flat: Flat = {}
    for key, item in tree.items():
        name = prefix + key
        flat |= flattened(f"{name}/", item) if isinstance(item, Mapping) else {name: item}
    return flat


def nested_like(prefix: str, tree: Mapping[str, Any], flat: Flat) -> dict[str, Any]:
    """The reverse of `flattened`."""
    return {
        key: nested_like(f"{prefix}{key}/", item, flat)
        if isinstance(item, Mapping)
        else flat[prefix + key]
        for key, item in tree.items()
    }


def state_of(name: str, part: Any) -> nd.NDArray:
    """A copy of an array, or of the integers that are a generator's or an iterator's `state`."""
    if isinstance(part, nd.NDArray):
        return part.copy()
    state = getattr(part, "state", None)
    if not isinstance(state, tuple) or not all(isinstance(each, int) for each in state):
        raise TypeError(
            "a checkpoint holds NDArrays, and objects whose state is a tuple of integers, such as "
            f"an NDArrayIter or ndbridge's Generator; {name} is a {type(part).__name__}"
        )
    return nd.asarray(np.array(state, np.uint64))


def restore(part: Any, state: nd.NDArray) -> None:
    """The reverse of `state_of`."""
    if isinstance(part, nd.NDArray):
        part.set(state)
    else:
        part.state = tuple(state.tolist())


def write(path: str | os.PathLike[str], arrays: Flat) -> None:
    if Path(path).suffix.lower() != ".safetensors":
        raise ValueError(f"cannot save {os.fspath(path)!r}: its name must end in .safetensors")
    for name, array in arrays.items():
        if nd.isnan(array).any():  # it would replace the last checkpoint that was of use
            raise FloatingPointError(f"{name!r} holds NaN, so no checkpoint was written")
    nd.save(path, arrays)


def read(path: str | os.PathLike[str], like: Flat) -> Flat:
    """Arrays of just the names, shapes and dtypes of `like`."""
    arrays, source = nd.load(path), f"the checkpoint {os.fspath(path)!r}"
    if not isinstance(arrays, dict):
        raise ValueError(f"{source} has no named arrays")
    check_names(arrays, like, source)
    for name, wanted in like.items():
        if (arrays[name].dtype, arrays[name].shape) != (wanted.dtype, wanted.shape):
            raise ValueError(
                f"in {source}, {name!r} is {arrays[name].dtype} of shape {arrays[name].shape}; "
                f"this run's is {wanted.dtype} of shape {wanted.shape}"
            )
    return arrays
