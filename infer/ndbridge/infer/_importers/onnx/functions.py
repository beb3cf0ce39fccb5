"""Functions, which are expanded where they are called: the model's own, and the standard's."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from onnx import AttributeProto, FunctionProto, NodeProto, OperatorSetIdProto, defs, helper

from ndbridge._io.files.limits import check_node_count

# Of calls and subgraphs, within each other.
_DEEPEST = 64


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else name


def opsets_of(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """A domain that is listed twice has the higher version."""
    ascending = sorted(imports, key=lambda each: each.version)
    return {domain_of(each.domain): each.version for each in ascending}


@dataclass(frozen=True)
class Scope:
    """The main graph, or one call of a function."""

    opsets: Mapping[str, int]
    rename: Callable[[str], str] = str
    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)
    depth: int = 0

    def attributes_of(self, node: NodeProto) -> dict[str, AttributeProto]:
        """A reference to an argument that was not given leaves the attribute out."""
        return {
            each.name: self.arguments[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in self.arguments
        }


@dataclass(frozen=True, eq=False)
class Placed:
    """A node, with the names that its values have in the graph into which it is expanded."""

    proto: NodeProto
    scope: Scope
    inputs: list[str]
    outputs: list[str]

    @classmethod
    def of(cls, proto: NodeProto, scope: Scope) -> Placed:
        inputs, outputs = (
            [name and scope.rename(name) for name in names] for names in (proto.input, proto.output)
        )
        return cls(proto, scope, inputs, outputs)


def _check_depth(function: FunctionProto, depth: int) -> None:
    if depth >= _DEEPEST:
        raise ValueError(
            f"the function {function.name!r} calls itself, or is nested more than {_DEEPEST} deep"
        )


class Functions:
    def __init__(self, local: Iterable[FunctionProto] = ()) -> None:
        self._local = {(domain_of(each.domain), each.name, each.overload): each for each in local}
        self._calls = itertools.count()
        self._sizes: dict[tuple[int, int], int] = {}

    def _called_by(self, proto: NodeProto) -> FunctionProto | None:
        return self._local.get((domain_of(proto.domain), proto.op_type, proto.overload))

    def check_size(self, nodes: Sequence[NodeProto], depth: int = 0) -> int:
        """Counts the nodes that these would expand to, without expanding them."""
        check_node_count(size := len(nodes))
        for proto in nodes:
            for attribute in proto.attribute:
                if attribute.HasField("g"):
                    size += self.check_size(attribute.g.node, depth + 1)
            if self._local and (function := self._called_by(proto)) is not None:
                _check_depth(function, depth)
                if (key := (id(function), depth)) not in self._sizes:
                    self._sizes[key] = self.check_size(function.node, depth + 1)
                size += self._sizes[key] + len(proto.output)
            check_node_count(size)
        return size

    def expanded(self, nodes: Iterable[NodeProto], scope: Scope) -> Iterator[Placed]:
        for proto in nodes:
            node = Placed.of(proto, scope)
            function = self._called_by(proto)
            yield from [node] if function is None else self.call(node, function)

    def call(self, node: Placed, function: FunctionProto) -> Iterator[Placed]:
        number = next(self._calls)
        # A subgraph that is passed as an argument can grow in ways that `check_size` does not see.
        check_node_count(number)
        _check_depth(function, node.scope.depth)
        passed = dict(
            zip(function.input, itertools.chain(node.inputs, itertools.repeat("")), strict=False)
        )
        scope = Scope(
            {**node.scope.opsets, **opsets_of(function.opset_import)},
            lambda name: passed.get(name, f"{function.name}#{number}/{name}"),
            {each.name: each for each in function.attribute_proto}
            | node.scope.attributes_of(node.proto),
            node.scope.depth + 1,
        )
        yield from self.expanded(function.node, scope)
        for inner, outer in zip(function.output, node.outputs, strict=False):
            yield Placed(NodeProto(op_type="Identity"), scope, [scope.rename(inner)], [outer])


class Operand(NamedTuple):
    element_type: int
    shape: tuple[int | None, ...] | None


class StandardCall:
    """A node whose operator the standard defines as a function, perhaps of its operands' types."""

    def __init__(self, node: Placed, schema: defs.OpSchema) -> None:
        self._schema: Any = schema  # its stubs leave functions out
        self._opsets = node.scope.opsets
        # A copy, since any part of the file would keep all of it in memory.
        self._proto = NodeProto(
            op_type=node.proto.op_type,
            domain=node.proto.domain,
            input=[name and str(at) for at, name in enumerate(node.inputs)],
            output=[name and f"output{at}" for at, name in enumerate(node.outputs)],
        )
        for name, attribute in node.scope.attributes_of(node.proto).items():
            self._proto.attribute.append(attribute)
            self._proto.attribute[-1].name = name
        self.outputs = [name for name in self._proto.output if name]

    @classmethod
    def find(cls, node: Placed) -> StandardCall | None:
        domain = domain_of(node.proto.domain)
        opset = node.scope.opsets.get(domain, 0)
        if not 0 < opset < 2**31 or not defs.has(node.proto.op_type, opset, domain):
            return None
        schema: Any = defs.get_schema(node.proto.op_type, opset, domain)
        if not (schema.has_function or schema.has_context_dependent_function):
            return None
        call = cls(node, schema)
        return call if schema.min_input <= len(node.inputs) <= schema.max_input else None

    def _version(self, versions: Sequence[int]) -> int:
        opset = self._opsets[self._schema.domain]
        return max((each for each in versions if each <= opset), default=min(versions))

    def _stored_body(self, operands: Sequence[Operand | None]) -> Any:
        schema = self._schema
        if schema.has_function:
            return schema.get_function_with_opset_version(
                self._version(schema.function_opset_versions)
            )
        return schema.get_context_dependent_function_with_opset_version(
            self._version(schema.context_dependent_function_opset_versions),
            self._proto.SerializeToString(),
            [
                helper.make_tensor_type_proto(*each).SerializeToString() if each else b""
                for each in operands
            ],
        )

    def body(self, operands: Sequence[Operand | None]) -> list[Placed]:
        """Empty if the standard has none for these operands."""
        function = FunctionProto.FromString(self._stored_body(operands))
        for name, attribute in self._schema.attributes.items():
            if attribute.default_value.type:
                function.attribute_proto.append(attribute.default_value)
                function.attribute_proto[-1].name = name
        return list(Functions().call(Placed.of(self._proto, Scope(self._opsets)), function))
