"""A graph as the text that the native side reads. docs/ndb-format.md has the grammar."""

from typing import Any

from ndbridge._core import NDArray, is_float
from ndbridge._core.op_table import attribute_text
from ndbridge._functions.creation import full
from ndbridge._trace.graph import Graph, Node
from ndbridge._trace.tracer import identity_of, snapshot


class ConstantPool:
    """Names the constants of one or more programs; equal ones get one name."""

    def __init__(self) -> None:
        self.by_name: dict[str, NDArray] = {}
        self._names: dict[tuple[Any, ...], str] = {}

    def name_of(self, snapshot: NDArray) -> str:
        name = self._names.setdefault(identity_of(snapshot), f"c{len(self._names)}")
        self.by_name[name] = snapshot
        return name


def _type_text(node: Node) -> str:
    return f"{node.dtype}[{','.join(map(str, node.shape))}]"


def _scalar_text(value: NDArray) -> str | None:
    """A snapshot as one word, if that reads back to the same bits. Most NaNs' words do not."""
    if value.shape:
        return None
    word = repr(+value.item())
    read = full((), float(word) if is_float(value.dtype) else int(word), dtype=value.dtype)
    return word if identity_of(snapshot(read)) == identity_of(value) else None


def program_text(graph: Graph, constants: ConstantPool) -> str:
    names = {node: f"x{position}" for position, node in enumerate(graph.inputs)}
    lines = [f"input {name} {_type_text(node)}" for node, name in names.items()]
    declared = set()
    for node in graph.nodes():
        if node in names:
            continue
        name = f"v{len(lines)}"
        if node.value is None:
            words = [
                node.op,
                *map(names.__getitem__, node.operands),
                attribute_text(node.attributes),
            ]
            lines.append(f"{name} {_type_text(node)} = {' '.join(words)}".rstrip())
        elif number := _scalar_text(node.value):
            lines.append(f"scalar {name} {node.dtype} {number}")
        elif (name := constants.name_of(node.value)) not in declared:
            declared.add(name)
            lines.append(f"constant {name} {_type_text(node)}")
        names[node] = name
    lines += [f"output {names[node]}" for node in graph.outputs]
    return "\n".join(lines) + "\n"
