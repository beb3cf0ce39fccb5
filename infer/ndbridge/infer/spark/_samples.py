"""What the driver finds out about a predictor whose rows are not known to be independent."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

import ndbridge as nd
from ndbridge.infer import Predictor
from ndbridge.infer._model.network import has_samples, input_dtype
from ndbridge.infer._ndb.splitting import may_never_end, on_test_values
from ndbridge.typing import DType, Shape

_REFUSALS = nd.TraceError, ValueError, IndexError, ArithmeticError
# No length that values decide is likely to follow both.
_BATCHES = (7, 11)
_TRIED_ROWS = 3
_FREE_LENGTH = 32
# A batch of one may only round differently.
_TOLERANCE = 1e-3


def _shapes(predictor: Predictor, rows: int) -> list[Shape]:
    return [
        tuple((_FREE_LENGTH if axis else rows) if n is None else n for axis, n in enumerate(shape))
        for shape in (desc.shape for desc in predictor.inputs)
    ]


def sample_axes(predictor: Predictor, outputs: Sequence[nd.DataDesc], dtype: DType) -> list[bool]:
    """Whether each output's first axis holds the samples, and not such things as kept boxes."""
    model = predictor._model
    # Exporters often free the inputs' batch, and leave a 1 in the outputs.
    found = [
        desc.shape[:1] in [(None,), (1,)] and desc.name not in model.graph_file.box_outputs
        for desc in outputs
    ]
    with suppress(*_REFUSALS):
        for rows in _BATCHES:
            nodes = model.graph(dtype, _shapes(predictor, rows)).outputs
            found = [
                has and (desc.shape[0] == 1 or node.shape[0] == rows)
                for has, desc, node in zip(found, outputs, nodes, strict=True)
            ]
    return found


def _differs(together: nd.NDArray, alone: list[nd.NDArray]) -> bool:
    """False if the shapes do not show which results should be equal."""
    if all(each.shape == together.shape for each in alone):
        expected = nd.stack(alone)
    elif together.shape[:1] == (len(alone),) and all(
        each.shape == (1, *together.shape[1:]) for each in alone
    ):
        expected = nd.concat(alone)
    else:
        return False
    one, other = (np.asarray(each.to_device("cpu")) for each in (together, expected))
    return not np.allclose(one, other, _TOLERANCE, _TOLERANCE**2, equal_nan=True)


def _rows_interact(predictor: Predictor, dtype: DType) -> bool:
    shapes, descs = _shapes(predictor, _TRIED_ROWS), predictor.inputs
    if may_never_end(predictor._model.graph(dtype, shapes)):
        return False
    types = [(input_dtype(x, dtype), each) for x, each in zip(descs, shapes, strict=True)]
    inputs, together = on_test_values(lambda arrays: predictor.predict(*arrays), types)
    batched = list(zip(inputs, map(has_samples, descs), strict=True))
    alone = [
        predictor.predict(*[x[row : row + 1] if has else x for x, has in batched])
        for row in range(_TRIED_ROWS)
    ]
    return any(map(_differs, together, map(list, zip(*alone, strict=True))))


def refuse_interacting_rows(predictor: Predictor, dtype: DType) -> None:
    """Running each row alone is repeatable, but is not what such a model is for."""
    try:
        interact = _rows_interact(predictor, dtype)
    except _REFUSALS:  # it does not take the test values
        interact = False
    if interact:
        raise ValueError(
            "the model's samples affect each other, so one to a row has no meaning. Gather those "
            "that belong together into one row's array, as groupBy and collect_list do"
        )
