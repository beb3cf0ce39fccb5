import hypothesis
import numpy as np
import pytest

import ndbridge as nd

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def set_threads():
    """`nd.set_num_threads`, undone after the test."""
    before = nd.get_num_threads()
    yield nd.set_num_threads
    nd.set_num_threads(before)
