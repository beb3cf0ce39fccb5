"""Keeps NaN out of a gradient where the chain rule's product is 0 times NaN or infinity.

That product is 0, except at a pole that the result uses: `sqrt(x) ** 2` at 0 has the factors 0 and
infinity too, and its slope is not 0. Nothing here changes a gradient of finite values.
"""

import math
from collections.abc import Callable

from ndbridge._core import OPS, NDArray
from ndbridge._functions import namespace as nd
from ndbridge._grad.tape import value_of
from ndbridge._grad.usage import PRODUCTS, ROUTING, Usage, Use, constant_factor, passed_back
from ndbridge._trace.graph import Node

# Their rules add up many products, so it is too late to clear the sum.
_SUMMING = {*PRODUCTS, "cumulative_prod"}
_LINEAR = {*ROUTING, "negative", "subtract"}
# Their slopes overflow, or are 0 where a root's is infinite, though no element is left out.
_UNBOUNDED = {"multiply", "divide", "fma", "square", "pow", "abs", "hypot"}
_UNBOUNDED |= {"exp", "expm1", "sinh", "cosh"}


def _is_number(value: NDArray, test: Callable[[float], bool]) -> bool:
    return bool(value._handle) and not value.shape and test(value.item())


def _pole_of_power(base: NDArray, exponent: NDArray) -> NDArray | None:
    return None if _is_number(exponent, lambda y: y >= 1) else (base == 0) & (exponent < 1)


# Where the slope with respect to the operand at a position is infinite, given the operands.
_POLES: dict[tuple[str, int], Callable[..., NDArray | None]] = {
    **{(op, 0): lambda x: x == 0 for op in ("sqrt", "rsqrt", "reciprocal", "log", "log2", "log10")},
    **{(op, 0): lambda x: abs(x) == 1 for op in ("asin", "acos", "acosh", "atanh")},
    ("log1p", 0): lambda x: x == -1,
    ("divide", 1): lambda _, divisor: divisor == 0,
    ("pow", 0): _pole_of_power,
}


def _is_finite(array: NDArray) -> bool:
    """Whether it is known to be. A sum that overflows costs only needless work."""
    return bool(array._handle) and math.isfinite(array.sum())


def _only_scales(node: Node, position: int) -> bool:
    if node.op != "multiply" and (node.op, position) != ("divide", 0):
        return False
    return _is_number(value_of(node.operands[1 - position]), lambda by: 0 < abs(by) < math.inf)


def arguments(usage: Usage, node: Node, g: NDArray) -> list[NDArray]:
    """A rule's `g`, `y` and operands. A sum of products gets zeros in place of NaN and infinity."""
    values = list(map(value_of, (node, *node.operands)))
    if node.op not in _SUMMING or usage.uses[node] is not Use.PARTIAL:
        return [g, *values]
    if not _is_finite(values[0]):  # those that are used must still show
        g = nd.where(nd.isfinite(values[0]) | (g == 0), g, math.nan)
    return [g, *(x if _is_finite(x) else nd.where(nd.isfinite(x), x, 0) for x in values)]


def cleared(usage: Usage, node: Node, position: int, g: NDArray, share: NDArray) -> NDArray:
    """What a rule gave for an operand, with 0 in place of each needless NaN."""
    op, use, pole = node.op, usage.uses[node], _POLES.get((node.op, position))
    if op == "matmul" and not node.shape:  # the rules for two vectors only multiply
        op = "multiply"
    if op in _LINEAR or op in _SUMMING or (op, position) == ("normalize", 1):
        return share
    if not (use is Use.PARTIAL or op in _UNBOUNDED or (pole and use is Use.OUTWEIGHED)):
        return share
    if _only_scales(node, position) or _is_finite(share):
        return share
    if not OPS[op].arity:
        needed = passed_back(node, position, (g != 0).astype(g.dtype))
        return nd.where(nd.isnan(share) & (needed == 0), 0, share)
    # True for 0 and the infinities. An infinite slope meets a slope of 0 at an extremum, as in
    # sqrt(x * x), and there 0 lies between the two one-sided slopes.
    needless = g + g == g
    if (factor := constant_factor(node, position)) is not None:
        needless = needless | (factor == 0)
    if pole and (at_pole := pole(*map(value_of, node.operands))) is not None:
        needless = needless & (~at_pole if use is Use.WHOLE else ~at_pole | usage.unused(node))
    return nd.where(nd.isnan(share) & needless, 0, share)
