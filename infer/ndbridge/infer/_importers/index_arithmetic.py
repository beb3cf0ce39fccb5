"""Arithmetic that works out an index, a bucket or a shape follows the file's dtype.

A file's constants are rounded for its own dtype. In float32 `10 * 0.7` is 7, but the same constant
widened gives 6.99999988, and so the index 6. In another dtype such arithmetic therefore runs twice.
Whatever rounds, compares or indexes reads the file's result, and everything else reads the run's.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import numpy as np

import ndbridge as nd
from ndbridge import NDArray
from ndbridge.infer._model.network import FLOAT32
from ndbridge.typing import DType

# Up to here, float32 holds every integer.
_LARGEST_WHOLE = 2**24


class Role(Enum):
    MOVES = auto()  # passes values on as they are
    COMPUTES = auto()
    CASTS = auto()  # to an integer
    ROUNDS = auto()
    WRAPS = auto()  # a remainder, which must agree with the rounding of its dividend
    COMPARES = auto()
    # Applied to what depends on an input, these two are the model itself, and not index arithmetic.
    RANKS = auto()
    LAYER = auto()


_DECIDING = (Role.CASTS, Role.ROUNDS, Role.COMPARES, Role.RANKS)


class Link(NamedTuple):
    """A node of any format's graph. An operand that is left out, or read for its shape, is None."""

    role: Role
    operands: Sequence[Hashable | None]
    results: Sequence[Hashable]
    indices: Collection[int] = ()  # the operands that it takes as indices, lengths or scales


class Plan(NamedTuple):
    link: Link
    decides: bool  # it reads the file's results in place of the run's
    runs_twice: bool


def plans_for(links: Sequence[Link], inputs: Iterable[Hashable]) -> list[Plan]:
    """Each link comes after those that it reads."""
    varying = set(inputs)
    for link in links:
        if not varying.isdisjoint(link.operands):
            varying.update(link.results)

    def is_fixed(link: Link) -> bool:
        return varying.isdisjoint(link.operands)

    # The values that lead to an index; and with them, those that lead to any whole number.
    indices: set[Hashable] = set()
    wanted: set[Hashable] = set()
    followed = []
    for link in reversed(links):
        read = [operand for operand in link.operands if operand is not None]
        is_arithmetic = is_fixed(link) or link.role not in (Role.RANKS, Role.LAYER)
        if is_arithmetic and not indices.isdisjoint(link.results):
            indices.update(read)
            follows = True
        elif link.role in _DECIDING and is_fixed(link):
            follows = True
        else:  # a mask or a count of the caller's values keeps their precision
            leads_on = link.role is Role.CASTS or not wanted.isdisjoint(link.results)
            follows = is_arithmetic and link.role is not Role.COMPARES and leads_on
        own = [operand for at, operand in enumerate(link.operands) if at in link.indices]
        indices.update(operand for operand in own if operand is not None)
        wanted.update(operand for operand in (read if follows else own) if operand is not None)
        followed.append(follows)

    plans = []
    for link, follows in zip(links, reversed(followed), strict=True):
        # An index and its fraction may come from two roundings of one value, which must agree.
        agrees = link.role in (Role.ROUNDS, Role.WRAPS) and link.operands[0] in wanted
        decides = agrees or (follows and link.role in _DECIDING)
        plans.append(Plan(link, decides, follows and not decides))
    return plans


def only_indexes(
    value: Hashable, dtype: DType, plans: Sequence[Plan], outputs: Collection[Hashable]
) -> bool:
    """Whether an input is best left as doubles in either dtype. `dtype` is the file's for it."""
    carriers = {value}
    for link, decides, runs_twice in plans:
        if all(each not in carriers or at in link.indices for at, each in enumerate(link.operands)):
            continue
        if dtype != np.float64 and link.role not in (Role.MOVES, Role.CASTS):
            return False
        if runs_twice:
            carriers.update(link.results)
        elif not decides:
            return False
    return carriers.isdisjoint(outputs)


class Twin(NamedTuple):
    """A value as the run has it, and as the file would."""

    array: NDArray
    dtype: DType  # the file's
    file_value: NDArray | None  # None if no index needs it, or if it comes from a layer
    has_overflow: bool = False  # `file_value` is NaN where float32 would lose an integer

    @classmethod
    def of(cls, array: NDArray, dtype: DType | None = None) -> "Twin":
        """For an input, a constant or an integer, which no arithmetic has rounded yet."""
        if dtype is not None and dtype.kind == "f" and array.dtype.kind == "f":
            return cls(array, dtype, array)
        return cls(array, array.dtype, array)

    def in_file_dtype(self) -> "Twin":
        file_value = self.file_value
        if file_value is None or file_value.dtype == self.dtype:
            return self
        if self.dtype == np.float64:
            return self._replace(file_value=file_value.astype(self.dtype))
        held = nd.where(nd.abs(file_value) <= _LARGEST_WHOLE, file_value, np.nan)
        return self._replace(file_value=held.astype(self.dtype), has_overflow=True)

    def for_rounding(self) -> NDArray:
        """The file's value where there is one, and else the run's."""
        if self.file_value is None:
            return self.array
        if not self.has_overflow:
            return self.file_value
        return nd.where(nd.abs(self.file_value) <= _LARGEST_WHOLE, self.file_value, self.array)


# Runs one node, and makes every float in this dtype; or with None, in those that the file names.
Evaluate: TypeAlias = Callable[[list[NDArray | None], DType | None], Sequence[NDArray]]


def as_precision(array: NDArray, precision: DType | None) -> NDArray:
    converts = precision is not None and array.dtype.kind == "f"
    return nd.asarray(array, dtype=precision) if converts else array


def _operand(plan: Plan, at: int, twin: Twin, precision: DType | None) -> NDArray:
    if not (plan.decides or at in plan.link.indices):
        return as_precision(twin.array, precision)
    return (twin.in_file_dtype() if plan.link.role is Role.COMPARES else twin).for_rounding()


def _in_file(plan: Plan, at: int, twin: Twin) -> Twin:
    if plan.link.operands[at] is None:
        return Twin.of(nd.broadcast_to(nd.zeros((), dtype=twin.dtype), twin.array.shape))
    if at in plan.link.indices:
        return Twin.of(twin.for_rounding())
    return twin if plan.link.role is Role.MOVES else twin.in_file_dtype()


def run_node(
    plan: Plan,
    operands: Sequence[Twin | None],
    evaluate: Evaluate,
    precision: DType | None,
    named: DType | None = None,
) -> list[Twin]:
    """The file's dtype for float results is the one `named` by the node, or else an operand's."""
    given = [each and _operand(plan, at, each, precision) for at, each in enumerate(operands)]
    results = evaluate(given, precision)
    data = [each for at, each in enumerate(operands) if each and at not in plan.link.indices]
    dtypes = [named, *(each.dtype for each in data)]
    dtype = next((each for each in dtypes if each is not None and each.kind == "f"), FLOAT32)

    file_value: Sequence[NDArray | None] = [None] * len(results)
    has_overflow = False
    if plan.decides or plan.link.role in _DECIDING:
        file_value = results
    elif plan.runs_twice and any(result.dtype.kind == "f" for result in results):
        twins = [each and _in_file(plan, at, each) for at, each in enumerate(operands)]
        if all(each.file_value is not None for each in twins if each):
            has_overflow = any(each.has_overflow for each in twins if each)
            file_value = evaluate([each and each.file_value for each in twins], dtype)
    return [
        Twin(result, dtype, own, has_overflow) if result.dtype.kind == "f" else Twin.of(result)
        for result, own in zip(results, file_value, strict=True)
    ]
