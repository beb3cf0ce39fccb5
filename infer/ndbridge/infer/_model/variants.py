"""The scripts that together serve a network at any size.

One trace serves the lengths at which its guards hold. The engine tries it on others, and where
Python would have branched the other way, the network is traced again there.
"""

import functools
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import ndbridge as nd
from ndbridge._compile.interface import (
    GUESS,
    PINS,
    ConstantPool,
    Graph,
    GuardError,
    Traced,
    inferred,
    is_count,
    program_text,
)
from ndbridge.infer._model.examples import Sizes, at_some_size, for_prepared_images
from ndbridge.infer._model.network import Network
from ndbridge.infer._model.tracing import trace_network
from ndbridge.typing import DType, Shape

# Up to here a length is a special case, and may have a script of its own.
_TINY = 3
_MOST_SCRIPTS = 24
# For one branch, so many sizes that the function refuses are each followed by others near them.
_MOST_RETRIES = 6
# A number in a function that is larger than this is not tried as a length.
_LONGEST = 1 << 24
_LONGEST_SLICE = 1 << 17
# An imported model's masks are worked out for each size, and grow with the lengths' product.
_LONGEST_IMPORTED_SLICE = (1 << 11) + 1
_COMPARISON = r"^ *n\d+ = (?:less|greater|equal|not_equal).*"
_ARITHMETIC_OR_KEY = r"^ *n\d+ = (?!length|element).*|key=\S*"
_REFUSALS = ValueError, TypeError, IndexError, ArithmeticError, MemoryError


class _Point(NamedTuple):
    sizes: Sizes
    guess: int  # for each length that values decide

    def lengths(self) -> tuple[int, ...]:
        return (*itertools.chain(*self.sizes.shapes()), self.guess)

    def is_like(self, other: "_Point") -> bool:
        """Whether they differ in no tiny length."""
        pairs = zip(self.lengths(), other.lengths(), strict=True)
        return all(a == b or min(a, b) > _TINY for a, b in pairs)


class _Variant:
    def __init__(self, traced: Traced, point: _Point) -> None:
        self.traced, self.point, self.has_guessed = traced, point, False

    @functools.cached_property
    def script(self) -> tuple[str, list[nd.NDArray]]:
        graph, pool = self.traced.graph, ConstantPool()
        free = [[None] * len(node.shape) for node in graph.outputs]
        return program_text(graph, pool, as_script=True, outputs=free), list(pool.by_name.values())

    def output_shapes(self, point: _Point) -> list[Shape]:
        dtypes = [node.dtype for node in self.traced.graph.inputs]
        text, constants = self.script
        types = list(zip(dtypes, point.sizes.shapes(), strict=True))
        arrays = [nd.asarray(point.guess).astype(x[0]) if is_count(*x) else x for x in types]
        results, has_guessed = inferred(text, [*arrays, *constants], point.guess, whole=True)
        self.has_guessed |= has_guessed or any(is_count(*each) for each in types)
        return [each.example.shape for each in results]

    def has_guards_that_hold(self) -> bool:
        """At its own point."""
        try:
            self.output_shapes(self.point)
        except _REFUSALS as error:
            return not isinstance(error, GuardError)
        return True


@dataclass
class Scripts:
    traces: list[Traced]
    example: Sizes
    # With None for a length that varies.
    outputs: list[list[int | None]] = field(default_factory=list)
    # Whether the function branches on its first axis, other than for a tiny one.
    branches_on_samples: bool = False


def _numbers_in(text: str, line: str, limit: int) -> set[int]:
    """Those in the matches of a pattern."""
    words = " ".join(re.findall(line, text, re.MULTILINE))
    return {number for number in map(int, re.findall(r"(?<![\w.])\d+", words)) if number < limit}


def _points_around(variant: _Variant, is_imported: bool) -> Iterator[_Point]:
    """Ordinary sizes come first, since a refusal is then found at once."""
    (sizes, guess), (text, _) = variant.point, variant.script
    groups, axes = sizes.groups(), list(sizes.by_axis().values())
    compared = sorted(_numbers_in(text, _COMPARISON, _LONGEST))
    nearby = [n + step for n in compared for step in (1, 0, -1) if n + step > _TINY]
    limit = _LONGEST_IMPORTED_SLICE if is_imported else _LONGEST_SLICE
    beyond = 2 * max(_numbers_in(text, _ARITHMETIC_OR_KEY, limit), default=0) + 1
    for keys in groups:
        own = max(map(sizes.lengths.__getitem__, keys), default=0)
        goes_beyond = beyond > own and (not is_imported or keys in axes or not keys[1:])
        for length in (own + 32, own + 1, *[beyond] * goes_beyond):
            yield _Point(sizes.changed(keys, length), guess)
        # This also finds the loop that takes one more turn each time.
        yield _Point(sizes.doubled(keys), guess)
    if variant.has_guessed:
        whole = sizes.lengths.values() if re.search(_COMPARISON, text, re.MULTILINE) else ()
        guesses = guess + 1, *nearby, *whole, *range(_TINY, -1, -1)
        yield from (_Point(sizes, each) for each in guesses)
    for length in (*nearby, 1, 2, _TINY, 0):
        yield from (_Point(sizes.changed(keys, length), guess) for keys in groups)
    for one, other in itertools.permutations(axes, 2):
        yield from (_Point(sizes.changed(one, 1).changed(other, n), guess) for n in (1, 0))


def _points_near(point: _Point) -> Iterator[_Point]:
    """For a function that is particular about its lengths: odd, round, equal or not too short."""
    sizes, guess = point
    for keys in sizes.groups():
        own = max(map(sizes.lengths.__getitem__, keys), default=0)
        multiples = [own - own % step + more for step in (12, 60, 64) for more in (step, 0)]
        power = 1 << own.bit_length()
        for length in (own, own + 1, own + 2, own - 1, *multiples, power, power // 2, 2 * own):
            if 0 < length <= _LONGEST:
                yield _Point(sizes.changed(keys, length), guess)


def _refusal(network: Network, error: GuardError, remedy: str) -> nd.TraceError:
    cause = str(error).rpartition("other lengths: ")[2]
    remedy = remedy if network.python else "Fix its lengths with inputs= or shapes="
    return nd.TraceError(f"the model cannot be saved with free lengths, because {cause}. {remedy}")


class _Search:
    def __init__(self, network: Network, dtype: DType) -> None:
        self._network, self._dtype = network, dtype
        self._is_imported = network.python is None
        traced, sizes = at_some_size(network, self._first)
        self._variants = [traced]
        self._refused: Counter[str] = Counter()  # by the guard that failed
        self.found = Scripts([], sizes)

    def _trace(self, point: _Point) -> _Variant:
        shapes = point.sizes.shapes()
        traced = trace_network(self._network, self._dtype, shapes, free=True, guess=point.guess)
        return _Variant(traced, point)

    def _first(self, sizes: Sizes) -> _Variant:
        try:
            return self._trace(_Point(sizes, GUESS))
        except (ValueError, IndexError):  # a count that an input gives may have to be smaller
            if all(desc.dtype.kind in "fc" or len(desc.shape) > 1 for desc in self._network.inputs):
                raise
            return self._trace(_Point(sizes, 1))

    def _note(self, shapes: Sequence[Shape]) -> None:
        known = self.found.outputs or list(map(list, shapes))
        self.found.outputs = [
            [a if a == b and a else None for a, b in zip(*pair, strict=True)]
            for pair in zip(known, shapes, strict=True)
        ]

    def _failed_guard(self, point: _Point) -> GuardError | None:
        """The first, if every script has one."""
        errors = []
        for variant in self._variants:
            try:
                self._note(variant.output_shapes(point))
            except GuardError as error:
                if str(error).endswith(PINS) and point.is_like(variant.point):
                    remedy = (
                        "Loop with ndbridge.scan, round with math.floor, take roots and powers "
                        "with ndbridge.sqrt and pow, or give the input a fixed shape"
                    )
                    raise _refusal(self._network, error, remedy) from None
                errors.append(error)
                continue
            except _REFUSALS:  # as the plain function refuses these lengths
                pass
            return None
        return errors[0]

    def _follow(self, point: _Point, error: GuardError) -> Iterable[_Point]:
        first = self._variants[0]
        try:
            variant = self._trace(point)
        except nd.TraceError:
            raise
        except Exception:  # the function refuses these lengths, but may take others on this branch
            self._refused[branch := str(error)] += 1
            gives_up = self._is_imported or self._refused[branch] > _MOST_RETRIES
            return () if gives_up else _points_near(point)
        if _outline(variant.traced) != _outline(first.traced):
            if not point.is_like(first.point) or self._is_imported:
                return ()  # the engine refuses these lengths by itself
            remedy = "Its results must have the same dtypes and numbers of axes either way"
            raise _refusal(self._network, error, remedy)
        if self._is_imported and not variant.has_guards_that_hold():
            return ()  # its trace guessed each of an input's values apart
        if len(self._variants) == _MOST_SCRIPTS or max(point.lengths()) > _LONGEST:
            remedy = "It does so in too many ways; use ndbridge.cond, where or while_loop"
            raise _refusal(self._network, error, remedy)
        self._variants.append(variant)
        samples = [[shape[:1] for shape in each.sizes.shapes()] for each in (point, first.point)]
        self.found.branches_on_samples |= samples[0] != samples[1] and max(samples[0]) > (_TINY,)
        self._failed_guard(point)
        return _points_around(variant, self._is_imported)

    def run(self) -> Scripts:
        first = self._variants[0]
        if not (graph := first.traced.graph).is_script():
            traced, sizes = first.traced, first.point.sizes
            if _has_cofactors(graph):
                traced = trace_network(self._network, self._dtype, sizes.shapes(), as_call=True)
            return Scripts([traced], sizes, [list(x.shape) for x in graph.outputs])
        try:
            self._note(first.output_shapes(first.point))
        except _REFUSALS:  # an input gives a whole shape, which no one guess suits
            self.found.outputs = [[None] * len(node.shape) for node in graph.outputs]
        pending, seen = deque(_points_around(first, self._is_imported)), {first.point.lengths()}
        pending.append(_Point(for_prepared_images(self._network, first.point.sizes), GUESS))
        while pending:
            point = pending.popleft()
            if point.lengths() not in seen:
                seen.add(point.lengths())
                if error := self._failed_guard(point):
                    pending += self._follow(point, error)
        self.found.traces = [variant.traced for variant in self._variants]
        return self.found


def _has_cofactors(graph: Graph) -> bool:
    """As `det`'s gradient does. Near a singular matrix its own gradient is not that of its ops."""
    nodes = graph.nodes()
    matrices = {node.operands[0] for node in nodes if node.op == "det"}
    inverted = [node.operands[0] for node in nodes if node.op == "inv"]
    return any(each.op == "where" and each.operands[1] in matrices for each in inverted)


def _outline(traced: Traced) -> object:
    return traced.structure, [(node.dtype, len(node.shape)) for node in traced.graph.outputs]


def scripts_for(network: Network, dtype: DType) -> Scripts:
    """If the first trace is no script, it is the only one."""
    return _Search(network, dtype).run()
