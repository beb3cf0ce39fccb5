"""A graph as the text that the native side reads. docs/ndb-format.md has the grammar."""

from typing import Any

import numpy as np

from ndbridge._core import NDArray, integers, is_float
from ndbridge._core.dtypes import CODES
from ndbridge._core.table import full
from ndbridge._trace.graph import RESULT, Graph, Node
from ndbridge._trace.tracer import identity_of, snapshot

# NumPy takes microseconds to work a name out.
_NAMES = {dtype: dtype.name for dtype in CODES}


class ConstantPool:
    """Names the constants of one or more programs; equal ones get one name."""

    def __init__(self) -> None:
        self.by_name: dict[str, NDArray] = {}
        self._names: dict[tuple[Any, ...], str] = {}

    def name_of(self, snapshot: NDArray) -> str:
        name = self._names.setdefault(identity_of(snapshot), f"c{len(self._names)}")
        self.by_name[name] = snapshot
        return name


def _setting_text(value: Any) -> str:
    return _NAMES[value] if isinstance(value, np.dtype) else ",".join(map(str, integers(value)))


def _type_text(node: Node) -> str:
    return f"{_NAMES[node.dtype]}[{','.join(map(str, node.shape))}]"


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
        if node.op == RESULT:
            name = f"{names[node.operands[0]]}_{node.attributes['position']}"
        elif node.value is None:
            words = [name, _type_text(node)]
            for position, result in enumerate(node.more_results, 1):
                words += [f"{name}_{position}", _type_text(result)]
            words += ["=", node.op, *map(names.__getitem__, node.operands)]
            words += [f"{name}={_setting_text(value)}" for name, value in node.attributes.items()]
            lines.append(" ".join(words))
        elif number := _scalar_text(node.value):
            lines.append(f"scalar {name} {node.dtype} {number}")
        elif (name := constants.name_of(node.value)) not in declared:
            declared.add(name)
            lines.append(f"constant {name} {_type_text(node)}")
        names[node] = name
    lines += [f"output {names[node]}" for node in graph.outputs]
    return "\n".join(lines) + "\n"
