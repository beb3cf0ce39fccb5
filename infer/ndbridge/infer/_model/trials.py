"""Runs a network's scripts on test values, to find what no trace shows."""

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import ndbridge as nd
from ndbridge._compile.interface import GuardError, Program
from ndbridge.infer._model.examples import candidates
from ndbridge.infer._model.network import Network, has_samples, tied_axes
from ndbridge.infer._model.tracing import narrows, plain_outputs, trace_network
from ndbridge.infer._model.variants import Scripts
from ndbridge.infer._ndb.splitting import contents_of, may_never_end, on_test_values
from ndbridge.typing import DType, Shape

_FAILURES = ValueError, TypeError, IndexError, ArithmeticError
_CHECKED_LENGTHS = (1, 6, 37)
_SAMPLES = 3
_MOST_ELEMENTS = 1 << 24


def _elements_in(shapes: Sequence[Shape]) -> int:
    return sum(map(math.prod, shapes))


def _values_of(array: nd.NDArray) -> tuple[Any, ...]:
    """A NaN's sign may follow the order of a fused op's operands."""
    if array.dtype.kind == "c":
        return _values_of(array.real), _values_of(array.imag)
    return contents_of(
        nd.where(nd.isnan(array), nd.nan, array) if array.dtype.kind == "f" else array
    )


class Trials:
    def __init__(self, network: Network, dtype: DType, scripts: Scripts) -> None:
        self._network, self._dtype, self._scripts = network, dtype, scripts
        self._graphs = [traced.graph for traced in scripts.traces]
        self._can_run = not any(map(may_never_end, self._graphs))
        self._programs: dict[int, Program] = {}

    def _run(self, inputs: Sequence[nd.NDArray]) -> list[nd.NDArray]:
        errors = []
        for at, graph in enumerate(self._graphs):
            if at not in self._programs:
                self._programs[at] = Program(graph)
            try:
                return self._programs[at].run(inputs)
            except GuardError as error:
                errors.append(error)
        raise errors[0]

    def _types(self, shapes: Sequence[Shape]) -> list[tuple[DType, Shape]]:
        return [(x.dtype, shape) for x, shape in zip(self._graphs[0].inputs, shapes, strict=True)]

    def _narrowed_values(self, inputs: Sequence[nd.NDArray]) -> list[Any] | None:
        """From a trace for just these shapes, if the file rounds the function's constants."""
        with suppress(Exception):  # the function refuses this size
            if narrows(self._network, self._dtype):
                graph = trace_network(self._network, self._dtype, [x.shape for x in inputs]).graph
                return list(map(_values_of, Program(graph).run(inputs)))
        return None

    def _check(self, shapes: Sequence[Shape]) -> bool:
        """Whether the function takes these shapes."""
        try:
            function = functools.partial(plain_outputs, self._network, self._dtype)
            inputs, plain = on_test_values(function, self._types(shapes))
        except Exception:  # the function refuses this size
            return False
        try:
            found = list(map(_values_of, self._run(inputs)))
            if found == list(map(_values_of, plain)) or found == self._narrowed_values(inputs):
                return True
            fault = "gives other results than the function does"
        except _FAILURES as error:
            # As `squeeze` gives for a length of 1. No file can, and this one says so.
            if [x.ndim for x in plain] != list(map(len, self._scripts.outputs)):
                return False
            fault = f"fails, unlike the function ({error})"
        raise nd.TraceError(
            f"the model cannot be saved with free lengths: for inputs of shapes {shapes}, "
            f"its trace in {self._dtype} {fault}. Give the inputs fixed shapes"
        )

    def check_other_sizes(self) -> None:
        """Against the plain function, in which lengths are Python's own ints."""
        example = self._scripts.example
        if self._can_run and example.lengths:
            sizes = [example.changed(example.lengths, length) for length in _CHECKED_LENGTHS]
            taken = [self._check(each.shapes()) for each in sizes]
            if not any(taken):
                self._check(example.shapes())

    def _reads_a_table(self, shapes: Sequence[Shape], batched: Sequence[bool]) -> bool:
        """Whether an input's first length is its own, as that of `isin`'s second is."""
        graph = self._graphs[0]
        read = {operand for node in graph.nodes() for operand in node.operands}
        tables = [at for at, node in enumerate(graph.inputs) if batched[at] and node in read]
        tied = {at for axes in tied_axes(self._network).values() for at, axis in axes if not axis}
        for at in set(tables) - tied if len(tables) > 1 else ():
            longer = [*shapes[:at], (_SAMPLES + 2, *shapes[at][1:]), *shapes[at + 1 :]]
            with suppress(*_FAILURES):
                _, outputs = on_test_values(self._run, self._types(longer))
                if all(len(output) == _SAMPLES for output in outputs):
                    return True
        return False

    def _batches(self, batched: Sequence[bool]) -> Iterator[tuple[list[nd.NDArray], ...]]:
        """Inputs that run, with their outputs. An index may be out of range only in a run."""
        found = [
            self._scripts.example,
            *(() if self._network.python else candidates(self._network)),
        ]
        choices = [
            [
                (_SAMPLES, *x[1:]) if free else x
                for x, free in zip(each.shapes(), batched, strict=True)
            ]
            for each in found
        ]
        # The smallest first, since volumes of the usual lengths would take gigabytes.
        for shapes in sorted(choices, key=_elements_in):
            if _elements_in(shapes) > _MOST_ELEMENTS and not self._network.python:
                return
            with suppress(*_FAILURES):
                yield on_test_values(self._run, self._types(shapes))

    def has_independent_rows(self) -> bool:
        """Whether each row alone gives what it gives in a batch."""
        batched = list(map(has_samples, self._network.inputs))
        has_rows = all(shape[:1] == [None] for shape in self._scripts.outputs)
        if not (any(batched) and has_rows and self._can_run) or self._scripts.branches_on_samples:
            return False
        with suppress(*_FAILURES, StopIteration):
            inputs, together = next(self._batches(batched))
            for row in (slice(at, at + 1) for at in range(_SAMPLES)):
                parts = [x[row] if free else x for x, free in zip(inputs, batched, strict=True)]
                if list(map(contents_of, self._run(parts))) != [
                    contents_of(y[row]) for y in together
                ]:
                    return False
            has_rows = all(len(output) == _SAMPLES for output in together)
            return has_rows and not self._reads_a_table([x.shape for x in inputs], batched)
        return False
