"""Traces a function that the engine is to call: a loop's body, a branch, or a transform's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ndbridge._core import DType, Length, NDArray, Shape, any_traced, recording
from ndbridge._core.conversion import asarray
from ndbridge._core.op_table import Attribute
from ndbridge._core.traced_numbers import BY_OP, is_plain
from ndbridge._trace.graph import NUMBER, PARAMETER, Graph, Node
from ndbridge._trace.lengths import example_shape
from ndbridge._trace.symbols import Symbol
from ndbridge._trace.text import ConstantPool, Script, program_text
from ndbridge._trace.tracer import Trace, tracing
from ndbridge._trace.tree import Structure, flatten


class Body(NamedTuple):
    """The script takes its own inputs, then `captured`, and `lengths` as its parameters."""

    script: Script
    captured: list[NDArray]
    lengths: list[Any]  # each a Length, which passes for an int
    structure: Structure  # of the result
    # Of its leaves, with an example for a free length. A leaf that is None has None, and no output.
    types: list[Any]


def _is_plain(value: Any) -> bool:
    if isinstance(value, NDArray):
        return value._is_traced and value._symbol.is_plain_number
    return is_plain(value)


class BodyTrace(Trace):
    """What it reads of the traces around it becomes further inputs."""

    adjective = "traced"
    is_body = True

    def __init__(self) -> None:
        outer = recording.innermost()
        super().__init__(narrow_constants=outer is not None and outer.narrow_constants)
        self.captured: dict[Node, tuple[Node, NDArray]] = {}
        self.parameters: dict[Node, tuple[Node, Length]] = {}

    def node_of(self, value: Any, dtype: DType) -> Node:
        owner = value._symbol.trace if any_traced(value) else self
        if owner is self or not owner.open:
            return super().node_of(value, dtype)
        outer = value._symbol.node
        if outer.op in (NUMBER, PARAMETER):
            return self.converted(self.captured_length(Length(owner, outer)), dtype)
        if outer not in self.captured:
            node = Node("input", outer.dtype, outer.shape, free=outer.free, known=outer.known)
            self.captured[outer] = node, owner.array_for(Symbol(owner, outer))
        return self.converted(self.captured[outer][0], dtype)

    def record(
        self, op: str, values: Sequence[Any], attributes: Mapping[str, Attribute]
    ) -> NDArray:
        """A loop may carry a Python number, and an operator on such numbers gives another."""
        result = super().record(op, values, attributes)
        result._symbol.is_plain_number = op in BY_OP and all(map(_is_plain, values))
        return result

    def captured_length(self, length: Length) -> Node:
        outer = length._node
        if length.__class__ is not int:
            owner = length._trace
            array = owner.array_for(Symbol(owner, owner.converted(outer, outer.dtype)))
            element: Length = self.lengths.element(array, 0, 0)
            return element._node
        node = Node(PARAMETER, outer.dtype, (), known=outer.known)
        return self.parameters.setdefault(outer, (node, length))[0]


def trace_body(function: Callable[..., Any], types: Sequence[tuple[DType, Shape]]) -> Body:
    """Calls `function` with an array of each type. Its result may nest arrays, numbers and None."""

    def record(trace: BodyTrace) -> tuple[Graph, Structure, list[Any]]:
        trace.record_calls()
        arrays = []
        for dtype, shape in types:
            example, free = example_shape(shape)
            arrays.append(trace.input(dtype, example, is_scalar=True, free=free))
        inputs = [array._symbol.node for array in arrays]
        leaves: list[Any] = []
        structure = flatten(function(*arrays), leaves)
        trace.raise_refusal()
        given = [None if leaf is None else asarray(leaf) for leaf in leaves]
        nodes = [None if x is None else trace.node_of(x, x.dtype) for x in given]
        inputs += [node for node, _ in (*trace.captured.values(), *trace.parameters.values())]
        graph = Graph(inputs, list(filter(None, nodes)), trace.lengths.checks)
        return graph, structure, [node and (node.dtype, node.shape) for node in nodes]

    trace, pool = BodyTrace(), ConstantPool()
    graph, structure, results = tracing(trace, record)
    script = Script(program_text(graph, pool, as_script=True))
    captured = [array for _, array in trace.captured.values()] + list(pool.by_name.values())
    lengths = [length for _, length in trace.parameters.values()]
    return Body(script, captured, lengths, structure, results)
