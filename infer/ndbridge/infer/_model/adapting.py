"""A network with other inputs or outputs than it came with, as its preprocessing may need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

import ndbridge as nd
from ndbridge._compile.interface import flatten
from ndbridge.infer._model.network import Network, batch_advice, input_dtype, reshaped
from ndbridge.infer._model.tracing import leaf_names
from ndbridge.infer._vision.preprocess import Preprocess
from ndbridge.typing import DType

_Shape: TypeAlias = Sequence[int | None]
# The shapes of some inputs by name, or one shape for all those that have a free length.
Shapes: TypeAlias = _Shape | Mapping[str, _Shape]

NO_CANVAS = "the model takes pictures of any size, and has no mask for padding; leave out canvas"


def checked_inputs(inputs: Sequence[nd.DataDesc] | None) -> list[nd.DataDesc]:
    if not isinstance(inputs, Sequence) or not all(
        isinstance(desc, nd.DataDesc) for desc in inputs
    ):
        raise TypeError("describe the inputs as inputs=[DataDesc(name, shape, dtype), ...]")
    if len({desc.name for desc in inputs}) < len(inputs):
        raise ValueError("two inputs have the same name")
    return list(inputs)


def checked_outputs(outputs: str | Sequence[str]) -> list[str]:
    names = [outputs] if isinstance(outputs, str) else list(outputs)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise TypeError(f"outputs must be one or more names, got {outputs!r}")
    if len(set(names)) < len(names):
        raise ValueError("two outputs have the same name")
    return names


@dataclass(frozen=True)
class Picked:
    """Gives only these of a function's results, in this order."""

    function: Callable[..., Any]
    names: Sequence[str]

    def __call__(self, *inputs: nd.NDArray, **keywords: Any) -> dict[str, nd.NDArray]:
        results: list[nd.NDArray] = []
        structure = flatten(self.function(*inputs, **keywords), results)
        by_name = dict(zip(leaf_names(structure, len(results)), results, strict=True))
        if unknown := [name for name in self.names if name not in by_name]:
            raise ValueError(f"the model has no output {unknown[0]!r}; it has {list(by_name)}")
        return {name: by_name[name] for name in self.names}


def with_outputs(network: Network, names: Sequence[str] | None) -> Network:
    if names is None:
        return network
    function = Picked(network.function, names)
    labels = [] if network.boxes else network.labels  # a detector's need all of its outputs
    return replace(network, function=function, outputs=None, boxes=None, labels=labels)


def with_inputs(network: Network, inputs: Sequence[nd.DataDesc]) -> Network:
    """An imported model for other shapes. It keeps its preprocessing if that still fits."""

    def kinds(descs: Sequence[nd.DataDesc]) -> list[tuple[int, DType]]:
        return [(len(desc.shape), input_dtype(desc, np.dtype(np.float32))) for desc in descs]

    if kinds(inputs) != kinds(network.inputs):
        raise ValueError(
            f"inputs may change only the names, lengths and float dtypes of {network.inputs}"
        )
    own_names = [desc.name for desc in network.inputs]
    for own, desc in zip(network.inputs, inputs, strict=True):
        if desc.name != own.name and desc.name in own_names:
            raise ValueError(f"describe the inputs in the model's order: {own_names}")
        if network.graph_file.lengths == "built in" and not own.accepts(desc.shape):
            raise ValueError(
                f"the model takes {own.name!r} of shape {own.shape}, not {desc.shape}"
                + batch_advice(own, desc.shape)
            )
    steps = network.preprocess
    suits = steps is not None and fits(inputs[0], steps.sample_shape())
    return replace(network, inputs=inputs, preprocess=steps if suits else None)


def _named(inputs: Sequence[nd.DataDesc], shapes: Shapes) -> Mapping[str, _Shape]:
    names = [desc.name for desc in inputs]
    if isinstance(shapes, Mapping):
        if unknown := [name for name in shapes if name not in names]:
            raise ValueError(f"the model has no input {unknown[0]!r}; it has {names}")
        return shapes
    if not isinstance(shapes, Sequence):
        raise TypeError("shapes is a list of shapes, such as [(None, 64), (None, 128)]")
    free = [desc.name for desc in inputs if None in desc.shape]
    return dict.fromkeys(free or names, shapes)


def with_shapes(inputs: Sequence[nd.DataDesc], shapes: Shapes) -> list[nd.DataDesc]:
    named, changed = _named(inputs, shapes), []
    for desc in inputs:
        shape = named.get(desc.name, desc.shape)
        if len(shape) != len(desc.shape):
            raise ValueError(f"the model takes {desc.name!r} of shape {desc.shape}, not {shape}")
        changed.append(reshaped(desc, shape))
    return changed


def for_shapes(network: Network, choices: Sequence[Shapes]) -> list[Network]:
    """The network once for each distinct choice of its inputs' shapes."""
    if not choices:
        raise ValueError("shapes is empty; leave it out to save the model's own")
    forms: dict[tuple[nd.DataDesc, ...], Network] = {}
    for choice in choices:
        inputs = with_shapes(network.inputs, choice)
        forms[tuple(inputs)] = with_inputs(network, inputs)
    return list(forms.values())


def follows_samples(network: Network) -> bool:
    """Whether an input has a free length other than its first."""
    return any(None in desc.shape[1:] for desc in network.inputs)


def fits(desc: nd.DataDesc, sample: _Shape) -> bool:
    return bool(desc.shape) and desc.accepts((desc.shape[0], *sample))


def _sides(network: Network, sample: _Shape) -> _Shape:
    layout = network.preprocess.layout if network.preprocess else network.inputs[0].layout
    return sample[:2] if layout in ("HWC", "NHWC") else sample[-2:]


def for_sample(network: Network, sample: _Shape) -> Network:
    """Its first input takes samples of this shape, and so does a mask of free size."""
    image, *others = network.inputs
    if len(others) == 1 and others[0].shape[1:] == (None, None):
        others = [reshaped(others[0], (others[0].shape[0], *_sides(network, sample)))]
    return replace(network, inputs=[reshaped(image, (image.shape[0], *sample)), *others])


def can_fix_sides(network: Network) -> bool:
    """Whether its image's sides are free, though its preprocessing gives them one size."""
    steps = network.preprocess
    return bool(steps and (steps.crop or steps.canvas)) and None in network.inputs[0].shape[1:]


def with_fixed_sides(network: Network) -> Network:
    steps = network.preprocess
    return (
        for_sample(network, steps.sample_shape()) if steps and can_fix_sides(network) else network
    )


def usual_image(network: Network) -> nd.DataDesc | None:
    """Its first input, at the size that it was trained at."""
    image, sides = next(iter(network.inputs), None), network.trained_sides
    if image is None or None in sides or image.shape[2:] != (None, None):
        return image
    return reshaped(image, (*image.shape[:2], *sides))


def with_preprocess(network: Network, steps: Preprocess, *, fixed: bool = False) -> Network:
    """Free lengths stay free. Others follow the steps, unless they are `fixed` or built in."""
    if not network.inputs:
        raise ValueError("preprocessing needs a model with an input")
    if steps.canvas and network.needs_bare_pictures:
        raise ValueError(NO_CANVAS)
    image, sample = network.inputs[0], steps.sample_shape()
    lengths, suits = network.graph_file.lengths, fits(image, sample)
    if len(image.shape) != len(sample) + 1 or ((fixed or lengths == "built in") and not suits):
        raise ValueError(
            f"preprocessing gives samples of shape {sample}, but the model takes {image.shape}"
        )
    network = replace(network, preprocess=steps)
    return network if suits and lengths != "guessed" else for_sample(network, sample)
