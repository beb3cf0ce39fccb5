"""Input past a limit is refused for that reason, in a process that has 2 GB."""

import re

import numpy as np
from PIL import Image

import ndbridge as nd
from support import oversized_files


def assert_refused(open_each, cases, folder):
    for name, (content, _) in cases.items():
        content(folder / name) if callable(content) else (folder / name).write_bytes(content)
    outcomes = open_each([folder / name for name in cases])
    assert {
        name: text for name, text in outcomes.items() if not re.search(cases[name][1], text)
    } == {}


def test_formats_of_both_languages(open_each, tmp_path):
    assert_refused(open_each, oversized_files.in_both_languages(), tmp_path)


def test_formats_that_python_imports(open_in_python, tmp_path):
    nd.save(tmp_path / "none.params", {})
    assert_refused(open_in_python, oversized_files.in_python(), tmp_path)


def test_input_at_a_limit_is_taken(open_each, tmp_path):
    files = {
        "scans.jpg": oversized_files.jpeg_of_scans(256),
        "rank.npy": oversized_files.npy_header((1,) * 32) + b"\0",
        "rank.ndb": oversized_files.ndb(oversized_files.spread("y", *[1] * 32)),
        "elements.ndb": oversized_files.ndb(oversized_files.spread("y", 2**36)),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    np.savez_compressed(tmp_path / "mask.npz", np.zeros(2**24, bool))  # shrinks a thousandfold
    assert set(open_each(list(tmp_path.iterdir())).values()) == {"opened"}


def test_a_photograph_of_200_megapixels_is_taken(open_in_python, tmp_path):
    Image.new("L", (16320, 12240)).save(tmp_path / "phone.jpg")
    assert open_in_python([tmp_path / "phone.jpg"]) == {"phone.jpg": "opened"}
