"""Tracing a network, and what its graph tells about it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._compile import interface
from ndbridge._compile.interface import Input, Structure, Traced
from ndbridge.infer._model.examples import at_some_size
from ndbridge.infer._model.network import FLOAT64, Network, input_dtype, is_double, widest_float
from ndbridge.typing import DType, Shape

# Stand in for free lengths when only types are wanted. Most strides and windows suit them.
PROBE_LENGTHS = (96, 160)
NO_ARRAYS = "a model must return an array, or a list, tuple or dict of arrays"


def shapes_with(network: Network, length: int) -> list[Shape]:
    """The inputs' shapes, with this for each free length."""
    return [tuple(length if own is None else own for own in desc.shape) for desc in network.inputs]


def mapped(
    run: Callable[[Sequence[nd.NDArray]], Any],
    inputs: Sequence[nd.NDArray],
    batched: Sequence[bool],
) -> Any:
    """`run` on batches of one, for any number of traced samples."""

    def one(*rows: nd.NDArray) -> Any:
        results: list[nd.NDArray] = []
        parts = [x[None] if has else x for x, has in zip(rows, batched, strict=True)]
        structure = interface.flatten(run(parts), results)
        return interface.unflatten(structure, (nd.squeeze(each, 0) for each in results))

    return nd.vmap(one, tuple(0 if has else None for has in batched))(*inputs)


def by_sample(
    network: Network, run: Callable[[Sequence[nd.NDArray]], Any], inputs: Sequence[nd.NDArray]
) -> Any:
    """`run(inputs)`, made of single samples if the network takes no more."""
    singles = network.graph_file.one_at_a_time
    if interface.any_traced(*(inputs[at].shape[0] for at in singles)):
        return mapped(run, inputs, [at in singles for at in range(len(inputs))])
    counts = {len(inputs[at]) for at in singles}
    if len(counts) > 1:
        raise ValueError(f"the inputs differ in their numbers of samples: {sorted(counts)}")
    count = counts.pop() if counts else 1
    if count == 1:
        return run(inputs)

    def sample(array: nd.NDArray, at: int) -> nd.NDArray:
        # An empty batch needs a run to learn the outputs' shapes.
        return array[at : at + 1] if count else nd.zeros((1, *array.shape[1:]), dtype=array.dtype)

    pieces: list[list[nd.NDArray]] = [[] for _ in range(max(count, 1))]
    for at, piece in enumerate(pieces):
        parts = [
            sample(array, at) if position in network.graph_file.one_at_a_time else array
            for position, array in enumerate(inputs)
        ]
        structure = interface.flatten(run(parts), piece)
        if wrong := [output.shape for output in piece if output.shape[:1] != (1,)]:
            raise ValueError(
                f"one sample gives an output of shape {wrong[0]}, which has no sample axis, so the "
                "model takes only one at a time"
            )
    return interface.unflatten(
        structure, (nd.concat(rows)[:count] for rows in zip(*pieces, strict=True))
    )


def call(network: Network, dtype: DType, inputs: Sequence[nd.NDArray]) -> Any:
    keywords = {"dtype": dtype} if network.graph_file.paths else {}
    if network.python is not None:
        interface.reach(getattr(network.python, "__name__", ""), network.python)
        return by_sample(network, lambda parts: network.function(*parts, **keywords), inputs)
    # Nothing can change an imported model, though its weights may lie in borrowed memory.
    interface.watch_arrays(array for array in inputs if not interface.any_traced(array))
    return interface.unwatched(by_sample)(
        network, lambda parts: network.function(*parts, **keywords), inputs
    )


def plain_outputs(network: Network, dtype: DType, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
    """With no trace. As after one, what the function has changed is put back."""
    outputs: list[Any] = []
    try:
        interface.flatten(interface.as_if_traced(call, network, dtype, inputs), outputs)
        return [nd.array(each, device="cpu") for each in outputs]
    finally:
        interface.end_rehearsal()


def narrows(network: Network, dtype: DType) -> bool:
    """Whether a trace must read the float64 arrays that the function captured as float32."""
    return dtype == np.float32 and not network.graph_file.paths


def _as_one_call(function: Callable[..., Any], *arrays: nd.NDArray) -> Any:
    structures: list[Structure] = []

    def flat(*inputs: nd.NDArray) -> list[nd.NDArray]:
        outputs: list[Any] = []
        structures.append(interface.flatten(function(*inputs), outputs))
        return list(map(nd.asarray, outputs))

    body = interface.trace_body(flat, [(each.dtype, each.shape) for each in arrays])
    results = interface.apply_script(body.script, [*arrays, *body.captured], body.lengths)
    return interface.unflatten(structures[-1], iter(results))


def trace_network(
    network: Network,
    dtype: DType,
    shapes: Sequence[Shape],
    *,
    narrow: bool = True,
    free: bool = False,
    guess: int = interface.GUESS,
    known: Mapping[int, nd.NDArray] | None = None,
    examples: Sequence[nd.NDArray] = (),
    as_call: bool = False,
) -> Traced:
    """With `free`, a length that the network leaves free is only an example.

    So is `guess`, for each length that values decide. `examples` are inputs to go by, where their
    values decide more than lengths. The trace is specific to the `known` inputs. `as_call` keeps
    the function as one script, which the engine can differentiate as it would the function.
    """
    inputs = []
    for at, (desc, shape) in enumerate(zip(network.inputs, shapes, strict=True)):
        own = input_dtype(desc, FLOAT64 if at in network.graph_file.index_inputs else dtype)
        axes = [length is None for length in desc.shape] if free and desc.accepts(shape) else ()
        example = examples[at].to_device("cpu") if examples else None
        inputs.append(Input(own, shape, free=tuple(axes), example=example))

    def function(*arrays: nd.NDArray) -> Any:
        return call(network, dtype, list((dict(enumerate(arrays)) | dict(known or {})).values()))

    try:
        narrow = narrow and narrows(network, dtype)
        body = functools.partial(_as_one_call, function) if as_call else function
        traced = interface.trace_function(body, inputs, narrow_constants=narrow, guess=guess)
    finally:
        interface.end_rehearsal()
    if not traced.leaves or any(traced.leaves):
        raise TypeError(NO_ARRAYS)
    return traced


def own_dtype(network: Network) -> DType:
    """float64 if an input is, or if the model brings in float64 values of its own."""
    declared = widest_float([desc.dtype for desc in network.inputs])
    if network.dtype is not None or declared == np.float64:
        return widest_float([declared, network.dtype or declared])

    def doubles(*, narrow: bool) -> tuple[list[Shape], bool]:
        """The shapes of the float64 constants, and whether an output is float64."""
        traced, _ = at_some_size(
            network, lambda sizes: trace_network(network, declared, sizes.shapes(), narrow=narrow)
        )
        constants = [node for node in traced.graph.nodes() if node.value is not None]
        shapes = [node.shape for node in constants if is_double(node.dtype)]
        return shapes, any(is_double(node.dtype) for node in traced.graph.outputs)

    shapes, gives_doubles = doubles(narrow=False)
    if not shapes:
        return declared
    # Python's numbers are float64 too, as in `where(mask, 0.0, -1e4).astype(x.dtype)`. Unlike a
    # captured value, they are never narrowed.
    only_numbers = not any(shapes) and not gives_doubles and doubles(narrow=True)[0] == shapes
    return declared if only_numbers else FLOAT64


def leaf_names(structure: Structure, count: int) -> list[str]:
    """A dict's keys or a named tuple's fields, or else numbers."""
    if structure is None:
        return ["output"]
    kind, keys, children = structure
    names = [str(name) for name in keys or getattr(kind, "_fields", ())]
    if names and all(names) and not any(children):
        return names
    return [f"output{number}" for number in range(count)]


def output_names(traced: Traced) -> list[str]:
    return leaf_names(traced.structure, len(traced.leaves))
