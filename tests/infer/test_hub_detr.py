"""The real DETR, against what PyTorch found."""

import json

import pytest

from ndbridge.infer import ObjectDetector
from support import ROOT

pytestmark = pytest.mark.hub

NAME = "facebook/detr-resnet-50"
DATA = ROOT / "tests/support/data"
EXPECTED = json.loads((DATA / "detections.json").read_text())[NAME]


@pytest.fixture(scope="module")
def detector():
    return ObjectDetector(NAME)


@pytest.mark.parametrize(
    ("path", "dtype"),
    [
        (ROOT / "examples/cat.png", "float32"),
        (DATA / "coffee.png", "float32"),
        (DATA / "astronaut.png", "float64"),
    ],
)
def test_photographs(detector, path, dtype):
    found = detector.detect_objects(path, threshold=0.9, dtype=dtype)
    for ours, (label, score, box) in zip(found, EXPECTED[path.name], strict=True):
        assert (ours.label, ours.score) == (label, pytest.approx(score, abs=1e-4))
        assert ours.box == pytest.approx(box, abs=0.2)
