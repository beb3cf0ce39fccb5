"""A graph as the text that the native side reads, and back. docs/ndb-format.md has the grammar."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndbridge._core.array import NDArray
from ndbridge._core.dispatch import apply
from ndbridge._core.dtypes import DType, is_float
from ndbridge._core.op_table import attribute_text
from ndbridge._functions.creation import asarray, full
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
    return word if identity_of(snapshot(_scalar(word, value.dtype))) == identity_of(value) else None


def _scalar(word: str, dtype: DType) -> NDArray:
    return full((), float(word) if is_float(dtype) else int(word), dtype=dtype)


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


def _input_types(text: str) -> list[tuple[str, str, str]]:
    lines = [words for words in map(str.split, text.split("\n")) if len(words) == 3]
    return [declared[:-1].partition("[") for keyword, _, declared in lines if keyword == "input"]


def input_shapes(text: str) -> list[tuple[int, ...]]:
    """Of a program that the native side has accepted."""
    return [_integers(shape) for _, _, shape in _input_types(text)]


def input_dtypes(text: str) -> list[DType]:
    """Likewise."""
    return [np.dtype(dtype) for dtype, _, _ in _input_types(text)]


def _integers(text: str) -> tuple[int, ...]:
    return tuple(int(word) for word in text.split(",") if word)


def replay(
    text: str, inputs: Sequence[NDArray], constant: Callable[[str], NDArray]
) -> list[NDArray]:
    """Runs an accepted program op by op, which is how a saved model joins another trace."""
    values: dict[str, NDArray] = {}
    remaining, outputs = iter(inputs), []
    for line in text.split("\n"):
        match line.split():
            case [name, _, "=", op, *words]:
                settings = [word.split("=") for word in words if "=" in word]
                attributes: dict[str, Any] = {
                    key: np.dtype(value) if value[:1].isalpha() else _integers(value)
                    for key, value in settings
                }
                values[name] = apply(
                    op, *(values[word] for word in words if "=" not in word), **attributes
                )
            case ["input", name, declared]:
                values[name] = asarray(next(remaining), dtype=declared.partition("[")[0])
            case ["constant", name, _]:
                values[name] = constant(name)
            case ["scalar", name, dtype, number]:
                values[name] = _scalar(number, np.dtype(dtype))
            case ["output", name]:
                outputs.append(values[name])
    return outputs
