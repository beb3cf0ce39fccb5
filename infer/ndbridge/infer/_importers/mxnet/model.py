"""A checkpoint as a network."""

from collections.abc import Mapping, Sequence

import ndbridge as nd
from ndbridge.infer._importers.mxnet import files
from ndbridge.infer._importers.mxnet.graph import Graph, Value, find_value, read_graph
from ndbridge.infer._importers.mxnet.inputs import describe_input, input_nodes
from ndbridge.infer._importers.mxnet.interpreter import Interpreter, Step, steps_for
from ndbridge.infer._importers.mxnet.pruning import needed_for, predictions
from ndbridge.infer._importers.mxnet.unknown_lengths import check_unknown_lengths
from ndbridge.infer._model.network import GraphFile, Network, Request, widest_float
from ndbridge.infer._ndb.text import Boxes
from ndbridge.typing import DType

_UNRECORDED = (
    "The checkpoint does not record the size that it was made for; give it with inputs= or as the "
    "size of preprocess= (--shape or --size on the command line)"
)
_CASTING = ("Cast", "cast", "softmax", "softmin", "log_softmax")
_ENLARGING = ("Deconvolution", "UpSampling", "BilinearResize2D")


def _by_name(heads: Sequence[Value]) -> dict[str, Value]:
    """Gluon may give two layers one name."""
    named: dict[str, Value] = {}
    for position, head in enumerate(heads):
        named[f"{head.name}:{position}" if head.name in named else head.name] = head
    return named


def _blame_axes(desc: nd.DataDesc, array: nd.NDArray) -> None:
    """Says in the user's terms why a layer failed, if an image has the wrong axes."""
    if desc.layout is None:
        return
    channels = desc.layout.index("C")
    if array.ndim != len(desc.shape) or desc.shape[channels] not in (None, array.shape[channels]):
        raise ValueError(
            f"the model takes {desc.name!r} of shape {desc.shape}, laid out as {desc.layout}; got "
            f"{array.shape}"
        )


def _gives_classes(graph: Graph, chosen: Sequence[Value]) -> bool:
    """Whether the one output is the graph's own or the logits before its softmax, and not boxes."""
    softmaxes = [head.node for head in graph.heads if head.node.op.lower().startswith("softmax")]
    scores = {*graph.heads, *(value for node in softmaxes for value in node.inputs[:1])}
    detects = any("box" in node.op.lower() for node in graph.nodes)
    return len(chosen) == 1 and chosen[0] in scores and not detects


def _suits_labels(output: Value, steps: Sequence[Step], count: int) -> bool:
    """Not an embedding or a map of pixels. After a softmax, a wrong count is an error for later."""
    settings = {step.node: step.keywords for step in steps}
    node, has_softmax = output.node, False
    while node.inputs:
        own = settings.get(node, {})
        if node.op.endswith(_ENLARGING) or own.get("multi_output"):
            return False
        if width := own.get("num_hidden") or own.get("num_filter"):
            return has_softmax or width == count
        has_softmax |= "softmax" in node.op.lower()
        node = node.inputs[0].node
    return True


def _boxes(graph: Graph, chosen: Sequence[Value]) -> Boxes | None:
    node = chosen[0].node
    while node.op in ("BlockGrad", "MakeLoss", "make_loss"):
        node = node.inputs[0].node
    if len(chosen) == 1 and node.op.endswith("MultiBoxDetection"):
        return "multibox"
    starts = [
        value.node.op == "slice_axis" and value.node.settings.get("begin") for value in chosen
    ]
    formats = {
        node.settings.get("out_format", "corner")
        for node in graph.nodes
        if node.op.endswith("box_nms")
    }
    in_fractions = any("MultiBox" in node.op for node in graph.nodes)
    is_gluoncv = starts == ["0", "1", "2"] and formats == {"corner"} and not in_fractions
    return "gluoncv" if is_gluoncv and chosen == list(graph.heads) else None


def _network(
    graph: Graph,
    weights: Mapping[str, nd.NDArray],
    paths: files.Checkpoint,
    request: Request,
) -> Network:
    named = [desc.name for desc in request.inputs or ()]
    if request.outputs is None:
        outputs = _by_name(predictions(graph, named))
    else:
        outputs = {name: find_value(graph, name) for name in request.outputs}
    nodes = needed_for(graph, outputs.values())
    steps = steps_for(nodes)
    shapes = files.shapes_beside(paths.graph)
    inputs = input_nodes(nodes, steps, weights, named)
    descs = [describe_input(node, steps, weights, shapes.get(node.name)) for node in inputs]
    used = {
        node.name: weights[node.name] for node in nodes if node.is_variable and node.name in weights
    }
    stored = widest_float([array.dtype for array in used.values()])
    input_dtypes = {
        desc.name: desc.dtype if "__dtype__" in node.settings else stored
        for node, desc in zip(inputs, descs, strict=True)
    }
    check_unknown_lengths(steps, inputs, outputs.values())
    interpreter = Interpreter(steps, input_dtypes, outputs)

    def function(*inputs: nd.NDArray, dtype: DType) -> dict[str, nd.NDArray]:
        given = {desc.name: array for desc, array in zip(descs, inputs, strict=True)}
        try:
            return interpreter.run(used, given, dtype)
        except ValueError as error:
            for desc in descs:
                _blame_axes(desc, given[desc.name])
            if request.inputs is None and any(None in desc.shape[1:] for desc in descs):
                raise ValueError(f"{error}. {_UNRECORDED}") from error
            raise

    if request.inputs is not None and len(request.inputs) != len(descs):
        raise ValueError(f"it takes the inputs {[desc.name for desc in descs]}, not {named}")
    casts = [step.named_dtype or stored for step in steps if step.node.op in _CASTING]
    chosen = list(outputs.values())
    boxes = _boxes(graph, chosen)
    labels = files.labels_beside(paths.graph) if boxes or _gives_classes(graph, chosen) else []
    fit = boxes or _suits_labels(chosen[0], steps, len(labels))
    return Network(
        function,
        # What the user says of an input's rank and dtype is better than what a graph hints at.
        [
            nd.DataDesc(own.name, given.shape, given.dtype)
            for own, given in zip(descs, request.inputs or (), strict=False)
        ]
        or descs,
        labels if fit else [],
        boxes=boxes,
        dtype=widest_float([*casts, stored]),
        graph_file=GraphFile(
            paths,
            "guessed" if request.inputs is None else None,
            index_inputs=interpreter.index_inputs(),
            labels_beside=len(labels),
        ),
    )


def read_model(request: Request) -> Network:
    paths = files.find_checkpoint(request)
    weights = files.read_weights(paths.weights)
    try:
        graph = read_graph(files.read_json(paths.graph))
        return _network(graph, weights, paths, request)
    except ValueError as error:
        raise ValueError(f"cannot load {str(paths.graph)!r}: {error}") from None
