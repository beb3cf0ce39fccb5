"""The draws that reject some attempts."""

import pytest

import ndbridge as nd
from gpu.twins import GPU, assert_twins

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exponential", "gamma", "beta", "standard_t", "binomial"])
def test_a_seed_gives_the_cpus_numbers(name, dtype):
    def drawn(device):
        values = [3, 30, 5000] if name == "binomial" else [0.01, 0.7, 1, 30]
        first = nd.asarray(values, dtype=dtype, device=device)
        others = [] if name in ("exponential", "standard_t") else [0.7]
        return getattr(nd.random.Generator(7), name)(first, *others, (70, len(values)))

    assert_twins(drawn(GPU), drawn("cpu"))


def test_bad_parameters_are_refused():
    with pytest.raises(ValueError, match="above 0"):
        nd.random.beta(0, 1, device=GPU)
