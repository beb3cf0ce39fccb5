"""The sweep from a result back to the inputs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ndbridge._core import NDArray
from ndbridge._functions import namespace as nd
from ndbridge._grad import elementwise, indexing, nans, products, reductions, windows  # noqa: F401
from ndbridge._grad.rules import RULES, Piece, Rule, zeros
from ndbridge._grad.tape import value_of, values_of
from ndbridge._grad.totals import Total
from ndbridge._grad.usage import Usage, followed_operands
from ndbridge._trace.graph import RESULT, Graph, Node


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


_Shares = Iterator[tuple[Node, NDArray | Piece | None]]


def _shares(usage: Usage, node: Node, total: NDArray) -> _Shares:
    """What the node passes back to each operand."""
    g, y, *values = nans.arguments(usage, node, total)
    for position, operand in followed_operands(node):
        share = _rule(node, position)(g, y, *values, **node.attributes)
        if isinstance(share, NDArray):
            share = nans.cleared(usage, node, position, g, share)
        yield operand, share


def _shares_of_several(node: Node, totals: Mapping[int, NDArray]) -> _Shares:
    """`totals` has the gradients of the results that are used, by position."""
    ys, values = values_of(node), list(map(value_of, node.operands))
    gs = tuple(totals[at] if at in totals else zeros(y.shape, y) for at, y in enumerate(ys))
    for position, operand in followed_operands(node):
        yield operand, _rule(node, position)(gs, ys, *values, **node.attributes)


def gradients(output: Node, inputs: list[Node]) -> list[NDArray]:
    """New arrays: the derivatives of one float with respect to each of a tape's inputs."""
    nodes = Graph(inputs, [output]).nodes()[::-1]
    usage = Usage(nodes)
    totals: defaultdict[Node, Total] = defaultdict(Total)
    totals[output].add(nd.ones_like(value_of(output)), output)
    by_result: defaultdict[Node, dict[int, NDArray]] = defaultdict(dict)
    for node in nodes:
        if not node.operands or (node not in totals and node not in by_result):
            continue
        if node.op == RESULT:
            by_result[node.operands[0]][node.attributes["position"]] = totals.pop(node).result(node)
            continue
        if node.more_results:
            first = {0: totals.pop(node).result(node)} if node in totals else {}
            shares = _shares_of_several(node, first | by_result.pop(node, {}))
        else:
            shares = _shares(usage, node, totals.pop(node).result(node))
        for operand, share in shares:
            if share is not None:
                totals[operand].add(share, operand)
    return [totals.pop(node, Total()).result(node).copy() for node in inputs]
