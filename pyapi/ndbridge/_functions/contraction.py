"""Einstein summation, as a sequence of matrix products."""

import itertools
import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from ndbridge._core import NDArray, Operand
from ndbridge._functions.creation import asarray
from ndbridge._functions.diagonals import diagonal
from ndbridge._functions.manipulation import permute_dims, squeeze
from ndbridge._functions.reductions import sum

__all__ = ["einsum"]

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")

# A letter; or for an axis under the ellipsis, its distance from the ellipsis's end.
Label = str | int


class _Term(NamedTuple):
    array: NDArray
    labels: list[Label]

    def arranged(self, *groups: list[Label]) -> NDArray:
        """With one axis for each group of labels."""
        order = [[self.labels.index(label) for label in group] for group in groups]
        shape = [math.prod(self.array.shape[axis] for axis in axes) for axes in order]
        return permute_dims(self.array, list(itertools.chain(*order))).reshape(shape)

    def summed_down_to(self, needed: set[Label]) -> "_Term":
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        total = sum(self.array, axes, dtype=self.array.dtype) if axes else self.array
        return _Term(total, [label for label in self.labels if label in needed])


def _labels(text: str, rank: int) -> list[Label]:
    before, ellipsis, after = text.partition("...")
    unnamed = rank - len(before) - len(after)
    if not _TERM.fullmatch(text) or unnamed < 0 or (unnamed > 0 and not ellipsis):
        raise ValueError(f"einsum: {text!r} does not label an array with {rank} axes")
    return [*before, *range(-unnamed, 0), *after]


def _output_labels(text: str | None, terms: list[_Term]) -> list[Label]:
    counts = Counter(label for term in terms for label in term.labels)
    unnamed = -min((label for label in counts if isinstance(label, int)), default=0)
    if text is None:
        text = "..." + "".join(
            sorted(
                label for label, count in counts.items() if isinstance(label, str) and count == 1
            )
        )
    labels = _labels(text, len(text.replace("...", "")) + unnamed)
    if len(set(labels)) < len(labels) or not counts.keys() >= set(labels):
        raise ValueError(
            f"einsum: the output {text!r} repeats a label, or has one that no operand has"
        )
    return labels


def _without_repeats(term: _Term) -> _Term:
    array, labels = term
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first, second = [axis for axis, each in enumerate(labels) if each == label][:2]
            if array.shape[first] != array.shape[second]:
                raise ValueError(
                    f"einsum: label {label!r} is on axes of different lengths in {array.shape}"
                )
            array = diagonal(array, 0, first, second)
            labels = [*labels[:first], *labels[first + 1 : second], *labels[second + 1 :], label]
    return _Term(array, labels)


def _lengths(terms: list[_Term]) -> dict[Label, int]:
    lengths: dict[Label, int] = {}
    for term in terms:
        for label, length in zip(term.labels, term.array.shape, strict=True):
            if lengths.get(label, 1) == 1:
                lengths[label] = length
            elif length not in (1, lengths[label]):
                name = repr(label) if isinstance(label, str) else "an axis under the ellipsis"
                raise ValueError(f"einsum: {name} has the lengths {lengths[label]} and {length}")
    return lengths


def _without_broadcast_axes(term: _Term, lengths: dict[Label, int]) -> _Term:
    axes = [
        axis for axis, label in enumerate(term.labels) if term.array.shape[axis] != lengths[label]
    ]
    return _Term(
        squeeze(term.array, axes),
        [label for axis, label in enumerate(term.labels) if axis not in axes],
    )


def _contract(left: _Term, right: _Term, needed: set[Label], lengths: dict[Label, int]) -> _Term:
    left = left.summed_down_to(needed | set(right.labels))
    right = right.summed_down_to(needed | set(left.labels))
    shared = [label for label in left.labels if label in right.labels]
    stack = [label for label in shared if label in needed]
    summed = [label for label in shared if label not in needed]
    rows, columns = (
        [label for label in term.labels if label not in shared] for term in (left, right)
    )
    a, b = left.arranged(stack, rows, summed), right.arranged(stack, summed, columns)
    labels = stack + rows + columns
    return _Term((a @ b if summed else a * b).reshape([lengths[label] for label in labels]), labels)


def einsum(subscripts: str, /, *operands: Operand, optimize: object = True) -> NDArray:
    """The sum of products that the subscripts describe, as in "ij,jk->ik".

    Operands are joined two at a time, always the pair whose result is smallest, whatever NumPy's
    `optimize` says.
    """
    if not isinstance(subscripts, str):
        raise TypeError(f"einsum: the subscripts must be text, got {type(subscripts).__name__}")
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    texts = inputs.split(",")
    if len(texts) != len(operands):
        raise ValueError(
            f"einsum: {subscripts!r} describes {len(texts)} operands, got {len(operands)}"
        )
    arrays = [asarray(operand) for operand in operands]
    dtype = np.result_type(*(array.dtype for array in arrays))
    terms = [
        _Term(asarray(array, dtype=dtype), _labels(text, array.ndim))
        for text, array in zip(texts, arrays, strict=True)
    ]
    wanted = _output_labels(output if arrow else None, terms)
    terms = list(map(_without_repeats, terms))
    lengths = _lengths(terms)
    terms = [_without_broadcast_axes(term, lengths) for term in terms]

    def needed_after(pair: tuple[int, int]) -> set[Label]:
        return set(wanted).union(*(term.labels for at, term in enumerate(terms) if at not in pair))

    def result_size(pair: tuple[int, int]) -> int:
        labels = {*terms[pair[0]].labels, *terms[pair[1]].labels} & needed_after(pair)
        return math.prod(lengths[label] for label in labels)

    while len(terms) > 1:
        first, second = pair = min(itertools.combinations(range(len(terms)), 2), key=result_size)
        terms[first] = _contract(terms[first], terms[second], needed_after(pair), lengths)
        del terms[second]
    result = terms[0].summed_down_to(set(wanted)).arranged(*([label] for label in wanted))
    return result.copy() if len(operands) == 1 else result
