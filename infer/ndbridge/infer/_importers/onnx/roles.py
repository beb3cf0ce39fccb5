"""The role of each node in index arithmetic."""

from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping
from itertools import zip_longest

import numpy as np

from ndbridge import NDArray
from ndbridge.infer._importers.index_arithmetic import Link, Plan, Role, only_indexes, plans_for
from ndbridge.infer._importers.onnx.graph import Graph, Node
from ndbridge.infer._importers.onnx.operators import Operator
from ndbridge.typing import DType

_NAMES = {
    Role.MOVES: """
        Abs Clip Compress Concat ConstantOfShape DepthToSpace Dropout Expand Flatten Gather
        GatherElements GatherND Identity Max Min Neg OneHot Pad ReduceMax ReduceMin Relu Reshape
        Slice SpaceToDepth Split Squeeze Tile Transpose Trilu Unsqueeze Where""",
    Role.ROUNDS: "Ceil Floor Round",
    Role.WRAPS: "Mod",
    Role.COMPARES: "Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Sign",
    Role.RANKS: "ArgMax ArgMin NonZero",
    Role.LAYER: """
        Attention CausalConvWithState Conv ConvTranspose Einsum Gemm GroupedMatMul GRU LSTM MatMul
        NonMaxSuppression RNN TopK Unique""",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# The position of an operand that is read only for its shape or its dtype.
_SHAPE_OPERANDS = {"Shape": 0, "Size": 0, "EyeLike": 0, "CastLike": 1}
# The position of the operand whose dtype an operator on two kinds gives.
_TYPED_BY = {"CastLike": 1, "Pow": 0}


def named_dtype(node: Node) -> DType | None:
    """The dtype of its result, if an attribute gives it."""
    if node.op == "ConstantOfShape" and "value" not in node.attributes:
        return np.dtype(np.float32)
    for value in node.attributes.values():
        if isinstance(value, np.dtype | NDArray):
            return value.dtype if isinstance(value, NDArray) else value
    return None


def _indices(node: Node) -> list[int]:
    if not isinstance(node.operator, Operator):
        return []
    names = enumerate(node.operator.signature.parameters)
    indices = [at for at, name in names if name in ("indices", "lengths")]
    return [*node.operator.static_inputs, *indices]


class _Linker:
    """A value is known by its graph and its name, since two branches may use one name."""

    def __init__(self, inputs: Mapping[str, DType]) -> None:
        self._integers: set[Hashable] = {
            name for name, dtype in inputs.items() if dtype.kind != "f"
        }
        self.varying: list[Hashable] = list(inputs)  # and what loops give their bodies

    def _gives_integers(self, node: Node, role: Role, operands: list[Hashable | None]) -> bool:
        if (named := named_dtype(node)) is not None:
            return named.kind != "f"
        if node.op in _TYPED_BY:
            return operands[_TYPED_BY[node.op]] in self._integers
        if role is Role.RANKS or node.op in ("Shape", "Size"):
            return True
        return self._integers.issuperset(filter(None, operands))

    def _link(self, node: Node, keys: Mapping[str, Hashable]) -> Link:
        operands = [keys.get(name, name) if name else None for name in node.inputs]
        results = [keys[name] for name in node.outputs]
        role = _ROLES.get(node.op, Role.COMPUTES)
        if self._gives_integers(node, role, operands):
            self._integers.update(results)
            if node.op in ("Cast", *_TYPED_BY):
                role = Role.COMPARES if named_dtype(node) == np.bool_ else Role.CASTS
        if node.op in _SHAPE_OPERANDS:
            operands[_SHAPE_OPERANDS[node.op]] = None
        return Link(role, operands, results, _indices(node))

    def links(self, graph: Graph, outer: Mapping[str, Hashable]) -> Iterator[tuple[Node, Link]]:
        keys = _keys(graph, outer)
        self._integers.update(
            keys[name] for name, array in graph.constants.items() if array.dtype.kind != "f"
        )
        for node in graph.nodes:
            if not node.branches:
                yield node, self._link(node, keys)
            elif node.op == "If":
                yield from self._branch_links(node, keys)
            else:
                yield from self._loop_links(node, keys)

    def _branch_links(
        self, node: Node, keys: Mapping[str, Hashable]
    ) -> Iterator[tuple[Node, Link]]:
        for branch in node.branches:
            yield from self.links(branch, keys)
            inner, condition = _keys(branch, keys), keys.get(node.inputs[0], node.inputs[0])
            for given, name in zip(branch.outputs, node.outputs, strict=False):
                yield node, Link(Role.MOVES, [inner.get(given, given), condition], [keys[name]])

    def _loop_links(self, node: Node, keys: Mapping[str, Hashable]) -> Iterator[tuple[Node, Link]]:
        """What a loop carries is like a model's input, and the loop itself like a layer."""
        body = node.branches[0]
        inner = _keys(body, keys)
        operands = [keys.get(name, name) if name else None for name in node.inputs]
        taken = [inner[name] for name in body.inputs]
        self.varying += taken
        self._integers.update(
            key
            for key, given in zip_longest(taken, operands)
            if given is None or given in self._integers
        )
        yield from self.links(body, keys)
        given = [inner.get(name, name) for name in body.outputs]
        results = [keys[name] for name in node.outputs]
        pairs = zip(results, given[node.op == "Loop" :], strict=False)
        self._integers.update(result for result, source in pairs if source in self._integers)
        yield node, Link(Role.LAYER, [*operands, *given], results)


def _keys(graph: Graph, outer: Mapping[str, Hashable]) -> Mapping[str, Hashable]:
    """An input of the model is known by its name alone."""
    made = (name for node in graph.nodes for name in node.outputs)
    names = [*graph.inputs, *graph.constants, *made]
    return ChainMap({name: (graph, name) for name in names}, outer)  # type: ignore[arg-type]


class Plans:
    def __init__(self, graph: Graph, inputs: Mapping[str, DType]) -> None:
        linker = _Linker(inputs)
        linked = list(linker.links(graph, {}))
        self._all = plans_for([link for _, link in linked], linker.varying)
        self._by_node: dict[Node, list[Plan]] = {}
        for (node, _), plan in zip(linked, self._all, strict=True):
            self._by_node.setdefault(node, []).append(plan)
        keys = _keys(graph, {})
        self._outputs = [keys.get(name, name) for name in graph.outputs]
        self._inputs = inputs

    def __getitem__(self, node: Node) -> Plan:
        return self._by_node[node][0]

    def indexing_outputs(self, node: Node) -> list[int]:
        """Those of an `If` that lead to an index."""
        plans = self._by_node.get(node, [])[: len(node.outputs)]
        return [at for at, plan in enumerate(plans) if plan.runs_twice]

    def index_inputs(self) -> frozenset[int]:
        """The positions of the doubles that a run in float32 must not narrow."""
        return frozenset(
            at
            for at, (name, dtype) in enumerate(self._inputs.items())
            if dtype == np.float64 and only_indexes(name, dtype, self._all, self._outputs)
        )
