"""The checkpoints that MXNet wrote, and small ones made by hand."""

import json

import numpy as np

import ndbridge as nd
from support import ROOT, as_numpy_like

FIXTURES = ROOT / "tests/infer/mxnet/fixtures"


def recorded(name):
    """A fixture's input, and the outputs that MXNet gave."""
    with np.load(FIXTURES / name / "expected.npz") as arrays:
        return arrays["data"], [arrays[f"output{at}"] for at in range(len(arrays) - 1)]


def assert_outputs(actual, expected, dtype="float32", within=1e-5):
    """`within` is a share of each output's largest value."""
    for ours, theirs in zip(actual, expected, strict=True):
        ours, theirs = as_numpy_like(ours, theirs.astype(dtype))
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=within * np.abs(theirs).max())


def places(value):
    """Each container in a JSON document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def write_graph(folder, *layers, weights=None, **document):
    """Each layer is (op, name, inputs, settings). An input that is no layer is a variable."""
    nodes, places = [], {}

    def add(op, name, inputs, settings):
        nodes.append({"op": op, "name": name, "inputs": inputs, "attrs": settings})
        places[name] = len(nodes) - 1

    for op, name, inputs, settings in layers:
        for variable in inputs:
            if variable not in places:
                add("null", variable, [], {})
        add(op, name, [[places[each], 0, 0] for each in inputs], settings)
    document = {"nodes": nodes, "heads": [[len(nodes) - 1, 0, 0]]} | document
    (folder / "net-symbol.json").write_text(json.dumps(document))
    nd.save(folder / "net-0000.params", weights or {})
    return folder / "net"
