"""`outputs=`, `shapes=` and the table of importers."""

import numpy as np
import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor
from ndbridge.infer._importers import registry
from ndbridge.infer._model.network import Network
from support import assert_same


def both(x):
    return {"double": 2 * x, "total": nd.sum(x, axis=1)}


INPUTS = [DataDesc("x", (None, None))]


def test_outputs_are_picked_in_the_order_given():
    total, double = Predictor(both, inputs=INPUTS, outputs=["total", "double"])([[1.0, 2.0]])
    assert (total.tolist(), double.tolist()) == ([3], [[2, 4]])
    assert Predictor(both, inputs=INPUTS, outputs="total").outputs == [DataDesc("total", (None,))]


@pytest.mark.parametrize(
    ("outputs", "kind", "message"),
    [
        ("sum", ValueError, r"no output 'sum'; it has \['double', 'total'\]"),
        (["total", "total"], ValueError, "same name"),
        ([], TypeError, "one or more names"),
        ([0], TypeError, "one or more names"),
    ],
)
def test_bad_outputs(outputs, kind, message):
    with pytest.raises(kind, match=message):
        Predictor(both, inputs=INPUTS, outputs=outputs)


def test_a_saved_file_has_just_the_shapes_asked_for(tmp_path):
    file = tmp_path / "both.ndb"
    Predictor(both, inputs=INPUTS).save(file, shapes=[(2, 3), {"x": (1, 5)}, (2, 3)])
    loaded = Predictor(file)
    for shape in (2, 3), (1, 5):
        assert_same(loaded(np.ones(shape, "f4"))[1], np.full(shape[0], shape[1], "f4"))
    with pytest.raises(ValueError, match=r"\(1, 5\), or 'x' of shape \(2, 3\); got"):
        loaded(np.ones((1, 3), "f4"))
    with pytest.raises(ValueError, match="fixes its inputs and outputs"):
        loaded.save(file, shapes=[(2, 3)])
    with pytest.raises(ValueError, match="fixes its inputs and outputs"):
        Predictor(file, outputs="total")


@pytest.mark.parametrize(
    ("shapes", "kind", "message"),
    [
        ([], ValueError, "empty"),
        ((1, 3), TypeError, "a list of shapes"),
        ([(3,)], ValueError, r"of shape \(None, None\), not \(3,\)"),
        ([{"z": (1, 3)}], ValueError, "no input 'z'"),
        ([(None, 3), (2, 4)], ValueError, "None in all of the shapes, or in none"),
    ],
)
def test_bad_shapes(tmp_path, shapes, kind, message):
    with pytest.raises(kind, match=message):
        Predictor(both, inputs=INPUTS).save(tmp_path / "both.ndb", shapes=shapes)


def test_preprocessing_is_saved_if_a_shape_suits_it(tiny, tmp_path):
    file, image = tmp_path / "tiny.ndb", np.full((40, 40, 3), 90, np.uint8)
    Predictor(tiny).save(file, shapes=[(None, 3, 48, 48), (None, 3, 32, 32)])
    assert Classifier(file).classify_image(image) == Classifier(tiny).classify_image(image)
    Predictor(tiny).save(file, shapes=[(None, 3, 48, 48)])
    with pytest.raises(ValueError, match="does not say how to prepare"):
        Classifier(file).classify_image(image)


def test_an_importer_gets_its_own_options_only(monkeypatch, tiny):
    def load(request):
        return Network(lambda x: both(x * request.options["gain"]), INPUTS)

    importer = registry.Importer(lambda request: request.model == "made.up", load, ["gain"])
    monkeypatch.setattr(registry, "IMPORTERS", [importer, *registry.IMPORTERS])
    assert Predictor("made.up", gain=10, outputs="total")([[1.0, 2.0]])[0].tolist() == [30]
    with pytest.raises(TypeError, match="no option 'gain'"):
        Predictor(tiny, gain=10)
