"""`scan`, `while_loop` and `cond`, which trace their bodies and hand them to the engine."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ndbridge._control.draws import Counts, Draws, NewGenerator
from ndbridge._control.leaves import Carry, Kind, Tree, as_kind, widened
from ndbridge._core import NDArray, Operand, any_traced, recording
from ndbridge._core.conversion import asarray
from ndbridge._core.table import internal
from ndbridge._trace.bodies import Body

__all__ = ["cond", "scan", "while_loop"]

Result = TypeVar("Result")


def _settled(trace: Callable[[], Result], kinds: Callable[[], list[Kind]]) -> Result:
    """Traces until that finds no other generator, and changes no number's dtype."""
    while True:
        before = kinds()
        with contextlib.suppress(NewGenerator):
            traced = trace()
            if kinds() == before:
                return traced


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    init: Any,
    xs: Any = None,
    length: int | NDArray | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    """Runs `carry, y = step(carry, x)` for each row of `xs`, and gives `(carry, ys)`.

    `init`, `xs` and `y` may nest arrays, numbers and None in tuples, lists, dicts and dataclasses.
    Each `y` is stacked along a new first axis. Without `xs`, there are `length` steps. With
    `reverse` the last row comes first, and each `y` still lies where its row does.

    `step` is traced, so it must keep the carry's structure, dtypes and shapes.
    """
    carry, rows, draws = Carry(init, "scan"), Tree(xs), Draws()
    arrays = list(map(asarray, rows.values))
    if any(not array.ndim for array in arrays):
        raise ValueError(
            "scan: each leaf of xs needs an axis to take rows from; a list holds several leaves, "
            "so pass a list of numbers through ndbridge.asarray"
        )
    if length is None and not arrays:
        raise ValueError("scan: needs xs or a length")
    steps = arrays[0].shape[0] if length is None else length
    outputs = Tree(None)

    def on_leaves(*inputs: NDArray) -> list[NDArray]:
        nonlocal outputs
        result = step(carry.entering(inputs), rows.holding(inputs[len(carry.kinds) :]))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                f"scan: the step must give a pair, (carry, y), not {Tree(result)}; y may be None"
            )
        outputs = Tree(result[1])
        return [*carry.leaving(result[0]), *outputs.values]

    row_types = [(array.dtype, array.shape[1:]) for array in arrays]
    body, counts = _settled(
        lambda: draws.trace(on_leaves, carry.types() + row_types), lambda: carry.kinds
    )
    results = draws.run(
        lambda states: internal.scan(
            body.script, states + carry.first(), arrays, steps, reverse, body.captured, body.lengths
        ),
        [_repeated(count, steps) for count in counts],
    )
    return carry.holding(results), outputs.holding(results[len(carry.kinds) :])


def _repeated(draws: int | None, steps: Any) -> int | None:
    return None if draws is None or any_traced(steps) else draws * max(int(steps), 0)


def while_loop(keep_going: Callable[[Any], Any], body: Callable[[Any], Any], init: Any) -> Any:
    """Runs `carry = body(carry)` while `keep_going(carry)`, and gives the last carry.

    The carry is as in `scan`. Both functions are traced, and `keep_going` gives one element.
    """
    carry, draws = Carry(init, "while_loop"), Draws()

    def trace() -> tuple[Body, Body, Counts]:
        types = carry.types()
        step, _ = draws.trace(lambda *inputs: carry.leaving(body(carry.entering(inputs))), types)
        test, counts = draws.trace(
            lambda *inputs: _test(keep_going(carry.entering(inputs))), types, gives_states=False
        )
        return step, test, counts

    step, test, counts = _settled(trace, lambda: carry.kinds)
    if any(count != 0 for count in counts):
        # The engine's test cannot move a generator on, so the body takes the test in.
        def tested(state: Any) -> tuple[Any, Any]:
            return state, _test(keep_going(state)).astype(np.bool_)

        return while_loop(lambda pair: pair[1], lambda pair: tested(body(pair[0])), tested(init))[0]
    results = draws.run(
        lambda states: internal.while_loop(
            test.script,
            step.script,
            states + carry.first(),
            *(test.captured, test.lengths, step.captured, step.lengths),
        ),
        [None] * len(counts),
    )
    return carry.holding(results)


def _test(given: Any) -> NDArray:
    if given is None:
        raise TypeError("a test must be a bool or an array of one element, not None")
    return asarray(given)


def cond(
    test: Operand, if_true: Callable[..., Any], if_false: Callable[..., Any], /, *operands: Any
) -> Any:
    """`if_true(*operands) if test else if_false(*operands)`, for a test that may be traced.

    Both branches are then traced, and must give the same structure, dtypes and shapes. Only the
    chosen one runs.
    """
    truth = _test(test)
    if not any_traced(truth) or not recording.is_active():
        return (if_true if truth else if_false)(*operands)
    draws, outputs = Draws(), Tree(None)
    own_kinds: list[Kind] = []  # of the true branch's leaves
    wider: list[Kind] = []  # the same once the false branch has had its say, if that changes any

    def true_leaves() -> list[Any]:
        nonlocal outputs, own_kinds
        outputs = Tree(if_true(*operands))
        own_kinds = list(map(Kind.of, outputs.values))
        return list(map(as_kind, outputs.values, wider or own_kinds))

    def false_leaves() -> list[NDArray]:
        nonlocal wider
        result = if_false(*operands)
        if (values := outputs.values_in(result)) is None:
            raise TypeError(
                f"cond: both branches must give one structure, but it is {outputs} if the test is "
                f"true, and {Tree(result)} if not"
            )
        kinds = widened(own_kinds, values)
        wider = kinds if kinds != own_kinds else []
        return list(map(as_kind, values, kinds))

    (first, counts), (second, others) = _settled(
        lambda: (draws.trace(true_leaves, []), draws.trace(false_leaves, [])), lambda: wider
    )
    results = draws.run(
        lambda states: internal.cond(
            truth,
            first.script,
            second.script,
            states,
            *(first.captured, first.lengths, second.captured, second.lengths),
        ),
        [count if count == other else None for count, other in zip(counts, others, strict=True)],
    )
    return outputs.holding(results)
