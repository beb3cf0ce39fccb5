import pytest

from ndbridge.infer import Predictor
from support.onnx_graphs import assert_near, model, runtime_outputs, saved


@pytest.fixture
def normal(rng):
    return lambda *shape: rng.standard_normal(shape).astype("float32")


@pytest.fixture
def write(tmp_path):
    """Saves the model that these arguments make, and gives its path."""
    return lambda *parts, **options: saved(tmp_path, model(*parts, **options))


@pytest.fixture
def as_runtime(write):
    """Holds a model to ONNX Runtime's results for the arrays that describe its inputs."""

    def compare(nodes, inputs, *parts, **options):
        path = write(nodes, inputs, *parts, **options)
        predictor = Predictor(path)
        assert_near(predictor.predict(inputs), runtime_outputs(path, inputs))
        return predictor

    return compare
