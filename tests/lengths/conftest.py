import pytest

from ndbridge.infer import DataDesc, Predictor


@pytest.fixture
def saved(tmp_path):
    """Saves a function and loads the file. Each input is a shape, or a shape and a dtype."""

    def save(function, **inputs):
        descs = [
            DataDesc(name, *(each if each and isinstance(each[0], tuple) else (each, "float64")))
            for name, each in inputs.items()
        ]
        Predictor(function, inputs=descs).save(tmp_path / "saved.ndb")
        return Predictor(tmp_path / "saved.ndb")

    return save
