"""Loops, branches, maps and scripts, which the host drives."""

import numpy as np
import pytest

import ndbridge as nd
from gpu.twins import GPU, agree, assert_twins, on_gpu
from ndbridge.infer import DataDesc, Predictor
from support.looping import FUNCTIONS, recurrence, slope_of

pytestmark = pytest.mark.gpu

ULPS = 1000  # the sums have another order, and each step feeds the next


@pytest.mark.parametrize("function", FUNCTIONS)
def test_values_and_gradients(function, rng, tmp_path):
    def both(x):
        return function(x), slope_of(function)(x)

    agree(both, rng.normal(size=(4, 3)), ulps=ULPS, compiled=True)
    Predictor(both, inputs=[DataDesc("x", (None, 3), nd.float64)]).save(tmp_path / "f.ndb")
    model = Predictor(tmp_path / "f.ndb", device=GPU)
    for length in 3, 1, 0:
        x = rng.normal(size=(length, 3))
        assert_twins(model.predict(x), both(nd.asarray(x)), ULPS)


def test_a_long_gradient_and_a_map_of_it(rng):
    agree(nd.vmap(slope_of(recurrence)), rng.normal(size=(2, 33, 3)), ulps=ULPS, compiled=True)


def test_a_carry_that_starts_as_a_number(rng):
    def total(x):
        return nd.scan(lambda c, value: ((c[0] + value, c[1] + 1), None), (0.0, 0), x)[0]

    agree(total, rng.normal(size=5), compiled=True)


def test_a_bad_index_in_a_step_is_raised():
    for table in np.arange(3), np.arange(0):
        with pytest.raises(IndexError, match=f"index {len(table)} is out of range"):
            nd.scan(lambda at, _, table=table: (at + 1, on_gpu(table)[at]), on_gpu(0), length=5)
