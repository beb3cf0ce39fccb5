"""One call of a function, traced so that a later call can be answered without running it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ndbridge._compile.passes import optimize
from ndbridge._compile.program import Program
from ndbridge._compile.signature import FLOATS, Signature
from ndbridge._compile.traced import Fixed, Input, as_outputs, device_for
from ndbridge._core import NDArray, TracedNumber, TraceError, settled
from ndbridge._trace import arguments, calls, tracer  # noqa: F401
from ndbridge._trace.graph import NUMBER, Graph, Node
from ndbridge._trace.guards.guards import Guards
from ndbridge._trace.guards.kinds import is_constant
from ndbridge._trace.guards.recorder import Recorder
from ndbridge._trace.tree import Structure, containers_in, flatten, unflatten
from ndbridge.random import Generator

ALIASED = (
    "a compiled function works on copies of its arguments, so it cannot change, or look for, one "
    "that it also reaches another way; pass it once, and do not capture it"
)


class _Reference:
    """A place among a call's leaves, the numbers computed from them, and then its containers."""

    def __init__(self, position: int) -> None:
        self.position = position


@dataclass
class Call:
    """A program, and all that the function does in Python around it."""

    program: Program
    steps: Sequence[tracer.Step]
    fetches: Sequence[tracer.Fetch]  # the inputs after the arrays and the generators' states
    draws: Sequence[int]  # from each generator
    structure: Structure  # of the result or, with `changes`, of the pair of it and them
    leaves: Sequence[Fixed | None]
    changes: bool = False
    # The ids of what no argument may be, if the function could tell a copy from the original.
    captured: frozenset[int] | None = None
    compares_arrays: bool = False
    uses_containers: bool = False
    statics: Sequence[Any] = ()  # since the key has only their ids

    def __post_init__(self) -> None:
        arrays = (None,) * len(self.leaves)
        self.is_list_of_outputs = self.structure == (list, None, arrays) and not any(self.leaves)

    def is_plain(self) -> bool:
        """Whether its result needs only the program's outputs, and nothing else comes of it."""
        refers = any(leaf and leaf.kind is _Reference for leaf in self.leaves)
        return self.captured is None and not refers and not self.changes

    def suits(self, given: Signature) -> bool:
        if self.captured is None:
            return True
        ids = list(map(id, containers_in(given.tree)))
        if self.compares_arrays:
            ids += [id(leaf) for leaf in given.leaves if isinstance(leaf, NDArray | np.ndarray)]
        return len(set(ids) - self.captured) == len(ids)

    def run(self, given: Signature, states: Sequence[NDArray]) -> Any:
        table, inputs = _inputs(given, states, self.steps, self.fetches)
        outputs = self.program.run(inputs)
        if self.structure is None and outputs:
            return outputs[0]
        if self.is_list_of_outputs:
            return outputs
        if self.uses_containers:
            table += containers_in(given.tree)
        return self.result(table, outputs)

    def result(self, table: Sequence[Any], outputs: Sequence[NDArray]) -> Any:
        remaining = iter(outputs)
        leaves = (
            next(remaining)
            if leaf is None
            else table[leaf.value.position]
            if leaf.kind is _Reference
            else leaf.value
            for leaf in self.leaves
        )
        result = unflatten(self.structure, leaves)
        if not self.changes:
            return result
        arguments.make(result[1])
        return result[0]


def _inputs(
    given: Signature,
    states: Sequence[NDArray],
    steps: Sequence[tracer.Step],
    fetches: Sequence[tracer.Fetch],
) -> tuple[list[Any], list[NDArray]]:
    table = given.leaves.copy()
    for function, operands in steps:
        table.append(function(*[number if at is None else table[at] for at, number in operands]))
    return table, [*given.arrays, *states, *[fetch(table) for fetch in fetches]]


class _StandIn(Generator):
    """What the traced function gets in place of a generator, whose state is an input.

    It counts the draws, and every call claims that many, so it draws what the plain function would.
    """

    def __init__(self, traced_state: NDArray) -> None:
        super().__init__(0)
        self._base = traced_state

    def _advance(self, draws: int) -> NDArray:
        if self._owner is None or not self._owner.open:
            raise TraceError("a generator was used outside the function call that it belongs to")
        return super()._advance(draws)

    def _skip(self, first: NDArray, last: NDArray) -> None:
        raise last._symbol.trace.refusal(
            "a generator that is an argument must give the same number of draws at every call, "
            "but this loop or branch takes a number that varies. Pass a seed as an integer array "
            "instead, and make an ndbridge.random.Generator of it inside the function"
        )


def claim_states(given: Signature, draws: Sequence[int]) -> list[NDArray]:
    return [each._claim(count) for each, count in zip(given.generators, draws, strict=True)]


class Unfaithful(Exception):  # noqa: N818
    """The trace is not what the plain function would do, and has changed nothing."""


class Tracer:
    """Traces one call. The function's effects on what it captured are those of that call."""

    def __init__(
        self, function: Callable[..., Any], given: Signature, *, narrow: bool, device: str | None
    ) -> None:
        self._function, self._given, self._device = function, given, device
        inputs = [part for part in given.parts if isinstance(part, Input)]
        self._trace = tracer.Trace(narrow_constants=narrow, device=device or device_for(inputs))
        self._statics = {
            f"argument {at + 1}": leaf
            for at, (leaf, part) in enumerate(zip(given.leaves, given.parts, strict=True))
            if type(part) is tuple and part[0] is type(leaf) and leaf not in given.generators
        }
        self._recorder = Recorder({_name_of(function): function, **self._statics})
        self._trace.allow_fetches(len(given.leaves), self._recorder.prefers_input)
        self._nodes: list[Node] = []
        self._stand_ins: list[_StandIn] = []
        self.states: list[NDArray] | None = None

    def run(self) -> tuple[Call, Guards]:
        try:
            structure, outputs, leaves, copied = tracer.tracing(self._trace, self._record)
        except Exception:
            if self._recorder.guards().obstacle:
                self._keep_stored_values()
            raise
        for leaf in leaves:
            if leaf and not self._can_return(leaf.value):
                self._recorder.refuse(f"returns a new {leaf.kind.__name__}")
        guards = self._recorder.guards()
        program, fetches = self._program(outputs)
        call = Call(program, self._trace.steps, fetches, self._draws(), structure, leaves)
        first_container = self._trace.table_length
        call.uses_containers = any(
            leaf and leaf.kind is _Reference and leaf.value.position >= first_container
            for leaf in leaves
        )
        call.statics = list(self._statics.values())
        call.changes, call.compares_arrays = copied, self._recorder.compares_identity
        containers = containers_in(self._given.tree)
        if copied or call.compares_arrays:
            call.captured = self._recorder.reached() | self._recorder.members(containers)
        elif arguments.any_compared_by_identity(containers):
            call.captured = self._recorder.members(containers)
        refusal = self._trace.refused or (None if call.suits(self._given) else ALIASED)
        if refusal and not guards.obstacle:
            raise Unfaithful(refusal)
        if guards.obstacle:
            self._keep_stored_values()
        if refusal:
            raise TraceError(refusal)
        return call, guards

    def _record(
        self, active: tracer.Trace
    ) -> tuple[Structure, list[Node], list[Fixed | None], bool]:
        given = self._given
        arrays = [
            active.input(array.dtype, array.shape, array._is_scalar()) for array in given.arrays
        ]
        states = [active.input(np.dtype(np.uint64), (2,)) for _ in given.generators]
        self._nodes = [array._symbol.node for array in arrays + states]
        active.samples = dict(zip(self._nodes, given.arrays, strict=False))
        self._stand_ins = list(map(_StandIn, states))
        remaining = iter(arrays)

        def standing_for(at: int, leaf: Any) -> Any:
            if isinstance(given.parts[at], Input):
                return next(remaining)
            if given.parts[at] is type(leaf) and type(leaf) in FLOATS:
                return TracedNumber(active, leaf, at)
            is_generator = any(leaf is each for each in given.generators)
            return self._stand_ins[given.generators.index(leaf)] if is_generator else leaf

        leaves = [standing_for(*each) for each in enumerate(given.leaves)]
        copied = arguments.Copied(given.structure, leaves)
        args, kwargs = copied.tree
        result = self._recorder.run(lambda: self._function(*args, **kwargs))

        places = [
            *enumerate(copied.leaves),
            *enumerate(copied.containers, active.table_length),
        ]
        every = {id(x): _Reference(at) for at, x in places if not is_constant(x)}
        # An array that is returned is a new one, but one that stays in its dict is the caller's.
        returned = {
            id(x): every[id(x)] for _, x in places if id(x) in every and type(x) is not NDArray
        }
        found: list[Any] = []
        structure = flatten(result, found, returned)
        if changes := copied.changes():
            structure = tuple, None, (structure, flatten(changes, found, every))
        found = [
            _Reference(x._source) if type(x) is TracedNumber and x._trace is active else settled(x)
            for x in found
        ]
        return structure, *as_outputs(active, found), bool(changes)

    def _can_return(self, leaf: Any) -> bool:
        """Whether every call may give this very object."""
        own = isinstance(leaf, _Reference | arguments.Keys)
        return own or is_constant(leaf) or self._recorder.was_there(leaf)

    def _draws(self) -> list[int]:
        return [each._drawn for each in self._stand_ins]

    def _program(self, outputs: list[Node]) -> tuple[Program, list[tracer.Fetch]]:
        graph = optimize(Graph(self._nodes, outputs, self._trace.lengths.checks))
        needed = set(graph.nodes())
        fetched = {node: fetch for node, fetch in self._trace.fetches.items() if node in needed}
        whole = replace(graph, inputs=[*self._nodes, *fetched])
        program = Program(whole, self._device or self._trace.device)
        return program, list(fetched.values())

    def _keep_stored_values(self) -> None:
        """Each traced array that the function has put somewhere becomes the plain call's."""
        self.states = claim_states(self._given, self._draws())
        arrays = [x for x in self._trace.live_arrays() if x._symbol.node.op != NUMBER]
        program, fetches = self._program([array._symbol.node for array in arrays])
        _, inputs = _inputs(self._given, self.states, self._trace.steps, fetches)
        own = dict(zip(self._nodes, inputs, strict=False))
        for array, value in zip(arrays, program.run(inputs), strict=True):
            is_argument = array._symbol.memory.is_input and array._symbol.node in own
            array._become(own[array._symbol.node] if is_argument else value)


def _name_of(function: Any) -> str:
    return getattr(function, "__name__", "")
