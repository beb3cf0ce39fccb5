"""Seeded random programs, saved with free lengths, beside the eager function at random sizes."""

import numpy as np
import pytest

import ndbridge as nd
from support import FLOATS, assert_same
from support.random_scripts import random_function


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(150))
def test_a_saved_program_equals_the_eager_function(seed, saved):
    function, rng, dtype = random_function(seed), np.random.default_rng(seed), FLOATS[seed % 2]
    model = saved(function, x=((None, None), dtype), y=((None, 3), dtype))
    edges = [(0, 0, 0), (1, 1, 1), (0, 4, 1), (1, 0, 5), (7, 1, 0)]
    for rows, columns, others in [*edges, *rng.integers(0, 20, (6, 3)).tolist()]:
        x, y = (nd.asarray(rng.normal(size=s), dtype=dtype) for s in [(rows, columns), (others, 3)])
        try:
            expected = function(x, y)
        except ValueError:  # the maximum of nothing
            with pytest.raises(ValueError):  # noqa: PT011
                model(x, y)
            continue
        for actual, wanted in zip(model(x, y), expected, strict=True):
            assert_same(actual, wanted)
