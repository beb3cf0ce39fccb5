"""Reads the part of a model's graph that some values need, and checks it."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from onnx import AttributeProto, GraphProto, SparseTensorProto, TensorProto, defs, helper

import ndbridge as nd
from ndbridge._compile.interface import any_traced, snapshot
from ndbridge.infer._importers.onnx.functions import (
    Functions,
    Operand,
    Placed,
    Scope,
    StandardCall,
    domain_of,
)
from ndbridge.infer._importers.onnx.graph import Graph, Node, needed
from ndbridge.infer._importers.onnx.operators import Operator, find_operator
from ndbridge.infer._importers.onnx.operators.control import Subgraph
from ndbridge.infer._importers.onnx.rewrites import rewritten
from ndbridge.infer._importers.onnx.tensors import Tensors, dtype_of

Stored = Mapping[str, TensorProto | SparseTensorProto]

_OLDEST_OPSET = 7
# Attributes that are numbers in a file, and dtypes to an operator.
_DTYPE_ATTRIBUTES = ("to", "dtype")
_LISTED_CONSTANTS = {
    "value_float": nd.float32,
    "value_floats": nd.float32,
    "value_int": nd.int64,
    "value_ints": nd.int64,
}


def stored_in(graph: GraphProto) -> Stored:
    return {tensor.name: tensor for tensor in graph.initializer} | {
        tensor.values.name: tensor for tensor in graph.sparse_initializer
    }


def _names_in(graph: GraphProto) -> list[str]:
    """What a subgraph takes from outside. A later node out there may reuse one of its own names."""
    read = [value.name for value in graph.output]
    for node in graph.node:
        read += node.input
        read += [
            name for each in node.attribute if each.HasField("g") for name in _names_in(each.g)
        ]
    own = {name for node in graph.node for name in node.output}.union(stored_in(graph))
    own.update(value.name for value in graph.input)
    return [name for name in read if name not in own]


def _reads(node: Placed) -> list[str]:
    branches = [
        each.g for each in node.scope.attributes_of(node.proto).values() if each.HasField("g")
    ]
    inner = [name and node.scope.rename(name) for graph in branches for name in _names_in(graph)]
    return [*node.inputs, *inner]


def _trimmed(names: list[str]) -> list[str]:
    return names[: max((at + 1 for at, name in enumerate(names) if name), default=0)]


def _check_opset(op: str, opset: int) -> None:
    """An older one will do for an operator that has not changed since."""
    if opset < _OLDEST_OPSET and not (
        defs.has(op, _OLDEST_OPSET) and defs.get_schema(op, _OLDEST_OPSET).since_version <= opset
    ):
        raise ValueError(
            f"it has opset {opset}; convert the model to {_OLDEST_OPSET} or later with "
            "onnx.version_converter"
        )


def _without_blanks(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Exporters leave these empty for the default, and ONNX Runtime takes that."""
    blank = ["auto_pad", "reduction"]
    if attributes.get("mode") in ("linear", "cubic"):
        blank.append("nearest_mode")
    return {name: value for name, value in attributes.items() if name not in blank or value != ""}


def _check_call(operator: Operator, inputs: Sequence[str], attributes: Mapping[str, Any]) -> None:
    given = operator.signature.bind(*inputs, **attributes).arguments
    for name, value in given.items():
        parameter = operator.signature.parameters[name]
        choices = get_args(parameter.annotation)
        if get_origin(parameter.annotation) is Literal and value not in choices:
            raise ValueError(f"{name} must be one of {choices}, got {value!r}")
        if isinstance(value, Graph) != (parameter.annotation is Subgraph):
            raise ValueError(f"{name} must {'not ' * isinstance(value, Graph)}be a graph")
        omitted = name not in attributes and "" in (value if isinstance(value, tuple) else [value])
        if omitted and parameter.default is parameter.empty:
            raise ValueError(f"its input {name!r} is left out")


class Reader:
    """It reads on after a fault, so that one error can name every missing operator."""

    def __init__(self, tensors: Tensors, functions: Functions) -> None:
        self._tensors = tensors
        self._functions = functions
        self._missing: set[str] = set()
        self._faults: list[Exception] = []

    def check(self) -> None:
        if self._missing:
            raise ValueError(f"it uses operators that are not supported: {sorted(self._missing)}")
        if self._faults:
            raise self._faults[0]

    @contextmanager
    def _noting_faults(self, where: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            self._faults.append(error)
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            self._faults.append(ValueError(f"{where}: {error}"))

    def graph(self, proto: GraphProto, scope: Scope, outputs: Sequence[str]) -> Graph:
        stored = {scope.rename(name): tensor for name, tensor in stored_in(proto).items()}
        return self._graph(self._functions.expanded(proto.node, scope), stored, outputs)

    def _graph(self, placed: Iterable[Placed], stored: Stored, outputs: Sequence[str]) -> Graph:
        makers: dict[str, Placed] = {}
        for node in placed:
            for name in filter(None, node.outputs):
                if makers.setdefault(name, node) is not node:
                    raise ValueError(f"two nodes make the value {name!r}")
        nodes, constants = [], {}
        for node in needed(outputs, makers, _reads):
            op, name = node.proto.op_type, node.proto.name or node.outputs[0]
            with self._noting_faults(f"the {op!r} node {name!r}"):
                if (domain_of(node.proto.domain), op) == ("", "Constant"):
                    constants[node.outputs[0]] = self._constant(node)
                elif read := self._node(node, name):
                    nodes.append(read)
        for name in Graph(nodes, constants, outputs).needs:
            if name in stored:
                with self._noting_faults(f"the tensor {name!r}"):
                    constants[name] = self._tensors.read(stored[name])
        return rewritten(Graph(nodes, constants, outputs))

    def _attribute(self, name: str, attribute: AttributeProto, scope: Scope) -> Any:
        value = helper.get_attribute_value(attribute)
        if isinstance(value, GraphProto):
            graph = self.graph(value, scope, [scope.rename(each.name) for each in value.output])
            taken = [each.name for each in value.input if each.name not in stored_in(value)]
            return replace(graph, inputs=list(map(scope.rename, taken)))
        if isinstance(value, TensorProto | SparseTensorProto):
            return self._tensors.read(value)
        if attribute.type == AttributeProto.STRING:
            return value.decode()
        if attribute.type == AttributeProto.STRINGS:
            return [each.decode() for each in value]
        return dtype_of(value) if name in _DTYPE_ATTRIBUTES else value

    def _attributes(self, node: Placed) -> dict[str, Any]:
        return {
            name: self._attribute(name, attribute, node.scope)
            for name, attribute in node.scope.attributes_of(node.proto).items()
            if not name.startswith("_")  # the standard leaves these to tools
        }

    def _constant(self, node: Placed) -> nd.NDArray:
        ((name, value),) = self._attributes(node).items()
        return snapshot(nd.asarray(value, dtype=_LISTED_CONSTANTS.get(name)))

    def _node(self, node: Placed, name: str) -> Node | None:
        op, domain = node.proto.op_type, domain_of(node.proto.domain)
        inputs, outputs = _trimmed(node.inputs), _trimmed(node.outputs)
        opset = node.scope.opsets.get("", 0)
        if operator := None if domain else find_operator(op, opset):
            _check_opset(op, opset)
            attributes = _without_blanks(self._attributes(node))
            if operator.counts_outputs:
                attributes["outputs"] = len(outputs)
            _check_call(operator, inputs, attributes)
            return Node(op, name, operator, inputs, outputs, attributes)
        call = StandardCall.find(node)
        if call and _Expander(call, self._tensors).seems_supported(node.inputs):
            made = [name for name in outputs if name]
            return Node(op, name, _Expander(call, self._tensors), node.inputs, made)
        self._missing.add(f"{domain}.{op}" if domain else op)
        for attribute in node.scope.attributes_of(node.proto).values():
            if attribute.HasField("g"):  # a subgraph may have unsupported operators too
                self._attribute("", attribute, node.scope)
        return None


def _operand(array: nd.NDArray | None, pins: bool) -> Operand | None:
    if array is None:
        return None
    shape = tuple(None if any_traced(each) and not pins else int(each) for each in array.shape)
    return Operand(helper.np_dtype_to_tensor_dtype(array.dtype), shape)


class _Expander:
    """Gives a standard function's graph, once the types of its operands are known."""

    def __init__(self, call: StandardCall, tensors: Tensors) -> None:
        self._call = call
        self._tensors = tensors
        self._graph_for = functools.lru_cache(maxsize=8)(self._read)

    def _read(self, operands: tuple[Operand | None, ...]) -> tuple[Graph, Reader]:
        reader = Reader(self._tensors, Functions())
        return reader._graph(self._call.body(operands), {}, self._call.outputs), reader

    def seems_supported(self, inputs: Sequence[str]) -> bool:
        """Judged by its body for floats, if it has one without knowing their shapes."""
        with suppress(RuntimeError, ValueError):
            guess = tuple(Operand(TensorProto.FLOAT, None) if name else None for name in inputs)
            return not self._read(guess)[1]._missing
        return True

    def __call__(self, operands: Sequence[nd.NDArray | None]) -> Graph:
        graph, reader = self._graph_for(tuple(_operand(each, pins=False) for each in operands))
        if not graph.nodes:  # its definition may need to know a free length
            graph, reader = self._graph_for(tuple(_operand(each, pins=True) for each in operands))
        reader.check()
        if any(name.startswith("output") for name in graph.needs):
            raise ValueError("the standard does not define it for these operands and attributes")
        return graph
