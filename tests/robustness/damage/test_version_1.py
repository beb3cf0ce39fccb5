"""A file that the first release wrote, with the answers that NumPy and Pillow gave for it."""

import hashlib
import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from ndbridge.infer import Classifier, Predictor
from support import ROOT

MODEL = Path(__file__).parent / "fixtures" / "version_1.ndb"
ANSWERS = json.loads(MODEL.with_suffix(".json").read_text())
CASES = [("float32", "astronaut.png", 1e-5), ("float64", "coffee.png", 1e-13)]


def test_the_file_is_never_written_again():
    assert hashlib.sha256(MODEL.read_bytes()).hexdigest().startswith("e264c458bf43d5b41b1d8ef8")


@pytest.mark.parametrize(("dtype", "image", "within"), CASES)
def test_in_python(dtype, image, within):
    ranked = Classifier(MODEL, dtype=dtype).classify_image(ROOT / "tests/support/data" / image)
    found = {each.label: each.probability for each in ranked}
    assert found == pytest.approx(ANSWERS[image], rel=within, abs=0)


@pytest.mark.parametrize(("dtype", "image", "within"), CASES)
def test_in_java(java, dtype, image, within):
    command = [*java, "ClassifyImage", MODEL, dtype, ROOT / "tests/support/data" / image]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines()
    found = {label: float(share) for label, share in (line.split("\t") for line in lines)}
    assert found == pytest.approx(ANSWERS[image], rel=within, abs=0)


def test_boxes_that_were_saved_with_a_count_keep_it():
    predictor = Predictor(MODEL.with_name("counted.ndb"))
    assert [desc.name for desc in predictor.outputs] == ["kept", "found", "kept:count"]
    boxes = np.float32([[0, 0, 2, 2], [0, 0, 2, 3], [4, 4, 5, 5], [7, 7, 8, 8]])
    kept, found, count = predictor(boxes[None], np.float32([[[0.6, 0.9, 0.5, 0.1]]]))
    assert kept.tolist() == [[0, 0, 1], [0, 0, 2], [0, 0, 0], [0, 0, 0]]
    assert (found.tolist(), count.item()) == (boxes[[1, 2, 0, 0]].tolist(), 2)


def test_a_changed_byte_in_any_entry_of_either_dtype_is_refused(open_each, tmp_path):
    whole = MODEL.read_bytes()
    with zipfile.ZipFile(MODEL) as archive:
        for entry in archive.infolist():
            start = entry.header_offset + len(entry.FileHeader())
            assert whole[start : start + entry.file_size] == archive.read(entry)
            for at in (start, start + entry.file_size // 2, start + entry.file_size - 1):
                changed = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
                (tmp_path / f"{at}.ndb").write_bytes(changed)
    for outcome in open_each(list(tmp_path.iterdir())).values():
        assert "Bad CRC-32" in outcome or "checksum" in outcome
