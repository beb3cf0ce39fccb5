"""The role of each node in index arithmetic."""

from collections.abc import Hashable, Mapping
from typing import Any

from ndbridge.infer._importers.index_arithmetic import Link, Role
from ndbridge.infer._importers.mxnet.graph import Node, Value
from ndbridge.infer._importers.mxnet.operators import OPERATORS, indexing, shapes
from ndbridge.infer._importers.mxnet.pruning import reads

_TESTS = ("equal", "not_equal", "greater", "greater_equal", "lesser", "lesser_equal")
# One name of each operator stands for all of its names.
_NAMES = {
    Role.MOVES: """
        _copy cast_storage amp_cast amp_multicast Dropout where abs negative relu max min sort Pad
        _maximum _minimum SequenceLast SequenceMask SequenceReverse""",
    Role.ROUNDS: "floor ceil trunc round rint _npi_floor _npi_ceil",
    Role.WRAPS: "_mod _mod_scalar",
    Role.COMPARES: "sign logical_not " + " ".join(f"_{each} _{each}_scalar" for each in _TESTS),
    Role.RANKS: "argmax argmin argmax_channel argsort",
    Role.LAYER: """
        Convolution Deconvolution FullyConnected dot batch_dot RNN topk MultiBoxDetection
        _contrib_box_nms""",
}
_ROLES = {
    each.function: Role.MOVES
    for each in OPERATORS.values()
    if each.function.__module__ in (indexing.__name__, shapes.__name__)
} | {OPERATORS[name].function: role for role, names in _NAMES.items() for name in names.split()}
_INDEX_PARAMETERS = ("indices", "index", "length", "sequence_length")
# The position of an operand that is read only for its shape and its dtype.
_SHAPE_OPERANDS = {
    **dict.fromkeys(("zeros_like", "ones_like", "_contrib_arange_like"), 0),
    **dict.fromkeys(("shape_array", "size_array", "MultiBoxPrior", "_contrib_MultiBoxPrior"), 0),
    **dict.fromkeys(("slice_like", "reshape_like", "broadcast_like", "Crop"), 1),
}


def _role(node: Node, keywords: Mapping[str, Any]) -> Role:
    if node.op in ("Cast", "cast") and keywords["dtype"].kind != "f":
        return Role.CASTS
    if node.op == "topk" and keywords.get("ret_typ", "indices") in ("indices", "mask"):
        return Role.RANKS
    return _ROLES.get(OPERATORS[node.op].function, Role.COMPUTES)


def key_of(value: Value) -> Hashable:
    """All the outputs of a node count as one value. Variables of one name are one."""
    return value.node.name if value.node.is_variable else value.node


def link_of(node: Node, keywords: Mapping[str, Any]) -> Link:
    operator = OPERATORS[node.op]
    operands = [
        None if at == _SHAPE_OPERANDS.get(node.op) else key_of(value)
        for at, value in enumerate(reads(node))
    ]
    indices = [
        at
        for at, each in enumerate(operator.signature.parameters.values())
        if each.name in _INDEX_PARAMETERS and each.kind is not each.KEYWORD_ONLY
    ]
    if operator.function is indexing.Embedding:
        indices = [0]
    return Link(_role(node, keywords), operands, [node], indices)
