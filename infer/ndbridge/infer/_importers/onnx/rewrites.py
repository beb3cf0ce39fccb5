"""Turns what exporters spell out back into the one operator that the engine runs in one pass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile.interface import any_traced, example_of, foldable
from ndbridge.infer._importers.onnx.graph import Graph, Node, needed
from ndbridge.infer._importers.onnx.operators import Operator
from ndbridge.infer._importers.onnx.operators.creation import Range
from ndbridge.infer._importers.onnx.operators.normalization import LayerNormalization
from ndbridge.infer._importers.onnx.operators.table import Static

# A name for any value, or else (a name, an operator, patterns for its first inputs...).
Pattern: TypeAlias = "str | tuple[Any, ...]"

_CENTRED = ("centred", "Sub", "x", ("mean", "ReduceMean", "x"))
_SQUARES = [("squares", "Pow", _CENTRED, "power"), ("squares", "Mul", _CENTRED, _CENTRED)]
_NORMALIZED = [
    (
        "y",
        "Div",
        _CENTRED,
        ("deviation", "Sqrt", ("raised", "Add", ("variance", "ReduceMean", each), "epsilon")),
    )
    for each in _SQUARES
]
_LAYER_NORMS = [
    *(("shifted", "Add", ("scaled", "Mul", each, "scale"), "bias") for each in _NORMALIZED),
    *_NORMALIZED,
]
_SCALED = ("scaled", "Mul", ("x", "Conv"), "scale")
_SCALED_CONVOLUTIONS = [("shifted", "Add", _SCALED, "shift"), _SCALED]


def _is_per_channel(factor: NDArray, x: NDArray) -> bool:
    """The convolution's weights fix its channels, so the example's number will do."""
    if any_traced(factor) or factor.dtype != x.dtype:
        return False
    shape = (1,) * (x.ndim - factor.ndim) + factor.shape
    return shape == (1, example_of(x.shape[1]), *[1] * (x.ndim - 2))


def _scale(x: NDArray, scale: NDArray, shift: NDArray | None = None) -> NDArray:
    """As a batch norm where it can be, which compiling then folds into the weights."""
    if not _is_per_channel(scale, x):
        return x * scale if shift is None else x * scale + shift
    zeros = nd.zeros(scale.size, dtype=x.dtype)
    if shift is None or _is_per_channel(shift, x):
        bias = zeros if shift is None else shift.reshape(-1)
        return foldable(nd.batch_norm(x, zeros, zeros + 1, scale.reshape(-1), bias, eps=0))
    return _scale(x, scale) + shift


def _range(first: NDArray, step: NDArray, start: Static, limit: Static, delta: Static) -> NDArray:
    written = Range(start, limit, delta)
    if written.dtype.kind != "f":
        return written
    steps = nd.arange(written.shape[0], dtype=nd.float64)
    return (steps * step.reshape(()) + first.reshape(())).astype(first.dtype)


def _split_range(node: Node) -> Node | None:
    """Its operands are read twice: in the file's dtype for its length, and in the run's."""
    if node.op != "Range":
        return None
    inputs = [node.inputs[0], node.inputs[2], *node.inputs]
    return Node(node.op, node.name, Operator(_range), inputs, node.outputs)


def _normalize(x: NDArray, *affine: NDArray, axis: int, epsilon: float) -> NDArray:
    """Along one axis, which only the input's rank can show to be the last."""
    if affine and axis in (-1, x.ndim - 1):
        return LayerNormalization(x, *affine, epsilon=epsilon)[0]
    y = nd.moveaxis(nd.layer_norm(nd.moveaxis(x, axis, -1), eps=epsilon), -1, axis)
    return y * affine[0] + affine[1] if affine else y


class _Rewriter:
    def __init__(self, graph: Graph) -> None:
        self.makers = {name: node for node in graph.nodes for name in node.outputs if name}
        self._constants = graph.constants

    def _match(
        self, pattern: Pattern, name: str, found: Mapping[str, str]
    ) -> dict[str, str] | None:
        """`found` with the names that this match adds."""
        label, *rest = (pattern,) if isinstance(pattern, str) else pattern
        if label in found or not rest:
            return {**found, label: name} if found.get(label, name) == name else None
        op, *parts = rest
        node = self.makers.get(name)
        if node is None or node.op != op or len(node.inputs) < len(parts):
            return None
        for inputs in (node.inputs, node.inputs[::-1])[: 1 + (op in ("Add", "Mul"))]:
            extended: dict[str, str] | None = {**found, label: name}
            for part, read in zip(parts, inputs, strict=False):
                extended = extended and self._match(part, read, extended)
            if extended:
                return extended
        return None

    def _first_match(self, patterns: Sequence[Pattern], node: Node) -> dict[str, str] | None:
        return next(
            filter(None, (self._match(each, node.outputs[0], {}) for each in patterns)), None
        )

    def _numbers(self, node: Node, position: int, attribute: str, default: Any = None) -> Any:
        """A flat list that is an attribute or a constant input; or None if it is computed."""
        if position >= len(node.inputs) or not node.inputs[position]:
            value = node.attributes.get(attribute, default)
            return [value] if isinstance(value, int | float) else value
        constant = self._constants.get(node.inputs[position])
        return None if constant is None else constant.reshape(-1).tolist()

    def _number(self, name: str) -> float | None:
        constant = self._constants.get(name)
        return None if constant is None or constant.shape not in ((), (1,)) else constant.item()

    def layer_norm(self, node: Node) -> Node | None:
        found = self._first_match(_LAYER_NORMS, node)
        if found is None or ("power" in found and self._number(found["power"]) != 2):
            return None
        means = [self.makers[found[name]] for name in ("mean", "variance")]
        axes, again = (self._numbers(mean, 1, "axes") for mean in means)
        epsilon = self._number(found["epsilon"])
        kept = all(mean.attributes.get("keepdims", 1) for mean in means)
        if not (kept and isinstance(axes, list) and len(axes) == 1 and axes == again):
            return None
        if not isinstance(epsilon, float):
            return None
        inputs = [found[name] for name in ("x", "scale", "bias") if name in found]
        attributes = {"axis": axes[0], "epsilon": epsilon}
        return Node(
            "LayerNormalization", node.name, Operator(_normalize), inputs, node.outputs, attributes
        )

    def scaled_convolution(self, node: Node) -> Node | None:
        """How a frozen batch norm is written."""
        found = self._first_match(_SCALED_CONVOLUTIONS, node)
        if found is None:
            return None
        inputs = [found[name] for name in ("x", "scale", "shift") if name in found]
        return Node(node.op, node.name, Operator(_scale), inputs, node.outputs)

    def padded_convolution(self, node: Node) -> Node | None:
        """A border of zeros is the convolution's own padding."""
        pad = self.makers.get(node.inputs[0]) if node.op == "Conv" else None
        if pad is None or pad.op != "Pad" or len(pad.inputs) > 3:
            return None
        widths = self._numbers(pad, 1, "pads")
        plain = pad.attributes.get("mode", "constant") == "constant"
        if not (plain and isinstance(widths, list) and self._numbers(pad, 2, "value", 0) == [0]):
            return None
        before, after = widths[: len(widths) // 2], widths[len(widths) // 2 :]
        spatial = before[2:] + after[2:]
        own = node.attributes.get("pads") or [0] * len(spatial)
        explicit = node.attributes.get("auto_pad", "NOTSET") in ("NOTSET", "VALID")
        if not explicit or own != [0] * len(spatial) or any(before[:2] + after[:2]):
            return None
        if min(spatial, default=-1) < 0:
            return None
        attributes = {**node.attributes, "auto_pad": "NOTSET", "pads": spatial}
        return replace(node, inputs=[pad.inputs[0], *node.inputs[1:]], attributes=attributes)


def rewritten(graph: Graph) -> Graph:
    """A replaced step stays only if something else reads it."""
    rewriter = _Rewriter(graph)
    makers = dict(rewriter.makers)
    rules = rewriter.layer_norm, rewriter.scaled_convolution, rewriter.padded_convolution
    for node in graph.nodes:
        for rule in (*rules, _split_range):
            if better := rule(node):
                makers[node.outputs[0]] = better
    return replace(graph, nodes=needed(graph.outputs, makers, lambda node: node.reads))
