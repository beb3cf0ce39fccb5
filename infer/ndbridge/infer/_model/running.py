"""Runs a network on inputs of any shape that it takes."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import ndbridge as nd
from ndbridge._compile.interface import (
    MOST_PROGRAMS,
    BuildCache,
    Compiled,
    GuardError,
    Program,
    flatten,
)
from ndbridge.infer._model import tracing
from ndbridge.infer._model.network import FLOAT32, FLOAT64, Network, as_its_graph_takes
from ndbridge.typing import DType

_MOST_SCRIPTS = 8


class _Scripts:
    """An imported network's, in one dtype. Each serves all the inputs at which its guards hold."""

    def __init__(self, network: Network, dtype: DType, device: str) -> None:
        self._network, self._dtype, self._device = as_its_graph_takes(network), dtype, device
        self._recent: list[Program] = []
        self._by_shapes: BuildCache[Program] = BuildCache(MOST_PROGRAMS)

    def _traced(self, inputs: Sequence[nd.NDArray], examples: Sequence[nd.NDArray]) -> Program:
        shapes = [array.shape for array in inputs]
        traced = tracing.trace_network(
            self._network, self._dtype, shapes, free=True, examples=examples
        )
        return Program(traced.graph, self._device)

    def _run_and_keep(self, program: Program, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
        outputs = program.run(inputs)
        others = [each for each in self._recent if each is not program]
        self._recent = [program, *others][:_MOST_SCRIPTS]
        return outputs

    def run(self, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
        # A trace with no examples may guess values wrongly. One with them names any node at fault.
        with suppress(ValueError, IndexError):
            for program in self._recent:
                with suppress(GuardError):
                    return program.run(inputs)
            shapes = tuple([array.shape for array in inputs])
            program = self._by_shapes.get(shapes, lambda: self._traced(inputs, ()))
            return self._run_and_keep(program, inputs)
        return self._run_and_keep(self._traced(inputs, inputs), inputs)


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
        self._scripts = {dtype: _Scripts(network, dtype, device) for dtype in (FLOAT32, FLOAT64)}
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
        if self._network.python is None:
            return list(tracing.by_sample(self._network, self._scripts[dtype].run, inputs))
        arrays = tuple([array.to_device(self._device) for array in inputs])
        outputs: list[nd.NDArray] = self._functions[dtype].run(arrays, {})
        return outputs
