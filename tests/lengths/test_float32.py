"""A float32 program rounds the doubles that it captured, and none that a function made itself."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import DataDesc, Predictor
from support import FLOATS, assert_same

WIDE_INSIDE = {
    "bincount": lambda x, y: nd.bincount((y > 0).astype("int64"), weights=x),
    "its gradient": nd.grad(lambda x, y: (nd.bincount((y > 0).astype("int64"), x) ** 2).sum()),
    "interp": nd.grad(lambda x, y: nd.interp(y / 2, nd.sort(y), x).sum()),
    "corrcoef": nd.grad(lambda x, y: (nd.corrcoef(x, y) ** 2).sum()),
}


def both_forms(function, path):
    inputs = [DataDesc(name, (None,), "float64") for name in "xy"]
    Predictor(function, inputs=inputs).save(path, dtype=FLOATS)
    return Predictor(function, inputs=inputs, dtype="float32"), Predictor(path, dtype="float32")


@pytest.mark.parametrize("name", WIDE_INSIDE)
def test_a_function_that_works_in_float64(name, rng, tmp_path):
    x, y = nd.asarray(rng.standard_normal((2, 301)), dtype="float32")
    for model in both_forms(WIDE_INSIDE[name], tmp_path / "m.ndb"):
        assert_same(model(x, y)[0], WIDE_INSIDE[name](x, y))


def test_a_captured_table_under_a_mask(rng, tmp_path):
    table, x = nd.asarray(rng.standard_normal(3)), rng.standard_normal(5).astype("f4")
    for model in both_forms(lambda x, y: table[x[:3] > y[0]], tmp_path / "m.ndb"):
        assert_same(model(x, x - 9)[0], np.asarray(table, "f4"))
