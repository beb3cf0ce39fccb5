"""For composed functions whose formula has the right values but not the right slopes.

A `where` that guards a special value is the usual cause: it cuts the gradient of the other branch.
"""

from dataclasses import replace
from typing import Any

from ndbridge._core import NDArray, TracedNumber, dispatch


def is_differentiated(array: NDArray) -> bool:
    """Only then is a surrogate worth computing."""
    return array._undifferentiated() is not array


def stopped(leaf: Any) -> Any:
    """The same value, which every gradient treats as a constant."""
    while type(leaf) is TracedNumber and leaf._trace.evaluates:
        leaf = leaf._value
    value = leaf._undifferentiated() if isinstance(leaf, NDArray) else leaf
    return leaf if value is leaf else value.copy()


def with_rule(result: NDArray, rule: str) -> NDArray:
    """Has every gradient use another rule for the op that has just given this result."""
    array: Any = result
    while not array._handle and array._symbol.trace.evaluates:
        array._symbol.node = replace(array._symbol.node, op=rule)
        array = array._symbol.node.value
    return result


def with_gradient_of(value: NDArray, surrogate: NDArray) -> NDArray:
    """The bits of `value`, with all the derivatives of `surrogate`."""
    return with_rule(dispatch.apply("where", True, value, surrogate), "surrogate")


def flat_where(condition: NDArray, value: NDArray) -> NDArray:
    """`value`, with a gradient of 0 where the condition holds."""
    return with_gradient_of(value, dispatch.apply("where", condition, 0, value))


def slope_between(before: NDArray, after: NDArray) -> NDArray:
    """At a knot of a polyline: the mean of those of its two slopes that are finite, or else 0."""
    apply = dispatch.apply
    has_before, has_after = apply("isfinite", before), apply("isfinite", after)
    one = apply("where", has_before, before, apply("where", has_after, after, 0))
    return apply("where", has_before & has_after, before * 0.5 + after * 0.5, one)
