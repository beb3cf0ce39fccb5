"""Operators that choose values or pass them on."""
# ruff: noqa: N802

from collections.abc import Callable, Sequence
from typing import NamedTuple

import ndbridge as nd
from ndbridge import NDArray
from ndbridge._compile import interface
from ndbridge._compile.interface import any_traced, example_of, is_constant, lengths_in
from ndbridge.infer._importers.index_arithmetic import Twin
from ndbridge.infer._importers.onnx.operators.table import define, only, operator
from ndbridge.infer._model.network import NeedsExamplesError

TRAINING_MODE = "it is in training mode; export the model for inference"


class Subgraph(NamedTuple):
    # Its `in_loop` keyword says that it is a step of one of the engine's loops.
    run: Callable[..., list[Twin]]
    size: int  # in nodes
    output_count: int
    in_loop: bool  # whether its own node lies in such a step
    indexing: Sequence[int]  # the outputs for which index arithmetic needs the file's value
    never_breaks: bool  # as the body of a Loop


def _traced(branch: Subgraph) -> tuple[interface.Body, list[Twin]]:
    """The body gives the outputs, and then the file's values for the floats that index."""
    twins: list[Twin] = []

    def leaves() -> list[NDArray]:
        twins.extend(branch.run())
        own = [twins[at].for_rounding().astype(nd.float64) for at in _floats(branch, twins)]
        return [*(twin.array for twin in twins), *own]

    return interface.trace_body(leaves, []), twins


def _floats(branch: Subgraph, twins: Sequence[Twin]) -> list[int]:
    return [at for at in branch.indexing if twins[at].dtype.kind == "f"]


@operator
def If(condition: Twin, *, then_branch: Subgraph, else_branch: Subgraph) -> list[Twin]:
    """With a length for its test, the engine specialises only one branch, so shapes may differ."""
    test = condition.array
    # A search for sizes varies an integer that the data decides, and so meets both branches.
    truth = only(lengths_in(test if is_constant(test) else test.astype(nd.int64))) != 0
    if not any_traced(test):
        return (then_branch if truth else else_branch).run()
    order = 1 if example_of(truth) else -1
    taken, other = (then_branch, else_branch)[::order]
    try:
        second, other_twins = _traced(other)
    except (ValueError, IndexError):
        if not is_constant(test):
            raise
        bool(truth)  # a guard, since the other branch does not suit these lengths
        return taken.run()
    first, twins = _traced(taken)

    is_nested = getattr(interface.innermost(), "is_body", False)
    if not is_constant(test):
        if [len(shape) for _, shape in first.types] != [len(shape) for _, shape in second.types]:
            raise NeedsExamplesError("the ranks of its results depend on the inputs' values")
        if is_nested and first.types == second.types:
            truth = test
        elif taken.in_loop:
            raise ValueError("the shapes of its results change from step to step")
    results = interface.branched(truth, *(first, second)[::order])
    own = dict(zip(_floats(taken, twins), results[len(twins) :], strict=True))
    for at in list(own):
        if twins[at].file_value is None and other_twins[at].file_value is None:
            del own[at]
    return [
        Twin(array, twin.dtype, own.get(at, None if at in taken.indexing else array))
        if array.dtype.kind == "f"
        else Twin.of(array)
        for at, (array, twin) in enumerate(zip(results, twins, strict=False))
    ]


@operator
def Identity(x: NDArray) -> NDArray:
    return x


@operator
def Dropout(
    x: NDArray, ratio: NDArray | float = 0.5, training_mode: bool = False, *, seed: int = 0
) -> list[NDArray]:
    if training_mode and (any_traced(ratio) or ratio != 0):
        raise ValueError(TRAINING_MODE)
    return [x, nd.broadcast_to(True, x.shape)]


@define("Dropout", before=10)
def dropout_with_float_mask(x: NDArray, *, ratio: float = 0.5) -> list[NDArray]:
    return [x, nd.broadcast_to(nd.ones((), dtype=x.dtype), x.shape)]
