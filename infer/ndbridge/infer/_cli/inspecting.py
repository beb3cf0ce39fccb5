"""`ndbridge inspect`."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import ndbridge as nd
from ndbridge._compile.interface import OPS, Graph
from ndbridge.infer._cli import options, terminal
from ndbridge.infer._importers.opening import open_model
from ndbridge.infer._model.export import described_outputs
from ndbridge.infer._model.network import has_samples
from ndbridge.infer._model.saved import SavedModel
from ndbridge.infer._model.traced import TracedModel
from ndbridge.typing import Shape

# Stands in for a free length when ops are counted. Most networks take it.
_USUAL_LENGTH = 224
_WIDTH = 80
_NEEDS_SHAPE = "the model does not record the size of its input; give it with --shape"


def _ports(descs: Sequence[nd.DataDesc]) -> list[dict[str, Any]]:
    return [asdict(desc) | {"dtype": desc.dtype.name} for desc in descs]


def _usual(desc: nd.DataDesc) -> Shape:
    return tuple(
        (_USUAL_LENGTH if axis else 1) if length is None else length
        for axis, length in enumerate(desc.shape)
    )


def _contents(graph: Graph) -> dict[str, Any]:
    nodes = graph.nodes()
    constants = [node for node in nodes if node.value is not None and node.shape]
    return {
        "operators": dict(Counter(node.op for node in nodes if node.op in OPS).most_common()),
        "parameters": sum(math.prod(node.shape) for node in constants),
        "parameter_bytes": sum(math.prod(node.shape) * node.dtype.itemsize for node in constants),
    }


def _of_file(model: SavedModel) -> dict[str, Any]:
    loaded = model.loaded()
    programs = [graph.input_shapes for graph in model.archive.graphs(model.dtype)]
    shapes = [
        [(None, *shape[1:]) if has_samples(desc) else shape for desc, shape in pairs]
        for pairs in (zip(loaded.inputs, each, strict=True) for each in programs)
    ]
    return {
        "inputs": _ports(loaded.inputs),
        "shapes": list(dict.fromkeys(map(tuple, shapes))),
        "outputs": _ports(loaded.outputs),
        **_contents(
            model.graph(model.dtype, [_usual(nd.DataDesc("x", each)) for each in programs[0]])
        ),
        "boxes": loaded.boxes or None,
    }


def _of_network(model: TracedModel) -> dict[str, Any]:
    """What cannot be traced still shows all that it declares."""
    source = model.network
    facts: dict[str, Any] = {"inputs": _ports(source.inputs), "boxes": source.boxes}
    try:
        facts["outputs"] = _ports(source.outputs or described_outputs(source, model.dtype))
        facts |= _contents(model.graph(model.dtype, list(map(_usual, source.inputs))))
    except (ValueError, IndexError, nd.TraceError) as error:
        # A failure at a stand-in size says nothing about the model.
        facts["unknown"] = _NEEDS_SHAPE if model.free else str(error)
    return facts


def _port_lines(ports: Sequence[dict[str, Any]]) -> list[str]:
    parts = [
        (port["name"], port["dtype"], options.shape_text(port["shape"]), port["layout"])
        for port in ports
    ]
    return ["  ".join(filter(None, each)) for each in parts]


def _show(facts: dict[str, Any]) -> None:
    lines = {
        "model": [facts["model"]],
        "dtypes": [", ".join(facts["dtypes"])],
        "inputs": _port_lines(facts["inputs"]),
    }
    if len(facts.get("shapes", ())) > 1:
        lines["shapes"] = [" with ".join(map(options.shape_text, each)) for each in facts["shapes"]]
    lines["outputs"] = _port_lines(facts.get("outputs", ())) or ["unknown"]
    lines["boxes"] = [facts["boxes"]] if facts["boxes"] else []
    if "unknown" in facts:
        lines["operators"], lines["size"] = [f"unknown: {facts['unknown']}"], []
    else:
        counts = " ".join(f"{op}:{count}" for op, count in facts["operators"].items())
        lines["operators"] = textwrap.wrap(counts, _WIDTH) or ["none"]
        megabytes = facts["parameter_bytes"] / 1e6
        lines["size"] = [f"{facts['parameters']:,} parameters, {megabytes:.1f} MB"]
    if facts["file_bytes"] is not None:
        lines["size"].append(f"{facts['file_bytes'] / 1e6:.1f} MB on disk")
    labels = facts["labels"]
    some = " | ".join(labels)
    lines["labels"] = [textwrap.shorten(f"{len(labels):,}: {some}", _WIDTH) if labels else "none"]
    lines["preprocessing"] = textwrap.wrap(facts["preprocess"] or "none", _WIDTH)
    terminal.show_facts(lines)


def inspect(
    loading: options.Loading,
    model: options.ModelArgument,
    shape: options.ShapeOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Show a model's inputs, outputs, operators, size and preprocessing."""
    opened = open_model(model, **loading)
    shaped = options.with_shape(opened, shape)
    files = opened.graph_file.paths if isinstance(opened, TracedModel) else [Path(model)]
    facts = {
        "model": model,
        "dtypes": [dtype.name for dtype in opened.dtypes()],
        **(_of_network(shaped) if isinstance(shaped, TracedModel) else _of_file(shaped)),
        "file_bytes": sum(file.stat().st_size for file in files) if files else None,
        "labels": opened.labels(),
        "preprocess": opened.preprocess and str(opened.preprocess),
    }
    (terminal.show_json if as_json else _show)(facts)
