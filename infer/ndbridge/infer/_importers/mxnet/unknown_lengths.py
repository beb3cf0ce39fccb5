"""A length of 0 in `_zeros` and its kin, which MXNet infers from the arrays that they meet.

It is given a length of 1, which broadcasts. That is the same until something counts it.
"""

from collections.abc import Collection, Sequence

from ndbridge.infer._importers.mxnet.graph import Node, Value
from ndbridge.infer._importers.mxnet.interpreter import Step
from ndbridge.infer._importers.mxnet.operators import creation, reductions
from ndbridge.infer._importers.mxnet.pruning import reads

_MEASURING = ("shape_array", "size_array", "_contrib_arange_like")


def check_unknown_lengths(
    steps: Sequence[Step], inputs: Collection[Node], outputs: Collection[Value]
) -> None:
    from_inputs = set(inputs)
    origins: dict[Node, Node] = {}  # for each node that still has the stand-in, what made it
    counted = [value.node for value in outputs]
    for node, operator, keywords in steps:
        read, family = [value.node for value in reads(node)], operator.function.__module__
        if family == reductions.__name__ or node.op in _MEASURING:
            counted += read
        if not from_inputs.isdisjoint(read):
            from_inputs.add(node)
        elif family == creation.__name__ and 0 in keywords.get("shape", ()):
            origins[node] = node
        elif origin := next((origins[each] for each in read if each in origins), None):
            origins[node] = origin
    for node in counted:
        if node in origins:
            raise ValueError(
                f"a result depends on the length that {origins[node]} leaves at 0; write that "
                "length into the graph"
            )
