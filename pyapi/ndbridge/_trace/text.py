"""A graph as the text that the native side reads. docs/ndb-format.md has the grammar."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndbridge._core import DType, NDArray, integers, is_float
from ndbridge._core.dtypes import CODES
from ndbridge._core.table import full
from ndbridge._trace.graph import CALL, GUARD, NUMBER, PARAMETER, RESULT, Graph, Node
from ndbridge._trace.snapshots import identity_of, snapshot

# NumPy takes microseconds to work a name out.
NAMES = {dtype: dtype.name for dtype in CODES}

Pattern = Sequence[int | None]


class Script(str):
    """The text of a function that the engine calls. A call that takes one is recorded whole."""

    __slots__ = ()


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
    return NAMES[value] if isinstance(value, np.dtype) else ",".join(map(str, integers(value)))


def pattern_of(node: Node) -> Pattern:
    """Its shape, with None for a free length."""
    if not node.free:
        return node.shape
    return [None if free else length for length, free in zip(node.shape, node.free, strict=True)]


def type_text(dtype: DType, shape: Pattern) -> str:
    return f"{NAMES[dtype]}[{','.join(['?' if n is None else str(n) for n in shape])}]"


def _type_text(node: Node) -> str:
    return type_text(node.dtype, pattern_of(node))


def _scalar_text(value: NDArray) -> str | None:
    """A snapshot as one word, if that reads back to the same bits. Most NaNs' words do not."""
    if value.shape or value.dtype.kind == "c":
        return None
    word = repr(+value.item())
    read = full((), float(word) if is_float(value.dtype) else int(word), dtype=value.dtype)
    return word if identity_of(snapshot(read)) == identity_of(value) else None


class Writer:
    """Collects the lines of one program."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._functions: dict[str, str] = {}

    def filled(self, words: str, operands: Sequence[str], functions: Sequence[str] = ()) -> str:
        """Each function is written out before its first use."""
        for script in functions:
            if script not in self._functions:
                name = self._functions[script] = f"f{len(self._functions)}"
                self.lines += [f"function {name}", *(f"  {x}" for x in script.splitlines()), "end"]
        names = {f"f{at}": self._functions[script] for at, script in enumerate(functions)}
        return words.format(*operands, **names)

    def add(self, name: str, node: Node, operands: Sequence[str]) -> None:
        if node.op in (CALL, NUMBER, GUARD):
            settings = node.attributes
            words = [self.filled(settings["words"], operands, settings.get("functions", ()))]
        else:
            words = [node.op, *operands]
            words += [f"{key}={_setting_text(value)}" for key, value in node.attributes.items()]
        start = [name, _type_text(node)]
        for position, result in enumerate(node.more_results, 1):
            start += [f"{name}_{position}", _type_text(result)]
        start = {GUARD: [GUARD], NUMBER: [name, "="]}.get(node.op, [*start, "="])
        self.lines.append(" ".join(start + words))

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"


def program_text(
    graph: Graph,
    constants: ConstantPool,
    *,
    as_script: bool = False,
    outputs: Sequence[Pattern] | None = None,
) -> str:
    """A script's `outputs` may be known better than its nodes say."""
    is_script, writer = as_script or graph.is_script(), Writer()
    lines = writer.lines
    lines += ["script"] * is_script
    names = {node: f"x{position}" for position, node in enumerate(graph.inputs)}
    for node, name in names.items():
        is_number = node.op == PARAMETER
        lines.append(f"parameter {name}" if is_number else f"input {name} {_type_text(node)}")
    declared = set()
    for node in graph.nodes():
        if node in names:
            continue
        name = f"{'n' if node.op == NUMBER else 'v'}{len(names) if is_script else len(lines)}"
        if node.op == RESULT:
            name = f"{names[node.operands[0]]}_{node.attributes['position']}"
        elif node.value is None:
            writer.add(name, node, [names[operand] for operand in node.operands])
        elif number := _scalar_text(node.value):
            lines.append(f"scalar {name} {node.dtype} {number}")
        elif (name := constants.name_of(node.value)) not in declared:
            declared.add(name)
            lines.append(f"constant {name} {_type_text(node)}")
        names[node] = name
    shapes = outputs or list(map(pattern_of, graph.outputs))
    for node, shape in zip(graph.outputs, shapes, strict=True):
        lines.append(f"output {names[node]}" + f" {type_text(node.dtype, shape)}" * is_script)
    return writer.text()
