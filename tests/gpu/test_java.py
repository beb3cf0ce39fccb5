import os
from pathlib import Path

import pytest

import ndbridge as nd
from ndbridge.infer import Classifier, DataDesc, Predictor
from support import ROOT
from support.jdks import JAR, JDKS
from support.tiny_resnets import Transformers

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not JDKS, reason="there is no JDK 17 or later")]


def test_arrays_and_models_in_plain_java(tmp_path):
    classifier = Classifier(Transformers().write(tmp_path), dtype="float64", device="cuda")
    classifier.save(tmp_path / "c.ndb")
    Predictor(nd.square, inputs=[DataDesc("x", (None, 2), nd.float64)]).save(tmp_path / "f.ndb")
    cat = ROOT / "examples" / "cat.png"
    library = os.environ.get("NDBRIDGE_CUDA_LIBRARY") or str(
        max(Path(nd.get_library_dir()).glob("libndbridge_cuda-*"), key=os.path.getmtime)
    )
    classes = JDKS[0].compile([Path(__file__).with_name("OnGpu.java")], tmp_path)
    arguments = tmp_path / "c.ndb", cat, tmp_path / "f.ndb"
    lines = (
        JDKS[0]
        .run("OnGpu", *arguments, classpath=(JAR, classes), NDBRIDGE_CUDA_LIBRARY=library)
        .splitlines()
    )
    assert lines[:3] == ["[cpu, cuda]", "cuda [8.0, 11.0, 16.0, 23.0]", "cpu"]
    assert "different devices, cuda and cpu" in lines[3]
    expected = classifier.classify_image(cat, top_k=1)[0].probability
    assert float(lines[4]) == pytest.approx(expected, rel=1e-12)
    assert lines[5:] == ["cuda [1.0, 1.0]"]
