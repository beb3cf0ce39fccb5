"""The sweep from a result back to the inputs."""

from collections import defaultdict

from ndbridge._core import NDArray
from ndbridge._functions import namespace as nd
from ndbridge._grad import elementwise, indexing, nans, products, reductions, windows  # noqa: F401
from ndbridge._grad.rules import RULES, Rule
from ndbridge._grad.tape import value_of
from ndbridge._grad.totals import Total
from ndbridge._grad.usage import Usage, followed_operands
from ndbridge._trace.graph import Graph, Node


def _rule(node: Node, position: int) -> Rule:
    operand = node.operands[position]
    if (node.op, position, operand.op, len(operand.shape)) == ("matmul", 1, "permute", 2):
        return products.of_transposed_right
    rule = RULES[node.op](position) if node.op in RULES else None
    if rule is None:
        raise NotImplementedError(
            f"`{node.op}` has no gradient rule; if its operands are meant as constants, "
            "pass them through ndbridge.stop_gradient"
        )
    return rule


def gradients(output: Node, inputs: list[Node]) -> list[NDArray]:
    """New arrays: the derivatives of one float with respect to each of a tape's inputs."""
    nodes = Graph(inputs, [output]).nodes()[::-1]
    usage = Usage(nodes)
    totals: defaultdict[Node, Total] = defaultdict(Total)
    totals[output].add(nd.ones_like(value_of(output)), output)
    for node in nodes:
        if not node.operands or node not in totals:
            continue
        g, y, *values = nans.arguments(usage, node, totals.pop(node).result(node))
        for position, operand in followed_operands(node):
            share = _rule(node, position)(g, y, *values, **node.attributes)
            if isinstance(share, NDArray):
                share = nans.cleared(usage, node, position, g, share)
            if share is not None:
                totals[operand].add(share, operand)
    return [totals.pop(node, Total()).result(node).copy() for node in inputs]
