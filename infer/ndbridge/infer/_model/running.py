"""Runs a network on inputs of any shape that it takes, with a program for each."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._compile.interface import MOST_PROGRAMS, BuildCache, Compiled, Program, flatten
from ndbridge._io.elements import element_bytes
from ndbridge.infer._model import tracing
from ndbridge.infer._model.network import FLOAT32, FLOAT64, DataDependentError, Network
from ndbridge.typing import DType

_Run = Callable[[Sequence[nd.NDArray]], list[nd.NDArray]]

_MOST_SCRIPTS = 8


def _trimmed(network: Network, names: list[str], outputs: list[nd.NDArray]) -> list[nd.NDArray]:
    """Without the counts, and the rows beyond them."""
    if not (counts := network.graph_file.counts):
        return outputs
    by_name = dict(zip(names, outputs, strict=True))
    return [
        output[: by_name[counts[name]].item()] if name in counts else output
        for name, output in by_name.items()
        if name not in counts.values()
    ]


def _run_eagerly(network: Network, dtype: DType, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
    outputs: list[Any] = []
    inputs = [array.to_device("cpu") for array in inputs]
    names = tracing.leaf_names(flatten(tracing.call(network, dtype, inputs), outputs), len(outputs))
    # Copies, since an output may be a view of an input or of a weight.
    return [
        output.copy()
        for name, output in zip(names, outputs, strict=True)
        if name not in network.graph_file.counts.values()
    ]


def _build(network: Network, dtype: DType, device: str, inputs: Sequence[nd.NDArray]) -> _Run:
    known = {at: inputs[at].to_device("cpu") for at in network.graph_file.setting_inputs}
    shapes = [array.shape for array in inputs]
    try:
        traced = tracing.trace_network(network, dtype, shapes, free=True, known=known)
    except DataDependentError as error:
        if device != "cpu":
            raise RuntimeError(
                f"this model runs only on the CPU, not on {device}: {error}"
            ) from None
        return functools.partial(_run_eagerly, network, dtype)
    program, names = Program(traced.graph, device), tracing.output_names(traced)
    return lambda arrays: _trimmed(network, names, program.run(arrays))


def _outputs(network: Network, dtype: DType, *inputs: nd.NDArray) -> list[nd.NDArray]:
    outputs: list[Any] = []
    flatten(tracing.call(network, dtype, inputs), outputs)
    if not outputs or not all(isinstance(each, nd.NDArray | np.ndarray) for each in outputs):
        raise TypeError(tracing.NO_ARRAYS)
    return list(map(nd.copy, outputs))


class Runner:
    def __init__(self, network: Network, device: str = "cpu", title: str | None = None) -> None:
        """With a `title`, it warns if a Python function must be traced at every call."""
        self._device = device
        self._network = network
        self._runs: BuildCache[_Run] = BuildCache(MOST_PROGRAMS)
        self._scripts: dict[Any, list[_Run]] = {}
        self._functions = {
            dtype: Compiled(
                functools.partial(_outputs, network, dtype),
                title,
                narrow=tracing.narrows(network, dtype),
                device=device,
            )
            for dtype in ((FLOAT32, FLOAT64) if network.python else ())
        }

    def run(self, dtype: DType, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
        network = self._network
        if network.python:
            arrays = tuple([array.to_device(self._device) for array in inputs])
            results: list[nd.NDArray] = self._functions[dtype].run(arrays, {})
            return results

        def whole(arrays: Sequence[nd.NDArray]) -> list[nd.NDArray]:
            shapes = tuple([array.shape for array in arrays])
            settings = tuple(
                [bytes(element_bytes(arrays[at])) for at in network.graph_file.setting_inputs]
            )
            # One trace serves all the lengths at which its guards hold.
            for run in self._scripts.get((dtype, settings), ()):
                with suppress(ValueError):  # a new trace will name the operator at fault
                    return run(arrays)
            run = self._runs.get(
                (dtype, shapes, settings),
                lambda: _build(network, dtype, self._device, arrays),
            )
            outputs = run(arrays)
            others = [each for each in self._scripts.get((dtype, settings), ()) if each is not run]
            self._scripts[dtype, settings] = [run, *others][:_MOST_SCRIPTS]
            return outputs

        outputs: list[nd.NDArray] = tracing.by_sample(network, whole, inputs)
        return outputs
