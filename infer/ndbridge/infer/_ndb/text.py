"""The text entries of a `.ndb` file. Python writes them, and only the engine reads them."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Literal
from urllib.parse import quote

from ndbridge._compile.interface import Node, Script
from ndbridge._core.abi import lib
from ndbridge._core.array import result_of
from ndbridge._core.dtypes import BY_CODE
from ndbridge._io.elements import element_bytes
from ndbridge.infer._vision.preprocess import Preprocess
from ndbridge.typing import DType

# A file has the lowest that can hold it.
GRAPH_VERSION, SCRIPT_VERSION = 1, 2
MANIFEST = "manifest.txt"

# What a classifier's output holds. Independent logits are those of classes that may all apply.
Scores = Literal["logits", "independent_logits", "log_probabilities", "probabilities"]
# The forms of a detector's outputs.
Boxes = Literal["detr", "gluoncv", "multibox"]


def constant_entry(name: str) -> str:
    return f"constants/{name}.npy"


def word(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"a name or label cannot hold a NUL character, as {text!r} does")
    return quote(text, safe="!\"#$&'()*+,/:;<>?@[]")


def description_lines(
    labels: Sequence[str] | None, preprocess: Preprocess | None, boxes: str | None
) -> list[str]:
    lines = [f"preprocess {preprocess}"] * bool(preprocess) + [f"boxes {boxes}"] * bool(boxes)
    return lines + [f"label {word(label)}" for label in labels or ()]


def overridden(manifest: bytes, lines: Sequence[str], scores: Scores | None = None) -> bytes:
    changes = "\n".join(lines).encode(), (scores or "").encode()
    edited = result_of(lib.ndb_manifest_override, manifest, len(manifest), *changes)
    return bytes(element_bytes(edited))


def _listing(function: Any, text: bytes) -> Any:
    return json.loads(str(element_bytes(result_of(function, text, len(text))), errors="replace"))


class Manifest:
    def __init__(self, text: bytes) -> None:
        listing = _listing(lib.ndb_manifest_list, text)
        self.programs = [(BY_CODE[code], path) for code, path in listing["programs"]]
        self.dtypes = list(dict(self.programs))  # the file's own comes first
        self.layouts: list[str] = listing["layouts"]
        self.has_samples: bool = listing[
            "samples"
        ]  # rows that seemed independent when it was saved
        self.preprocess = Preprocess.parse(steps) if (steps := listing["preprocess"]) else None


class SavedGraph:
    def __init__(self, text: bytes) -> None:
        self._listing = listing = _listing(lib.ndb_graph_list, text)
        inputs = [listing["values"][at] for at in listing["inputs"]]
        self.input_dtypes = [BY_CODE[code] for _, code, _, _ in inputs]
        # With None for a length that a script leaves free.
        self.input_shapes = [
            tuple(None if n < 0 else n for n in shape) for _, _, shape, _ in inputs
        ]
        self.script = None if "nodes" in listing else Script(text.decode())
        self.steps: list[str] = listing.get("steps", [])  # a script's ops and functions
        self.constants = [constant_entry(listing["values"][at][0]) for at in listing["constants"]]

    def outputs(
        self, inputs: Sequence[Node], constant: Callable[[DType, str | int], Node]
    ) -> list[Node]:
        """New nodes on these inputs. `constant` makes one of an entry's name or a scalar's bits."""
        nodes = dict(zip(self._listing["inputs"], inputs, strict=True))
        ops = {result: rest for result, *rest in self._listing["nodes"]}
        types = [(BY_CODE[code], tuple(shape)) for _, code, shape, _ in self._listing["values"]]
        for at, (name, _, _, bits) in enumerate(self._listing["values"]):
            if at in ops:
                op, operands, pairs, *more = ops[at]
                attributes = {
                    key: BY_CODE[values[0]] if key == "dtype" else tuple(values)
                    for key, values in pairs
                }
                read = tuple(map(nodes.__getitem__, operands))
                if more:
                    results = [at, *more[0]]
                    node = Node.with_results(op, [types[x] for x in results], read, attributes)
                    nodes.update(zip(results, node.results(), strict=True))
                else:
                    nodes[at] = Node(op, *types[at], read, attributes)
            elif at not in nodes:
                nodes[at] = constant(types[at][0], constant_entry(name) if bits is None else bits)
        return [nodes[at] for at in self._listing["outputs"]]
