"""Lengths to trace a network at, when nobody has given it any input."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import ndbridge as nd
from ndbridge.infer._model.network import Network
from ndbridge.typing import Shape

Result = TypeVar("Result")

# Most strides and windows suit these. Each axis has its own, so that few agree by chance.
_USUAL, _STEP = 96, 32
_OTHERS = (_USUAL, 1024, 256, 224, 32, 8)
# An imported model's masks are worked out for each example, and a long batch would only slow that.
_FEW_SAMPLES = 5
_MOST_RELATED = 6


@dataclass(frozen=True)
class Sizes:
    """A length for each free axis. Those that a file gives one name share a key."""

    patterns: tuple[tuple[Hashable, ...], ...]  # by input and axis: a fixed length, or a key
    lengths: Mapping[Hashable, int]
    # One key whose length is the sum of some others' and a number, as a mask's over a cache is.
    derived: tuple[Hashable, tuple[Hashable, ...], int] | None = None

    def shapes(self) -> list[Shape]:
        lengths = dict(self.lengths)
        if self.derived:
            key, terms, offset = self.derived
            lengths[key] = max(sum(lengths[term] for term in terms) + offset, 0)
        return [
            tuple(each if isinstance(each, int) else lengths[each] for each in pattern)
            for pattern in self.patterns
        ]

    def changed(self, keys: Iterable[Hashable], length: int) -> "Sizes":
        return replace(self, lengths={**self.lengths, **dict.fromkeys(keys, length)})

    def doubled(self, keys: Iterable[Hashable]) -> "Sizes":
        """That keeps any multiple or sum that the network needs."""
        return replace(self, lengths={**self.lengths, **{x: 2 * self.lengths[x] for x in keys}})

    def by_axis(self) -> dict[int, list[Hashable]]:
        """The keys, by the axis that each is first seen on. Those of one axis often must agree."""
        axes: dict[Hashable, int] = {}
        for pattern in self.patterns:
            for axis, key in enumerate(pattern):
                if not isinstance(key, int):
                    axes.setdefault(key, axis)
        return {
            axis: [key for key in axes if axes[key] == axis] for axis in sorted({*axes.values()})
        }

    def groups(self) -> list[list[Hashable]]:
        """The keys to vary together: each axis's, each alone, those of one length, and all."""
        alone = [[key] for key in self.lengths][:_MOST_RELATED]
        equal = [[x for x in self.lengths if self.lengths[x] == n] for n in self.lengths.values()]
        found = [*self.by_axis().values(), *alone, *equal, list(self.lengths)]
        return list(map(list, dict.fromkeys(map(tuple, found))))


def _patterns(network: Network) -> tuple[tuple[Hashable, ...], ...]:
    names = network.graph_file.length_names or [()] * len(network.inputs)

    def key(at: int, axis: int) -> Hashable:
        return names[at][axis] if axis < len(names[at]) and names[at][axis] else (at, axis)

    return tuple(
        tuple(key(at, axis) if own is None else own for axis, own in enumerate(desc.shape))
        for at, desc in enumerate(network.inputs)
    )


def candidates(network: Network) -> Iterator[Sizes]:
    """The likeliest first."""
    empty = Sizes(_patterns(network), {})
    by_axis = empty.by_axis()
    usual = {key: _USUAL + axis * _STEP for axis, keys in by_axis.items() for key in keys}
    has_batch = network.python is None and len(by_axis) > 1
    batch = dict.fromkeys(by_axis.get(0, []) if has_batch else [], _FEW_SAMPLES)
    first = replace(empty, lengths=usual | batch)
    yield first
    if not usual:
        return
    yield first.changed(usual, _USUAL)
    yield from (first.changed(usual.keys() - batch.keys(), length) for length in _OTHERS)
    yield first.changed(by_axis.get(0, []), 2 * max(usual.values()))  # a fit needs a tall matrix
    keys = [key for key in usual if key not in batch]
    if len(keys) <= _MOST_RELATED:
        for key, *terms in itertools.permutations(keys, 3):
            if keys.index(terms[0]) < keys.index(terms[1]):
                yield replace(first, derived=(key, tuple(terms), 0))
        for (key, term), offset in itertools.product(itertools.permutations(keys, 2), (-1, 1)):
            yield replace(first, derived=(key, (term,), offset))
        # A recurrent state has the batch on its second axis.
        for key, length in itertools.product(keys if batch else (), _OTHERS):
            yield first.changed(keys, length).changed([key], _FEW_SAMPLES)
    if seen := network.graph_file.seen_shapes:
        pairs = zip(itertools.chain(*empty.patterns), itertools.chain(*seen), strict=True)
        yield replace(empty, lengths={key: n for key, n in pairs if not isinstance(key, int)})


def for_prepared_images(network: Network, sizes: Sizes) -> Sizes:
    """With the sides that its preprocessing gives, which its scripts must serve."""
    if network.preprocess is None:
        return sizes
    pairs = zip(sizes.patterns[0][1:], network.preprocess.sample_shape(), strict=True)
    sides = {key: length for key, length in pairs if length and key in sizes.lengths}
    return replace(sizes, lengths={**sizes.lengths, **sides})


def at_some_size(network: Network, trace: Callable[[Sizes], Result]) -> tuple[Result, Sizes]:
    """For the first candidate that the network takes."""
    failure, tried = None, []
    for sizes in candidates(network):
        if (shapes := sizes.shapes()) in tried:
            continue
        tried.append(shapes)
        try:
            return trace(sizes), sizes
        except nd.TraceError:
            raise
        except (ValueError, IndexError) as error:
            failure = failure or error
    assert failure is not None
    if len(tried) > 1:
        other_way = ", or run it once before saving" * bool(network.graph_file.paths)
        failure.add_note(
            f"The model was traced with shapes {tried[0]}, and took no others that were tried "
            "either. Fix the lengths that it is particular about, with inputs= or shapes="
            f"{other_way}."
        )
    raise failure
