"""`ndbridge inspect`."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import ndbridge as nd
from ndbridge._compile.interface import CALL, OPS, Graph
from ndbridge._io.elements import read_npy
from ndbridge.infer._cli import options, terminal
from ndbridge.infer._cli.digits import name_of
from ndbridge.infer._importers.opening import open_model
from ndbridge.infer._model.adapting import follows_samples, with_fixed_sides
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


def _usual(descs: Sequence[nd.DataDesc]) -> list[Shape]:
    return [
        tuple(
            (_USUAL_LENGTH if axis else 1) if n is None else n for axis, n in enumerate(desc.shape)
        )
        for desc in descs
    ]


def _contents(steps: Iterable[str], constants: Sequence[nd.NDArray]) -> dict[str, Any]:
    arrays = [each for each in constants if each.shape]
    return {
        "operators": dict(Counter(steps).most_common()),
        "parameters": sum(each.size for each in arrays),
        "parameter_bytes": sum(each.size * each.dtype.itemsize for each in arrays),
    }


def _of_graph(graph: Graph) -> dict[str, Any]:
    nodes = graph.nodes()
    steps = [name_of(node) for node in nodes if node.op in OPS or node.op == CALL]
    return _contents(steps, [node.value for node in nodes if node.value is not None])


def _of_file(model: SavedModel, shape: str | None) -> dict[str, Any]:
    """A script's steps are counted as they are written, unless `shape` turns them into ops."""
    loaded, programs = model.loaded(), list(model.archive.graphs(model.dtype))
    shapes = [
        [(None, *shape[1:]) if has_samples(desc) else shape for desc, shape in pairs]
        for pairs in (zip(loaded.inputs, each.input_shapes, strict=True) for each in programs)
    ]
    if programs[0].script and shape is None:
        constants = [read_npy(model.archive.read(name)) for name in programs[0].constants]
        contents = _contents(programs[0].steps, constants)
    else:
        contents = _of_graph(model.graph(model.dtype, _usual(options.shaped_inputs(model, shape))))
    return {
        "inputs": _ports(loaded.inputs),
        "shapes": list(dict.fromkeys(map(tuple, shapes))),
        "outputs": _ports(loaded.outputs),
        **contents,
        "boxes": loaded.boxes or None,
    }


def _of_network(model: TracedModel) -> dict[str, Any]:
    """What cannot be traced still shows all that it declares."""
    source = model.network
    facts: dict[str, Any] = {"inputs": _ports(source.inputs), "boxes": source.boxes}
    try:
        facts["outputs"] = _ports(source.outputs or described_outputs(source, model.dtype))
        facts |= _of_graph(model.graph(model.dtype, _usual(with_fixed_sides(source).inputs)))
    except (ValueError, IndexError, nd.TraceError) as error:
        # A failure at a stand-in size says nothing about the model.
        facts["unknown"] = _NEEDS_SHAPE if follows_samples(source) else str(error)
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
    if isinstance(opened, TracedModel):
        files, contents = opened.graph_file.paths, _of_network(options.with_shape(opened, shape))
    else:
        files, contents = [Path(model)], _of_file(opened, shape)
    facts = {
        "model": model,
        "dtypes": [dtype.name for dtype in opened.dtypes()],
        **contents,
        "file_bytes": sum(file.stat().st_size for file in files) if files else None,
        "labels": opened.labels(),
        "preprocess": opened.preprocess and str(opened.preprocess),
    }
    (terminal.show_json if as_json else _show)(facts)
